//! From gradients to the cells of one atlas: histograms and normalisation.

use std::collections::BTreeMap;

use glam::IVec2;

use super::gradient::Gradients;
use super::{Atlas, CELL_BYTES, Region};
use crate::Result;
use crate::gpu::{Binding, Cost, Kernel, Layout, Recorder, Scratch, TaskList, shader_struct};
use crate::model::CHANNELS;

/// For one cell.
const BIN_BYTES: u64 = 48;
const ENERGY_BYTES: u64 = 4;
/// A little under 2^21, since an adapter's square root may be off.
const BIN_STEPS: u32 = 2_097_000;
/// Pixels across that a thread takes at a time.
const WIDEST_STRIP: u32 = 8;
/// For each pixel of a cell, which votes in two columns of cells; and for normalising a cell.
const VOTE_OPERATIONS: u64 = 2 * 18 * 3;
const NORMALISE_OPERATIONS: u64 = 500;

shader_struct! {
    struct HistogramTask {
        size: IVec2,
        /// In the level's grid.
        first_cell: IVec2,
        /// The last pixel that has a gradient.
        last_gradient: IVec2,
        /// The last pixel that votes.
        last_voter: IVec2,
        /// Where the gradient of pixel (0, 0) would be.
        gradient_origin: i32,
        gradient_stride: i32,
        /// In pairs.
        first_histogram: i32,
        /// In words of the same buffer.
        first_energy: i32,
        /// Pixels on a cell's side, and the inverse.
        cell: i32,
        pixel_share: f32,
        unused: IVec2,
    }
}

shader_struct! {
    struct NormaliseTask {
        size: IVec2,
        first_histogram: i32,
        first_energy: i32,
        first_cell: i32,
        unused: i32,
        unused_too: IVec2,
    }
}

const fn kernel(name: &'static str, source: &'static str, task: &'static [Layout]) -> Kernel {
    Kernel::new(name, source, task).with_constants(&[("BIN_STEPS", BIN_STEPS), ("CHANNELS", CHANNELS as u32)])
}

pub(super) const HISTOGRAM: Kernel =
    kernel("histogram", include_str!("../../shaders/histogram.wgsl"), &[HistogramTask::LAYOUT]);
pub(super) const NORMALISE: Kernel =
    kernel("normalise", include_str!("../../shaders/normalise.wgsl"), &[NormaliseTask::LAYOUT]);

/// Records the passes for the regions that have gradients.
pub(super) fn compute(recorder: &mut Recorder, atlas: &Atlas, gradients: &Gradients) -> Result<()> {
    let gpu = &recorder.gpu;
    let (mut by_strip, mut normalise, mut first_histogram) = (BTreeMap::new(), TaskList::new(gpu), 0);
    let mut last_read = None;
    for Region { level, area, first_cell, piece } in &atlas.layout.regions {
        let Some(&(pixels, first_gradient)) = gradients.get(&(*piece, level.image.halvings)) else { continue };
        let (cells, gradient_stride) = (area.grown(1), pixels.size().x);
        let first_energy = 2 * first_histogram + (cells.count() * BIN_BYTES / 4) as i32;
        let task = HistogramTask {
            size: cells.size(),
            first_cell: cells.min,
            last_gradient: level.image_size - 2,
            last_voter: level.grid * level.cell - 2,
            gradient_origin: first_gradient - pixels.min.y * gradient_stride - pixels.min.x,
            gradient_stride,
            first_histogram,
            first_energy,
            cell: level.cell,
            pixel_share: 1.0 / level.cell as f32,
            unused: IVec2::ZERO,
        };
        let stored = Cost::new(0, BIN_BYTES + ENERGY_BYTES) * cells.count();
        let strip = WIDEST_STRIP.min(2 * level.cell as u32);
        let is_read_anew = last_read.replace((*piece, level.image, strip)) != Some((*piece, level.image, strip));
        let read = Cost::new(0, 4) * if is_read_anew { pixels.count() } else { 0 };
        let votes = read + Cost::new(VOTE_OPERATIONS, 0) * (cells.count() * (level.cell * level.cell) as u64);
        let threads = task.size.x as u32 * (task.size.y as u32).div_ceil(gpu.tuning.shapes.cell_rows);
        by_strip.entry(strip).or_insert_with(|| TaskList::new(gpu)).push(task, threads, votes + stored);
        let task = NormaliseTask {
            size: area.size(),
            first_histogram,
            first_energy,
            first_cell: *first_cell as i32,
            ..Default::default()
        };
        normalise.push(task, area.count() as u32, stored + Cost::new(NORMALISE_OPERATIONS, CELL_BYTES) * area.count());
        first_histogram += (cells.count() * (BIN_BYTES + ENERGY_BYTES)).div_ceil(8) as i32;
    }

    let histograms = Binding::whole(recorder.reserve(Scratch::HistogramsOrResponses, 8 * first_histogram as u64)?);
    for (strip, list) in by_strip {
        let bindings = [Binding::whole(Scratch::GradientsOrSpectra), histograms.clone(), histograms.clone()];
        recorder.dispatch_tasks(&HISTOGRAM.variant(strip), &list, 1, &bindings)?;
    }
    recorder.dispatch_tasks(&NORMALISE, &normalise, 1, &[histograms.clone(), histograms, Binding::whole(atlas.cells)])
}
