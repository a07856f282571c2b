//! Several classes in one run, the box classifier, and objects at any angle.

use std::path::Path;

use dpm3d::data::{Dataset, LabelledImage, Object, read_image, write_image};
use dpm3d::detect::Threshold;
use dpm3d::image::{Rgb, RgbImage, imageops};
use dpm3d::train::{Event, Method, Settings, train, train_classes};
use dpm3d::{BoundingBox, DetectOptions, Detection, Detector, Model};
use glam::Vec2;

use crate::cli::run;
use crate::support::{gpu, random_image};

/// They have one shape and nearly one brightness, so HOG cannot tell them apart.
const TAGS: [(&str, [u8; 3]); 3] = [("blue", [60, 90, 240]), ("green", [50, 230, 110]), ("red", [240, 80, 70])];

/// A photo of a tag of 96x48 pixels with a dark rim and a dark band along its top, turned by some degrees.
pub fn photo(seed: u64, tag: usize, degrees: f32) -> (RgbImage, Object) {
    let (mut pixels, (class, colour)) = (random_image(seed, 160, 150), TAGS[tag]);
    let (centre, half) = (Vec2::new(70.0 + (seed % 20) as f32, 68.0 + (seed * 5 % 14) as f32), Vec2::new(48.0, 24.0));
    let turn = glam::Mat2::from_angle(degrees.to_radians());
    for (x, y, pixel) in pixels.enumerate_pixels_mut() {
        let at = turn.transpose() * (Vec2::new(x as f32, y as f32) + 0.5 - centre);
        if at.abs().cmplt(half).all() {
            *pixel = Rgb(if at.abs().cmplt(half - 5.0).all() && at.y > -4.0 { colour } else { [10; 3] });
        }
    }
    let [low, high] = [-1.0, 1.0].map(|sign| centre + sign * (turn.abs() * half));
    (pixels, Object::new(class, BoundingBox::new(low.x, low.y, high.x, high.y)))
}

/// One photo for each tag and angle.
pub fn tags(folder: &Path, shown: impl Iterator<Item = (usize, f32)>) -> Dataset {
    let save = |((tag, degrees), seed): ((usize, f32), u64)| {
        let (path, (pixels, object)) = (folder.join(format!("{seed}.bmp")), photo(seed, tag, degrees));
        write_image(&path, &pixels).unwrap();
        LabelledImage::new(path, vec![object])
    };
    Dataset::new(shown.zip(0..).map(save).collect())
}

fn detect(models: &[Model], threshold: Threshold, pixels: &RgbImage) -> Vec<Detection> {
    Detector::new(&gpu(), models.into(), DetectOptions::with_threshold(threshold)).unwrap().detect(pixels).unwrap()
}

fn assert_only(found: &[Detection], object: &Object) {
    assert!(
        matches!(found, [one] if one.class == object.class && one.bounding_box.iou(&object.bounding_box) > 0.5),
        "{found:?}"
    );
}

#[test]
fn one_command_learns_all_classes_and_gives_each_object_its_own_by_colour() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path();
    let mut dataset = tags(home, (0..30).map(|at| (at % 3, 0.0)));
    dataset.images[0].objects.push(Object::new("speck", BoundingBox::new(0.0, 0.0, 9.0, 9.0)));
    dataset.save_csv(home.join("labels.csv")).unwrap();
    let (status, scores, notes) = run(home, "train labels.csv --parts 0 --holdout 0.2 -o tags.dpm");
    assert!(status == 0 && notes.contains("left out: speck") && !notes.contains("turned"), "{notes}");
    assert!(scores.contains("green: 2 objects") && !home.join("tags.dpm.checkpoint").exists(), "{scores}");
    Dataset::new(dataset.images[1..3].into()).save_csv(home.join("some.csv")).unwrap();
    let (status, scores, notes) = run(home, "eval some.csv -m tags.dpm");
    assert!(status == 0 && notes.contains("has no blue") && scores.ends_with("of 2 classes: 100.0\n"), "{scores}");
    assert!(run(home, "eval some.csv -m tags.dpm --class rod").2.contains("blue, green, red"));
    assert!(run(home, "train --cad a.stl -o a.dpm").2.contains("name it with --class"));

    let (models, bytes) =
        (Model::load_all(home.join("tags.dpm")).unwrap(), std::fs::read(home.join("tags.dpm")).unwrap());
    assert!(Model::all_to_bytes(&models).unwrap() == bytes);
    assert!(models.len() == 3 && bytes.len() < models[2].to_bytes().unwrap().len() + 5000);
    let mut tray = RgbImage::new(160 * 6, 150 * 5);
    for (tag, model) in models.iter().enumerate() {
        let (pixels, object) = photo(100 + tag as u64, tag, 0.0);
        let found = detect(&models, Threshold::Default, &pixels);
        assert_only(&found, &object);
        let alone = [Model::from_bytes(&model.to_bytes().unwrap()).unwrap()];
        assert_eq!(detect(&alone, Threshold::Default, &pixels), found);
        assert_eq!(detect(&alone, Threshold::Default, &photo(7, (tag + 1) % 3, 0.0).0), []);
        assert_eq!(detect(&models, Threshold::HighRecall, &pixels)[0], found[0]);
        (tag as i64..30).step_by(3).for_each(|at| imageops::replace(&mut tray, &pixels, at % 6 * 160, at / 6 * 150));
    }
    assert_eq!(detect(&models, Threshold::Default, &tray).len(), 30);
    for [width, height] in [[0, 0], [1, 1], [300, 2], [41, 40]] {
        let found = detect(&models, Threshold::Score(-9.0), &random_image(1, width, height));
        assert!(found.iter().all(|one| one.score.is_finite()));
    }
}

