//! From one model's hits to its objects: clip, non-maximum suppression (NMS), predict the box, clip, NMS.

use std::collections::{HashMap, HashSet};

use glam::Vec2;

use super::{Detection, box_prediction, pooling};
use crate::dpm::Hit;
use crate::geometry::BoundingBox;
use crate::model::{Nms, Rivals, StarModel, VIEWS};

/// A silhouette's convex hull is taken to have this many sides, and is widened by this share of its box's diagonal.
const HULL_SIDES: usize = 16;
const HULL_MARGIN: f32 = 0.02;

/// An object, and the best window on it.
#[derive(Clone, Copy)]
pub(super) struct Found<'a> {
    pub hit: &'a Hit,
    /// Its class among the box classifier's, or 0.
    pub label: usize,
    pub score: f32,
    pub bounding_box: BoundingBox,
    /// As in `BoxPrediction`.
    pub views: Option<[f32; VIEWS]>,
}

/// `hits` are best first. Those that score too low to be detections still support the others.
pub(super) fn objects<'a>(model: &StarModel, hits: &'a [Hit], threshold: f32, image_size: [u32; 2]) -> Vec<Found<'a>> {
    let (frame, mut places) = (BoundingBox::of_image(image_size), HashSet::new());
    let best: Vec<&Hit> = hits.iter().filter(|hit| places.insert((hit.level, hit.position))).collect();
    let least = pooling::least_raw_score(model, threshold);
    let leaders = best.iter().take_while(|hit| hit.score > least).map(|&hit| (hit, hit.window(model)));
    let predict = |hit: &Hit| box_prediction::predict(model, hit, &frame);
    let members: Vec<(f32, BoundingBox)> =
        best.iter().filter(|_| model.pooling.is_some()).map(|hit| (hit.score, predict(hit))).collect();
    let pooled = suppress(model.nms, leaders, frame).into_iter().map(|(hit, _)| {
        let (score, bounding_box) = pooling::pool(model, hit, predict(hit), &members);
        ((hit, score), bounding_box)
    });
    let mut pooled: Vec<_> = pooled.filter(|((_, score), _)| *score > threshold).collect();
    pooled.sort_by(|a, b| b.0.1.total_cmp(&a.0.1));

    let found = |((hit, score), bounding_box)| Found { hit, label: 0, score, bounding_box, views: None };
    suppress(model.nms, pooled.into_iter(), frame).into_iter().map(found).collect()
}

/// Clips the boxes, which come best first, and keeps those that no kept one overlaps too much.
pub(super) fn suppress<T>(
    nms: Nms,
    boxes: impl Iterator<Item = (T, BoundingBox)>,
    frame: BoundingBox,
) -> Vec<(T, BoundingBox)> {
    let mut kept: Vec<(T, BoundingBox)> = Vec::new();
    for (item, unclipped) in boxes {
        let clipped = unclipped.intersection(&frame);
        if clipped.area() > 0.0 && !kept.iter().any(|(_, better)| nms.suppresses(better, &clipped)) {
            kept.push((item, clipped));
        }
    }
    kept
}

/// Like `suppress`, but a better silhouette covers only the points within its convex hull. Long parts that lie side by
/// side share much of their boxes, and a wrong pose on a piece of an object shares little.
pub(super) fn suppress_silhouettes<T>(
    Nms { max_covered, max_iou }: Nms,
    silhouettes: impl Iterator<Item = (T, Vec<Vec2>)>,
    frame: BoundingBox,
) -> Vec<(T, BoundingBox)> {
    let normals: [Vec2; HULL_SIDES] =
        std::array::from_fn(|side| Vec2::from_angle(std::f32::consts::TAU * side as f32 / HULL_SIDES as f32));
    let mut hulls: Vec<[f32; HULL_SIDES]> = Vec::new();
    let uncovered = silhouettes.filter_map(|(item, points)| {
        let covers = |hull: &[f32; HULL_SIDES]| {
            let is_within =
                |point: &&Vec2| normals.iter().zip(hull).all(|(normal, reach)| normal.dot(**point) <= *reach);
            points.iter().filter(is_within).count() as f32 > max_covered * points.len() as f32
        };
        if hulls.iter().any(covers) {
            return None;
        }
        let own = BoundingBox::enclosing(points.iter().copied());
        let reach = |normal: Vec2| points.iter().map(|point| normal.dot(*point)).fold(f32::MIN, f32::max);
        hulls.push(normals.map(|normal| reach(normal) + HULL_MARGIN * own.size().length()));
        Some((item, own))
    });
    suppress(Nms { max_covered: 1.0, max_iou }, uncovered, frame)
}

/// Drops the detections, which come best first, whose object a rival class has. `rivals` are by class.
pub(super) fn suppress_rivals(rivals: &HashMap<String, Rivals>, detections: Vec<Detection>) -> Vec<Detection> {
    let mut kept: Vec<Detection> = Vec::new();
    for found in detections {
        let is_taken = rivals.get(&found.class).is_some_and(|Rivals { classes, max_iou }| {
            let mut same_object = kept.iter().filter(|better| better.bounding_box.iou(&found.bounding_box) > *max_iou);
            same_object.any(|better| classes.contains(&better.class))
        });
        kept.extend((!is_taken).then_some(found));
    }
    kept
}
