//! Boxes, viewpoints, cameras and their fitting.

mod area;
mod bounding_box;
mod camera;
mod period;
mod pose;
mod two_views;
mod view_mesh;
mod viewpoint;

pub(crate) use area::Area;
pub use bounding_box::BoundingBox;
pub(crate) use camera::Camera;
pub(crate) use period::Period;
pub(crate) use pose::{Sighting, fit_pose};
pub(crate) use two_views::{Correspondence, Epipolar, fit_affine, outer};
pub(crate) use view_mesh::{ViewMesh, Viewpoint};
pub use viewpoint::{azimuth_bin, azimuth_distance, mean_azimuth, mirror_azimuth, wrap_azimuth};
pub(crate) use viewpoint::{degrees_between, view_angles, view_direction};

/// The value that `share` of the values lie below, or 0 if there are none.
pub(crate) fn quantile(values: impl Iterator<Item = f32>, share: f32) -> f32 {
    let mut values: Vec<f32> = values.collect();
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by((share * last as f32).round() as usize, f32::total_cmp).1
}
