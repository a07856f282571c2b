//! Convolution of a sheet with banks of patches: forward transform, multiply, inverse transform.

use std::ops::Range;

use glam::IVec2;

use super::spectrum::{COEFFICIENT_BYTES, PatchBank};
use super::{CONSTANTS, FREQUENCIES, PATCH, STEP, WEIGHT_WINDOW};
use crate::Result;
use crate::features::{Region, Sheet};
use crate::gpu::{Binding, Kernel, Recorder, Scratch, TaskList, shader_struct};

/// Tiles that are stored side by side (see `fft.wgsl`).
const BLOCK: u32 = 8;
const TILE_RESPONSES: u32 = (STEP * STEP) as u32;
/// For one tile.
pub(super) const SPECTRUM_BYTES: u64 = (FREQUENCIES * COEFFICIENT_BYTES) as u64;

shader_struct! {
    struct TileTask {
        /// Of the region, in cells.
        size: IVec2,
        tiles: IVec2,
        first_cell: i32,
        first_tile: i32,
        unused: IVec2,
    }
}

shader_struct! {
    /// Tiles that are multiplied and transformed back together.
    struct Slab {
        /// At the start of a block.
        first_tile: u32,
        tiles: u32,
        /// Leading tiles that only fill the first block.
        skipped_tiles: u32,
        patches: u32,
        first_frequency: u32,
        /// Where the first patch's response to tile 0 would be.
        response_origin: i32,
        /// From one patch's responses to the next one's.
        response_stride: u32,
    }
}

shader_struct! {
    /// Where one region's responses are.
    struct Plane {
        start: i32,
        patch_stride: i32,
        /// The position, in the level's grid, of the first response.
        origin: IVec2,
        size: IVec2,
        /// The whole level's size.
        grid: IVec2,
    }
}

pub(super) const FORWARD: Kernel =
    Kernel::new("forward", include_str!("../../shaders/forward.wgsl"), &[TileTask::LAYOUT]).with_constants(CONSTANTS);
pub(super) const MULTIPLY: Kernel =
    Kernel::new("multiply", include_str!("../../shaders/multiply.wgsl"), &[Slab::LAYOUT]).with_constants(CONSTANTS);
pub(super) const INVERSE: Kernel =
    Kernel::new("inverse", include_str!("../../shaders/inverse.wgsl"), &[Slab::LAYOUT]).with_constants(CONSTANTS);

/// A sheet in the frequency domain.
pub(super) struct Spectra {
    values: wgpu::Buffer,
    places: wgpu::Buffer,
    /// Each region's first tile, and then the total.
    first_tiles: Vec<u32>,
}

/// The place in the response buffer for one bank on a run of regions.
pub(super) struct ResponseBlock {
    tiles: Range<u32>,
    start: u32,
    /// One past the last response.
    pub end: u32,
}

impl Spectra {
    pub fn block(&self, regions: Range<usize>, bank: &PatchBank, start: u32) -> ResponseBlock {
        let tiles = self.first_tiles[regions.start]..self.first_tiles[regions.end];
        ResponseBlock { start, end: start + bank.patches * tiles.len() as u32 * TILE_RESPONSES, tiles }
    }

    pub fn plane(&self, block: &ResponseBlock, index: usize, region: &Region) -> Plane {
        Plane {
            start: block.origin() + (self.first_tiles[index] * TILE_RESPONSES) as i32,
            patch_stride: block.stride() as i32,
            origin: region.area.min - (PATCH - 1),
            size: tile_counts(region) * STEP,
            grid: region.level.grid,
        }
    }
}

impl ResponseBlock {
    fn origin(&self) -> i32 {
        self.start as i32 - (self.tiles.start * TILE_RESPONSES) as i32
    }

    fn stride(&self) -> u32 {
        self.tiles.len() as u32 * TILE_RESPONSES
    }
}

/// Enough tiles for every position at which a patch touches the region.
fn tile_counts(region: &Region) -> IVec2 {
    (region.area.size() + (PATCH - 1) + (STEP - 1)) / STEP
}

#[derive(Default)]
pub(super) struct Convolver {
    spectra: Scratch,
    places: Scratch,
    products: Scratch,
}

