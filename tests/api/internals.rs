//! What other programs hand in and take out: borrowed pixels, pyramids, score maps, raw windows and cameras.

use dpm3d::detect::Threshold;
use dpm3d::geometry::Intrinsics;
use dpm3d::image::RgbImage;
use dpm3d::nalgebra::{Point2, Point3};
use dpm3d::{DetectOptions, Detector, Error, Gpu, ImageView, Model, PixelFormat, Strides, hog};
use proptest::prelude::*;

use crate::support::{cases, gpu, oracle, random_image, random_model};

fn detector(gpu: &Gpu, model: Model, threshold: f32) -> Detector {
    Detector::new(gpu, vec![model], DetectOptions::with_threshold(Threshold::Score(threshold))).unwrap()
}

fn small_buffers() -> Gpu {
    gpu().with_tuning(gpu().tuning().with_buffer_limit(2 << 20))
}

#[test]
fn every_layout_of_bytes_gives_the_same_detections() {
    let photo = dpm3d::data::read_image("assets/sample.jpg").unwrap();
    let image = dpm3d::image::imageops::crop_imm(&photo, 270, 120, 211, 130).to_image();
    let (size, count) = ([211, 130], 211 * 130);
    let mut detector = detector(&gpu(), Model::built_in("street-car").unwrap(), -0.9);
    let expected = detector.detect(&image).unwrap();
    assert!(!expected.is_empty());

    for (format, order) in
        [(PixelFormat::Rgb, &[0, 1, 2][..]), (PixelFormat::Bgr, &[2, 1, 0]), (PixelFormat::Bgra, &[2, 1, 0, 0])]
    {
        let rows = image.rows().map(|row| row.flat_map(|pixel| order.iter().map(|&c| pixel[c])).chain([9; 5]));
        let bytes: Vec<u8> = rows.flatten().collect();
        let view = ImageView::new(&bytes, size, format, 211 * order.len() + 5).unwrap();
        assert_eq!(detector.detect(&view).unwrap(), expected, "{format:?}");
    }
    // Planes, stored from the last pixel to the first.
    let planar: Vec<u8> = (0..3).flat_map(|c| image.pixels().rev().map(move |pixel| pixel[c])).collect();
    let view = ImageView::with_strides(
        &planar,
        size,
        Strides { origin: count - 1, row: -211, pixel: -1, channel: count as isize },
    )
    .unwrap();
    assert_eq!(detector.detect_stream([Ok(view)]).next().unwrap().unwrap().1, expected);

    let grey = RgbImage::from_fn(211, 130, |x, y| [image[(x, y)][0]; 3].into());
    let reds: Vec<u8> = image.pixels().map(|pixel| pixel[0]).collect();
    assert_eq!(
        detector.detect(&ImageView::new(&reds, size, PixelFormat::Grey, 211).unwrap()).unwrap(),
        detector.detect(&grey).unwrap()
    );
    assert!(ImageView::new(&reds, size, PixelFormat::Grey, 210).is_err());
}

proptest! {
    #![proptest_config(cases(64))]

    #[test]
    fn a_view_is_refused_exactly_where_a_sample_is_outside(size in [1..5u32, 1..5u32], origin in 0..40usize, steps in [-9..9isize, -9..9isize, -9..9isize]) {
        let strides = Strides { origin, pixel: steps[0], row: steps[1], channel: steps[2] };
        let places = (0..size[0] * size[1] * 3).map(|index| {
            let at = [index % size[0], index / size[0] % size[1], index / size[0] / size[1]];
            origin as isize + (0..3).map(|axis| at[axis] as isize * steps[axis]).sum::<isize>()
        });
        prop_assert_eq!(ImageView::with_strides(&[0; 50], size, strides).is_ok(), places.clone().all(|at| (0..50).contains(&at)));
    }
}

