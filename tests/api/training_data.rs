//! Which objects training learns, and what it takes for background.

use std::path::Path;

use dpm3d::data::{Dataset, LabelledImage, Object, write_image};
use dpm3d::image::{Rgb, RgbImage, imageops};
use dpm3d::train::{Event, Method, Settings, check, train};
use dpm3d::{BoundingBox, DetectOptions, Detector, Model};

use crate::cli::run;
use crate::support::{gpu, random_image};

/// Draws a dark frame with a cross on white.
fn draw_plate(image: &mut RgbImage, [left, top]: [u32; 2], [width, height]: [u32; 2]) -> Object {
    let plate = RgbImage::from_fn(width, height, |x, y| {
        let [u, v] = [(x, width), (y, height)].map(|(at, side)| (2.0 * at as f32 / side as f32 - 1.0).abs());
        Rgb([if u.max(v) > 0.8 || (u - v).abs() < 0.15 { 10 } else { 245 }; 3])
    });
    imageops::replace(image, &plate, left.into(), top.into());
    Object::new("plate", BoundingBox::from([left, top, left + width, top + height].map(|edge| edge as f32)))
}

fn saved(folder: &Path, name: usize, pixels: &RgbImage, objects: Vec<Object>) -> LabelledImage {
    let path = folder.join(format!("{name}.bmp"));
    write_image(&path, pixels).unwrap();
    LabelledImage::new(path, objects)
}

/// One photo for each size.
fn plates(folder: &Path, sizes: &[[u32; 2]]) -> Vec<LabelledImage> {
    let photo = |(number, size): (usize, &[u32; 2])| {
        let mut pixels = random_image(number as u64, size[0] + 70, size[1] + 60);
        let object = draw_plate(&mut pixels, [20 + number as u32 % 7, 30], *size);
        saved(folder, number, &pixels, vec![object])
    };
    sizes.iter().enumerate().map(photo).collect()
}

/// The model, the objects that the last round learnt, and those that were named.
fn trained(images: &[LabelledImage]) -> (Model, usize, Vec<String>) {
    trained_by(None, images)
}

fn trained_by(method: Option<Method>, images: &[LabelledImage]) -> (Model, usize, Vec<String>) {
    let (dataset, mut settings) = (Dataset::new(images.into()), Settings::new("plate"));
    let (mut learnt, mut named, mut foretold) = (0, Vec::new(), Vec::new());
    (settings.method, settings.parts) = (method, Some(0));
    let model = train(&gpu(), &dataset, &settings, |event| match event {
        Event::Round { positives, .. } => learnt = positives,
        Event::SkippedObject(reason) => named.push(reason),
        _ => {}
    });
    check(&dataset, |event| foretold.push(event));
    assert_eq!(foretold, named.iter().cloned().map(Event::SkippedObject).collect::<Vec<_>>());
    (model.unwrap(), learnt, named)
}

fn best_score(model: Model, pixels: &RgbImage) -> f32 {
    let options = DetectOptions::with_threshold(dpm3d::detect::Threshold::Score(-3.0));
    Detector::new(&gpu(), vec![model], options).unwrap().detect(pixels).unwrap()[0].score
}

#[test]
fn objects_of_all_shapes_are_learnt_and_one_that_is_too_small_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let shapes = [[160, 50], [100, 100], [110, 80], [50, 170], [330, 22]];
    let sizes: Vec<[u32; 2]> = shapes.into_iter().cycle().take(20).chain([[46, 46], [30, 31]]).collect();
    let mut images = plates(folder.path(), &sizes);
    // The tall ones agree on their azimuth, and the others do not.
    for (object, number) in images.iter_mut().flat_map(|image| &mut image.objects).zip(0u8..) {
        object.azimuth = Some(if number % 5 == 3 { 180.0 } else { 83.0 * f32::from(number) % 360.0 });
    }
    let (model, learnt, named) = trained(&images);
    for component in &model.as_star().unwrap().components {
        let [columns, rows] = model.as_star().unwrap().filters[component.root.index].size;
        assert_eq!(component.azimuth.map(f32::round), (rows > 2 * columns).then_some(180.0), "{columns}x{rows}");
    }
    assert!(learnt == 21 && named.len() == 1, "{learnt}: {named:?}");
    assert!(named[0].contains("21.bmp: the box [20.0, 30.0, 50.0, 61.0] is too small"), "{named:?}");
}

