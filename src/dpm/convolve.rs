//! Convolution of an atlas with banks of patches: forward transform, multiply, inverse transform.

use std::ops::Range;

use glam::IVec2;

use super::spectrum::{COEFFICIENT_BYTES, gains};
use super::{FREQUENCIES, STEP, TILING, WEIGHT_WINDOW, kernel};
use crate::Result;
use crate::features::{Atlas, CELL_BYTES};
use crate::gpu::{Binding, Cost, Kernel, Recorder, Scratch, TaskList, shader_struct};
use crate::model::CHANNELS;

/// Buffers hold whole blocks of this many tiles.
const BLOCK: u32 = 16;
/// For one tile.
pub(super) const SPECTRUM_BYTES: u64 = 4 * FREQUENCIES as u64 * CHANNELS as u64;
/// For one tile and one patch. Products have a spare row.
pub(super) const RESPONSE_BYTES: u64 = 2 * (STEP * STEP) as u64;
const PRODUCT_BYTES: u64 = 8 * (FREQUENCIES as u64 + 1);
const MULTIPLY_OPERATIONS: u64 = 8 * FREQUENCIES as u64 * CHANNELS as u64;
const INVERSE_OPERATIONS: u64 = 8 * 168 + STEP as u64 * 84;
/// For one tile.
const FORWARD_OPERATIONS: u64 = (8 * 168 + 16 * 84) * CHANNELS as u64;

/// Variants of `convolve.wgsl`.
pub(super) const UNIFORM_WEIGHTS: u32 = 1;
pub(super) const INVERSE_ONLY: u32 = 2;

shader_struct! {
    struct TileTask {
        /// Of the region, in cells.
        size: IVec2,
        /// Of the first tile, relative to the region.
        corner: IVec2,
        tiles: IVec2,
        first_cell: i32,
        first_tile: i32,
    }
}

shader_struct! {
    /// Tiles that are multiplied and transformed back together.
    struct Slab {
        /// At the start of a block.
        first_tile: u32,
        end_tile: u32,
        first_part_tile: u32,
        end_part_tile: u32,
        first_root_tile: u32,
        end_root_tile: u32,
        patches: u32,
        part_patches: u32,
        /// Of the bound weights.
        first_frequency: u32,
        /// From one row of all tiles' responses to the next.
        row_words: u32,
    }
}

shader_struct! {
    /// Where one region's responses are.
    struct Plane {
        /// The position, in the level's grid, of the first response.
        origin: IVec2,
        /// Whole tiles.
        size: IVec2,
        /// The whole level's size.
        grid: IVec2,
        start: i32,
        unused: i32,
    }
}

const SOURCE: &str = include_str!("../../shaders/convolve.wgsl");
pub(super) const FORWARD: Kernel = kernel("forward", include_str!("../../shaders/forward.wgsl"), &[TileTask::LAYOUT]);
pub(super) const CONVOLVE: Kernel = kernel("convolve", SOURCE, &[Slab::LAYOUT]);
pub(super) const MULTIPLY: Kernel = kernel("multiply", SOURCE, &[Slab::LAYOUT]);
pub(super) const INVERSE: Kernel = kernel("inverse", SOURCE, &[Slab::LAYOUT]).variant(INVERSE_ONLY);

/// The spectra of a chunk's patches: the parts', the roots', and empty ones up to a whole block.
pub(super) struct PatchBank {
    pub patches: u32,
    pub part_patches: u32,
    pub weights: wgpu::Buffer,
    /// The first byte in `weights`.
    pub start: u64,
}

/// What lies on a region. Tiles are stored in this order, so those that the parts or the roots need lie together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Parts,
    Both,
    Roots,
    Nothing,
}

/// The tiles that a model's parts need, and those that its roots need.
#[derive(Clone)]
pub(super) struct TileSpans {
    pub parts: Range<u32>,
    pub roots: Range<u32>,
}

/// An atlas in the frequency domain, in `Scratch::GradientsOrSpectra`.
pub(super) struct Spectra {
    /// For each region.
    pub planes: Vec<Plane>,
    /// In whole blocks.
    tiles: u32,
}

impl Plane {
    fn tiles(&self) -> Range<u32> {
        let first = (self.start / STEP) as u32;
        first..first + (self.size / STEP).element_product() as u32
    }
}

