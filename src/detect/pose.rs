//! What a model with 3D parts adds to a detection: a fitted viewpoint, and the object's 3D box.

use glam::{UVec2, Vec2, Vec3};

use super::Detection;
use crate::geometry::{Period, Sighting, fit_pose, view_angles};
use crate::model::Model;

/// How firmly a fitted camera keeps to the estimated azimuth: a standard deviation in degrees. The parts tell the
/// azimuth better than the components do, but worse than a second look, or than a symmetric object's narrow views.
pub(crate) fn azimuth_spread(model: &Model) -> f32 {
    if model.view_classifier.is_some() { 1.0 } else { 6.0 * Period::new(model.azimuth_period).span() / 360.0 }
}

impl Detection {
    /// `None` without a viewpoint and 3D parts.
    pub(crate) fn sighting(&self, image_size: [u32; 2], azimuth_spread: f32) -> Option<Sighting> {
        let parts =
            self.parts.iter().map(|part| Some((Vec3::from(part.position?), Vec2::from(part.bounding_box.centre()))));
        Some(Sighting {
            image_size: UVec2::from(image_size).as_vec2(),
            bounding_box: self.bounding_box,
            azimuth: self.azimuth?,
            azimuth_spread,
            elevation: self.elevation?,
            parts: parts.collect::<Option<_>>()?,
            part_size: self.parts.first()?.bounding_box.longer_side(),
        })
    }
}

pub(super) fn refine(detection: &mut Detection, model: &Model, image_size: [u32; 2]) {
    let Some((shape, sighting)) = model.shape.as_ref().zip(detection.sighting(image_size, azimuth_spread(model)))
    else {
        return;
    };
    let pose = fit_pose(&shape.outline, &[sighting]);
    let camera = pose.cameras[0];
    [detection.azimuth, detection.elevation] = view_angles(camera.position()).map(Some);
    detection.box3d = Some(shape.corners().map(|corner| camera.project(corner * pose.stretch).into()));
}
