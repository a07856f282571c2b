//! Sampling a level's features and codewords.

use glam::{IVec2, Vec2};

use crate::features::{Cell, CellGrid, FEATURE_STEPS};
use crate::geometry::{Area, BoundingBox};
use crate::model::CHANNELS;

impl CellGrid {
    /// The edge repeats past the area.
    pub fn index(&self, at: IVec2) -> usize {
        self.area.index(at.clamp(self.area.min, self.area.max - 1))
    }

    pub fn cell(&self, at: IVec2) -> &Cell {
        &self.cells[self.index(at)]
    }

    /// The features at a pixel, interpolated between cells.
    #[inline(always)]
    pub fn sample(&self, pixel: Vec2) -> [f32; CHANNELS] {
        let at = pixel / self.cell_pixels - 0.5;
        let (corner, share, mut sum) = (at.floor().as_ivec2(), at - at.floor(), [0.0; CHANNELS]);
        for step in [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE] {
            let weight = (1.0 - step.as_vec2() - share).abs().element_product() / FEATURE_STEPS;
            sum.iter_mut().zip(self.cell(corner + step)).for_each(|(sum, value)| *sum += weight * f32::from(*value));
        }
        sum
    }

    /// The features on an even grid over a box, row by row.
    pub fn resampled(&self, object: &BoundingBox, [columns, rows]: [usize; 2]) -> Vec<[f32; CHANNELS]> {
        let step = object.size() / Vec2::new(columns as f32, rows as f32);
        let place = |index: usize| Vec2::new((index % columns) as f32, (index / columns) as f32) + 0.5;
        (0..columns * rows).map(|index| self.sample(object.corner() + place(index) * step)).collect()
    }

    /// The descriptors whose centres lie in a box: each one's place, from 0 to 1 across the box, and its word.
    pub fn descriptors(&self, object: &BoundingBox) -> impl Iterator<Item = (Vec2, usize)> {
        let (low, size) = (object.corner() / self.cell_pixels, object.size() / self.cell_pixels);
        let centres = Area::new(low.ceil().as_ivec2(), (low + size).ceil().as_ivec2());
        let descriptor = move |at: IVec2| ((at.as_vec2() - low) / size, self.words[self.index(at - 1)] as usize);
        centres.positions().map(descriptor)
    }
}