impl Convolver {
    /// Transforms the regions on `levels`. Passes that use the previous sheet's spectra must have been submitted.
    pub fn transform(&mut self, recorder: &mut Recorder, sheet: &Sheet, levels: Range<i32>) -> Result<Spectra> {
        let (mut list, mut places, mut first_tiles) = (TaskList::new(&recorder.gpu), Vec::<[u32; 2]>::new(), vec![0]);
        for region in &sheet.layout.regions {
            let tiles = if levels.contains(&region.level.index) { tile_counts(region) } else { IVec2::ZERO };
            let first_tile = places.len() as i32;
            let (size, first_cell) = (region.area.size(), region.first_cell as i32);
            let task = TileTask { size, tiles, first_cell, first_tile, unused: IVec2::ZERO };
            list.push(task, 32 * tiles.element_product() as u32);
            places.extend((0..tiles.element_product()).map(|tile| {
                let start = (first_tile + tile / tiles.x * tiles.x) * STEP * STEP + tile % tiles.x * STEP;
                [start as u32, (tiles.x * STEP) as u32]
            }));
            first_tiles.push(places.len() as u32);
        }
        let gpu = &recorder.gpu;
        let values =
            self.spectra.reserve(gpu, places.len().next_multiple_of(BLOCK as usize) as u64 * SPECTRUM_BYTES)?;
        let places = self.places.fill(gpu, &places)?;
        recorder.dispatch_tasks(&FORWARD, &list, 1, &[Binding::Buffer(&sheet.cells), Binding::Buffer(&values)])?;
        Ok(Spectra { values, places, first_tiles })
    }

    pub fn convolve(
        &mut self,
        recorder: &mut Recorder,
        spectra: &Spectra,
        bank: &PatchBank,
        block: &ResponseBlock,
        responses: &wgpu::Buffer,
    ) -> Result<()> {
        if block.start == block.end {
            return Ok(());
        }
        let tuning = recorder.gpu.tuning;
        let (tile_bytes, group_tiles) =
            (u64::from(bank.patches * FREQUENCIES) * 8, tuning.lanes * tuning.multiply_tiles);
        let fitting = (tuning.slab_bytes / tile_bytes) as u32;
        let slab_tiles = (fitting / group_tiles * group_tiles).max(fitting.min(group_tiles) / BLOCK * BLOCK).max(BLOCK);
        let frequency_bytes = bank.patches * COEFFICIENT_BYTES;
        let frequency_step = if tuning.uniform_weights { WEIGHT_WINDOW / frequency_bytes } else { FREQUENCIES };
        for first_tile in (block.tiles.start / BLOCK * BLOCK..block.tiles.end).step_by(slab_tiles as usize) {
            let mut slab = Slab {
                first_tile,
                tiles: slab_tiles.min(block.tiles.end - first_tile),
                skipped_tiles: block.tiles.start.saturating_sub(first_tile),
                patches: bank.patches,
                first_frequency: 0,
                response_origin: block.origin(),
                response_stride: block.stride(),
            };
            let products =
                self.products.reserve(&recorder.gpu, u64::from(slab.tiles.next_multiple_of(BLOCK)) * tile_bytes)?;
            for first_frequency in (0..FREQUENCIES).step_by(frequency_step as usize) {
                slab.first_frequency = first_frequency;
                let weights = match tuning.uniform_weights {
                    true => {
                        Binding::Slice(&bank.weights, (first_frequency * frequency_bytes).into(), WEIGHT_WINDOW.into())
                    }
                    false => Binding::Buffer(&bank.weights),
                };
                let bindings =
                    [Binding::value(&slab), weights, Binding::Buffer(&spectra.values), Binding::Buffer(&products)];
                let layers = frequency_step.min(FREQUENCIES - first_frequency);
                recorder.dispatch(&MULTIPLY, slab.tiles.div_ceil(group_tiles), layers, &bindings)?;
            }
            let [places, products, responses] = [&spectra.places, &products, responses].map(Binding::Buffer);
            let bindings = [Binding::value(&slab), places, products, responses];
            recorder.dispatch(&INVERSE, slab.tiles.div_ceil(tuning.lanes), bank.patches, &bindings)?;
        }
        Ok(())
    }
}
