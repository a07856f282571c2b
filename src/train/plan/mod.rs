//! What is fixed before the first round: the method, the views, the templates and the schedule.

pub(crate) mod grid;
pub(crate) mod recipe;
pub(crate) mod schedule;
pub(crate) mod views;
