//! Azimuths, in degrees: 0 sees the front, 90 has the nose pointing to image left, 180 sees the rear.

use glam::Vec3;
use nalgebra::{Matrix3, Rotation3, Vector3};
use serde::{Deserialize, Serialize};

/// The direction from which an upright camera sees an object, in degrees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Viewpoint {
    /// 0 sees the front, and 90 has it pointing to image left.
    pub azimuth: f32,
    /// Positive looking down.
    pub elevation: f32,
}

impl Viewpoint {
    /// From its angles.
    pub const fn new(azimuth: f32, elevation: f32) -> Self {
        Self { azimuth, elevation }
    }

    /// That of a camera at this place in the object frame.
    pub(crate) fn of(eye: Vec3) -> Self {
        Self::new(wrap_azimuth(eye.x.atan2(-eye.y).to_degrees()), eye.z.atan2(eye.truncate().length()).to_degrees())
    }

    /// The unit vector from the object towards the camera.
    pub(crate) fn direction(self) -> Vec3 {
        let [(sin, cos), (rise, run)] = [self.azimuth, self.elevation].map(|angle| angle.to_radians().sin_cos());
        Vec3::new(sin * run, -cos * run, rise)
    }

    /// From the object frame to the camera's.
    pub fn rotation(self) -> Rotation3<f32> {
        let (sin, cos) = self.azimuth.to_radians().sin_cos();
        let (right, ahead) = (Vector3::new(cos, sin, 0.0), -Vector3::from(self.direction().to_array()));
        Rotation3::from_matrix_unchecked(Matrix3::from_columns(&[right, ahead.cross(&right), ahead]).transpose())
    }

    /// The same, as a quaternion.
    pub(crate) fn upright(self) -> glam::Quat {
        glam::Quat::from_mat3(&glam::Mat3::from_cols_slice(self.rotation().matrix().as_slice()))
    }

    /// What a mirrored photo shows.
    pub fn mirrored(self) -> Self {
        Self { azimuth: mirror_azimuth(self.azimuth), ..self }
    }
}

/// The same direction in `0..360`.
pub fn wrap_azimuth(azimuth: f32) -> f32 {
    // `rem_euclid` rounds a tiny negative angle up to 360; adding 0 turns -0 into 0.
    azimuth.rem_euclid(360.0) % 360.0 + 0.0
}

/// The azimuth that a mirrored photo shows.
pub fn mirror_azimuth(azimuth: f32) -> f32 {
    wrap_azimuth(-azimuth)
}

/// The angle between two azimuths, in `0..=180`.
pub fn azimuth_distance(a: f32, b: f32) -> f32 {
    (wrap_azimuth(a - b + 180.0) - 180.0).abs()
}

/// The azimuth's bin among `bins` equal ones, of which the first is centred on 0.
pub fn azimuth_bin(azimuth: f32, bins: usize) -> usize {
    let bins = bins.max(1);
    let width = 360.0 / bins as f32;
    (wrap_azimuth(azimuth + width / 2.0) / width) as usize % bins
}

/// The circular mean of `(azimuth, weight)` pairs, or `None` where they cancel.
pub fn mean_azimuth(weighted: impl IntoIterator<Item = (f32, f32)>) -> Option<f32> {
    let sum: glam::Vec2 =
        weighted.into_iter().map(|(azimuth, weight)| glam::Vec2::from_angle(azimuth.to_radians()) * weight).sum();
    (sum.length() > 1e-6).then(|| wrap_azimuth(sum.to_angle().to_degrees()))
}

/// The angle between two unit vectors, in degrees.
pub(crate) fn degrees_between(a: Vec3, b: Vec3) -> f32 {
    a.dot(b).clamp(-1.0, 1.0).acos().to_degrees()
}
