//! Boxes, viewpoints, cameras and their fitting.

mod area;
mod bounding_box;
mod camera;
mod pose;
mod two_views;
mod view_mesh;
mod viewpoint;

pub(crate) use area::Area;
pub use bounding_box::BoundingBox;
pub(crate) use camera::Camera;
pub(crate) use pose::{Sighting, fit_pose};
pub(crate) use two_views::{Correspondence, Epipolar, fit_affine, outer};
pub(crate) use view_mesh::{ViewMesh, Viewpoint};
pub use viewpoint::{azimuth_bin, azimuth_distance, mean_azimuth, mirror_azimuth, wrap_azimuth};
pub(crate) use viewpoint::{degrees_between, view_angles, view_direction};
