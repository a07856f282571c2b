//! Models and images in, detections out.

mod box_prediction;
pub(crate) mod cascade;
mod dense;
mod description;
mod detection;
mod detector;
mod group;
mod options;
mod parts;
mod pooling;
mod pose;
mod responses;
mod second_look;
mod stream;
mod suppression;
mod tune;
mod viewpoint;

pub(crate) use box_prediction::regression_inputs;
pub use detection::{DetectedPart, Detection, ImageDetections};
pub use detector::Detector;
pub use options::{DetectOptions, Threshold};
pub(crate) use pose::azimuth_spread;
pub(crate) use responses::Responses;
pub use tune::tune;
pub(crate) use viewpoint::NEIGHBOUR_DEGREES;
