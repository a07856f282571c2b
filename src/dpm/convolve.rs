//! Multiplies the spectra of tiles by those of patches, and transforms the products back to responses.

use std::ops::Range;

use glam::IVec2;

use super::spectra::{SPECTRUM_BYTES, Spectra, Tiles};
use super::spectrum::COEFFICIENT_BYTES;
use super::{FREQUENCIES, STEP, WEIGHT_WINDOW, kernel};
use crate::Result;
use crate::gpu::{Binding, Cost, Kernel, Layout, Recorder, Scratch, TaskList, shader_struct};
use crate::model::CHANNELS;

/// For one tile and one patch. Products have a spare row.
pub(super) const RESPONSE_BYTES: u64 = 2 * (STEP * STEP) as u64;
const PRODUCT_BYTES: u64 = 4 * (FREQUENCIES as u64 + 1);
const MULTIPLY_OPERATIONS: u64 = 8 * FREQUENCIES as u64 * CHANNELS as u64;
const INVERSE_OPERATIONS: u64 = 8 * 168 + STEP as u64 * 84;
const PATCH_BYTES: u64 = FREQUENCIES as u64 * COEFFICIENT_BYTES as u64;
/// The products' buffer holds whole blocks of this many units.
pub(super) const UNIT_BLOCK: u32 = 8;

/// Variants of `convolve.wgsl`.
pub(super) const UNIFORM_WEIGHTS: u32 = 1;
pub(super) const INVERSE_ONLY: u32 = 2;

shader_struct! {
    /// Some tiles, each with some patches. A unit is a pair of tiles with one patch.
    struct ProductTask {
        first_tile: u32,
        pairs: u32,
        first_patch: u32,
        patches: u32,
        /// In words, as is the step from one row of all its tiles' responses to the next.
        first_response: u32,
        row_words: u32,
        /// In the products' buffer.
        first_unit: u32,
        unused: u32,
    }
}

shader_struct! {
    struct BoundWeights {
        patches: u32,
        first_frequency: u32,
    }
}

shader_struct! {
    /// Where the responses of a rectangle of tiles are.
    struct Plane {
        /// The position, in the level's grid, of the first response.
        origin: IVec2,
        /// Whole tiles.
        size: IVec2,
        /// The whole level's size.
        grid: IVec2,
        /// Where those of the bank's first patch would start.
        start: i32,
        row_stride: i32,
    }
}

const SOURCE: &str = include_str!("../../shaders/convolve.wgsl");
const STRUCTS: &[Layout] = &[ProductTask::LAYOUT, BoundWeights::LAYOUT];
pub(super) const CONVOLVE: Kernel = kernel("convolve", SOURCE, STRUCTS);
pub(super) const MULTIPLY: Kernel = kernel("multiply", SOURCE, STRUCTS);
pub(super) const INVERSE: Kernel = kernel("inverse", SOURCE, STRUCTS).variant(INVERSE_ONLY);

/// The spectra of a chunk's patches: the parts', and then the roots'.
pub(super) struct PatchBank {
    pub patches: u32,
    pub weights: wgpu::Buffer,
    /// The first byte in `weights`.
    pub start: u64,
}

/// Products with one bank, whose responses are all there at one time.
#[derive(Default)]
pub(super) struct Convolution {
    tasks: Vec<ProductTask>,
    response_words: u32,
}

impl ProductTask {
    /// For some of its tiles.
    pub fn plane(&self, tiles: &Tiles) -> Plane {
        let row_stride = 2 * self.row_words as i32;
        let skipped = tiles.first as i32 - self.first_tile as i32 - self.first_patch as i32 * row_stride;
        let start = 2 * self.first_response as i32 + STEP * skipped;
        Plane { origin: tiles.origin, size: tiles.counts * STEP, grid: tiles.grid, start, row_stride }
    }

    fn units(&self) -> u32 {
        self.pairs * self.patches
    }

    /// With so much for each tile and patch.
    fn cost(&self, operations: u64, bytes: u64) -> Cost {
        Cost::new(operations, bytes) * (2 * u64::from(self.units()))
    }

    fn input_cost(&self) -> Cost {
        Cost::new(0, 2 * u64::from(self.pairs) * SPECTRUM_BYTES + u64::from(self.patches) * PATCH_BYTES)
    }
}

impl Convolution {
    pub const MEMORY: Scratch = Scratch::HistogramsOrResponses;

    pub fn add(&mut self, tiles: Range<u32>, patches: Range<u32>) -> ProductTask {
        let pairs = (tiles.len() as u32).div_ceil(2);
        let task = ProductTask {
            first_tile: tiles.start,
            pairs,
            first_patch: patches.start,
            patches: patches.len() as u32,
            first_response: self.response_words,
            row_words: pairs * STEP as u32,
            ..Default::default()
        };
        self.response_words += task.units() * (STEP * STEP) as u32;
        self.tasks.extend((task.units() > 0).then_some(task));
        task
    }

    pub fn response_bytes(&self) -> u64 {
        4 * u64::from(self.response_words)
    }

