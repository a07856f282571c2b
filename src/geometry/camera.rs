//! Pinhole cameras that look at the object frame: +Z up, front towards -Y, origin at the centre, diagonal 1.

use glam::{Mat3, Quat, Vec2, Vec3, Vec4};

use super::BoundingBox;

/// A camera with square pixels. Its own frame has x to the right, y down and z ahead.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Camera {
    /// From the object frame to the camera's.
    pub rotation: Mat3,
    /// The object's centre in the camera's frame.
    pub translation: Vec3,
    /// In pixels.
    pub focal: f32,
    pub principal: Vec2,
}

impl Camera {
    /// An upright camera that looks at the object's centre, with an image at a scale of 1 there. Angles are degrees.
    pub fn orbit(azimuth: f32, elevation: f32, distance: f32) -> Self {
        let ((sin, cos), (rise, run)) = (azimuth.to_radians().sin_cos(), elevation.to_radians().sin_cos());
        let (right, ahead) = (Vec3::new(cos, sin, 0.0), -Vec3::new(sin * run, -cos * run, rise));
        let rotation = Mat3::from_cols(right, ahead.cross(right), ahead).transpose();
        Self { rotation, translation: Vec3::Z * distance, focal: distance, principal: Vec2::ZERO }
    }

    /// The camera turned about its own centre.
    pub fn turned(self, turn: Quat) -> Self {
        Self { rotation: Mat3::from_quat(turn) * self.rotation, translation: turn * self.translation, ..self }
    }

    /// The camera with its image scaled about the origin, and then moved.
    pub fn zoomed(self, scale: f32, shift: Vec2) -> Self {
        Self { focal: self.focal * scale, principal: self.principal * scale + shift, ..self }
    }

    pub fn project(&self, point: Vec3) -> Vec2 {
        let seen = self.rotation * point + self.translation;
        self.principal + seen.truncate() * (self.focal / seen.z.max(1e-3))
    }

    /// The rows of `[R | t]`.
    pub fn rows(&self) -> [Vec4; 3] {
        [0, 1, 2].map(|row| self.rotation.row(row).extend(self.translation[row]))
    }

    /// The rows of `K [R | t]`.
    pub fn matrix(&self) -> [[f32; 4]; 3] {
        let ([right, down, ahead], Self { focal, principal, .. }) = (self.rows(), *self);
        [right * focal + ahead * principal.x, down * focal + ahead * principal.y, ahead].map(Into::into)
    }

    /// The point at `depth` along the camera's z axis that a pixel sees.
    pub fn unproject(&self, pixel: Vec2, depth: f32) -> Vec3 {
        self.rotation.transpose() * (((pixel - self.principal) / self.focal).extend(1.0) * depth - self.translation)
    }

    /// The camera's place in the object frame.
    pub fn position(&self) -> Vec3 {
        self.rotation.transpose() * -self.translation
    }

    pub fn bounds(&self, points: impl IntoIterator<Item = Vec3>) -> BoundingBox {
        BoundingBox::enclosing(points.into_iter().map(|point| self.project(point)))
    }

    /// The matrix F with `x_other' F x_self = 0`, at unit norm. `None` where both cameras stand in one place.
    pub fn fundamental(&self, other: &Self) -> Option<Mat3> {
        let rotation = other.rotation * self.rotation.transpose();
        let baseline = other.translation - rotation * self.translation;
        let essential =
            Mat3::from_cols_array_2d(&[0, 1, 2].map(|column| baseline.cross(rotation.col(column)).to_array()));
        let to_rays = |camera: &Self| {
            Mat3::from_scale(Vec2::splat(1.0 / camera.focal)) * Mat3::from_translation(-camera.principal)
        };
        let matrix = to_rays(other).transpose() * essential * to_rays(self);
        let norm = matrix.to_cols_array().iter().map(|entry| entry * entry).sum::<f32>().sqrt();
        (baseline.length() > 1e-3 && norm.is_normal()).then(|| matrix / norm)
    }
}
