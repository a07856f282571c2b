//! From a mesh to its 6-DoF pose.

use std::path::Path;

use dpm3d::data::{CalibrationFile, write_image};
use dpm3d::detect::{ImageDetections, Threshold};
use dpm3d::geometry::{Calibration, Distortion};
use dpm3d::image::RgbImage;
use dpm3d::{DetectOptions, Detection, Detector, Model, Tracker};
use glam::{Affine3A, Vec3};

use crate::cli::run;
use crate::support::posed::{SIZE, assert_found, calibration, draw, pose};
use crate::support::shapes::{Triangles, ascii_stl, bracket, cuboid};
use crate::support::{gpu, random_image, write};

const OPENCV: &str = "%YAML:1.0\n---\nimage_width: 400\nimage_height: 300\ncamera_matrix: !!opencv-matrix\n   rows: 3\n   \
    cols: 3\n   dt: d\n   data: [ 4.0e+02, 0., 197., 0.,\n       404., 1.515e+02, 0., 0., 1. ]\n\
    distortion_coefficients: !!opencv-matrix\n   rows: 5\n   cols: 1\n   dt: d\n   data: [ -2.5e-01, 0., 0., 0., 0. ]\n";
/// Of the part's box, in its file.
const CENTRE: Vec3 = Vec3::new(130.0, -10.0, 32.0);

/// In millimetres, away from its origin.
fn part() -> Triangles {
    bracket().into_iter().map(|own| own.map(|[x, y, z]| [100.0 + 20.0 * x, 20.0 * y - 50.0, 7.0 + 20.0 * z])).collect()
}

fn photo(seed: u64, mesh: &Triangles, poses: &[Affine3A]) -> RgbImage {
    let mut image = random_image(seed, SIZE[0], SIZE[1]);
    poses.iter().for_each(|&pose| draw(&mut image, mesh, |_| [200, 190, 170], pose));
    image
}

fn write_camera_and_negatives(home: &Path) {
    write(home, "camera.yaml", OPENCV);
    // Small backgrounds keep the calibration of the score quick.
    (0..32).for_each(|seed| write_image(home.join(format!("neg/{seed}.png")), &random_image(seed, 128, 96)).unwrap());
}

fn detections(folder: &Path, arguments: &str) -> Vec<Vec<Detection>> {
    let (status, out, errors) = run(folder, &format!("detect -m part.dpm --format jsonl {arguments}"));
    assert_eq!(status, 0, "{errors}");
    out.lines().map(|line| serde_json::from_str::<ImageDetections>(line).unwrap().detections).collect()
}

