//! Tiles of an atlas, and their forward transform.

use std::ops::Range;

use glam::IVec2;

use super::spectrum::gains;
use super::{FREQUENCIES, STEP, TILING, kernel};
use crate::Result;
use crate::features::{Atlas, CELL_BYTES, Region};
use crate::geometry::Area;
use crate::gpu::{Binding, Cost, Kernel, Recorder, Scratch, TaskList, shader_struct};
use crate::model::CHANNELS;

/// The buffer holds whole blocks of this many tiles, and a spare one, into which a product may reach.
const BLOCK: u32 = 8;
/// For one tile.
pub(super) const SPECTRUM_BYTES: u64 = 4 * FREQUENCIES as u64 * CHANNELS as u64;
const OPERATIONS: u64 = (8 * 168 + 16 * 84) * CHANNELS as u64;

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

pub(super) const FORWARD: Kernel = kernel("forward", include_str!("../../shaders/forward.wgsl"), &[TileTask::LAYOUT]);

/// A rectangle of tiles on one level, stored row by row.
#[derive(Clone, Copy, Default)]
pub(super) struct Tiles {
    /// The first one's corner, in the level's grid.
    pub origin: IVec2,
    pub counts: IVec2,
    /// The whole level's size.
    pub grid: IVec2,
    pub first: u32,
}

/// The tiles that are in the frequency domain at one time.
#[derive(Default)]
pub(super) struct Spectra {
    tasks: Vec<TileTask>,
    tiles: u32,
}

/// The tiles across and down that give the responses at these corners of patches.
pub(super) fn tile_counts(corners: Area) -> IVec2 {
    (corners.size() + STEP - 1) / STEP
}

impl Tiles {
    pub fn indices(&self) -> Range<u32> {
        self.first..self.first + self.counts.element_product() as u32
    }
}

impl Spectra {
    pub const MEMORY: Scratch = Scratch::GradientsOrSpectra;

    /// Adds the tiles for those of these corners of patches that the region serves.
    pub fn add(&mut self, region: &Region, corners: Area) -> Tiles {
        let corners = corners.intersection(TILING.corners(&region.level, region.area));
        let own =
            Tiles { origin: corners.min, counts: tile_counts(corners), grid: region.level.grid, first: self.tiles };
        self.tasks.push(TileTask {
            size: region.area.size(),
            corner: corners.min - region.area.min,
            tiles: own.counts,
            first_cell: region.first_cell as i32,
            first_tile: own.first as i32,
        });
        self.tiles = own.indices().end;
        own
    }

    /// Records the pass.
    pub fn transform(&self, recorder: &mut Recorder, atlas: &Atlas) -> Result<()> {
        let tuning = recorder.gpu.tuning;
        let (team, lanes) = if tuning.shared_units > 0 { (8, 8 * tuning.shared_units) } else { (1, tuning.lanes) };
        let mut list = TaskList::with_lanes(lanes);
        for task in &self.tasks {
            let (count, cells) =
                (task.tiles.element_product() as u32, task.size.min(task.tiles * STEP + TILING.overlap));
            let cost = Cost::new(OPERATIONS, SPECTRUM_BYTES) * count.into()
                + Cost::new(0, CELL_BYTES) * cells.element_product() as u64;
            list.push(*task, count * team * CHANNELS as u32 / 2, cost);
        }
        let spectra =
            recorder.reserve(Self::MEMORY, u64::from(self.tiles.next_multiple_of(BLOCK) + BLOCK) * SPECTRUM_BYTES)?;
        recorder.dispatch_tasks(
            &FORWARD,
            &list,
            1,
            &[Binding::whole(atlas.cells), Binding::array(&gains()), Binding::whole(spectra)],
        )
    }
}
