//! Boxes of an image, stretched to a size.

use std::collections::BTreeMap;

use glam::{UVec2, Vec2, Vec3A};
use smallvec::SmallVec;

use super::{AsImageView, ImageView};
use crate::geometry::BoundingBox;

/// An object that is made coarse keeps its surroundings, and takes this share of each side.
const COARSE_SHARE: f32 = 0.7;
const MOST_COARSE_SAMPLES: f32 = 8.0;

type Taps = SmallVec<[(u32, f32); 4]>;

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
        // Along one axis, for each of the crop's pixels: those of the image that its samples read, with their weights.
        let taps = |axis: usize| -> Vec<Taps> {
            let (count, weight) = (samples[axis], (samples[axis] as f32).recip());
            let own = |pixel: u32| {
                let mut taps = Taps::new();
                for index in pixel * count..(pixel + 1) * count {
                    let at = (area.corner()[axis] + (index as f32 + 0.5) * step[axis] * weight - 0.5).max(0.0);
                    for (source, share) in [(at as u32, 1.0 - at.fract()), ((at as u32).saturating_add(1), at.fract())]
                    {
                        let source = source.min(last[axis]);
                        match taps.iter_mut().find(|tap| tap.0 == source) {
                            Some(tap) => tap.1 += share * weight,
                            None => taps.push((source, share * weight)),
                        }
                    }
                }
                taps
            };
            (0..size[axis]).map(own).collect()
        };
        let (columns, mut lines) = (taps(0), BTreeMap::<u32, Vec<Vec3A>>::new());
        let across = |y: u32, taps: &Taps| {
            taps.iter().fold(Vec3A::ZERO, |sum, &(x, weight)| {
                let [red, green, blue] = image.rgb(x, y);
                sum + Vec3A::new(red.into(), green.into(), blue.into()) * weight
            })
        };
        let mut pixels = Vec::with_capacity(size.element_product() as usize);
        for rows in taps(1) {
            let mut sums = vec![Vec3A::splat(0.5); columns.len()];
            lines.retain(|y, _| rows.iter().any(|row| row.0 == *y));
            for (y, weight) in rows {
                let line = lines.entry(y).or_insert_with(|| columns.iter().map(|taps| across(y, taps)).collect());
                sums.iter_mut().zip(line).for_each(|(sum, colour)| *sum += *colour * weight);
            }
            pixels.extend(sums.iter().map(|sum| [sum.x as u8, sum.y as u8, sum.z as u8]));
        }
        Self { size, pixels }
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
