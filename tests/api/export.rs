//! From detections back to labels.

use std::fs;

use dpm3d::data::{Dataset, read_image, write_image};
use dpm3d::detect::ImageDetections;

use crate::cli::run;
use crate::support::{random_image, random_model, write};
use crate::videos::write_video;

const CLASS: &str = "=nut & <bolt>: \"größer\"";

fn workspace() -> tempfile::TempDir {
    let (folder, mut model) = (tempfile::tempdir().unwrap(), random_model(7, 2, 3, 6));
    model.class = CLASS.into();
    model.save(folder.path().join("m.dpm")).unwrap();
    for (name, width) in [("in/a.jpg", 160), ("in/b/A.png", 120), ("in/c.bmp", 90), ("in/classes.png", 4)] {
        write_image(folder.path().join(name), &random_image(1, width, 100)).unwrap();
    }
    folder
}

fn assert_same_boxes(dataset: &Dataset, lines: &str, tolerance: f32) {
    assert!(
        dataset.images.len() == lines.lines().count() && dataset.objects().count() > 5 && dataset.warnings.is_empty()
    );
    for line in lines.lines().map(|line| serde_json::from_str::<ImageDetections>(line).unwrap()) {
        let image = dataset.images.iter().find(|own| read_image(&own.path).unwrap().width() == line.width).unwrap();
        assert_eq!(image.objects.len(), line.detections.len());
        for (object, found) in image.objects.iter().zip(line.detections) {
            let [own, other] =
                [object.bounding_box, found.bounding_box].map(|edges| glam::Vec4::from_array(edges.into()));
            assert!(object.class == CLASS && own.abs_diff_eq(other, tolerance), "{object:?}, not {other}");
        }
    }
}

#[test]
fn each_export_reads_back_to_the_same_boxes_and_replaces_nothing() {
    let folder = workspace();
    let home = folder.path();
    write_video(&home.join("v.mp4"), [random_image(2, 140, 100), random_image(3, 140, 100)]);
    fs::create_dir(home.join("voc")).unwrap();
    for (format, tolerance) in [("yolo", 1e-3), ("coco", 1e-3), ("voc", 0.5)] {
        let arguments =
            format!("detect in v.mp4 -m m.dpm --threshold -1 --stride 2 --format jsonl --export {format} {format}");
        let (status, lines, errors) = run(home, &arguments);
        assert_eq!(status, 0, "{errors}");
        let (status, _, errors) = run(home, &arguments);
        assert!(status == 2 && errors.contains("corrected labels"), "{errors}");
        assert_same_boxes(&Dataset::load(home.join(format), "trainval").unwrap(), &lines, tolerance);
    }
    assert_eq!(fs::read(home.join("yolo/images/a.jpg")).unwrap(), fs::read(home.join("in/a.jpg")).unwrap());
    assert!(["A-2.png", "c.jpg", "v_000000.jpg"].iter().all(|name| home.join("coco/images").join(name).is_file()));
    assert_eq!(run(home, "detect in -m m.dpm --export kitti k").0, 2);
}

#[test]
fn printed_rows_read_back_as_labels_and_eval_draws_what_differs_from_them() {
    let folder = workspace();
    let home = folder.path();
    let [table, lines] =
        ["csv", "jsonl"].map(|format| run(home, &format!("detect in -m m.dpm --threshold -1 --format {format}")).1);
    assert_same_boxes(&Dataset::load(write(home, "labels.csv", &table), "").unwrap(), &lines, 0.0);

    // The first detection loses its label, and an object appears that none finds.
    let mut rows: Vec<String> = table.lines().map(String::from).collect();
    rows[1] = format!("in/c.bmp,\"'{}\",1,40,89,48", CLASS.replace('"', "\"\""));
    write(home, "far/away/labels.csv", rows.join("\n"));
    write(home, "found.jsonl", lines);
    let (status, _, notes) = run(home, "eval far/away/labels.csv --results found.jsonl --draw out");
    assert!(status == 0 && notes.contains("2 of 4 images"), "{notes}");
    assert!(["a", "c"].iter().all(|name| home.join(format!("out/{name}.mistakes.jpg")).is_file()));

    let frames = write(home, "frames.csv", format!("{}\nv.mp4,car,1,1,9,9,,,0.5,3,0.12", rows[0]));
    assert!(Dataset::load(frames, "").unwrap_err().to_string().contains("--export"));
}
