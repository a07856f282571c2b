use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use dpm3d::data::{read_image, write_image};
use serde_json::Value;

use crate::support::{random_image, random_model};

pub fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(std::env::var_os("DPM3D_BINARY").unwrap_or(env!("CARGO_BIN_EXE_dpm3d").into()));
    command.current_dir(folder).args(arguments.split_whitespace());
    command
}

/// The exit status, standard output and standard error.
pub fn run(folder: &Path, arguments: &str) -> (i32, String, String) {
    let output = command(folder, arguments).output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), out, errors)
}

fn workspace() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    random_model(7, 2, 3, 6).save(folder.path().join("m.dpm")).unwrap();
    for (name, width) in [("in/a.png", 160), ("in/sub/a.png", 120), ("in/tiny.png", 4)] {
        write_image(folder.path().join(name), &random_image(1, width, 100)).unwrap();
    }
    folder
}

#[test]
fn detect_reports_every_image_and_goes_on_after_a_bad_one() {
    let folder = workspace();
    fs::write(folder.path().join("in/bad.jpg"), "nonsense").unwrap();
    let (status, out, errors) = run(folder.path(), "detect in --model m.dpm --threshold -1 --format jsonl --draw out");
    assert!(status == 1 && errors.contains("bad.jpg"), "{errors}");
    let lines: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines.iter().map(|line| line["width"].as_u64().unwrap()).collect::<Vec<_>>(), [160, 120, 4]);
    let best = &lines[0]["detections"][0];
    assert!(best["class"] == "thing" && best["box"][3].is_f64() && best["parts"][0]["id"] == 0);
    assert!(best.get("azimuth") == Some(&Value::Null) && lines[2]["detections"] == serde_json::json!([]));
    let drawn = ["a", "a-2"].map(|name| read_image(folder.path().join(format!("out/{name}.detections.png"))).unwrap());
    assert!(drawn[0].width() == 160 && drawn[1].width() == 120 && drawn[0] != random_image(1, 160, 100));
}

#[test]
fn eval_scores_saved_results_as_it_scores_the_model() {
    let folder = workspace();
    let (_, results, _) = run(folder.path(), "detect in --model m.dpm --threshold -1.1 --format jsonl");
    let best = &serde_json::from_str::<Value>(results.lines().next().unwrap()).unwrap()["detections"][0]["box"];
    let labels = format!("image,class,x1,y1,x2,y2\nin/a.png,thing,{}\n", best.to_string().trim_matches(['[', ']']));
    fs::write(folder.path().join("labels.csv"), labels).unwrap();
    fs::write(folder.path().join("results.jsonl"), results).unwrap();
    let (status, by_model, errors) = run(folder.path(), "eval labels.csv --model m.dpm --json --plots plots");
    assert!(status == 0 && by_model.contains("\"ap\":100.0"), "{by_model}{errors}");
    assert_eq!(run(folder.path(), "eval labels.csv --results results.jsonl --json").1, by_model);
    assert!(folder.path().join("plots/thing-precision-recall.png").is_file());
}

#[test]
fn show_bench_and_devices_report() {
    let folder = workspace();
    assert!(run(folder.path(), "show m.dpm -o m.png").1.starts_with("class: thing"));
    assert!(read_image(folder.path().join("m.png")).unwrap().width() > 600);
    assert!(run(folder.path(), "devices").1.starts_with("* "));
    let report: Value =
        serde_json::from_str(&run(folder.path(), "bench in/a.png --model m.dpm --runs 1 --json").1).unwrap();
    assert!(report["images"][0]["latency_ms"].is_f64() && report["images"][0]["stages"].is_array());
}

#[test]
fn failures_have_their_status_and_one_line() {
    let folder = workspace();
    fs::write(folder.path().join("cut.dpm"), &fs::read(folder.path().join("m.dpm")).unwrap()[..3000]).unwrap();
    for (arguments, expected, message) in [
        ("detect in --model cut.dpm", 1, "cut.dpm"),
        ("detect in --model m.dpm --min-size 9 --max-size 3", 2, "smallest object size"),
        ("detect in --model m.dpm --adapter no-such-adapter", 2, "no adapter matches"),
        ("show m.dpm -o m.dpm", 2, "overwrite the input"),
    ] {
        let (status, _, errors) = run(folder.path(), arguments);
        assert!(status == expected && errors.contains(message) && errors.lines().count() == 1, "{arguments}: {errors}");
    }
    assert_eq!(run(folder.path(), "detect").0, 2);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = workspace();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output =
        command(folder.path(), "detect in --model m.dpm").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("error"));
}

#[test]
#[cfg(target_os = "linux")]
fn without_an_adapter_the_message_says_how_to_get_one() {
    let output = command(Path::new("."), "devices")
        .env("VK_DRIVER_FILES", "none")
        .env("VK_ICD_FILENAMES", "none")
        .output()
        .unwrap();
    assert!(output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("mesa-vulkan-drivers"));
}