#[test]
fn a_class_of_small_objects_is_learnt_apart_and_one_that_cannot_be_learnt_is_left_out() {
    let folder = tempfile::tempdir().unwrap();
    let (mut dataset, mut settings) = (tags(folder.path(), (0..4).map(|_| (0, 0.0))), Settings::new(""));
    for (class, side) in [("dust", 4.0), ("grain", 30.0)] {
        let object = Object::new(class, BoundingBox::new(2.0, 2.0, side + 2.0, side + 2.0));
        dataset.images.iter_mut().for_each(|image| image.objects.push(object.clone()));
    }
    settings.parts = Some(0);
    let mut notes = String::new();
    let models = train_classes(&gpu(), &dataset, &[], &settings, |event| notes += &format!("{event:?}")).unwrap();
    assert!(models.iter().map(|model| (&*model.class, model.extra_octave)).eq([("blue", false), ("grain", true)]));
    assert!(notes.contains("is left out"), "{notes}");
}

#[test]
fn a_saved_box_classifier_keeps_its_meaning() {
    let models = Model::load_all("tests/fixtures/format-2-shared.dpm").unwrap();
    for (tag, score, edges) in [(0, 0.906, [35.7, 48.6, 129.8, 97.1]), (1, 0.847, [35.7, 53.2, 131.9, 101.7])] {
        let found = detect(&models, Threshold::Default, &photo(12 + tag as u64, tag, 0.0).0);
        assert!(
            found.len() == 1 && found[0].class == TAGS[tag].0 && (found[0].score - score).abs() < 0.01,
            "{found:?}"
        );
        assert!(found[0].bounding_box.iou(&edges.into()) > 0.98, "{found:?}");
    }
}

#[test]
fn classes_with_their_own_components_give_an_object_one_class_and_resume_where_they_stopped() {
    let folder = tempfile::tempdir().unwrap();
    let (dataset, mut settings) = (tags(folder.path(), (0..12).map(|at| (at % 2, 0.0))), Settings::new(""));
    (settings.method, settings.parts) = (Some(Method::Voc), Some(0));
    settings.checkpoint = Some(folder.path().join("checkpoint"));
    let classes = ["green".into(), "blue".into(), "Green".into()];
    let mut models = train_classes(&gpu(), &dataset, &classes, &settings, drop).unwrap();
    let no_rounds = |event| assert!(!matches!(event, Event::Round { .. }));
    assert!(train_classes(&gpu(), &dataset, &classes, &settings, no_rounds).unwrap() == models);
    assert!(Model::all_from_bytes(&Model::all_to_bytes(&models).unwrap()).unwrap() == models);
    assert!(models.iter().map(|model| &model.class).eq(&classes[..2]));

    let (pixels, object) = (read_image(&dataset.images[0].path).unwrap(), dataset.images[0].objects[0].bounding_box);
    let on_object = |models: &[Model]| {
        detect(models, Threshold::Score(-3.0), &pixels).iter().filter(|one| one.bounding_box.iou(&object) > 0.7).count()
    };
    assert_eq!(on_object(&models), 1);
    models.iter_mut().for_each(|model| model.rivals = None);
    assert_eq!(on_object(&models), 2);
}

#[test]
fn objects_without_a_top_are_found_at_quarter_turns_and_a_roll_teaches_any_angle() {
    let (folder, mut settings) = (tempfile::tempdir().unwrap(), Settings::new("red"));
    settings.parts = Some(0);
    let either_way = tags(folder.path(), (0..20).map(|at| (2, 180.0 * (at % 2) as f32)));
    let model = train(&gpu(), &either_way, &settings, drop).unwrap();
    let (pixels, object) = photo(100, 2, 90.0);
    assert_only(&detect(&[model], Threshold::Default, &pixels), &object);

    settings.roll = Some(180.0);
    let models = [train(&gpu(), &tags(folder.path(), (0..8).map(|_| (2, 0.0))), &settings, drop).unwrap()];
    // The upright box of a diagonal object is less exact.
    for (degrees, iou) in [(40.0, 0.45), (100.0, 0.5), (185.0, 0.5)] {
        let (pixels, object) = photo(101, 2, degrees);
        let found = detect(&models, Threshold::Default, &pixels);
        assert!(matches!(&found[..], [one] if one.bounding_box.iou(&object.bounding_box) > iou), "{found:?}");
    }
}
