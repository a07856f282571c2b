//! One level's features on the host.

use bytemuck::Pod;

use super::{Cell, Pyramid, Region};
use crate::geometry::Area;

#[derive(Clone)]
pub(crate) struct CellGrid {
    pub level: i32,
    /// Pixels of the image on a cell's side.
    pub cell_pixels: f32,
    /// The cells that are stored, row by row. It is not empty.
    pub area: Area,
    pub cells: Vec<Cell>,
    /// A dense model's codeword for the 2x2 cells that start at each one, if a pass made them.
    pub words: Vec<u32>,
}

impl CellGrid {
    /// It has no values yet.
    pub fn new(level: i32, interval: u32, area: Area) -> Self {
        Self { level, cell_pixels: Pyramid::cell_pixels(level, interval), area, cells: Vec::new(), words: Vec::new() }
    }

    /// Copies a region's values at these positions from those of its atlas, which may have no words.
    pub fn paste(&mut self, region: &Region, positions: Area, cells: &[Cell], words: &[u32]) {
        paste(cells, region, positions, self.area, &mut self.cells);
        paste(words, region, positions, self.area, &mut self.words);
    }
}

fn paste<T: Pod>(atlas: &[T], region: &Region, positions: Area, whole: Area, values: &mut Vec<T>) {
    let own = region.area.intersection(positions);
    let Some(stored) = atlas.get(region.cells()).filter(|_| !own.is_empty()) else { return };
    values.resize(whole.count() as usize, T::zeroed());
    for (start, width) in (own.min.y..own.max.y).map(|y| (own.min.with_y(y), own.size().x as usize)) {
        values[whole.index(start)..][..width].copy_from_slice(&stored[region.area.index(start)..][..width]);
    }
}
