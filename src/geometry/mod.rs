//! Boxes and viewpoints.

mod area;
mod bounding_box;
mod viewpoint;

pub(crate) use area::Area;
pub use bounding_box::BoundingBox;
pub use viewpoint::{azimuth_bin, azimuth_distance, mean_azimuth, mirror_azimuth, wrap_azimuth};
