//! From raw windows to detections, against plain code that follows docs/methods.md with the model's stored settings.

use dpm3d::detect::Threshold;
use dpm3d::geometry::{azimuth_distance, mean_azimuth};
use dpm3d::model::{Nms, Pooling, StarModel};
use dpm3d::{BoundingBox, DetectOptions, Detection, Detector, Model};
use proptest::prelude::*;

use crate::support::{cases, gpu, random_image, random_star};

const SIZE: [u32; 2] = [150, 120];

/// Through a file, so that only stored settings count.
fn detector(model: &StarModel, threshold: f32) -> Detector {
    let model = Model::from_bytes(&Model::from(model.clone()).to_bytes().unwrap()).unwrap();
    Detector::new(&gpu(), vec![model], DetectOptions::with_threshold(Threshold::Score(threshold))).unwrap()
}

fn clipped(window: &Detection) -> BoundingBox {
    window.bounding_box.intersection(&BoundingBox::of_image(SIZE))
}

fn survivors(nms: Nms, candidates: impl Iterator<Item = Detection>) -> Vec<Detection> {
    let mut kept: Vec<Detection> = Vec::new();
    for candidate in candidates.filter(|candidate| clipped(candidate).area() > 0.0) {
        let own = clipped(&candidate);
        let covers = |better: BoundingBox| {
            better.intersection(&own).area() > nms.max_covered * own.area() || better.iou(&own) > nms.max_iou
        };
        if !kept.iter().map(clipped).any(covers) {
            kept.push(candidate);
        }
    }
    kept
}

fn pooled(model: &StarModel, leader: Detection, windows: &[Detection]) -> Detection {
    let (pooling, floor) = (model.pooling.unwrap(), leader.score - model.support.score_range);
    let supports = |window: &&Detection| {
        window.score < leader.score
            && window.score > floor
            && clipped(window).iou(&clipped(&leader)) > model.support.min_iou
    };
    let members = || windows.iter().filter(supports).chain([&leader]);
    let weight = |window: &Detection| ((window.score - leader.score) / pooling.temperature).exp();
    let total: f32 = members().map(weight).sum();
    let edge = |edge: usize| {
        members().map(|window| weight(window) * <[f32; 4]>::from(clipped(window))[edge]).sum::<f32>() / total
    };
    let score = leader.score + (pooling.temperature * total.ln()).min(pooling.max_gain) - pooling.offset;
    let columns = model.filters[model.components[leader.component].root.index].size[0] as f32;
    let octaves = (leader.bounding_box.width() / columns / 8.0).log2();
    let stretch = (score - pooling.size_bias_from).max(0.0) * model.size_bias * (octaves / 2.0).min(1.0);
    Detection::new("", score + stretch, [0, 1, 2, 3].map(edge).into())
}

