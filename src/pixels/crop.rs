//! Boxes of an image, stretched to a size.

use glam::{UVec2, Vec2, Vec3A};

use super::{AsImageView, ImageView};
use crate::geometry::BoundingBox;

/// An object that is made coarse keeps its surroundings, and takes this share of each side.
const COARSE_SHARE: f32 = 0.7;
const MOST_COARSE_SAMPLES: f32 = 8.0;

pub(crate) struct Crop {
    pub size: UVec2,
    /// Row by row.
    pub pixels: Vec<[u8; 3]>,
}

impl AsImageView for Crop {
    fn as_view(&self) -> ImageView<'_> {
        ImageView::packed(self.pixels.as_flattened(), self.size.into())
    }
}

impl Crop {
    /// Swapped edges flip the area, and the image's edge pixels repeat. A pixel has at most so many samples along a
    /// side, so that a large box takes no longer than a small one. The image must not be empty.
    pub fn new(image: ImageView, area: &BoundingBox, size: UVec2, most_samples: f32) -> Self {
        let (step, last) = (area.size() / size.as_vec2(), UVec2::from(image.size()) - 1);
        let samples = step.abs().round().clamp(Vec2::ONE, Vec2::splat(most_samples)).as_uvec2().max(UVec2::ONE);
        // Along one axis, each sample's two pixels and the share of the second.
        let taps = |axis: usize| -> Vec<(u32, u32, f32)> {
            let place =
                |index: u32| area.corner()[axis] + (index as f32 + 0.5) * step[axis] / samples[axis] as f32 - 0.5;
            let tap =
                |at: f32| ((at as u32).min(last[axis]), (at as u32).saturating_add(1).min(last[axis]), at.fract());
            (0..size[axis] * samples[axis]).map(|index| tap(place(index).max(0.0))).collect()
        };
        let (columns, rows) = (taps(0), taps(1));
        let colour = |x: u32, y: u32| Vec3A::from(image.rgb(x, y).map(f32::from));
        let pixel = |x: u32, y: u32| {
            let mut sum = Vec3A::ZERO;
            for &(top, bottom, down) in &rows[(y * samples.y) as usize..][..samples.y as usize] {
                for &(left, right, across) in &columns[(x * samples.x) as usize..][..samples.x as usize] {
                    let [upper, lower] = [top, bottom].map(|y| colour(left, y).lerp(colour(right, y), across));
                    sum += upper.lerp(lower, down);
                }
            }
            (sum / samples.element_product() as f32 + 0.5).to_array().map(|value| value as u8)
        };
        Self { size, pixels: (0..size.y).flat_map(|y| (0..size.x).map(move |x| pixel(x, y))).collect() }
    }

    /// What `read` makes of the object as it would look from afar, with so many pixels on its longer side.
    pub fn coarse<T>(
        image: ImageView,
        object: &BoundingBox,
        pixels: f32,
        read: impl Fn(ImageView, &BoundingBox) -> T,
    ) -> T {
        let (area, scale) = (object.in_context(COARSE_SHARE), pixels / object.size().abs().max_element());
        if scale >= 1.0 {
            return read(image, object);
        }
        let crop = Self::new(image, &area, (area.size().abs() * scale).ceil().as_uvec2(), MOST_COARSE_SAMPLES);
        read(crop.as_view(), &BoundingBox::of_image(crop.size.into()).in_context(COARSE_SHARE.recip()))
    }
}
