//! The features of boxes that are stretched to one size.

use glam::{UVec2, Vec2, Vec3A, Vec4};

use super::histograms::{COLOUR_LENGTH, TEXTURE_LENGTH, histograms};
use super::hues::hues;
use super::{CellGrid, FEATURE_STEPS};
use crate::geometry::BoundingBox;
use crate::model::box_classifier::{BOX_CELLS, BOX_FEATURES, BOX_SHARE};
use crate::model::{CELL_SIZE, Filter};
use crate::{AsImageView, ImageView};

/// Cells of repeated edge pixels around a crop. With these, all of its own cells are normalised alike.
const MARGIN: u32 = 2;
/// The most samples along a side of a crop's pixel, so that a large box takes no longer than a small one.
const MOST_SAMPLES: f32 = 3.0;
/// Textures need more, or a large box's would be noise.
const MOST_TEXTURE_SAMPLES: f32 = 6.0;
const _: () = assert!(BOX_FEATURES[1] == COLOUR_LENGTH && BOX_FEATURES[2] == TEXTURE_LENGTH);

/// A box of an image, stretched to a grid of cells, with its margin.
pub(crate) struct Crop {
    size: UVec2,
    pixels: Vec<[u8; 3]>,
}

impl AsImageView for Crop {
    fn as_view(&self) -> ImageView<'_> {
        ImageView::packed(self.pixels.as_flattened(), self.size.into())
    }
}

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
    sampled(image, object, cells, MOST_SAMPLES)
}

/// The box with its surroundings, for the box classifier. Swapped edges flip it.
pub(crate) fn crop_in_context(image: ImageView, object: &BoundingBox) -> Crop {
    let area = BoundingBox::around(object.centre().into(), object.size() / BOX_SHARE);
    sampled(image, &area, UVec2::splat(BOX_CELLS), MOST_TEXTURE_SAMPLES)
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

fn sampled(image: ImageView, object: &BoundingBox, cells: UVec2, most_samples: f32) -> Crop {
    let (size, last) = (cells * CELL_SIZE, UVec2::from(image.size()) - 1);
    let step = object.size() / size.as_vec2();
    let samples = step.abs().round().clamp(Vec2::ONE, Vec2::splat(most_samples)).as_uvec2().max(UVec2::ONE);
    // Along one axis, each sample's two pixels and the share of the second.
    let taps = |axis: usize| -> Vec<(u32, u32, f32)> {
        let place = |index: u32| object.corner()[axis] + (index as f32 + 0.5) * step[axis] / samples[axis] as f32 - 0.5;
        let tap = |at: f32| ((at as u32).min(last[axis]), (at as u32).saturating_add(1).min(last[axis]), at.fract());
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
    let (margin, mut pixels) = ((MARGIN * CELL_SIZE) as usize, Vec::new());
    for y in 0..size.y {
        let row: Vec<[u8; 3]> = (0..size.x).map(|x| pixel(x, y)).collect();
        let row = [&vec![row[0]; margin], &row[..], &vec![row[row.len() - 1]; margin]].concat();
        let copies = 1 + margin * (usize::from(y == 0) + usize::from(y + 1 == size.y));
        (0..copies).for_each(|_| pixels.extend_from_slice(&row));
    }
    Crop { size: size + 2 * MARGIN * CELL_SIZE, pixels }
}
