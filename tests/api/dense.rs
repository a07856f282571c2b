use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use dpm3d::data::{Dataset, VideoReader, VideoWriter, read_image, write_image};
use dpm3d::detect::ImageDetections;
use dpm3d::geometry::azimuth_distance;
use dpm3d::image::{RgbImage, imageops};
use dpm3d::{BoundingBox, Model};

use crate::cli::{command, run};
use crate::support::walk::crate_photo;
use crate::support::{random_image, random_model};

fn write_video(path: &Path, frames: impl IntoIterator<Item = RgbImage>) {
    let mut writer = None;
    for frame in frames {
        writer
            .get_or_insert_with(|| VideoWriter::create(path, frame.dimensions(), 10.0).unwrap())
            .write(&frame)
            .unwrap();
    }
    writer.unwrap().finish().unwrap();
}

fn difference(a: &RgbImage, b: &RgbImage) -> f64 {
    a.iter().zip(b.iter()).map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>() / a.len() as f64
}

fn edges(object: BoundingBox) -> String {
    <[f32; 4]>::from(object).map(|edge| edge.to_string()).join(",")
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
    assert_eq!(status, 0, "{errors}");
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
            frame.path.is_file() && object.bounding_box.iou(&crate_photo(azimuth, 1.9).1) > 0.75,
            "{azimuth}: {object:?}"
        );
        assert!(azimuth_distance(object.azimuth.unwrap(), azimuth) < 5.0, "{azimuth}: {object:?}");
    }

    let (unsorted, mut labels) = ([5.0, 63.0, 130.0, 200.0, 255.0, 322.0], String::from("image,class,x1,y1,x2,y2\n"));
    for azimuth in unsorted {
        let (photo, object) = crate_photo(azimuth, 2.3);
        write_image(folder.join(format!("{azimuth}.png")), &photo).unwrap();
        writeln!(labels, "{azimuth}.png,crate,{}", edges(object)).unwrap();
    }
    std::fs::write(folder.join("labels.csv"), labels).unwrap();
    let (status, _, errors) =
        run(folder, "train labels.csv --class crate --update a.dpm -o b.dpm --write-labels b.csv");
    assert_eq!(status, 0, "{errors}");
    for (photo, azimuth) in Dataset::load(folder.join("b.csv"), "").unwrap().images.iter().zip(unsorted) {
        assert!(azimuth_distance(photo.objects[0].azimuth.unwrap(), azimuth) < 12.0, "{photo:?}");
    }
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

    write_image(folder.join("photo.png"), &photo).unwrap();
    assert_eq!(run(folder, "synthesize photo.png --model b.dpm --azimuth 70 -o turned.png").0, 0);
    let (turned, truth) = (read_image(folder.join("turned.png")).unwrap(), crate_photo(70.0, 2.1).0);
    assert!(difference(&turned, &truth) < 0.85 * difference(&photo, &truth));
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

#[test]
fn videos_are_read_upright_drawn_and_reported_when_damaged() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, frame) = (folder.path(), crate_photo(30.0, 1.9).0);
    random_model(7, 2, 3, 6).save(folder.join("m.dpm")).unwrap();
    write_video(&folder.join("-a:b.mp4"), vec![frame.clone(); 3]);
    // Older versions of FFmpeg take the rotation as metadata.
    let rotations = ["-display_rotation 90 -i file:-a:b.mp4", "-i file:-a:b.mp4 -metadata:s:v rotate=90"];
    let rotate = |how: &&str| {
        Command::new("ffmpeg").current_dir(folder).args(how.split(' ')).args(["-c", "copy", "phone.MOV"]).output()
    };
    assert!(rotations.iter().any(|how| rotate(how).unwrap().status.success()));
    let upright = VideoReader::open(folder.join("phone.MOV")).unwrap().next().unwrap().unwrap().pixels;
    assert!(upright.dimensions() == (192, 256) && difference(&upright, &imageops::rotate270(&frame)) < 4.0);

    std::fs::write(folder.join("bad.mp4"), "nonsense").unwrap();
    let (status, out, errors) = run(folder, "detect --model m.dpm --format jsonl --draw out -- bad.mp4 -a:b.mp4");
    assert!(status == 1 && errors.contains("bad.mp4: the video is damaged"), "{errors}");
    let lines = out.lines().map(|line| serde_json::from_str::<ImageDetections>(line).unwrap());
    assert_eq!(
        lines.map(|line| (line.frame.unwrap(), line.time.unwrap())).collect::<Vec<_>>(),
        [(0, 0.0), (1, 0.1), (2, 0.2)]
    );
    assert_eq!(VideoReader::open(folder.join("out/-a:b.detections.mp4")).unwrap().map(Result::unwrap).count(), 3);
    let without = command(folder, "detect phone.MOV --model m.dpm").env("PATH", "").output().unwrap();
    assert!(String::from_utf8_lossy(&without.stderr).contains("need FFmpeg"));
}
