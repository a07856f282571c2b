use std::fs;
use std::path::Path;

use dpm3d::data::write_image;
use dpm3d::outputs::{self, Kind};

use crate::cli::run;
use crate::support::shapes::{ascii_stl, bracket};
use crate::support::{random_image, random_model, write};

#[test]
fn no_command_replaces_an_input_or_a_file_of_another_kind() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    random_model(7, 2, 3, 6).save(folder.join("m.dpm")).unwrap();
    write_image(folder.join("a.png"), &random_image(1, 120, 90)).unwrap();
    write(folder, "a.stl", ascii_stl(&bracket()));
    write(folder, "labels.csv", "image,class,x1,y1,x2,y2\na.png,thing,5,5,80,80\n");
    for (output, arguments) in [
        ("o.png", "render a.stl -o o.png"),
        ("o.png", "show m.dpm -o o.png"),
        ("o.png", "synthesize a.png --model m.dpm --azimuth 9 -o o.png"),
        ("out/a.detections.png", "detect a.png --model m.dpm --draw out"),
        ("out/v.detections.mp4", "detect v.avi --model m.dpm --draw out"),
        ("out/a.labels.png", "labels labels.csv --draw out"),
        ("out/1-a-a.match.jpg", "match a.png a.png --draw out"),
        ("out/thing-recall-overlap.png", "eval labels.csv --model m.dpm --plots out"),
        ("o.dpm", "train labels.csv --class thing -o o.dpm"),
        ("n.dpm.checkpoint", "train labels.csv --class thing -o n.dpm"),
        ("o.csv", "train labels.csv --class thing --update m.dpm -o p.dpm --write-labels o.csv"),
    ] {
        let path = write(folder, output, "my notes");
        let (status, _, errors) = run(folder, arguments);
        assert!(status == 2 && errors.contains("would overwrite") && errors.contains(output), "{arguments}: {errors}");
        assert_eq!(fs::read(path).unwrap(), b"my notes");
    }
    assert!(!folder.join("out/thing-precision-recall.png").exists());
    assert!(run(folder, "synthesize a.png --model m.dpm --azimuth 9 -o out/../a.png").2.contains("the input a.png"));
    let twice = run(folder, "train labels.csv --class thing --update m.dpm -o new/q --write-labels ./new/q");
    assert!(twice.0 == 2 && twice.2.contains("two outputs"), "{}", twice.2);
    assert!((0..2).all(|_| run(folder, "show m.dpm -o again.png").0 == 0));
}

#[test]
fn a_model_replaces_only_an_empty_file_or_a_writable_model() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m");
    let check = || outputs::check([(path.as_path(), Kind::Model)], None::<&Path>).map_err(|error| error.to_string());
    let model = random_model(7, 1, 0, 4).to_bytes().unwrap();
    for (content, may_go) in [(&b""[..], true), (b"MATLAB 5.0 MAT-file", false), (&model[..99], true), (&model, true)] {
        fs::write(&path, content).unwrap();
        assert_eq!(check().is_ok(), may_go);
    }
    let mut permissions = path.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    assert!(check().unwrap_err().contains("read-only"));
}

#[test]
fn a_folder_appears_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let (path, picture) = (folder.path().join("frames"), random_image(1, 8, 8));
    let fill = |names: [&str; 2]| {
        outputs::write_folder(&path, |inner| names.iter().try_for_each(|name| write_image(inner.join(name), &picture)))
    };
    assert!(fill(["0.png", "1.unknown"]).is_err() && folder.path().read_dir().unwrap().count() == 0);
    assert!(
        fill(["0.png", "1.png"]).is_ok()
            && path.join("1.png").is_file()
            && folder.path().read_dir().unwrap().count() == 1
    );
}
