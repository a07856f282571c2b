//! Boxes, viewpoints, cameras and their fitting.

mod area;
mod bounding_box;
mod calibration;
mod camera;
mod camera_fit;
mod mesh_frame;
mod period;
mod symmetry;
#[cfg(feature = "dense")]
mod two_views;
#[cfg(feature = "dense")]
mod view_mesh;
mod viewpoint;

pub(crate) use area::Area;
pub use bounding_box::BoundingBox;
pub use calibration::{Calibration, Distortion};
pub use camera::{Camera, Intrinsics, Pose};
pub use camera_fit::PosePriors;
pub(crate) use camera_fit::{Sighting, fit_cameras};
pub(crate) use mesh_frame::MeshFrame;
pub use mesh_frame::MetricPose;
pub(crate) use period::Period;
pub use symmetry::{SymmetryAxis, SymmetryGroup};
#[cfg(feature = "dense")]
pub(crate) use two_views::{Correspondence, Epipolar, fit_affine, outer};
#[cfg(feature = "dense")]
pub(crate) use view_mesh::{MorphedView, ViewMesh};
pub(crate) use viewpoint::degrees_between;
pub use viewpoint::{Viewpoint, azimuth_bin, azimuth_distance, mean_azimuth, mirror_azimuth, wrap_azimuth};

/// A Gaussian window whose peak is 1.
pub(crate) fn bell(distance: f32, deviation: f32) -> f32 {
    (-0.5 * (distance / deviation).powi(2)).exp()
}

/// The value that `share` of the values lie below, or 0 if there are none.
pub(crate) fn quantile(values: impl Iterator<Item = f32>, share: f32) -> f32 {
    let mut values: Vec<f32> = values.collect();
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by((share * last as f32).round() as usize, f32::total_cmp).1
}
