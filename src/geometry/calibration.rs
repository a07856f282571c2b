//! A real camera: its pinhole, and its lens distortion in OpenCV's models.

use glam::{Mat2, Vec2, Vec3};

use super::Intrinsics;
use crate::{Error, Result};

/// Of Newton's method, which inverts the distortion.
const ITERATIONS: usize = 8;
/// A principal point farther than this share of the image's side from its middle belongs to another image size.
const MOST_OFF_CENTRE: f32 = 0.14;

/// How a lens bends rays, with OpenCV's coefficients.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Distortion {
    /// That of `cv::calibrateCamera`, which ROS calls `plumb_bob` and `rational_polynomial`.
    Standard {
        /// k1 to k6.
        radial: [f32; 6],
        /// p1 and p2.
        tangential: [f32; 2],
    },
    /// k1 to k4 of `cv::fisheye`, which ROS calls `equidistant`.
    Fisheye([f32; 4]),
}

/// What calibrating a camera gives.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Calibration {
    /// The pinhole.
    pub intrinsics: Intrinsics,
    /// The lens.
    pub distortion: Distortion,
    /// The `[width, height]` that it holds for. Where that is not known, the principal point must lie near the middle
    /// of an image.
    pub image_size: Option<[u32; 2]>,
}

impl Distortion {
    /// An ideal lens, or a rectified image.
    pub const NONE: Self = Self::Standard { radial: [0.0; 6], tangential: [0.0; 2] };

    /// From k1, k2, p1, p2 and then, if they are there, k3 to k6. Any further ones must be 0.
    pub fn from_opencv(coefficients: &[f32]) -> Result<Self> {
        if coefficients.iter().skip(8).any(|&value| value != 0.0) {
            let reason = "thin prism and tilt coefficients are not supported; calibrate with up to 8 coefficients";
            return Err(Error::InvalidSetting(reason.into()));
        }
        let [k1, k2, p1, p2, k3, k4, k5, k6] = std::array::from_fn(|at| coefficients.get(at).copied().unwrap_or(0.0));
        Ok(Self::Standard { radial: [k1, k2, k3, k4, k5, k6], tangential: [p1, p2] })
    }

    /// Of a point on the plane z = 1. `lens.wgsl` is its twin.
    fn apply(&self, point: Vec2) -> Vec2 {
        let series = |k: &[f32], x: f32| 1.0 + k.iter().rev().fold(0.0, |sum, k| (sum + k) * x);
        let square = point.length_squared();
        match self {
            Self::Standard { radial, tangential: [p1, p2] } => {
                let skew = Vec2::new(*p2, *p1);
                let scale = series(&radial[..3], square) / series(&radial[3..], square);
                point * (scale + 2.0 * skew.dot(point)) + skew * square
            }
            Self::Fisheye(k) => {
                let angle = square.sqrt().atan();
                point.normalize_or_zero() * angle * series(k, angle * angle)
            }
        }
    }

    fn derivative(&self, point: Vec2) -> Mat2 {
        let along = |axis: Vec2| (self.apply(point + 1e-2 * axis) - self.apply(point - 1e-2 * axis)) / 2e-2;
        Mat2::from_cols(along(Vec2::X), along(Vec2::Y))
    }
}

impl Calibration {
    /// Without distortion, for an image of unknown size.
    pub fn pinhole(intrinsics: Intrinsics) -> Self {
        Self { intrinsics, distortion: Distortion::NONE, image_size: None }
    }

    /// An ordinary lens, with 53 degrees over the longer side.
    pub(crate) fn guessed(size: [u32; 2]) -> Self {
        let size = glam::UVec2::from(size).as_vec2();
        Self::pinhole(Intrinsics::square(size.max_element(), size / 2.0))
    }

    /// Checks that the numbers make sense.
    pub fn validate(&self) -> Result<()> {
        let ([focal, principal], probe) = (self.pinhole_parts(), self.distortion.apply(Vec2::splat(0.1)));
        let problem = if !(focal.is_finite() && principal.is_finite() && probe.is_finite()) {
            "the camera has a number that is not finite"
        } else if focal.min_element() < 40.0 {
            "the camera's focal lengths must be positive and in pixels, not in millimetres or shares of the image"
        } else if focal.max_element() > 2.0 * focal.min_element() {
            "the camera's two focal lengths are far apart; the order is FX,FY,CX,CY"
        } else {
            return Ok(());
        };
        Err(Error::InvalidSetting(problem.into()))
    }

    /// Checks that it is a calibration for images of `[width, height]` pixels.
    pub fn check_size(&self, size @ [width, height]: [u32; 2]) -> Result<()> {
        let centre = self.pinhole_parts()[1];
        let off_centre = (centre / glam::UVec2::from(size).as_vec2() - 0.5).abs().max_element();
        let Vec2 { x, y } = centre - 0.5;
        Err(Error::InvalidSetting(match self.image_size {
            Some([across, down]) if [across, down] != size => format!(
                "the calibration is for images of {across}x{down}, but this one has {width}x{height}; calibrate at this size"
            ),
            None if off_centre > MOST_OFF_CENTRE => format!(
                "the calibration's principal point (CX, CY) is ({x:.0}, {y:.0}), far from the middle of this image of \
                 {width}x{height}, so it is for another image size; for a cropped image, give a file with image_width and \
                 image_height"
            ),
            _ => return Ok(()),
        }))
    }

    /// The focal lengths and the principal point.
    pub(crate) fn pinhole_parts(&self) -> [Vec2; 2] {
        [self.intrinsics.focal, self.intrinsics.principal_point.coords].map(|pair| Vec2::new(pair.x, pair.y))
    }

    /// The pixel of a point in the camera's frame.
    pub(crate) fn project(&self, point: Vec3) -> Vec2 {
        let bent = self.distortion.apply(point.truncate() / point.z.max(1e-3)).extend(1.0);
        Vec2::from_array(self.intrinsics.project(&bent.to_array().into()).into())
    }

    /// The unit vector that a pixel looks along, and the pixels that a radian covers there.
    pub(crate) fn sight(&self, pixel: Vec2) -> (Vec3, f32) {
        let [focal, principal] = self.pinhole_parts();
        let bent = (pixel - principal) / focal;
        let step = |point: Vec2, _| {
            let change = self.distortion.derivative(point).inverse() * (self.distortion.apply(point) - bent);
            if change.is_finite() { point - change.clamp_length_max(1.0) } else { point }
        };
        let point = (0..ITERATIONS).fold(bent, step);
        let ray = point.extend(1.0).normalize();
        let area = focal.element_product() * self.distortion.derivative(point).determinant().abs() / ray.z.powi(3);
        (ray, area.sqrt())
    }

    /// For the part of the image that starts at this pixel.
    pub(crate) fn cut(&self, corner: Vec2) -> Self {
        let mut cut = Self { image_size: None, ..*self };
        cut.intrinsics.principal_point -= nalgebra::Vector2::from(corner.to_array());
        cut
    }

    /// For the image resized by this factor.
    pub(crate) fn scaled(&self, factor: f32) -> Self {
        let Intrinsics { focal, principal_point } = self.intrinsics;
        let intrinsics = Intrinsics { focal: focal * factor, principal_point: principal_point * factor };
        Self { intrinsics, image_size: None, ..*self }
    }
}