proptest! {
    #![proptest_config(cases(12))]

    #[test]
    fn nms_and_pooling_follow_the_models_settings(seed: u64, settings in prop::array::uniform8(0.0..1.0f32), rank in 1..12usize) {
        let (mut model, image, mut pooling) = (random_star(seed, 2, 1, 7), random_image(seed, SIZE[0], SIZE[1]), Pooling::default());
        let best = detector(&model, -9.0).windows(&image).unwrap()[0].score;
        model.nms = Nms { max_covered: 0.5 + settings[0] / 2.0, max_iou: 0.21 + settings[1] / 2.0 };
        (model.support.score_range, model.support.min_iou) = (0.2 + settings[2], 0.51 + settings[3] / 5.0);
        (pooling.temperature, pooling.max_gain, pooling.offset) = (0.05 + settings[4] / 4.0, 0.1 + settings[5] / 2.0, settings[6] / 5.0);
        pooling.size_bias_from = best - settings[7];
        (model.pooling, model.size_bias, model.recall_threshold) = (Some(pooling), 1.5, -99.0);

        let windows = detector(&model, -99.0).windows(&image).unwrap();
        let leaders = survivors(model.nms, windows.iter().cloned());
        let mut all: Vec<Detection> = leaders.into_iter().map(|leader| pooled(&model, leader, &windows)).collect();
        all.sort_by(|a, b| b.score.total_cmp(&a.score));
        let expected = survivors(model.nms, all.into_iter());
        // A threshold just below a detection must not change it.
        let rank = rank.min(expected.len());
        let found = detector(&model, expected[rank - 1].score - 1e-4).detect(&image).unwrap();
        prop_assert_eq!(found.len(), rank);
        for (found, expected) in found.iter().zip(&expected) {
            prop_assert!((found.score - expected.score).abs() < 1e-4 && found.bounding_box.iou(&expected.bounding_box) > 0.999);
        }
    }

    #[test]
    fn a_viewpoint_is_the_weighted_mean_of_the_neighbouring_views(seed: u64, view_degrees in 25.0..70.0f32) {
        let (mut model, image) = (random_star(seed, 6, 0, 1), random_image(seed, SIZE[0], SIZE[1]));
        let filters: Vec<_> = (0..6).map(|index| dpm3d::model::Filter::from_fn([4, 4], |x, y| model.filters[(index + x + y) % 6].cells[0])).collect();
        for (component, index) in model.components.iter_mut().zip(0u8..) {
            (component.azimuth, component.elevation) = (Some(f32::from(index) * 21.0), Some(f32::from(index) + 3.0));
        }
        (model.filters, model.padding) = (filters, [1, 1]);
        (model.support.view_degrees, model.support.score_range, model.recall_threshold) = (view_degrees, 0.9, -99.0);

        let windows = detector(&model, -99.0).windows(&image).unwrap();
        let (best, mut views) = (&windows[0], Vec::<(&Detection, f32)>::new());
        for window in windows.iter().filter(|window| window.bounding_box.iou(&best.bounding_box) >= 0.5) {
            let weight = 1.0 - (best.score - window.score) / 0.9;
            let is_near = azimuth_distance(window.azimuth.unwrap(), best.azimuth.unwrap()) <= view_degrees;
            if weight > 0.0 && is_near && views.iter().all(|(known, _)| known.component != window.component) {
                views.push((window, weight));
            }
        }
        let azimuth = mean_azimuth(views.iter().map(|(view, weight)| (view.azimuth.unwrap(), *weight))).unwrap();
        let elevation = views.iter().map(|(view, weight)| view.elevation.unwrap() * weight).sum::<f32>() / views.iter().map(|view| view.1).sum::<f32>();
        let found = detector(&model, best.score - 1e-3).detect(&image).unwrap().remove(0);
        prop_assert!(azimuth_distance(found.azimuth.unwrap(), azimuth) < 0.01 && (found.elevation.unwrap() - elevation).abs() < 0.01);
    }
}

#[test]
fn the_viewpoint_classifier_overrules_a_narrow_lead_of_the_opposite_view() {
    let photo = dpm3d::data::read_image("assets/sample.jpg").unwrap();
    let image = dpm3d::image::imageops::crop_imm(&photo, 270, 110, 260, 130).to_image();
    let mut model = Model::built_in("street-car").unwrap().as_star().unwrap().clone();
    let is_opposite = |azimuth: Option<f32>| azimuth_distance(azimuth.unwrap(), 275.0) > 135.0;
    let windows = detector(&model, -1.0).windows(&image).unwrap();
    let lead = windows[0].score - windows.iter().find(|window| is_opposite(window.azimuth)).unwrap().score;
    model.components.iter_mut().filter(|one| is_opposite(one.azimuth)).for_each(|one| one.bias += lead + 0.05);
    let told = |model: &StarModel| detector(model, 0.0).detect(&image).unwrap()[0].azimuth;
    assert!(lead > 0.0 && azimuth_distance(told(&model).unwrap(), 275.0) < 12.0);
    model.viewpoint_classifier.as_mut().unwrap().settings.score_weight = 0.001;
    assert!(is_opposite(told(&model)));
}
