use std::path::Path;

use dpm3d::data::{Dataset, read_image, write_image};
use dpm3d::detect::ImageDetections;
use dpm3d::geometry::azimuth_distance;
use dpm3d::image::imageops;
use dpm3d::{BoundingBox, Model};

use crate::cli::run;
use crate::support::random_image;
use crate::support::walk::crate_photo;
use crate::videos::{difference, write_video};

fn edges(object: BoundingBox) -> String {
    <[f32; 4]>::from(object).map(|edge| edge.to_string()).join(",")
}

/// Writes a photo, and gives its row without the azimuth.
fn labelled_photo(folder: &Path, azimuth: f32) -> String {
    let (photo, object) = crate_photo(azimuth, 2.3);
    write_image(folder.join(format!("{azimuth}.png")), &photo).unwrap();
    format!("{azimuth}.png,crate,{}\n", edges(object))
}

#[test]
fn a_part_of_a_walk_in_a_damaged_video_labels_its_frames_and_no_photo() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    write_video(&folder.join("whole.mp4"), (0..18u8).map(|step| crate_photo(30.0 + 8.0 * f32::from(step), 1.9).0));
    crate::videos::ffmpeg(folder, "-i whole.mp4 -g 1 -q:v 2 -c:v mjpeg whole.mkv");
    let bytes = std::fs::read(folder.join("whole.mkv")).unwrap();
    std::fs::write(folder.join("walk.mkv"), &bytes[..bytes.len() * 3 / 4]).unwrap();
    let rows = [63.0, 200.0, 255.0, 322.0].map(|azimuth| labelled_photo(folder, azimuth)).concat();
    std::fs::write(folder.join("labels.csv"), format!("image,class,x1,y1,x2,y2\n{rows}")).unwrap();
    let clip = format!("--clip walk.mkv --clip-box {} --clip-azimuth 30", edges(crate_photo(30.0, 1.9).1));
    let (status, _, errors) =
        run(folder, &format!("train labels.csv --class crate {clip} --parts 0 -o a.dpm --write-labels a.csv"));
    assert!(status == 0 && errors.contains("could be read are used") && errors.contains("no view between"), "{errors}");
    let images = Dataset::load(folder.join("a.csv"), "").unwrap().images;
    assert!(
        images.len() > 14 && images.iter().all(|image| image.objects[0].azimuth.is_some() == image.partly_labelled)
    );
}

