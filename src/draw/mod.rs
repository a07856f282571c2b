//! Pictures of detections, matches, meshes, models and evaluations.

mod canvas;
mod contact_sheet;
mod dense;
mod detections;
mod layout;
mod matches;
mod model;
mod plots;

pub use contact_sheet::draw_contact_sheet;
pub use detections::{draw_detections, draw_labels};
pub use matches::draw_match;
pub use model::draw_model;
pub use plots::draw_plots;
