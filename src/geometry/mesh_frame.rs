//! Where the object frame lies in a mesh file.

use glam::{DAffine3, DMat3, DVec3, Mat3, Vec3};
use serde::{Deserialize, Serialize};

/// A point `x` of the file is `rotation * (x - centre) / diagonal` in the object frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct MeshFrame {
    /// Row by row.
    pub rotation: [[f32; 3]; 3],
    pub centre: [f64; 3],
    pub diagonal: f32,
}

/// An object's 6-DoF pose: a point `x` of its mesh, in the file's own axes, origin and units, is at
/// `rotation * x + translation` in OpenCV's camera frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MetricPose {
    /// Row by row.
    pub rotation: [[f64; 3]; 3],
    /// In the mesh's units.
    pub translation: [f64; 3],
}

impl MeshFrame {
    /// Of a point in the object frame.
    pub fn in_file(&self, point: Vec3) -> DVec3 {
        (Mat3::from_cols_array_2d(&self.rotation) * point * self.diagonal).as_dvec3() + DVec3::from(self.centre)
    }

    /// In the object frame: the file's origin, or the object's centre if that is far away, and a point on each axis.
    pub fn axes(&self, length: f32) -> [Vec3; 4] {
        let turn = Mat3::from_cols_array_2d(&self.rotation).transpose();
        let origin =
            Some(turn * -DVec3::from(self.centre).as_vec3() / self.diagonal).filter(|origin| origin.length() < 1.0);
        [Vec3::ZERO, turn.x_axis, turn.y_axis, turn.z_axis].map(|axis| origin.unwrap_or_default() + length * axis)
    }

    /// From a pose of the object frame, in diagonals.
    pub fn metric(&self, rotation: Mat3, translation: Vec3) -> MetricPose {
        let rotation = (rotation * Mat3::from_cols_array_2d(&self.rotation).transpose()).as_dmat3();
        let rotation = DMat3::from_quat(glam::DQuat::from_mat3(&rotation).normalize());
        let translation = (translation * self.diagonal).as_dvec3() - rotation * DVec3::from(self.centre);
        MetricPose { rotation: rotation.transpose().to_cols_array_2d(), translation: translation.into() }
    }
}

impl MetricPose {
    /// Where a point of the mesh is in the camera's frame.
    pub fn transform(&self, point: [f64; 3]) -> [f64; 3] {
        self.affine().transform_point3(point.into()).into()
    }

    pub(crate) fn affine(&self) -> DAffine3 {
        DAffine3::from_mat3_translation(DMat3::from_cols_array_2d(&self.rotation).transpose(), self.translation.into())
    }
}
