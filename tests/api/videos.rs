use std::path::Path;
use std::process::Command;

use dpm3d::data::{Frame, VideoReader, VideoWriter, is_video, write_image};
use dpm3d::detect::ImageDetections;
use dpm3d::image::{RgbImage, imageops};

use crate::cli::{command, run};
use crate::support::random_model;
use crate::support::walk::crate_photo;

pub fn write_video(path: &Path, frames: impl IntoIterator<Item = RgbImage>) {
    let mut writer = None;
    for frame in frames {
        writer
            .get_or_insert_with(|| VideoWriter::create(path, frame.dimensions(), 10.0).unwrap())
            .write(&frame)
            .unwrap();
    }
    writer.unwrap().finish().unwrap();
}

pub fn difference(a: &RgbImage, b: &RgbImage) -> f64 {
    a.iter().zip(b.iter()).map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>() / a.len() as f64
}

pub fn ffmpeg(folder: &Path, arguments: &str) {
    let output = Command::new("ffmpeg").current_dir(folder).args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn frames(path: &Path) -> Vec<Frame> {
    VideoReader::open(path).unwrap().map(Result::unwrap).collect()
}

fn walk(folder: &Path) -> [RgbImage; 5] {
    let walk = [0.0, 20.0, 40.0, 60.0, 80.0].map(|azimuth| crate_photo(azimuth, 1.9).0);
    walk.iter().zip(0..).for_each(|(frame, number)| write_image(folder.join(format!("{number}.png")), frame).unwrap());
    walk
}

#[test]
fn each_frame_comes_once_with_its_own_time() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, walk) = (folder.path(), walk(folder.path()));
    // A browser's recording: a clock of milliseconds, and frames whenever they came. The title mimics FFmpeg's log.
    let title = "-metadata title=\tpts:0\tpts_time:0\ts:9x9";
    ffmpeg(folder, &format!("-framerate 1000 -i %d.png -vf setpts=N*N*100 {title} -c:v ffv1 uneven.mkv"));
    ffmpeg(folder, "-framerate 1000 -i %d.png -c:v mpeg4 -q:v 2 fast.mp4");
    ffmpeg(folder, "-framerate 20 -i %d.png moving.gif");
    ffmpeg(folder, "-framerate 20 -i %d.png -f apng moving.png");
    let steady = |step: f64| [0.0, 1.0, 2.0, 3.0, 4.0].map(|number| number * step);
    let uneven = [0.0, 0.1, 0.4, 0.9, 1.6];
    for (name, times) in [
        ("uneven.mkv", uneven),
        ("fast.mp4", steady(0.001)),
        ("moving.gif", steady(0.05)),
        ("moving.png", steady(0.05)),
    ] {
        let found = frames(&folder.join(name));
        assert!(is_video(folder.join(name)) && found.len() == 5, "{name}: {}", found.len());
        for ((frame, time), number) in found.iter().zip(times).zip(0..) {
            let likest = (0..5).min_by_key(|&at| (100.0 * difference(&frame.pixels, &walk[at])) as u32);
            assert!(frame.number == number && likest == Some(number as usize), "{name}: frame {number}");
            assert!((frame.time - time).abs() < 1e-6, "{name}: {}, not {time}", frame.time);
        }
    }
    assert!(!is_video(folder.join("0.png")));

    random_model(7, 1, 0, 4).save(folder.join("m.dpm")).unwrap();
    let (status, out, _) = run(folder, "detect uneven.mkv --model m.dpm --format jsonl --draw out");
    let times: Vec<f64> =
        out.lines().map(|line| serde_json::from_str::<ImageDetections>(line).unwrap().time.unwrap()).collect();
    let drawn = frames(&folder.join("out/uneven.detections.mp4"));
    assert!(status == 0 && times == uneven && (drawn.last().unwrap().time - 1.6).abs() < 0.05);
}

#[test]
fn frames_keep_their_own_size_when_it_changes() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, walk) = (folder.path(), walk(folder.path()));
    write_image(folder.join("3.png"), &imageops::rotate90(&walk[3])).unwrap();
    ffmpeg(folder, "-i %d.png -c copy turned.mov");
    let found = frames(&folder.join("turned.mov"));
    assert!(found.len() == 5 && found[3].pixels == imageops::rotate90(&walk[3]) && found[4].pixels == walk[4]);

    write_video(&folder.join("fitted.mp4"), found.into_iter().map(|frame| frame.pixels));
    let fitted = frames(&folder.join("fitted.mp4")).swap_remove(3).pixels;
    assert!(fitted.dimensions() == (256, 192) && fitted[(20, 96)][0] < 9 && fitted[(62, 4)][0] > 100);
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

#[test]
fn a_small_gif_with_a_huge_canvas_is_refused_by_its_header() {
    let path = tempfile::Builder::new().suffix(".gif").tempfile().unwrap().into_temp_path();
    dpm3d::data::write_image(&path, &crate::support::random_image(1, 8, 8)).unwrap();
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[6..10].copy_from_slice(bytemuck::bytes_of(&[9000u16, 5000].map(u16::to_le)));
    std::fs::write(&path, bytes).unwrap();
    let error = dpm3d::data::VideoReader::open(&path).unwrap().next().unwrap().unwrap_err().to_string();
    assert!(dpm3d::data::is_video(&path) && error.contains("the limit is 40000000"), "{error}");
}
