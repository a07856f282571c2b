//! The cells that a rigid model's templates see.

use glam::{IVec2, Vec2};

use super::pyramid::{PixelLevel, PixelPyramid};
use crate::Result;
use crate::gpu::{Binding, Cost, Kernel, Recorder, Scratch, TaskList, shader_struct};
use crate::model::rigid::CELL_CHANNELS;

/// The fewest pixels on a cell's side, on the level that it is pooled from, unless that is the first.
const CELL_PIXELS: f32 = 4.8;
/// The stored value of a channel of 1.
pub(super) const CELL_STEPS: u32 = 127;
/// A cell reads a square of this many pixels a side.
const SIDE: u32 = 12;
/// Its weights fall to 0 at this many cells from its middle.
const REACH: f32 = 1.05;
pub(super) const CELLS: Scratch = Scratch::CellsOrScores;

shader_struct! {
    /// Places are in pixels of the level.
    struct CellGrid {
        level: PixelLevel,
        /// The middle of the first cell.
        origin: Vec2,
        size: IVec2,
        step: f32,
        reach: f32,
        first: i32,
        unused: i32,
    }
}

pub(super) const KERNEL: Kernel =
    Kernel::new("cells", include_str!("../../shaders/rigid/cells.wgsl"), &[CellGrid::LAYOUT, PixelLevel::LAYOUT])
        .with_constants(&[("SIDE", SIDE), ("CELL_STEPS", CELL_STEPS)]);

impl CellGrid {
    /// Cells of `cell` pixels that lie `step` apart, from `origin` on. All three count in the first level's pixels.
    pub fn new(pyramid: &PixelPyramid, cell: f32, step: f32, origin: Vec2, size: IVec2) -> Self {
        let fits = |level: &&PixelLevel| cell * level.scale >= CELL_PIXELS;
        let level = *pyramid.levels.iter().rfind(fits).unwrap_or(&pyramid.levels[0]);
        let [step, reach] = [step, REACH * cell].map(|length| length * level.scale);
        Self { level, origin: origin * level.scale, size, step, reach, ..Self::default() }
    }

    pub fn count(&self) -> usize {
        self.size.element_product() as usize
    }
}

/// Records the grids' cells, less `mean`, into `CELLS`, and sets where each grid starts. It gives their bytes.
pub(super) fn pool(
    recorder: &mut Recorder,
    pyramid: &PixelPyramid,
    grids: &mut [CellGrid],
    mean: &[f32; CELL_CHANNELS],
) -> Result<u64> {
    let (mut tasks, mut count) = (TaskList::new(&recorder.gpu), 0);
    for grid in grids {
        (grid.first, count) = (count as i32, count + grid.count());
        tasks.push(*grid, grid.count() as u32, Cost::new(u64::from(50 * SIDE * SIDE), 140) * grid.count() as u64);
    }
    let bytes = (CELL_CHANNELS * count) as u64;
    let bindings =
        [Binding::value(mean), Binding::whole(&pyramid.pixels.buffer), Binding::whole(recorder.reserve(CELLS, bytes)?)];
    recorder.dispatch_tasks(&KERNEL, &tasks, 1, &bindings)?;
    Ok(bytes)
}

/// One grid's cells after the other's, row by row.
pub(crate) fn read_cells(
    recorder: &mut Recorder,
    pyramid: &PixelPyramid,
    grids: &mut [CellGrid],
) -> Result<Vec<[f32; CELL_CHANNELS]>> {
    let bytes = pool(recorder, pyramid, grids, &[0.0; CELL_CHANNELS])?;
    let cells: Vec<[i8; CELL_CHANNELS]> = recorder.download_start(CELLS, bytes)?.wait()?;
    Ok(cells.into_iter().map(|cell| cell.map(|steps| f32::from(steps) / CELL_STEPS as f32)).collect())
}
