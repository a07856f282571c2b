//! `--track`, `--roi` and `--top`.

use std::path::Path;

use dpm3d::data::write_image;
use dpm3d::detect::{ImageDetections, Threshold};
use dpm3d::image::imageops;
use dpm3d::{BoundingBox, DetectOptions, Detector};

use crate::cli::run;
use crate::support::{gpu, random_image, random_model};
use crate::videos::write_video;

fn rows(folder: &Path, arguments: &str) -> Vec<String> {
    let (status, out, errors) = run(folder, &format!("detect -m m.dpm --threshold -1 {arguments}"));
    assert_eq!(status, 0, "{errors}");
    out.lines().map(String::from).collect()
}

#[test]
fn every_format_has_the_tracks_of_a_video_or_of_a_folder_of_frames() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, image) = (folder.path(), random_image(1, 160, 100));
    random_model(7, 2, 3, 6).save(folder.join("m.dpm")).unwrap();
    ["a/9", "a/10", "b/1"].iter().for_each(|name| write_image(folder.join(format!("{name}.png")), &image).unwrap());
    write_video(&folder.join("v.mp4"), vec![image; 5]);

    let lines = rows(folder, "a b --track --top 1 --format jsonl");
    let lines: Vec<ImageDetections> = lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect();
    let ids: Vec<_> =
        lines.iter().map(|line| (&*line.image, line.detections.len(), line.detections[0].track)).collect();
    assert_eq!(ids, [("a/9.png", 1, Some(1)), ("a/10.png", 1, Some(1)), ("b/1.png", 1, Some(2))]);
    let (best, mot) = (lines[1].detections[0].bounding_box, rows(folder, "a --track --top 1 --format mot"));
    let edges = format!("2,1,{:.2},{:.2},{:.2},{:.2},", best.x1 + 1.0, best.y1 + 1.0, best.width(), best.height());
    assert!(mot[1].starts_with(&edges) && mot[1].ends_with(",-1,-1,-1"), "{mot:?}");

    let table = rows(folder, "v.mp4 --track --top 1 --stride 2 --format csv");
    assert!(table.len() == 4 && table[0].ends_with("time,track") && table[3].ends_with(",4,0.4,1"), "{table:?}");
    assert_eq!(run(folder, "detect a v.mp4 -m m.dpm --format mot").0, 2);
}

#[test]
fn a_region_gives_the_detections_of_its_crop_in_the_whole_image_s_pixels() {
    let (image, mut options) = (random_image(1, 200, 150), DetectOptions::with_threshold(Threshold::Score(-1.0)));
    let detector = |options| Detector::new(&gpu(), vec![random_model(7, 2, 3, 6)], options).unwrap();
    let in_crop = detector(options).detect(&imageops::crop_imm(&image, 70, 30, 130, 90).to_image()).unwrap();
    (options.region, options.top) = (Some(BoundingBox::new(70.0, 30.0, 900.0, 120.0)), Some(3));
    let found = detector(options).detect(&image).unwrap();
    assert!(found.len() == 3 && in_crop.len() > 3);
    for (own, other) in found.iter().zip(in_crop) {
        assert_eq!((own.score, own.bounding_box), (other.score, other.bounding_box.shifted([70.0, 30.0])));
        assert_eq!(own.parts[0].bounding_box, other.parts[0].bounding_box.shifted([70.0, 30.0]));
    }
    assert!(detector(options).detect(&random_image(1, 70, 150)).unwrap_err().to_string().contains("outside"));
}
