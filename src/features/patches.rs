//! The features of boxes that are stretched to one size, and see nothing of their surroundings.

use glam::{IVec2, UVec2, Vec2, Vec3A, Vec4};
use image::{Rgb, RgbImage};
use rayon::prelude::*;

use super::hues::hues;
use super::{CELL_BYTES, Extractor, FEATURE_STEPS, Lifetime, Request, Source};
use crate::Result;
use crate::geometry::{Area, BoundingBox};
use crate::gpu::Recorder;
use crate::model::{CELL_SIZE, CHANNELS, Filter};

/// Cells of repeated edge pixels around a patch. With these, its features do not depend on its neighbours.
const MARGIN: u32 = 2;
/// Patches that go to the GPU as one image.
const STACKED: usize = 64;
/// The most samples along a side of a patch's pixel, so that a large box takes no longer than a small one.
const MOST_SAMPLES: f32 = 3.0;

/// A patch's cells, without its margin.
pub(crate) struct PatchFeatures {
    pub gradients: Filter,
    /// Row by row.
    pub hues: Vec<Vec4>,
}

impl PatchFeatures {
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

impl Extractor {
    /// The patches have one size.
    pub fn read_patches(&mut self, recorder: &mut Recorder, patches: &[RgbImage]) -> Result<Vec<PatchFeatures>> {
        let mut features = Vec::new();
        for patches in patches.chunks(STACKED) {
            let (width, height) = patches[0].dimensions();
            let pixels = patches.iter().map(|patch| patch.as_raw().as_slice()).collect::<Vec<_>>().concat();
            let stack = RgbImage::from_raw(width, height * patches.len() as u32, pixels).unwrap_or_default();
            let (cells, grid) = (self.read_level(recorder, &stack)?, UVec2::new(width, height) / CELL_SIZE);
            features.par_extend(cells.par_chunks(grid.element_product() as usize).zip(patches).map(
                |(cells, patch)| {
                    let cell =
                        |x: usize, y: usize| cells[(y + MARGIN as usize) * grid.x as usize + x + MARGIN as usize];
                    let inner = grid - 2 * MARGIN;
                    let gradients =
                        Filter::from_fn(inner.into(), |x, y| cell(x, y).map(|v| f32::from(v) / FEATURE_STEPS));
                    PatchFeatures { gradients, hues: hues(patch, UVec2::splat(MARGIN), inner) }
                },
            ));
        }
        Ok(features)
    }

    /// All cells of level 0, row by row. The outermost are 0.
    fn read_level(&mut self, recorder: &mut Recorder, image: &RgbImage) -> Result<Vec<[u16; CHANNELS]>> {
        let (request, mut sheets) = (Request::features_only(1, 0..1), Vec::new());
        self.extract(recorder, Source::Host(image), &request, Lifetime::Passing, |recorder, sheet| {
            sheets.push((recorder.download(&sheet.cells, u64::from(sheet.layout.cells) * CELL_BYTES)?, sheet.layout));
            Ok(())
        })?;
        let grid = (UVec2::from(image.dimensions()) / CELL_SIZE).as_ivec2();
        let mut cells = vec![[0; CHANNELS]; Area::new(IVec2::ZERO, grid).count() as usize];
        for (download, layout) in sheets {
            let stored: Vec<[u16; CHANNELS]> = download.read(bytemuck::pod_collect_to_vec)?;
            for (at, cell) in layout.regions.iter().flat_map(|region| region.area.positions()).zip(stored) {
                cells[(at.y * grid.x + at.x) as usize] = cell;
            }
        }
        Ok(cells)
    }
}
