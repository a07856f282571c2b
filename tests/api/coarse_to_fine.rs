//! Pruned searches, against the exact one.

use dpm3d::detect::Threshold;
use dpm3d::geometry::azimuth_distance;
use dpm3d::image::{RgbImage, imageops};
use dpm3d::model::Filter;
use dpm3d::{DetectOptions, Detection, Detector, Gpu, Model};

use crate::support::{gpu, random_image, random_model, random_star};

#[derive(Clone, Copy, PartialEq)]
enum Effort {
    Exact,
    Default,
    Fast,
}

fn detector(gpu: &Gpu, model: &Model, threshold: Threshold, effort: Effort) -> Detector {
    let mut options = DetectOptions::with_threshold(threshold);
    (options.exact, options.fast) = (effort == Effort::Exact, effort == Effort::Fast);
    Detector::new(gpu, vec![model.clone()], options).unwrap()
}

fn operations(detector: &mut Detector, image: &RgbImage) -> u64 {
    detector.profile(image).unwrap().iter().map(|stage| stage.operations).sum()
}

fn assert_twins(wanted: &[Detection], found: &[Detection], [iou, score, degrees]: [f32; 3]) {
    assert_eq!(wanted.len(), found.len());
    for (wanted, found) in wanted.iter().zip(found) {
        let is_twin = found.bounding_box.iou(&wanted.bounding_box) > iou
            && (found.score - wanted.score).abs() < score
            && azimuth_distance(found.azimuth.unwrap(), wanted.azimuth.unwrap()) < degrees;
        assert!(is_twin, "{found:?} against {wanted:?}");
    }
}

#[test]
fn pruned_searches_find_what_the_exact_one_finds_in_a_photo_with_far_less_work() {
    let (photo, car) = (dpm3d::data::read_image("assets/sample.jpg").unwrap(), Model::built_in("street-car").unwrap());
    let software = gpu().with_tuning(dpm3d::gpu::Tuning::SOFTWARE);
    let tiled = software.clone().with_tuning(software.tuning().with_buffer_limit(4 << 20));
    let mut exact = detector(&software, &car, Threshold::Default, Effort::Exact);
    let (wanted, whole) = (exact.detect(&photo).unwrap(), operations(&mut exact, &photo));
    assert!(wanted.len() >= 3);
    for (effort, tolerances) in [(Effort::Default, [0.98, 0.02, 1.0]), (Effort::Fast, [0.85, 0.6, 8.0])] {
        let mut pruned = detector(&software, &car, Threshold::Default, effort);
        let found = pruned.detect(&photo).unwrap();
        assert_twins(&wanted, &found, tolerances);
        assert!(operations(&mut pruned, &photo) < whole * 2 / 5);
        assert_twins(
            &found,
            &detector(&tiled, &car, Threshold::Default, effort).detect(&photo).unwrap(),
            [0.99, 0.01, 0.5],
        );
    }
}

#[test]
fn a_car_that_fills_its_image_is_found_at_any_size() {
    let (photo, car) = (dpm3d::data::read_image("assets/sample.jpg").unwrap(), Model::built_in("street-car").unwrap());
    let crop = imageops::crop_imm(&photo, 40, 240, 345, 178).to_image();
    let [mut exact, mut pruned] =
        [Effort::Exact, Effort::Default].map(|own| detector(&gpu(), &car, Threshold::Default, own));
    // One for each place of the coarsest level among the coarse stage's.
    for width in [230, 247, 264, 283, 303] {
        let image = imageops::resize(&crop, width, width * 178 / 345, imageops::FilterType::Triangle);
        let wanted = exact.detect(&image).unwrap();
        assert!(!wanted.is_empty());
        assert_twins(&wanted, &pruned.detect(&image).unwrap(), [0.98, 0.02, 1.0]);
    }
}

#[test]
fn by_default_a_small_model_or_a_low_threshold_is_searched_exactly() {
    let image = random_image(2, 240, 180);
    let cases = [
        (random_model(5, 2, 4, 6), Threshold::Score(50.0)),
        (Model::built_in("street-car").unwrap(), Threshold::HighRecall),
    ];
    for (model, threshold) in cases {
        let [exact, default] = [Effort::Exact, Effort::Default]
            .map(|own| operations(&mut detector(&gpu(), &model, threshold, own), &image));
        assert_eq!(exact, default);
    }
}

#[test]
fn fast_lists_the_surroundings_of_the_best_coarse_window_once_and_with_their_exact_scores() {
    let (mut model, image) = (random_star(3, 1, 0, 1), random_image(3, 420, 375));
    let mut rng = fastrand::Rng::with_seed(1);
    model.filters = vec![Filter::from_fn([4, 4], |_, _| [0; 32].map(|_| 2.0 * (rng.f32() - 0.5)))];
    (model.interval, model.padding, model.recall_threshold, model.threshold) = (10, [0, 0], -99.0, 99.0);
    let windows =
        |effort| detector(&gpu(), &model.clone().into(), Threshold::Score(-50.0), effort).windows(&image).unwrap();
    let (all, found) = (windows(Effort::Exact), windows(Effort::Fast));
    let level = |window: &Detection| (10.0 * (window.bounding_box.width() / 32.0).log2()).round() as i32;
    let best = all.iter().find(|window| level(window) % 5 == 2).unwrap();
    let is_near = |window: &&Detection| {
        let apart = |axis: usize| (best.bounding_box.centre()[axis] - window.bounding_box.centre()[axis]).abs();
        (level(best) - level(window)).abs() <= 2 && apart(0).max(apart(1)) < 2.49 * window.bounding_box.width() / 4.0
    };
    assert!(found.len() < all.len() / 2 && all.iter().filter(is_near).count() > 40);
    for window in all.iter().filter(is_near) {
        let copies: Vec<_> = found.iter().filter(|other| other.bounding_box == window.bounding_box).collect();
        assert!(copies.len() == 1 && (copies[0].score - window.score).abs() < 0.01, "{window:?}");
    }
}

#[test]
fn a_flood_of_windows_costs_fast_less_than_the_exact_search() {
    let mut model = random_model(5, 6, 4, 6);
    (model.interval, model.recall_threshold) = (10, -9.0);
    let [exact, fast] = [Effort::Exact, Effort::Fast].map(|effort| {
        operations(&mut detector(&gpu(), &model, Threshold::Score(-3.0), effort), &random_image(5, 400, 300))
    });
    assert!(fast > exact / 4 && fast < exact, "{fast} against {exact} operations");
}

#[test]
fn a_crowd_loses_no_object_by_default() {
    let (photo, car) = (dpm3d::data::read_image("assets/sample.jpg").unwrap(), Model::built_in("street-car").unwrap());
    let one = imageops::resize(
        &imageops::crop_imm(&photo, 40, 240, 345, 178).to_image(),
        72,
        37,
        imageops::FilterType::Triangle,
    );
    let crowd = RgbImage::from_fn(5 * 72, 8 * 37, |x, y| one[(x % 72, y % 37)]);
    let [exact, default] = [Effort::Exact, Effort::Default].map(|effort| {
        let mut found = detector(&gpu(), &car, Threshold::Default, effort).detect(&crowd).unwrap();
        found.sort_by_key(|one| one.bounding_box.centre().map(|at| at as u32 / 20));
        found
    });
    assert!(exact.len() >= 30);
    assert_twins(&exact, &default, [0.97, 0.03, 2.0]);
}
