//! The features of boxes that are stretched to one size.

use glam::{UVec2, Vec4};

use super::histograms::{COLOUR_LENGTH, TEXTURE_LENGTH, histograms};
use super::hues::hues;
use super::{CellGrid, FEATURE_STEPS};
use crate::geometry::BoundingBox;
use crate::model::box_classifier::{BOX_CELLS, BOX_FEATURES, BOX_SHARE};
use crate::model::{CELL_SIZE, Filter};
use crate::pixels::Crop;
use crate::{AsImageView, ImageView};

/// Cells of repeated edge pixels around a crop. With these, all of its own cells are normalised alike.
const MARGIN: u32 = 2;
/// As in `Crop::new`.
const MOST_SAMPLES: f32 = 3.0;
/// Textures need more, or a large box's would be noise.
const MOST_TEXTURE_SAMPLES: f32 = 6.0;
const _: () = assert!(BOX_FEATURES[1] == COLOUR_LENGTH && BOX_FEATURES[2] == TEXTURE_LENGTH);

/// A crop's cells, without its margin.
pub(crate) struct CropFeatures {
    pub gradients: Filter,
    /// Row by row.
    pub hues: Vec<Vec4>,
}

impl CropFeatures {
    /// The grid is the crop's level 0.
    pub fn new(crop: &Crop, grid: &CellGrid) -> Self {
        let gradients = gradients(crop, grid);
        Self { hues: hues(crop.as_view(), UVec2::splat(MARGIN), gradients.size.into()), gradients }
    }

    pub fn mirrored(&self) -> Self {
        let rows = self.hues.chunks(self.gradients.size[0] as usize);
        Self { gradients: self.gradients.mirrored(), hues: rows.flat_map(|row| row.iter().rev().copied()).collect() }
    }
}

/// The box, stretched to so many cells, with its margin. The image must not be empty.
pub(crate) fn crop(image: ImageView, object: &BoundingBox, cells: UVec2) -> Crop {
    with_margin(&Crop::new(image, object, cells * CELL_SIZE, MOST_SAMPLES))
}

/// The box with its surroundings, for the box classifier. Swapped edges flip it.
pub(crate) fn crop_in_context(image: ImageView, object: &BoundingBox) -> Crop {
    let size = UVec2::splat(BOX_CELLS * CELL_SIZE);
    with_margin(&Crop::new(image, &object.in_context(BOX_SHARE), size, MOST_TEXTURE_SAMPLES))
}

/// Those of such a crop, whose level 0 is the grid.
pub(crate) fn box_features(crop: &Crop, grid: &CellGrid) -> Vec<f32> {
    let [corner, size] = [MARGIN, BOX_CELLS].map(|cells| UVec2::splat(cells * CELL_SIZE));
    [gradients(crop, grid).cells.as_flattened(), &histograms(crop.as_view(), corner, size, BOX_SHARE)].concat()
}

fn gradients(crop: &Crop, CellGrid { area, cells, .. }: &CellGrid) -> Filter {
    let (inner, first) = (crop.size / CELL_SIZE - 2 * MARGIN, (MARGIN as i32 - area.min).as_uvec2());
    let cell = |x: usize, y: usize| cells[(y + first.y as usize) * area.size().x as usize + x + first.x as usize];
    Filter::from_fn(inner.into(), |x, y| cell(x, y).map(|steps| f32::from(steps) / FEATURE_STEPS))
}

fn with_margin(inner: &Crop) -> Crop {
    let (margin, mut pixels) = ((MARGIN * CELL_SIZE) as usize, Vec::new());
    for (row, y) in inner.pixels.chunks(inner.size.x as usize).zip(0..) {
        let row = [&vec![row[0]; margin], row, &vec![row[row.len() - 1]; margin]].concat();
        let copies = 1 + margin * (usize::from(y == 0) + usize::from(y + 1 == inner.size.y));
        (0..copies).for_each(|_| pixels.extend_from_slice(&row));
    }
    Crop { size: inner.size + 2 * MARGIN * CELL_SIZE, pixels }
}
