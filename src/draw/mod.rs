//! Pictures of detections, models and evaluations.

mod canvas;
mod detections;
mod model;
mod plots;

pub use detections::draw_detections;
pub use model::draw_model;
pub use plots::draw_plots;
