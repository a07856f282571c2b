//! Pictures of detections, matches, meshes, models and evaluations.

mod canvas;
#[cfg(feature = "mesh")]
mod contact_sheet;
#[cfg(feature = "dense")]
mod dense;
mod detections;
#[cfg(feature = "datasets")]
mod labels;
mod layout;
mod matches;
mod model;
#[cfg(feature = "datasets")]
mod plots;
mod rigid;

#[cfg(feature = "mesh")]
pub use contact_sheet::draw_contact_sheet;
pub use detections::draw_detections;
#[cfg(feature = "datasets")]
pub use labels::draw_labels;
pub use matches::draw_match;
pub use model::draw_model;
#[cfg(feature = "datasets")]
pub use plots::draw_plots;
