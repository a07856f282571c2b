//! What a model with 3D parts adds to a detection: a fitted viewpoint, and the object's 3D box.

use glam::{UVec2, Vec2, Vec3};

use super::Detection;
use crate::geometry::{Sighting, Viewpoint, fit_cameras};
use crate::model::Shape;

impl Detection {
    /// `None` without a viewpoint and 3D parts.
    pub(crate) fn sighting(&self, image_size: [u32; 2]) -> Option<Sighting> {
        let parts =
            self.parts.iter().map(|part| Some((Vec3::from(part.position?), Vec2::from(part.bounding_box.centre()))));
        Some(Sighting {
            image_size: UVec2::from(image_size).as_vec2(),
            bounding_box: self.bounding_box,
            viewpoint: Viewpoint::new(self.azimuth?, self.elevation?),
            parts: parts.collect::<Option<_>>()?,
            part_size: self.parts.first()?.bounding_box.longer_side(),
        })
    }
}

pub(super) fn refine(detection: &mut Detection, shape: &Shape, image_size: [u32; 2]) {
    let Some(sighting) = detection.sighting(image_size) else { return };
    let fit = fit_cameras(&shape.outline, &shape.priors, &[sighting]);
    let camera = fit.cameras[0];
    let Viewpoint { azimuth, elevation } = Viewpoint::of(camera.position());
    (detection.azimuth, detection.elevation, detection.camera) = (Some(azimuth), Some(elevation), Some(camera));
    detection.box3d = Some(shape.corners().map(|corner| camera.project(corner * fit.stretch).into()));
}
