//! Finds the examples that the solver learns from.

pub(crate) mod box_sample;
pub(super) mod boxes;
pub(crate) mod examples;
pub(crate) mod loss;
pub(crate) mod miner;
pub(crate) mod pyramids;
pub(crate) mod warm_start;
