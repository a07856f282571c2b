//! The part of each image that is searched.

use glam::{UVec2, Vec2};

use super::Detection;
use crate::geometry::BoundingBox;
use crate::{Error, ImageView, Result};

/// Its corners, in whole pixels.
pub(super) struct Region(Option<[UVec2; 2]>);

impl Region {
    pub fn new(edges: Option<BoundingBox>) -> Self {
        Self(edges.map(|edges| edges.corners().map(|corner| corner.round().as_uvec2())))
    }

    pub fn corner(&self) -> Vec2 {
        self.0.unwrap_or_default()[0].as_vec2()
    }

    pub fn cut<'a>(&self, image: &ImageView<'a>) -> Result<ImageView<'a>> {
        let (Some([low, high]), size @ [width, height]) = (self.0, image.size()) else { return Ok(*image) };
        let high = high.min(size.into());
        if low.cmpge(high).any() {
            return Err(Error::InvalidSetting(format!("the region lies outside this image of {width}x{height}")));
        }
        Ok(image.cut(low.into(), high.into()))
    }

    /// Takes a detection from the region's pixels to the image's.
    pub fn restore(&self, detection: &mut Detection) {
        let Detection { bounding_box, parts, box3d, camera, outline, axes, trace, .. } = detection;
        let corner = self.corner();
        let shift = |point: &mut [f32; 2]| *point = (Vec2::from(*point) + corner).into();
        *bounding_box = bounding_box.shifted(corner.into());
        *camera = camera.map(|camera| camera.zoomed(1.0, corner));
        for part in parts {
            part.bounding_box = part.bounding_box.shifted(corner.into());
            shift(&mut part.anchor);
        }
        box3d.iter_mut().flatten().chain(outline.iter_mut().flatten()).chain(axes.iter_mut().flatten()).for_each(shift);
        trace.other_views.iter_mut().for_each(|(_, other)| self.restore(other));
    }
}