#[test]
fn a_bare_stl_gives_the_poses_of_all_its_instances_on_clutter_and_none_without_them() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path();
    write(home, "obj_7.stl", ascii_stl(&part()));
    write_camera_and_negatives(home);
    let (status, _, notes) = run(home, "train --cad obj_7.stl --class part --poses sphere --negatives neg -o part.dpm");
    assert!(status == 0 && notes.contains("shape alone") && notes.contains("symmetry: none"), "{notes}");

    let angles = [[40.0, 35.0, 10.0], [200.0, 50.0, -120.0], [300.0, -30.0, 170.0], [110.0, 25.0, 75.0]];
    let places = [[-110.0, -60.0, 400.0], [140.0, 80.0, 460.0], [-120.0, 90.0, 520.0], [90.0, -65.0, 380.0]];
    let truths = [0, 1, 2, 3].map(|at| pose(angles[at], CENTRE, places[at]));
    let image = photo(40, &part(), &truths);
    write_image(home.join("000003/rgb/000012.png"), &image).unwrap();
    write_image(home.join("000003/rgb/000013.png"), &photo(41, &part(), &[])).unwrap();
    let found = detections(home, "000003 --camera camera.yaml --draw out");
    assert_eq!([found[0].len(), found[1].len()], [4, 0]);
    for (truth, [azimuth, elevation, roll]) in truths.into_iter().zip(angles) {
        let own = assert_found(&found[0], truth, CENTRE);
        let told = Vec3::from([own.azimuth, own.elevation, own.roll].map(Option::unwrap));
        assert!(told.abs_diff_eq(Vec3::new(azimuth, elevation, roll), 3.0), "{told}");
    }
    let drawn = dpm3d::data::read_image(home.join("out/000012.detections.png")).unwrap();
    assert!(drawn.pixels().filter(|pixel| pixel.0 == [255, 214, 0]).count() > 1000);

    let one = "000003/rgb/000012.png --camera camera.yaml";
    let (_, rows, _) =
        run(home, &format!("detect -m part.dpm {one} --distance 300,420 --roll 30 --format bop --threshold 4"));
    let fields: Vec<&str> = rows.lines().nth(1).unwrap().split(',').collect();
    assert!(
        rows.lines().count() == 2 && fields[..3] == ["3", "12", "7"] && fields[4].split(' ').count() == 9,
        "{rows}"
    );
    for (arguments, cause) in [
        (format!("{one} --distance 0.3,0.6"), "the mesh's own units"),
        (format!("{one} --distance 30000,60000"), "too few"),
        ("neg/0.png --camera camera.yaml".into(), "is for images of 400x300"),
        ("neg/0.png --camera 400,400,200,150".into(), "principal point"),
        ("neg/0.png --camera 4,4,64,48".into(), "in pixels"),
        ("neg/0.png --distance 300,600".into(), "needs a camera"),
        ("neg/0.png --format bop".into(), "need --camera"),
    ] {
        let (status, _, errors) = run(home, &format!("detect -m part.dpm {arguments}"));
        assert!(status != 0 && errors.contains(cause), "{errors}");
    }
    assert!(run(home, "show part.dpm -o part.png").1.contains("roll: 180") && home.join("part.png").is_file());
    in_the_library(Model::load(home.join("part.dpm")).unwrap(), &image, truths[0]);
    while_it_tumbles(Model::load(home.join("part.dpm")).unwrap());
}

#[test]
fn a_flat_sheet_scores_far_above_a_bar_that_looks_like_its_edge() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path();
    let corners = [[30.0, 30.0], [0.0, 0.0], [100.0, 0.0], [100.0, 30.0], [25.0, 75.0], [0.0, 75.0]];
    let sheet: Triangles = [[0, 1, 2], [0, 2, 3], [0, 4, 5], [0, 5, 1]]
        .map(|triangle| triangle.map(|at: usize| [corners[at][0], corners[at][1], 0.0]))
        .into();
    write(home, "sheet.stl", ascii_stl(&sheet));
    write_camera_and_negatives(home);
    let (status, _, notes) =
        run(home, "train --cad sheet.stl --class part --poses hemisphere --roll 15 --negatives neg -o part.dpm");
    assert_eq!(status, 0, "{notes}");

    let centre = Vec3::new(50.0, 37.0, 0.0);
    let truth = pose([30.0, 45.0, 0.0], centre, [0.0, -40.0, 330.0]);
    let (mut image, bar) = (photo(50, &sheet, &[truth]), cuboid([-150.0, -1.0, -4.0], [150.0, 1.0, 4.0]));
    draw(&mut image, &bar, |_| [230; 3], pose([0.0; 3], Vec3::ZERO, [0.0, 70.0, 400.0]));
    write_image(home.join("photo.png"), &image).unwrap();
    let found = detections(home, "photo.png --camera camera.yaml").concat();
    let best = assert_found(&found[..1], truth, centre).score;
    assert!(found[1..].iter().all(|other| other.score < 0.75 * best));
}

/// For images of any size, and without a calibration.
fn in_the_library(model: Model, image: &RgbImage, truth: Affine3A) {
    let mut options = DetectOptions::with_threshold(Threshold::Default);
    (options.roll, options.min_size) = (Some(20.0), Some(70.0));
    let mut detector = Detector::new(&gpu(), vec![model], options).unwrap();
    for [width, height] in [[0, 0], [1, 1], [700, 3], [13, 40]] {
        assert_eq!(detector.detect(&random_image(1, width, height)).unwrap(), []);
    }
    let best = &detector.detect(image).unwrap()[0];
    assert!(best.pose.is_none() && best.roll.is_some() && best.outline.len() > 100);
    detector.set_camera(calibration()).unwrap();
    assert_found(&detector.detect(image).unwrap(), truth, CENTRE);
}

