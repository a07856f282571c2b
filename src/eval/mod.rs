//! Scores detections against labels: the average precisions of PASCAL VOC, COCO and KITTI, and measures of the viewpoint
//! and the pose.

mod bop_results;
mod coco;
mod kitti;
mod matching;
mod mistakes;
mod pose;
mod precision;
mod results;
mod review;
mod viewpoint;

use serde::Serialize;

pub use coco::CocoScores;
pub use kitti::KittiScores;
pub use mistakes::Mistakes;
pub use pose::{PoseRecalls, PoseScores};
pub use results::read_results;
pub use review::{Review, review};
pub use viewpoint::{VIEW_BINS, ViewpointScores};

use crate::data::{Dataset, Protocol};
use crate::detect::Detection;
use crate::{Error, Result};
use matching::GroundTruth;
use precision::Curve;

/// The IoU from which a detection finds an object.
const MIN_OVERLAP: f64 = 0.5;
const HIGH_PRECISION: f64 = 0.9;

/// How well one class was found. Shares are in percent.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The class.
    pub class: String,
    /// Its objects, without the difficult ones.
    pub objects: usize,
    /// VOC2007's 11-point average precision.
    pub ap: f64,
    /// The area under the interpolated curve, as VOC2010 and later define it.
    pub ap_all_points: f64,
    /// The objects found at any score.
    pub recall: f64,
    /// The images with an object whose best detection hits one.
    pub top1: f64,
    /// `[IoU, recall]`: the recall at 90% precision when a hit needs that IoU.
    pub recall_at_90_precision: Vec<[f64; 2]>,
    /// Present for COCO labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coco: Option<CocoScores>,
    /// Present for KITTI labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kitti: Option<KittiScores>,
    /// What went wrong among the best detections.
    pub mistakes: Mistakes,
    /// Present where both labels and detections have azimuths.
    pub viewpoint: Option<ViewpointScores>,
    /// Present where both labels and detections have 6-DoF poses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pose: Option<PoseScores>,
    /// `[recall, precision]` after each detection.
    #[serde(skip)]
    pub curve: Vec<[f64; 2]>,
    /// The score at each point of `curve`.
    #[serde(skip)]
    pub scores: Vec<f32>,
}

/// Scores one class. `detections` has a list for each of the data set's images.
pub fn evaluate(dataset: &Dataset, class: &str, detections: &[Vec<Detection>]) -> Result<Evaluation> {
    check_lists(dataset, detections)?;
    dataset.require_class(class)?;
    let truth = GroundTruth::new(dataset, class, detections);
    let objects = truth.count(|_| true);
    if objects == 0 {
        return Err(Error::UnusableData(format!(
            "every \"{class}\" in the data is difficult, a crowd or below KITTI's 25 pixels"
        )));
    }
    let outcomes = truth.judge(MIN_OVERLAP);
    let curve = Curve::of_detections(&outcomes, objects);
    let overlaps = (10..20u8).map(|step| f64::from(step) / 20.0);
    let recall_at = |overlap: f64| Curve::of_detections(&truth.judge(overlap), objects).recall_at(HIGH_PRECISION);
    let follows = |protocol: Protocol| dataset.images.iter().all(|image| image.protocol == protocol);
    Ok(Evaluation {
        class: class.into(),
        objects,
        ap: curve.eleven_point_ap(),
        ap_all_points: curve.all_point_ap(),
        recall: curve.recall_at(0.0),
        top1: truth.top1(MIN_OVERLAP),
        recall_at_90_precision: overlaps.map(|overlap| [overlap, recall_at(overlap)]).collect(),
        coco: follows(Protocol::Coco).then(|| coco::score(&truth)),
        kitti: follows(Protocol::Kitti).then(|| kitti::score(&truth, class)),
        mistakes: mistakes::sort(dataset, class, &outcomes[..objects.min(outcomes.len())]),
        viewpoint: viewpoint::score(&outcomes, &truth),
        pose: pose::score(dataset, class, detections)?,
        curve: curve.percentages(),
        scores: outcomes.iter().map(|outcome| outcome.detection.score).collect(),
    })
}

fn check_lists(dataset: &Dataset, detections: &[Vec<Detection>]) -> Result<()> {
    if detections.len() != dataset.images.len() {
        let (lists, images) = (detections.len(), dataset.images.len());
        return Err(Error::InvalidSetting(format!("there are {lists} lists of detections for {images} images")));
    }
    Ok(())
}