    /// Records the passes.
    pub fn run(&self, recorder: &mut Recorder, bank: &PatchBank) -> Result<()> {
        let tuning = recorder.gpu.tuning;
        // The score pass reads pairs of words, also where it needs none.
        let responses = recorder.reserve(Self::MEMORY, self.response_bytes() + 8)?;
        let [block_tiles, block_patches] = tuning.shapes.product_block;
        if tuning.shared_units == 0 {
            let slabs = self.slabs((tuning.slab_bytes / (2 * PRODUCT_BYTES)) as u32, tuning.lanes * block_tiles / 2);
            return slabs.iter().try_for_each(|slab| run_slab(recorder, bank, slab));
        }
        let mut list = TaskList::with_lanes(1);
        for task in &self.tasks {
            let groups = (2 * task.pairs).div_ceil(block_tiles) * task.patches.div_ceil(block_patches);
            list.push(
                *task,
                groups,
                task.input_cost() + task.cost(MULTIPLY_OPERATIONS + INVERSE_OPERATIONS, RESPONSE_BYTES),
            );
        }
        recorder.dispatch_tasks(
            &CONVOLVE,
            &list,
            1,
            &[Binding::whole(Spectra::MEMORY), bank.all_weights(), Binding::whole(responses)],
        )
    }

    /// The tasks in runs of about so many units. They are cut between workgroups, which take `group_pairs`.
    fn slabs(&self, most_units: u32, group_pairs: u32) -> Vec<Vec<ProductTask>> {
        let (mut slabs, mut used) = (Vec::<Vec<ProductTask>>::new(), 0);
        for task in &self.tasks {
            let fitting = most_units / task.patches;
            let step = (fitting / group_pairs * group_pairs).max(fitting.clamp(1, group_pairs));
            for first in (0..task.pairs).step_by(step as usize) {
                let mut piece = ProductTask {
                    first_tile: task.first_tile + 2 * first,
                    pairs: step.min(task.pairs - first),
                    first_response: task.first_response + first * STEP as u32,
                    ..*task
                };
                match slabs.last_mut().filter(|_| used + piece.units() <= most_units) {
                    Some(slab) => {
                        piece.first_unit = used;
                        slab.push(piece);
                    }
                    None => slabs.push(vec![piece]),
                }
                used = (piece.first_unit + piece.units()).next_multiple_of(UNIT_BLOCK);
            }
        }
        slabs
    }
}

/// The products pass through a buffer that stays in a CPU's cache.
fn run_slab(recorder: &mut Recorder, bank: &PatchBank, slab: &[ProductTask]) -> Result<()> {
    let tuning = recorder.gpu.tuning;
    let units = slab.last().map_or(0, |last| last.first_unit + last.units()).next_multiple_of(UNIT_BLOCK);
    let products = Binding::whole(recorder.reserve(Scratch::Products, 2 * u64::from(units) * PRODUCT_BYTES)?);
    let frequency_bytes = bank.patches * COEFFICIENT_BYTES;
    let in_window = if tuning.uniform_weights { WEIGHT_WINDOW / frequency_bytes } else { 0 };
    let step = if in_window > 0 { in_window } else { FREQUENCIES };
    let (mut multiply, mut inverse) = (TaskList::new(&recorder.gpu), TaskList::new(&recorder.gpu));
    for task in slab {
        let Cost { operations, bytes } = task.input_cost() + task.cost(MULTIPLY_OPERATIONS, PRODUCT_BYTES);
        let layer = Cost::new(operations / u64::from(FREQUENCIES), bytes / u64::from(FREQUENCIES));
        multiply.push(*task, (2 * task.pairs).div_ceil(tuning.shapes.product_block[0]), layer);
        inverse.push(*task, task.units(), task.cost(INVERSE_OPERATIONS, PRODUCT_BYTES + RESPONSE_BYTES));
    }
    for first_frequency in (0..FREQUENCIES).step_by(step as usize) {
        let start = bank.start + u64::from(first_frequency * frequency_bytes);
        let (kernel, weights) = match in_window {
            0 => (MULTIPLY, bank.all_weights()),
            _ => (
                MULTIPLY.variant(UNIFORM_WEIGHTS),
                Binding::slice(&bank.weights, start..start + u64::from(WEIGHT_WINDOW)),
            ),
        };
        let bound = BoundWeights { patches: bank.patches, first_frequency };
        let bindings = [Binding::whole(Spectra::MEMORY), weights, products.clone(), Binding::value(&bound)];
        recorder.dispatch_tasks(&kernel, &multiply, step.min(FREQUENCIES - first_frequency), &bindings)?;
    }
    recorder.dispatch_tasks(&INVERSE, &inverse, 1, &[products, Binding::whole(Convolution::MEMORY)])
}

impl PatchBank {
    fn all_weights(&self) -> Binding<'static> {
        Binding::slice(&self.weights, self.start..self.start + u64::from(self.patches) * PATCH_BYTES)
    }
}
