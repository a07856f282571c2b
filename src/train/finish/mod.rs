//! What a model gets besides its filters.

pub(super) mod box_classifier;
pub(super) mod calibration;
pub(crate) mod labelled_boxes;
pub(crate) mod priors;
pub(crate) mod regression;
pub(crate) mod viewpoint_classifier;
