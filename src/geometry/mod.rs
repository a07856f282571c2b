//! Boxes, viewpoints, cameras and their fitting.

mod area;
mod bounding_box;
mod camera;
mod pose;
mod viewpoint;

pub(crate) use area::Area;
pub use bounding_box::BoundingBox;
pub(crate) use camera::Camera;
pub(crate) use pose::{Sighting, fit_pose};
pub use viewpoint::{azimuth_bin, azimuth_distance, mean_azimuth, mirror_azimuth, wrap_azimuth};
