//! What a search needs from a pyramid.

use std::ops::Range;

use glam::IVec2;

use super::level::{Chains, Level, Pyramid};
use crate::geometry::Area;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Request {
    pub interval: u32,
    /// The levels that roots lie on. Those past the pyramid's end are ignored.
    pub levels: Range<i32>,
    /// Their chains that are wanted whole, and the root positions that are wanted on others. The areas do not overlap.
    pub chains: Chains,
    pub areas: Vec<(i32, Area)>,
    /// Whether each needs the level an octave finer too.
    pub parts: bool,
    /// How many root cells before and after a root's position its score depends on.
    pub reach: [IVec2; 2],
    pub tiling: Tiling,
    /// What the search's largest buffers take for each cell of a region, and for each root position.
    pub cell_bytes: u64,
    pub position_bytes: u64,
    /// A level has this many more root positions than cells on each axis, at most.
    pub position_margin: i32,
}

/// A search reads cells in square tiles that start `step` cells apart, and reach `overlap` cells into the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tiling {
    pub step: i32,
    pub overlap: i32,
}

impl Tiling {
    /// The corners of the tiles that a region needs. At a level's edge they start in the padding, or reach into it.
    pub fn corners(self, level: &Level, cells: Area) -> Area {
        let (whole, overlap) = (level.feature_area(), IVec2::splat(self.overlap));
        let before = IVec2::select(cells.min.cmpeq(whole.min), overlap, IVec2::ZERO);
        Area::new(cells.min - before, cells.max - IVec2::select(cells.max.cmpeq(whole.max), IVec2::ZERO, overlap))
    }

    /// The cells of the whole level's tiles that serve these ones. They then give the same responses, to the bit.
    pub(super) fn whole_tiles(self, level: &Level, cells: Area) -> Area {
        let (origin, step) = (level.feature_area().min - self.overlap, IVec2::splat(self.step));
        let down = |at: IVec2| origin + (at - origin).div_euclid(step) * step;
        Area::new(down(cells.min), down(cells.max - self.overlap + step - 1) + self.overlap)
    }
}

impl Request {
    /// For features that are read as they are, and not searched.
    pub fn features_only(interval: u32, levels: Range<i32>) -> Self {
        Self {
            interval,
            levels,
            chains: Chains::ALL,
            areas: Vec::new(),
            parts: false,
            reach: [IVec2::splat(2); 2],
            tiling: Tiling { step: 1, overlap: 0 },
            cell_bytes: super::CELL_BYTES,
            position_bytes: 0,
            position_margin: 0,
        }
    }

    /// A request that serves both. They must have the same interval and tiling, and no areas.
    pub fn merged(self, other: Self) -> Self {
        Self {
            levels: self.levels.start.min(other.levels.start)..self.levels.end.max(other.levels.end),
            chains: self.chains.union(other.chains),
            parts: self.parts || other.parts,
            reach: [0, 1].map(|side| self.reach[side].max(other.reach[side])),
            cell_bytes: self.cell_bytes.max(other.cell_bytes),
            position_bytes: self.position_bytes.max(other.position_bytes),
            position_margin: self.position_margin.max(other.position_margin),
            ..self
        }
    }

    /// The root cells that the scores at these positions depend on.
    pub fn cells_for(&self, positions: Area) -> Area {
        Area::new(positions.min - self.reach[0], positions.max + self.reach[1])
    }

    /// The tiles that the parts, or else the roots, of a level are convolved on.
    pub fn tiles(&self, pyramid: &Pyramid, level: i32) -> u64 {
        let level = pyramid.level(level - i32::from(self.parts) * pyramid.interval);
        ((self.tiling.corners(&level, level.feature_area()).size() + self.tiling.step - 1) / self.tiling.step)
            .as_u64vec2()
            .element_product()
    }

    /// The most that a region of this size takes in any one buffer. `cell` is its cells' side in pixels.
    pub(super) fn bytes(&self, size: IVec2, cell: i32, has_roots: bool) -> u64 {
        let grown = |margin: i32| (size + margin).as_u64vec2().element_product();
        let gradients = grown(4) * 4 * (cell * cell) as u64;
        let tiles = grown((self.tiling.step + self.tiling.overlap).max(2)) * self.cell_bytes;
        gradients.max(tiles).max(if has_roots { grown(self.position_margin) * self.position_bytes } else { 0 })
    }
}
