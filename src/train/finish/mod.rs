//! What a model gets besides its filters.

pub(crate) mod calibration;
pub(crate) mod priors;
pub(crate) mod regression;
pub(crate) mod viewpoint_classifier;