impl Spectra {
    /// `roles` has one for each region.
    pub fn transform(recorder: &mut Recorder, atlas: &Atlas, roles: &[Role]) -> Result<Self> {
        let (regions, tuning) = (&atlas.layout.regions, recorder.gpu.tuning);
        let mut order: Vec<usize> = (0..regions.len()).filter(|&index| roles[index] != Role::Nothing).collect();
        order.sort_unstable_by_key(|&index| (roles[index], regions[index].level.index, index));
        let (team, lanes) = if tuning.shared_units > 0 { (8, 8 * tuning.shared_units) } else { (1, tuning.lanes) };
        let (mut list, mut planes, mut first_tile) =
            (TaskList::with_lanes(lanes), vec![Plane::default(); regions.len()], 0);
        for index in order {
            let region = &regions[index];
            let corners = TILING.corners(&region.level, region.area);
            let tiles = (corners.size() + STEP - 1) / STEP;
            let (size, corner, first_cell) =
                (region.area.size(), corners.min - region.area.min, region.first_cell as i32);
            let count = tiles.element_product() as u32;
            let cost = Cost::new(FORWARD_OPERATIONS, SPECTRUM_BYTES) * count.into()
                + Cost::new(0, CELL_BYTES) * region.area.count();
            list.push(
                TileTask { size, corner, tiles, first_cell, first_tile },
                count * team * CHANNELS as u32 / 2,
                cost,
            );
            planes[index] = Plane {
                origin: corners.min,
                size: tiles * STEP,
                grid: region.level.grid,
                start: first_tile * STEP,
                unused: 0,
            };
            first_tile += count as i32;
        }
        let tiles = (first_tile as u32).next_multiple_of(BLOCK);
        let spectra = recorder.reserve(Scratch::GradientsOrSpectra, u64::from(tiles) * SPECTRUM_BYTES)?;
        recorder.dispatch_tasks(
            &FORWARD,
            &list,
            1,
            &[Binding::whole(atlas.cells), Binding::array(&gains()), Binding::whole(spectra)],
        )?;
        Ok(Self { planes, tiles })
    }

    /// The tiles from the first of these regions to the last.
    pub fn span(&self, regions: impl Iterator<Item = usize>) -> Range<u32> {
        regions.map(|region| self.planes[region].tiles()).reduce(hull).unwrap_or(0..0)
    }

    /// From one row of all tiles' responses to the next.
    pub fn row_stride(&self) -> u32 {
        self.tiles * STEP as u32
    }

    /// Records the passes, which leave the responses in `Scratch::HistogramsOrResponses`.
    pub fn convolve(&self, recorder: &mut Recorder, bank: &PatchBank, spans: &TileSpans) -> Result<()> {
        let (tuning, TileSpans { parts, roots }) = (recorder.gpu.tuning, spans);
        let tiles =
            if parts.is_empty() || bank.part_patches == 0 { roots.clone() } else { hull(parts.clone(), roots.clone()) };
        recorder.reserve(Scratch::HistogramsOrResponses, u64::from(self.tiles * bank.patches) * RESPONSE_BYTES)?;
        let whole = Slab {
            first_tile: tiles.start / BLOCK * BLOCK,
            // Tiles are inverted in pairs.
            end_tile: tiles.end.next_multiple_of(2),
            first_part_tile: parts.start,
            end_part_tile: parts.end,
            first_root_tile: roots.start,
            end_root_tile: roots.end,
            patches: bank.patches,
            part_patches: bank.part_patches,
            first_frequency: 0,
            row_words: self.row_stride() / 2,
        };
        if tuning.shared_units == 0 {
            return convolve_in_slabs(recorder, bank, spans, whole);
        }
        let [block_tiles, block_patches] = tuning.shapes.product_block;
        let groups = (whole.end_tile - whole.first_tile).div_ceil(block_tiles) * (bank.patches / block_patches);
        let cost = whole.input_cost(bank)
            + Cost::new(MULTIPLY_OPERATIONS + INVERSE_OPERATIONS, RESPONSE_BYTES) * bank.pairings(spans);
        let [spectra, responses] = [Scratch::GradientsOrSpectra, Scratch::HistogramsOrResponses].map(Binding::whole);
        recorder.dispatch(
            &CONVOLVE,
            [groups, 1],
            cost,
            &[Binding::value(&whole), spectra, bank.all_weights(), responses],
        )
    }
}

