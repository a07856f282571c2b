//! The features of boxes that are stretched to one size, and see nothing of their surroundings.

use glam::{IVec2, UVec2, Vec2, Vec3A, Vec4};
use image::{Rgb, RgbImage};

use super::hues::hues;
use super::{Cell, FEATURE_STEPS};
use crate::geometry::{Area, BoundingBox};
use crate::model::{CELL_SIZE, Filter};

/// Cells of repeated edge pixels around a patch. With these, all of its own cells are normalised alike.
const MARGIN: u32 = 2;
/// The most samples along a side of a patch's pixel, so that a large box takes no longer than a small one.
const MOST_SAMPLES: f32 = 3.0;

/// A patch's cells, without its margin.
pub(crate) struct PatchFeatures {
    pub gradients: Filter,
    /// Row by row.
    pub hues: Vec<Vec4>,
}

impl PatchFeatures {
    /// `cells` are those in `area` of the patch's level 0, row by row.
    pub fn new(patch: &RgbImage, area: Area, cells: &[Cell]) -> Self {
        let (inner, first) =
            (UVec2::from(patch.dimensions()) / CELL_SIZE - 2 * MARGIN, (MARGIN as i32 - area.min).as_uvec2());
        let cell = |x: usize, y: usize| cells[(y + first.y as usize) * area.size().x as usize + x + first.x as usize];
        let gradients = Filter::from_fn(inner.into(), |x, y| cell(x, y).map(|steps| f32::from(steps) / FEATURE_STEPS));
        Self { gradients, hues: hues(patch, UVec2::splat(MARGIN), inner) }
    }

    pub fn mirrored(&self) -> Self {
        let rows = self.hues.chunks(self.gradients.size[0] as usize);
        Self { gradients: self.gradients.mirrored(), hues: rows.flat_map(|row| row.iter().rev().copied()).collect() }
    }
}

/// The box, stretched to so many cells, with its margin. The image must not be empty.
pub(crate) fn patch(image: &RgbImage, object: &BoundingBox, cells: UVec2) -> RgbImage {
    let (size, last) = (cells * CELL_SIZE, UVec2::from(image.dimensions()) - 1);
    let step = object.size() / size.as_vec2();
    let samples = step.round().clamp(Vec2::ONE, Vec2::splat(MOST_SAMPLES)).as_uvec2().max(UVec2::ONE);
    // Along one axis, each sample's two pixels and the share of the second.
    let taps = |axis: usize| -> Vec<(u32, u32, f32)> {
        let place = |index: u32| object.corner()[axis] + (index as f32 + 0.5) * step[axis] / samples[axis] as f32 - 0.5;
        let tap = |at: f32| ((at as u32).min(last[axis]), (at as u32).saturating_add(1).min(last[axis]), at.fract());
        (0..size[axis] * samples[axis]).map(|index| tap(place(index).max(0.0))).collect()
    };
    let (columns, rows) = (taps(0), taps(1));
    let colour = |x: u32, y: u32| Vec3A::from(image[(x, y)].0.map(f32::from));
    let inner = RgbImage::from_fn(size.x, size.y, |x, y| {
        let mut sum = Vec3A::ZERO;
        for &(top, bottom, down) in &rows[(y * samples.y) as usize..][..samples.y as usize] {
            for &(left, right, across) in &columns[(x * samples.x) as usize..][..samples.x as usize] {
                let [upper, lower] = [top, bottom].map(|y| colour(left, y).lerp(colour(right, y), across));
                sum += upper.lerp(lower, down);
            }
        }
        Rgb((sum / samples.element_product() as f32 + 0.5).to_array().map(|value| value as u8))
    });
    crate::data::cut_out(&inner, -IVec2::splat((MARGIN * CELL_SIZE) as i32), size + 2 * MARGIN * CELL_SIZE)
}
