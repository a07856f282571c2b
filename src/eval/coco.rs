//! COCO's average precision, as pycocotools computes it for boxes of all areas.

use serde::Serialize;

use super::matching::GroundTruth;
use super::precision::Curve;

/// An image's further detections are left out.
const MOST_DETECTIONS: usize = 100;

/// In percent, each over 101 recalls.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CocoScores {
    /// The mean over IoUs from 0.5 to 0.95.
    pub ap: f64,
    /// At IoU 0.5.
    pub ap50: f64,
    /// At IoU 0.75.
    pub ap75: f64,
}

pub(super) fn score(truth: &GroundTruth) -> CocoScores {
    let (mut truth, mut counts) = (truth.clone(), vec![0; truth.images.len()]);
    truth.detections.retain(|&(image, _)| {
        counts[image] += 1;
        counts[image] <= MOST_DETECTIONS
    });
    // The steps are rounded as numpy's `linspace` rounds them.
    let overlaps: [f64; 10] = std::array::from_fn(|step| 0.5 + step as f64 * ((0.95 - 0.5) / 9.0));
    let (objects, recalls) = (truth.count(|_| true), (0..=100).map(|step| f64::from(step) * 0.01));
    let aps =
        overlaps.map(|overlap| Curve::of_detections(&truth.judge(overlap), objects).mean_precision(recalls.clone()));
    CocoScores { ap: aps.iter().sum::<f64>() / aps.len() as f64, ap50: aps[0], ap75: aps[5] }
}