/// The products pass through a buffer that stays in a CPU's cache.
fn convolve_in_slabs(recorder: &mut Recorder, bank: &PatchBank, spans: &TileSpans, whole: Slab) -> Result<()> {
    let tuning = recorder.gpu.tuning;
    let (tile_bytes, group_tiles) =
        (u64::from(bank.patches) * PRODUCT_BYTES, tuning.lanes * tuning.shapes.product_block[0]);
    let fitting = (tuning.slab_bytes / tile_bytes) as u32;
    let slab_tiles = (fitting / group_tiles * group_tiles).max(fitting.min(group_tiles) / BLOCK * BLOCK).max(BLOCK);
    let frequency_bytes = bank.patches * COEFFICIENT_BYTES;
    let in_window = if tuning.uniform_weights { WEIGHT_WINDOW / frequency_bytes } else { 0 };
    for first_tile in (whole.first_tile..whole.end_tile).step_by(slab_tiles as usize) {
        let slab = Slab { first_tile, end_tile: whole.end_tile.min(first_tile + slab_tiles), ..whole };
        let within = |span: &Range<u32>| span.start.max(first_tile)..span.end.min(slab.end_tile);
        let pairings = bank.pairings(&TileSpans { parts: within(&spans.parts), roots: within(&spans.roots) });
        let tiles = slab.end_tile - first_tile;
        let products = recorder.reserve(Scratch::Products, u64::from(tiles.next_multiple_of(BLOCK)) * tile_bytes)?;
        let mut cost = slab.input_cost(bank) + Cost::new(MULTIPLY_OPERATIONS, PRODUCT_BYTES) * pairings;
        let step = if in_window > 0 { in_window } else { FREQUENCIES };
        for first_frequency in (0..FREQUENCIES).step_by(step as usize) {
            let start = bank.start + u64::from(first_frequency * frequency_bytes);
            let (kernel, weights) = match in_window {
                0 => (MULTIPLY, bank.all_weights()),
                _ => (
                    MULTIPLY.variant(UNIFORM_WEIGHTS),
                    Binding::slice(&bank.weights, start..start + u64::from(WEIGHT_WINDOW)),
                ),
            };
            let slab = Slab { first_frequency, ..slab };
            let bindings =
                [Binding::value(&slab), Binding::whole(Scratch::GradientsOrSpectra), weights, Binding::whole(products)];
            let grid = [tiles.div_ceil(group_tiles), step.min(FREQUENCIES - first_frequency)];
            recorder.dispatch(&kernel, grid, std::mem::take(&mut cost), &bindings)?;
        }
        let bindings =
            [Binding::value(&slab), Binding::whole(products), Binding::whole(Scratch::HistogramsOrResponses)];
        let cost = Cost::new(INVERSE_OPERATIONS, PRODUCT_BYTES + RESPONSE_BYTES) * pairings;
        recorder.dispatch(&INVERSE, [(tiles / 2).div_ceil(tuning.lanes), bank.patches], cost, &bindings)?;
    }
    Ok(())
}

impl PatchBank {
    fn bytes(&self) -> u64 {
        u64::from(self.patches * FREQUENCIES * COEFFICIENT_BYTES)
    }

    fn all_weights(&self) -> Binding<'static> {
        Binding::slice(&self.weights, self.start..self.start + self.bytes())
    }

    /// The tiles that each patch is needed on, summed over the patches.
    pub fn pairings(&self, spans: &TileSpans) -> u64 {
        spans.parts.len() as u64 * u64::from(self.part_patches)
            + spans.roots.len() as u64 * u64::from(self.patches - self.part_patches)
    }
}

impl Slab {
    fn input_cost(&self, bank: &PatchBank) -> Cost {
        Cost::new(0, u64::from(self.end_tile - self.first_tile) * SPECTRUM_BYTES + bank.bytes())
    }
}

fn hull(a: Range<u32>, b: Range<u32>) -> Range<u32> {
    a.start.min(b.start)..a.end.max(b.end)
}
