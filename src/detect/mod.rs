//! Models and images in, detections out.

mod box_choice;
mod box_prediction;
mod camera_fit;
mod coarse_to_fine;
#[cfg(feature = "dense")]
mod dense;
mod description;
mod detection;
mod detector;
mod follow;
mod group;
mod nms;
mod options;
mod parts;
mod pooling;
mod pose;
mod region;
mod responses;
mod rigid;
mod stream;
mod tune;
mod view_choice;
mod viewpoint;

pub(crate) use box_prediction::regression_inputs;
pub(crate) use detection::Trace;
pub use detection::{DetectedPart, Detection, ImageDetections, ScoreMap};
pub use detector::Detector;
pub(crate) use follow::Lead;
pub use options::{DetectOptions, Threshold};
pub(crate) use responses::Responses;
pub use tune::tune;