#[test]
fn a_rare_shape_is_learnt_loosely_or_else_named() {
    let folder = tempfile::tempdir().unwrap();
    let sizes: Vec<[u32; 2]> = [[80, 60]].repeat(45).into_iter().chain([[60, 100], [24, 300]]).collect();
    let (_, learnt, named) = trained(&plates(folder.path(), &sizes));
    assert!(
        learnt == 46 && named.len() == 1 && named[0].contains("46.bmp") && named[0].contains("shape"),
        "{learnt}: {named:?}"
    );
}

#[test]
fn small_objects_in_a_12_megapixel_photo_are_learnt() {
    let folder = tempfile::tempdir().unwrap();
    let mut pixels = RgbImage::from_pixel(4000, 3000, Rgb([128; 3]));
    let places = [[0, 0], [200, 90], [3850, 2920], [2000, 1500], [900, 2600]];
    let objects = places.map(|place| draw_plate(&mut pixels, place, [150, 80]));
    let (model, learnt, named) = trained(&[saved(folder.path(), 0, &pixels, objects.into())]);
    assert!(learnt == 5 && named.is_empty(), "{learnt}: {named:?}");
    assert!(best_score(model, &imageops::crop_imm(&pixels, 1900, 1400, 400, 300).to_image()) > -0.3);
}

#[test]
fn crowds_partly_labelled_photos_and_copies_give_no_background() {
    let folder = tempfile::tempdir().unwrap();
    let (clean, mut pixels) = (plates(folder.path(), &[[80, 60]; 6]), random_image(9, 400, 300));
    let all: Vec<Object> =
        (0..12).map(|at| draw_plate(&mut pixels, [10 + at % 4 * 96, 20 + at / 4 * 90], [80, 60])).collect();
    let score_with =
        |more: Vec<_>| best_score(trained_by(Some(Method::Voc), &[clean.clone(), more].concat()).0, &pixels);
    let unlabelled = saved(folder.path(), 90, &pixels, Vec::new());
    let mut crowd = Object::new("plate", BoundingBox::of_image([400, 300]));
    (crowd.crowd, crowd.difficult) = (true, true);
    let mut partly = saved(folder.path(), 91, &pixels, all[..1].to_vec());
    partly.partly_labelled = true;

    let harmed = score_with(vec![unlabelled.clone()]);
    let copy = vec![unlabelled, saved(folder.path(), 92, &pixels, all)];
    for more in [vec![saved(folder.path(), 93, &pixels, vec![crowd])], vec![partly], copy] {
        let score = score_with(more.clone());
        assert!(score > harmed + 0.4, "{score} against {harmed}: {more:?}");
    }
}

#[test]
fn labelled_photos_among_the_negatives_are_left_out_of_them() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, mut images) = (folder.path(), plates(folder.path(), &[[80, 60]; 10]));
    Dataset::new(images.split_off(8)).save_csv(folder.join("sets/test.csv")).unwrap();
    Dataset::new(images).save_csv(folder.join("sets/train.csv")).unwrap();
    std::fs::copy(folder.join("0.bmp"), folder.join("copy.bmp")).unwrap();
    saved(folder, 99, &random_image(99, 150, 120), Vec::new());
    let (status, _, errors) = run(folder, "train sets --class plate --negatives . --holdout 0.25 --parts 0 -o m.dpm");
    assert!(status == 0 && errors.contains("11 photos in . have labels"), "{errors}");
    assert!(errors.contains("6 objects (0 with an azimuth) in 7 photos"), "{errors}");
}
