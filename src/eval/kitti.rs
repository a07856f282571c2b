//! KITTI's average precision for 2D boxes, as its development kit computes it.

use serde::Serialize;

use super::matching::{GroundTruth, overlap};
use crate::data::{KITTI_GRADES, Object, same_class};
use crate::detect::Detection;

const RECALL_STEPS: usize = 40;
/// The classes that need an IoU above 0.7. Others need 0.5.
const VEHICLES: [&str; 3] = ["Car", "Van", "Truck"];

/// In percent, each over 40 recalls. With fewer than 41 objects, none can reach 100.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct KittiScores {
    /// The IoU that a hit must exceed.
    pub min_overlap: f64,
    /// On objects over 40 pixels high that are wholly visible.
    pub easy: f64,
    /// On those over 25 that are at most partly hidden.
    pub moderate: f64,
    /// On those over 25 that are at most largely hidden.
    pub hard: f64,
}

pub(super) fn score(truth: &GroundTruth, class: &str) -> KittiScores {
    let min_overlap = if VEHICLES.iter().any(|vehicle| same_class(vehicle, class)) { 0.7 } else { 0.5 };
    let mut detections = vec![Vec::new(); truth.images.len()];
    truth.detections.iter().for_each(|&(image, detection)| detections[image].push(detection));
    let ap_of = |rank: usize| {
        let images = truth.images.iter().zip(&detections);
        let images = images.map(|(image, detections)| Graded::new(&image.objects, detections, rank, min_overlap));
        average_precision(&images.collect::<Vec<_>>())
    };
    KittiScores { min_overlap, easy: ap_of(0), moderate: ap_of(1), hard: ap_of(2) }
}

/// One image, as one grade sees it.
struct Graded {
    objects: Vec<GradedObject>,
    /// Best first.
    detections: Vec<GradedDetection>,
}

struct GradedObject {
    is_required: bool,
    /// The detections that overlap it enough, best first, and by how much.
    near: Vec<(usize, f64)>,
}

struct GradedDetection {
    score: f32,
    is_high_enough: bool,
    is_in_unlabelled_region: bool,
}

impl Graded {
    fn new(objects: &[Object], detections: &[&Detection], rank: usize, min_overlap: f64) -> Self {
        let grade = &KITTI_GRADES[rank];
        let object = |object: &Object| GradedObject {
            is_required: object.kitti_grade <= rank && object.bounding_box.height() > grade.min_height,
            near: detections
                .iter()
                .map(|d| overlap(d, object))
                .enumerate()
                .filter(|near| near.1 > min_overlap)
                .collect(),
        };
        let detection = |detection: &&Detection| GradedDetection {
            score: detection.score,
            is_high_enough: detection.bounding_box.height() >= grade.min_height,
            is_in_unlabelled_region: objects.iter().any(|o| o.crowd && overlap(detection, o) > min_overlap),
        };
        let objects = objects.iter().filter(|object| !object.crowd).map(object).collect();
        Self { objects, detections: detections.iter().map(detection).collect() }
    }

    /// The scores of the hits, and the number of false alarms. Objects choose in their order: without a threshold the
    /// best detection, and with one the nearest that reaches it.
    fn tally(&self, threshold: Option<f32>) -> (Vec<f32>, usize) {
        let count = self.detections.partition_point(|detection| threshold.is_none_or(|least| detection.score >= least));
        let (mut is_taken, mut hits) = (vec![false; count], Vec::new());
        for object in &self.objects {
            let mut free = object.near.iter().filter(|(index, _)| is_taken.get(*index) == Some(&false));
            let high = free.clone().filter(|(index, _)| threshold.is_some() && self.detections[*index].is_high_enough);
            let Some(&(index, _)) = high.rev().max_by(|a, b| a.1.total_cmp(&b.1)).or(free.next()) else { continue };
            is_taken[index] = true;
            let detection = &self.detections[index];
            hits.extend((object.is_required && detection.is_high_enough).then_some(detection.score));
        }
        let left = self.detections.iter().zip(is_taken).filter(|(_, is_taken)| !is_taken);
        (hits, left.filter(|(detection, _)| detection.is_high_enough && !detection.is_in_unlabelled_region).count())
    }
}

fn average_precision(images: &[Graded]) -> f64 {
    let objects = images.iter().flat_map(|image| &image.objects).filter(|object| object.is_required).count() as f64;
    let mut scores: Vec<f32> = images.iter().flat_map(|image| image.tally(None).0).collect();
    scores.sort_by(|a, b| b.total_cmp(a));
    let (mut wanted, mut precisions) = (0.0, Vec::new());
    for (&score, rank) in scores.iter().zip(1..) {
        let [recall, next] = [rank, rank + 1].map(|hits| hits as f64 / objects);
        if rank == scores.len() || next - wanted >= wanted - recall {
            let tallies = images.iter().map(|image| image.tally(Some(score)));
            let (hits, alarms) = tallies.fold((0, 0), |sums, (hits, alarms)| (sums.0 + hits.len(), sums.1 + alarms));
            precisions.push(hits as f64 / (hits + alarms).max(1) as f64);
            wanted += 1.0 / RECALL_STEPS as f64;
        }
    }
    let best_from = |step: usize| precisions.iter().skip(step).copied().fold(0.0, f64::max);
    100.0 * (1..=RECALL_STEPS).map(best_from).sum::<f64>() / RECALL_STEPS as f64
}