/// Models and checkpoints are written as this picture is. The limit on a file's size stands for a full disk, and the
/// signal that it sends is either ignored or kills the run.
#[test]
#[cfg(target_os = "linux")]
fn a_write_that_fails_or_is_killed_leaves_the_earlier_file_and_nothing_else() {
    let folder = workspace();
    let earlier = crate::support::write(folder.path(), "out/m.bmp", "BM earlier");
    for (trap, status) in [("trap '' XFSZ", Some(1)), (":", None)] {
        let (script, mut shell) =
            (format!("{trap}; ulimit -c 0; ulimit -f 64; exec \"$0\" show m.dpm -o out/m.bmp"), Command::new("sh"));
        shell.args(["-c", &script]).arg(command(folder.path(), "").get_program()).current_dir(folder.path());
        assert_eq!(shell.output().unwrap().status.code(), status);
        assert!(
            fs::read(&earlier).unwrap() == b"BM earlier" && folder.path().join("out").read_dir().unwrap().count() == 1
        );
    }
}

#[test]
fn csv_coco_and_voc_hold_the_same_detections() {
    let folder = workspace();
    let folder = folder.path();
    fs::rename(folder.join("in/a.png"), folder.join("=1.png")).unwrap();
    let print = |format: &str| {
        run(folder, &format!("detect =1.png in/tiny.png --model m.dpm --threshold -1 --format {format}")).1
    };
    let lines: Vec<Value> = print("jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let (count, best) = (lines[0]["detections"].as_array().unwrap().len(), &lines[0]["detections"][0]);
    let [x1, _, x2, _]: [f32; 4] = serde_json::from_value(best["box"].clone()).unwrap();

    fs::write(folder.join("found.csv"), print("csv")).unwrap();
    assert!(print("csv").lines().nth(1).unwrap().starts_with("'=1.png,thing,"));
    let images = dpm3d::data::Dataset::load(folder.join("found.csv"), "").unwrap().images;
    assert!(
        images[0].objects.len() == count && images[0].objects[0].bounding_box.x2 == x2 && images[1].objects.is_empty()
    );
    assert!(
        print("voc").lines().count() == count
            && print("voc").starts_with(&format!("=1 {} {:.2} ", best["score"], x1 + 1.0))
    );

    let ids = r#"{"images": [{"id": 70, "file_name": "=1.png"}], "categories": [{"id": 9, "name": "thing"}]}"#;
    fs::write(folder.join("ids.json"), ids).unwrap();
    let results: Vec<Value> = serde_json::from_str(&print("coco --coco-labels ids.json")).unwrap();
    assert!(results.len() == count && results[0]["image_id"] == 70 && results[0]["category_id"] == 9);
    assert_eq!(results[0]["bbox"][2].as_f64().unwrap() as f32, x2 - x1);

    let (status, counts, _) = run(folder, "labels found.csv --draw out");
    assert!(status == 0 && counts.starts_with("2 images") && folder.join("out/=1.labels.png").is_file());
}

#[test]
fn images_with_one_file_name_get_ids_of_their_own() {
    let folder = workspace();
    let folder = folder.path();
    for copy in ["in/a.jpg", "in/07.png", "in/7.png", "in/12.png"] {
        fs::copy(folder.join("in/a.png"), folder.join(copy)).unwrap();
    }
    let print =
        |rest: &str| run(folder, &format!("detect in ./in/12.png --model m.dpm --threshold -1 --format {rest}"));
    let results: Vec<Value> = serde_json::from_str(&print("coco").1).unwrap();
    let mut ids: Vec<String> = results.iter().map(|result| result["image_id"].to_string().replace('"', "")).collect();
    let names: Vec<String> = print("voc").1.lines().map(|line| line.split(' ').next().unwrap().into()).collect();
    assert_eq!(names, ids);
    ids.dedup();
    assert_eq!(ids, ["07.png", "12", "7.png", "a.jpg", "a.png", "sub/a"]);

    fs::write(folder.join("ids.json"), r#"{"images": [{"id": 7, "file_name": "a.png"}], "categories": []}"#).unwrap();
    let (status, _, errors) = print("coco --coco-labels ids.json");
    assert!(status == 2 && errors.contains("both fit image 7"), "{errors}");
}

#[test]
fn every_command_has_an_example_and_completions() {
    let script = run(Path::new("."), "completions bash").1;
    for name in "detect train eval labels match render synthesize show bench devices completions".split(' ') {
        assert!(
            run(Path::new("."), &format!("{name} --help")).1.contains(&format!("\n  dpm3d {name}"))
                && script.contains(name)
        );
    }
}