/// In a region, and past the roll that is searched, so that only following it can find it.
fn while_it_tumbles(model: Model) {
    let mut options = DetectOptions::default();
    (options.camera, options.roll, options.region) =
        (Some(calibration()), Some(5.0), Some([60.0, 30.0, 400.0, 300.0].into()));
    let mut tracker = Tracker::new(Detector::new(&gpu(), vec![model], options).unwrap());
    for step in (0..6u8).map(f32::from) {
        let truth = pose([40.0 + 5.0 * step, 35.0, 9.0 * step], CENTRE, [12.0 * step, 0.0, 400.0 + 5.0 * step]);
        let found = tracker.track(&photo(40, &part(), &[truth]), f64::from(step) / 25.0).unwrap();
        assert!(assert_found(&found, truth, CENTRE).track == Some(1) && found.len() == 1);
    }
    assert!(tracker.track(&photo(40, &part(), &[]), 0.24).unwrap().is_empty());
}

#[test]
fn calibrations_read_alike_from_every_tool_or_are_refused_with_the_cause() {
    let (folder, matrix) = (tempfile::tempdir().unwrap(), "[400, 0, 197, 0, 404, 151.5, 0, 0, 1]");
    let read =
        |text: &str| CalibrationFile::load(write(folder.path(), "file", text))?.of_image("rgb/000002.png".as_ref());
    let ros = format!(
        "image_width: 400\nimage_height: 300\ncamera_name: a\ncamera_matrix:\n  rows: 3\n  cols: 3\n  data: {matrix}\n\
         distortion_model: plumb_bob\ndistortion_coefficients:\n  data: [-0.25, 0, 0, 0, 0]\n"
    );
    let echoed = format!(
        "header:\n  seq: 1\nheight: 300\nwidth: 400\ndistortion_model: \"plumb_bob\"\nD: [-0.25]\nK: {matrix}\n---\n"
    );
    let python =
        r#"{"mtx": [[400, 0, 197], [0, 404, 151.5], [0, 0, 1]], "dist": [[-0.25, 0, 0, 0]], "image_size": [400, 300]}"#;
    for text in [OPENCV, &format!("\u{feff}{}", OPENCV.replace('\n', "\r\n")), &ros, &echoed, python] {
        assert_eq!(read(text).unwrap(), calibration(), "{text}");
    }
    let scene = format!(
        r#"{{"1": {{"cam_K": {}}}, "2": {{"cam_K": {matrix}, "depth_scale": 1.0}}}}"#,
        matrix.replace("197", "190")
    );
    for text in
        [&scene, r#"{"fx": 400, "fy": 404, "cx": 197, "cy": 151.5}"#, "K: [400, 0, 0, 0, 404, 0, 197, 151.5, 1]"]
    {
        assert_eq!(read(text).unwrap(), Calibration::pinhole(calibration().intrinsics), "{text}");
    }
    assert_eq!(
        read(&ros.replace("plumb_bob", "equidistant")).unwrap().distortion,
        Distortion::Fisheye([-0.25, 0.0, 0.0, 0.0])
    );
    for (text, cause) in [
        (scene.replace("\"2\"", "\"3\""), "none for rgb/000002.png"),
        (ros.replace("plumb_bob", "omni"), "\"omni\" is not"),
        (ros.replace("[400", "[0"), "not been calibrated"),
        (ros.replace("0, 0, 0, 0]", "0, 0, 0, 0, 0, 0, 0, 0.1]"), "thin prism"),
        (ros.replace("404", "4o4"), "not 9 numbers"),
        ("names: [a]".into(), "no camera_matrix"),
        ("<opencv_storage/>".into(), "XML"),
    ] {
        assert!(read(&text).unwrap_err().to_string().contains(cause), "{text}");
    }
}
