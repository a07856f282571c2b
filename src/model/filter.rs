//! HOG templates.

use serde::{Deserialize, Serialize};

/// Features in a cell: 18 signed orientations, 9 unsigned ones, 4 energies, and a mark for cells outside the image.
pub const CHANNELS: usize = 32;

/// For each channel, the channel that it becomes in a mirrored image.
pub(crate) const MIRRORED_CHANNEL: [usize; CHANNELS] = [
    9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 17, 16, 15, 14, 13, 12, 11, 10, 18, 26, 25, 24, 23, 22, 21, 20, 19, 29, 30, 27, 28,
    31,
];

/// The mean of each group of channels in photos. It is the same in a mirror.
pub(crate) fn typical_feature(channel: usize) -> f32 {
    match channel {
        0..18 => 0.085,
        18..27 => 0.15,
        27..31 => 0.18,
        _ => 0.0,
    }
}

/// A grid of cells with a weight for each feature.
#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    /// Columns and rows.
    pub size: [u32; 2],
    /// Row by row, cell by cell.
    pub cells: Vec<[f32; CHANNELS]>,
}

/// One use of a model's filter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FilterRef {
    /// The place in `Model::filters`.
    pub index: usize,
    /// Whether the filter is flipped left to right.
    pub mirrored: bool,
}

impl Filter {
    /// A filter whose cell at column `x` and row `y` is `cell(x, y)`.
    pub fn from_fn(size: [u32; 2], mut cell: impl FnMut(usize, usize) -> [f32; CHANNELS]) -> Self {
        let [columns, rows] = size.map(|side| side as usize);
        Self { size, cells: (0..columns * rows).map(|index| cell(index % columns, index / columns)).collect() }
    }

    pub(crate) fn cell(&self, x: usize, y: usize) -> &[f32; CHANNELS] {
        &self.cells[y * self.size[0] as usize + x]
    }

    /// The filter that answers to the mirrored image as this one does to the image.
    pub(crate) fn mirrored(&self) -> Self {
        Self::from_fn(self.size, |x, y| {
            let cell = self.cell(self.size[0] as usize - 1 - x, y);
            MIRRORED_CHANNEL.map(|channel| cell[channel])
        })
    }
}
