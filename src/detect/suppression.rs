//! From one model's hits to its detections: clip, suppress, predict the box, clip, suppress.

use std::collections::HashSet;

use super::{Detection, box_prediction, parts, pose, viewpoint};
use crate::dpm::Hit;
use crate::geometry::BoundingBox;
use crate::model::Model;

/// A box is dropped when a better one covers more than this share of it.
const MAX_COVERED: f32 = 0.5;

/// `hits` are best first. Those at or below `threshold` only inform the viewpoint.
pub(super) fn detections(model: &Model, hits: &[&Hit], threshold: f32, image_size: [u32; 2]) -> Vec<Detection> {
    let (frame, mut places) = (BoundingBox::of_image(image_size), HashSet::new());
    let best =
        hits.iter().take_while(|hit| hit.score > threshold).filter(|hit| places.insert((hit.level, hit.position)));
    let windows = suppress(best.map(|&hit| (hit, hit.window(model))), frame);
    let boxes = windows.into_iter().map(|(hit, window)| (hit, box_prediction::predict(model, hit, window)));
    let describe = |(hit, bounding_box): (&Hit, BoundingBox)| {
        let support = viewpoint::support(model, hit, hits);
        let (azimuth, elevation) = viewpoint::estimate(model, hit, &support);
        let (class, score, component) = (model.class.clone(), hit.score, hit.component);
        let parts = parts::locate(model, hit, &support);
        let mut detection = Detection { class, score, bounding_box, component, azimuth, elevation, parts, box3d: None };
        if let Some(shape) = &model.shape {
            pose::refine(&mut detection, shape, image_size);
        }
        detection
    };
    suppress(boxes, frame).into_iter().map(describe).collect()
}

/// Clips the boxes, which come best first, and keeps those that no kept one covers.
pub(super) fn suppress<T>(boxes: impl Iterator<Item = (T, BoundingBox)>, frame: BoundingBox) -> Vec<(T, BoundingBox)> {
    let mut kept: Vec<(T, BoundingBox)> = Vec::new();
    for (item, unclipped) in boxes {
        let clipped = unclipped.intersection(&frame);
        let most = MAX_COVERED * clipped.area();
        if most > 0.0 && kept.iter().all(|(_, better)| better.intersection(&clipped).area() <= most) {
            kept.push((item, clipped));
        }
    }
    kept
}
