//! Pinhole cameras. A camera's frame is OpenCV's: x to the right, y down and z ahead.

use glam::{Mat3, Vec2, Vec3, Vec4};
use nalgebra::{IsometryMatrix3, Matrix3, Point2, Point3, Rotation3, Translation3, Vector2, Vector3};

use super::{BoundingBox, Viewpoint};

/// Points nearer than this to the camera's plane, or behind it, are projected as if they were this far ahead.
const NEAREST: f32 = 1e-3;

/// A rotation R and a translation t, which take a point `x` of the object to `R x + t` in the camera's frame.
pub type Pose = IsometryMatrix3<f32>;

/// A camera's focal lengths and principal point, in the pixels of a `BoundingBox`: the image's corner is (0, 0).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Intrinsics {
    /// `fx` and `fy`.
    pub focal: Vector2<f32>,
    /// `cx` and `cy`.
    pub principal_point: Point2<f32>,
}

/// How an object appears in an image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// From the object frame to the camera's.
    pub pose: Pose,
    /// From the camera's frame to pixels.
    pub intrinsics: Intrinsics,
}

impl Intrinsics {
    /// From OpenCV's numbers, in which the centre of the first pixel is (0, 0).
    pub fn from_opencv(fx: f32, fy: f32, cx: f32, cy: f32) -> Self {
        Self { focal: Vector2::new(fx, fy), principal_point: Point2::new(cx + 0.5, cy + 0.5) }
    }

    pub(crate) fn square(focal: f32, principal_point: Vec2) -> Self {
        Self { focal: Vector2::repeat(focal), principal_point: principal_point.to_array().into() }
    }

    /// The matrix K.
    pub fn matrix(&self) -> Matrix3<f32> {
        Matrix3::new_nonuniform_scaling(&self.focal).append_translation(&self.principal_point.coords)
    }

    /// The pixel of a point in the camera's frame.
    pub fn project(&self, point: &Point3<f32>) -> Point2<f32> {
        self.principal_point + point.coords.xy().component_mul(&(self.focal / point.z.max(NEAREST)))
    }

    /// The point at z = 1 that a pixel sees.
    pub fn ray(&self, pixel: &Point2<f32>) -> Vector3<f32> {
        (pixel - self.principal_point).component_div(&self.focal).push(1.0)
    }
}

impl Camera {
    /// In object diagonals: that of an ordinary photo of the object.
    pub(crate) const USUAL_DISTANCE: f32 = 2.0;

    /// An upright camera that looks at the object's centre, with an image at a scale of 1 there.
    pub(crate) fn orbit(view: Viewpoint, distance: f32) -> Self {
        let pose = Pose::from_parts(Translation3::new(0.0, 0.0, distance), view.rotation());
        Self { pose, intrinsics: Intrinsics::square(distance, Vec2::ZERO) }
    }

    /// From the shader side's types.
    pub(crate) fn new(rotation: Mat3, translation: Vec3, intrinsics: Intrinsics) -> Self {
        let rotation = Rotation3::from_matrix_unchecked(rotation.to_cols_array_2d().into());
        Self { pose: Pose::from_parts(translation.to_array().into(), rotation), intrinsics }
    }

    pub(crate) fn rotation(&self) -> Mat3 {
        Mat3::from_cols_slice(self.pose.rotation.matrix().as_slice())
    }

    /// The object's centre in the camera's frame.
    pub(crate) fn translation(&self) -> Vec3 {
        Vec3::from_array(self.pose.translation.into())
    }

    /// The camera turned about its own centre.
    pub(crate) fn turned(self, turn: Rotation3<f32>) -> Self {
        Self { pose: turn * self.pose, ..self }
    }

    /// The camera with its image scaled about the origin, and then moved.
    pub(crate) fn zoomed(self, scale: f32, shift: Vec2) -> Self {
        let Intrinsics { focal, principal_point } = self.intrinsics;
        let principal_point = principal_point * scale + Vector2::from(shift.to_array());
        Self { intrinsics: Intrinsics { focal: focal * scale, principal_point }, ..self }
    }

    pub(crate) fn project(&self, point: Vec3) -> Vec2 {
        Vec2::from_array(self.intrinsics.project(&(self.pose * Point3::from(point.to_array()))).into())
    }

    /// The rows of `[R | t]`.
    pub(crate) fn rows(&self) -> [Vec4; 3] {
        [0, 1, 2].map(|row| self.rotation().row(row).extend(self.translation()[row]))
    }

    /// The rows of `K [R | t]`.
    pub fn matrix(&self) -> [[f32; 4]; 3] {
        (self.intrinsics.matrix() * self.pose.to_homogeneous().fixed_rows::<3>(0)).transpose().into()
    }

    /// The point at `depth` along the camera's z axis that a pixel sees.
    pub(crate) fn unproject(&self, pixel: Vec2, depth: f32) -> Vec3 {
        let seen = self.intrinsics.ray(&pixel.to_array().into()) * depth;
        Vec3::from_array(self.pose.inverse_transform_point(&seen.into()).into())
    }

    /// The camera's place in the object frame.
    pub(crate) fn position(&self) -> Vec3 {
        Vec3::from_array(self.pose.inverse().translation.into())
    }

    pub(crate) fn bounds(&self, points: impl IntoIterator<Item = Vec3>) -> BoundingBox {
        BoundingBox::enclosing(points.into_iter().map(|point| self.project(point)))
    }

    /// From this camera's frame to the other's.
    pub fn relative_pose(&self, other: &Self) -> Pose {
        other.pose * self.pose.inverse()
    }

    /// The matrix F with `x_other' F x_self = 0`, at unit norm. `None` where both cameras stand in one place.
    pub fn fundamental(&self, other: &Self) -> Option<Matrix3<f32>> {
        let Pose { rotation, translation: baseline } = self.relative_pose(other);
        let [own_rays, other_rays] = [self, other].map(|camera| camera.intrinsics.matrix().try_inverse());
        let matrix = other_rays?.transpose() * baseline.vector.cross_matrix() * rotation * own_rays?;
        (baseline.vector.norm() > NEAREST && matrix.norm().is_normal()).then(|| matrix.normalize())
    }
}