#[test]
fn a_rendered_clip_trains_detects_updates_and_synthesises() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    // Two frames are missing, so the walk jumps by 27 degrees.
    let azimuths: Vec<f32> =
        (0..40u8).filter(|step| ![9, 10].contains(step)).map(|step| 30.0 + 9.0 * f32::from(step)).collect();
    write_video(&folder.join("walk.mp4"), azimuths.iter().map(|&azimuth| crate_photo(azimuth, 1.9).0));
    let clip = format!("--clip walk.mp4 --clip-box {} --clip-azimuth 30", edges(crate_photo(30.0, 1.9).1));
    let (status, _, errors) =
        run(folder, &format!("train --class crate {clip} --no-mirror --parts 8 -o a.dpm --write-labels a.csv"));
    assert!(status == 0 && errors.contains("stage 6/6"), "{errors}");
    std::fs::copy(folder.join("a.csv"), folder.join("mine.csv")).unwrap();
    // The user's labels, a model, and a name whose folder of frames is taken.
    for taken in ["mine.csv", "a.dpm", "a.txt"] {
        let before = std::fs::read(folder.join(taken)).ok();
        let (status, _, errors) = run(folder, &format!("train --class crate {clip} -o c.dpm --write-labels {taken}"));
        assert!(status == 2 && errors.contains("would overwrite"), "{errors}");
        assert_eq!(std::fs::read(folder.join(taken)).ok(), before);
    }
    let frames = Dataset::load(folder.join("a.csv"), "").unwrap().images;
    assert_eq!(frames.len(), azimuths.len());
    for (frame, &azimuth) in frames.iter().zip(&azimuths) {
        let object = &frame.objects[0];
        assert!(
            frame.partly_labelled
                && frame.path.is_file()
                && object.bounding_box.iou(&crate_photo(azimuth, 1.9).1) > 0.75,
            "{azimuth}: {object:?}"
        );
        assert!(azimuth_distance(object.azimuth.unwrap(), azimuth) < 5.0, "{azimuth}: {object:?}");
    }

    let unsorted = [5.0, 63.0, 130.0, 200.0, 255.0, 322.0];
    let labels =
        format!("image,class,x1,y1,x2,y2\n{}", unsorted.map(|azimuth| labelled_photo(folder, azimuth)).concat());
    std::fs::write(folder.join("labels.csv"), labels).unwrap();
    let (status, _, errors) =
        run(folder, "train labels.csv --class crate --update a.dpm -o b.dpm --write-labels b.csv");
    assert_eq!(status, 0, "{errors}");
    for (photo, azimuth) in Dataset::load(folder.join("b.csv"), "").unwrap().images.iter().zip(unsorted) {
        assert!(azimuth_distance(photo.objects[0].azimuth.unwrap(), azimuth) < 12.0, "{photo:?}");
    }
    // Photos from one side alone are not spread over the other views.
    let one_side: String =
        [58.0, 60.0, 62.0, 64.0, 66.0, 68.0].iter().map(|&azimuth| labelled_photo(folder, azimuth)).collect();
    std::fs::write(folder.join("side.csv"), format!("image,class,x1,y1,x2,y2\n{one_side}")).unwrap();
    assert_eq!(run(folder, "train side.csv --class crate --update b.dpm -o c.dpm --write-labels c.csv").0, 0);
    let sorted = Dataset::load(folder.join("c.csv"), "").unwrap();
    assert!(sorted.objects().all(|object| azimuth_distance(object.azimuth.unwrap(), 63.0) < 20.0), "{sorted:?}");
    assert!(run(folder, "train side.csv --class crate --update b.dpm -o b.dpm").2.contains("overwrite the input"));

    let updated = Model::load(folder.join("b.dpm")).unwrap();
    assert!(
        updated.provenance["trained on"].starts_with("44 objects")
            && Model::from_bytes(&updated.to_bytes().unwrap()).unwrap() == updated
    );

    let (photo, object) = crate_photo(52.0, 2.1);
    let mut scene = random_image(4, 400, 300);
    imageops::replace(&mut scene, &photo, 90, 60);
    write_image(folder.join("scene.png"), &scene).unwrap();
    let line: ImageDetections =
        serde_json::from_str(&run(folder, "detect scene.png --model b.dpm --format jsonl").1).unwrap();
    let best = &line.detections[0];
    assert!(best.bounding_box.iou(&object.shifted([90.0, 60.0])) > 0.7 && best.parts.len() >= 4, "{best:?}");
    assert!(azimuth_distance(best.azimuth.unwrap(), 52.0) < 8.0, "{best:?}");

    let mut finer = updated.clone();
    finer.interval = 6;
    finer.save(folder.join("finer.dpm")).unwrap();
    let work = |model: &str| {
        let report = run(folder, &format!("bench scene.png --model {model} --runs 1 --json")).1;
        let stages = serde_json::from_str::<serde_json::Value>(&report).unwrap()["images"][0]["stages"].clone();
        stages.as_array().unwrap().iter().map(|stage| stage["operations"].as_f64().unwrap()).sum::<f64>()
    };
    assert!(work("finer.dpm") > 1.5 * work("b.dpm"));

    write_image(folder.join("photo.png"), &photo).unwrap();
    assert_eq!(run(folder, "synthesize photo.png --model b.dpm --azimuth 70 -o turned.png").0, 0);
    let (turned, truth) = (read_image(folder.join("turned.png")).unwrap(), crate_photo(70.0, 2.1).0);
    assert!(difference(&turned, &truth) < 0.85 * difference(&photo, &truth));
    let mut border = photo.enumerate_pixels().filter(|(x, y, _)| *x < 10 || *y < 10);
    assert!(border.all(|(x, y, pixel)| turned[(x, y)] == *pixel));
    assert!(run(folder, "synthesize photo.png --model b.dpm --azimuth 230 -o far.png").2.contains("up to 60 degrees"));
    assert!(run(folder, "show b.dpm -o b.png").1.contains("key view") && folder.join("b.png").is_file());
}

#[test]
fn clips_that_cannot_train_give_the_reason() {
    let folder = tempfile::tempdir().unwrap();
    (0..5).for_each(|frame| {
        write_image(folder.path().join(format!("still/{frame}.png")), &crate_photo(30.0, 1.9).0).unwrap()
    });
    for (arguments, expected, message) in [
        ("--clip still --clip-box 50,40,200,150", 1, "does not move"),
        ("--clip still --clip-box 50,40,900,700", 2, "256x192"),
        ("--clip still --clip-box 50,40,200,150 --method voc", 2, "for the method dense"),
    ] {
        let (status, _, errors) = run(folder.path(), &format!("train --class crate -o m.dpm {arguments}"));
        assert!(status == expected && errors.contains(message), "{arguments}: {errors}");
    }
}