#[test]
fn a_pyramid_has_the_oracles_features_however_it_is_cut() {
    let image = random_image(3, 430, 330);
    let [whole, pieces] = [gpu(), gpu().with_tuning(gpu().tuning().with_buffer_limit(400 << 10))]
        .map(|gpu| hog::Extractor::new(&gpu).pyramid(&image, 2).unwrap());
    assert!(whole == pieces && whole.iter().map(|level| level.index).eq(-2..7));
    for (level, cell) in [(&whole[0], 4), (&whole[2], 8)] {
        let expected = oracle::features(&oracle::pixels(&image), cell);
        assert_eq!(
            (level.cell_pixels, level.origin, level.size),
            (cell as f32, [1, 1], [expected.width as u32, expected.height as u32])
        );
        assert!(
            level.cells.as_flattened().iter().zip(expected.values.as_flattened()).all(|(a, b)| (a - b).abs() < 1e-4)
        );
    }
    assert!(matches!(hog::Extractor::new(&gpu()).pyramid(&image, 0), Err(Error::InvalidSetting(_))));
    assert!(hog::Extractor::new(&gpu()).pyramid(&RgbImage::new(3, 3), 10).unwrap().is_empty());
}

#[test]
fn the_windows_are_the_best_components_of_the_score_maps() {
    let (model, image, threshold) = (random_model(4, 2, 2, 5), random_image(4, 420, 330), 0.0);
    let [maps, pieces] =
        [gpu(), small_buffers()].map(|gpu| detector(&gpu, model.clone(), threshold).score_maps(&image).unwrap());
    assert!(maps == pieces);
    let mut expected = Vec::new();
    for level in maps.chunks(2) {
        for index in 0..level[0].scores.len() {
            let map = level.iter().rev().max_by(|a, b| a.scores[index].total_cmp(&b.scores[index])).unwrap();
            let at = [index % map.size[0] as usize, index / map.size[0] as usize];
            let corner = [0, 1].map(|axis| (map.origin[axis] + at[axis] as i32) as f32 * map.cell_pixels);
            expected.extend((map.scores[index] > threshold).then_some((map.scores[index], map.component, corner)));
        }
    }
    let windows = detector(&gpu(), model, threshold).windows(&image).unwrap();
    assert!(windows.len() > 100 && windows.len() == expected.len() && windows.is_sorted_by(|a, b| a.score >= b.score));
    for window in &windows {
        assert!(expected.contains(&(window.score, window.component, [window.bounding_box.x1, window.bounding_box.y1])));
        assert_eq!(window.parts.len(), 2 - window.component);
    }
    assert!(maps.iter().flat_map(|map| &map.scores).any(|&score| score == f32::NEG_INFINITY));

    let mut dense = detector(&gpu(), Model::load("tests/fixtures/format-1-dense.dpm").unwrap(), 0.0);
    assert!(dense.windows(&image).is_err() && dense.score_maps(&image).is_err());
}

#[test]
fn a_detections_camera_projects_its_parts_and_has_its_viewpoint() {
    let photo = dpm3d::data::read_image("assets/sample.jpg").unwrap();
    let found = detector(&gpu(), Model::built_in("street-car").unwrap(), 0.0).detect(&photo).unwrap().remove(0);
    let camera = found.camera.unwrap();
    for part in &found.parts {
        let pixel = camera.intrinsics.project(&(camera.pose * Point3::from(part.position.unwrap())));
        assert!((pixel - Point2::from(part.bounding_box.centre())).norm() < 0.4 * part.bounding_box.width());
    }
    let eye = camera.pose.inverse() * Point3::origin();
    assert!(dpm3d::geometry::azimuth_distance(eye.x.atan2(-eye.y).to_degrees(), found.azimuth.unwrap()) < 0.01);

    let intrinsics = Intrinsics::from_opencv(500.0, 400.0, 319.5, 239.5);
    assert_eq!(intrinsics.project(&Point3::new(1.0, 1.0, 2.0)), Point2::new(570.0, 440.0));
    assert_eq!(intrinsics.matrix() * intrinsics.ray(&Point2::new(70.0, 40.0)), Point3::new(70.0, 40.0, 1.0).coords);
}
