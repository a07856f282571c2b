//! Pictures of detections, matches, meshes, models and evaluations.

mod canvas;
mod captions;
#[cfg(feature = "mesh")]
mod contact_sheet;
#[cfg(feature = "dense")]
mod dense;
mod detections;
#[cfg(feature = "datasets")]
mod labels;
mod layout;
mod marks;
mod matches;
mod model;
#[cfg(feature = "datasets")]
mod plots;
mod rigid;

#[cfg(feature = "mesh")]
pub use contact_sheet::draw_contact_sheet;
pub use detections::{Palette, draw_detections};
#[cfg(feature = "datasets")]
pub use labels::{draw_labels, draw_review};
pub use matches::draw_match;
pub use model::draw_model;
#[cfg(feature = "datasets")]
pub use plots::draw_plots;
