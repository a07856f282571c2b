//! The codebook, by k-means on descriptors of 2x2 cells.

use fastrand::Rng;
use glam::IVec2;

use crate::features::CellGrid;
use crate::features::FEATURE_STEPS;
use crate::model::Table;
use crate::model::dense::{WORD_SIZE, WORDS};

const DESCRIPTORS: usize = 20_000;
const ROUNDS: usize = 15;

/// In the order of `words.wgsl`.
pub(crate) fn descriptor(grid: &CellGrid, at: IVec2) -> impl Iterator<Item = f32> {
    let cells = [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE].map(|step| grid.cell(at + step));
    cells.into_iter().flat_map(|cell| &cell[..WORD_SIZE / 4]).map(|&value| f32::from(value) / FEATURE_STEPS)
}

/// There must be a grid.
pub(crate) fn learn(grids: &[CellGrid], rng: &mut Rng) -> Table {
    let descriptors = (0..DESCRIPTORS).flat_map(|index| {
        let grid = &grids[index % grids.len()];
        descriptor(grid, grid.area.random_position(rng))
    });
    let descriptors = Table::from_iterator(WORD_SIZE, DESCRIPTORS, descriptors);
    let mut words = descriptors.columns(0, WORDS).into_owned();
    for _ in 0..ROUNDS {
        let lengths = words.component_mul(&words).row_sum_tr() / 2.0;
        // Each word counts itself, so that one without descriptors stays.
        let (mut sums, mut counts) = (words.clone(), vec![1.0; WORDS]);
        for (products, descriptor) in (words.transpose() * &descriptors).column_iter().zip(descriptors.column_iter()) {
            let nearest = (products - &lengths).imax();
            sums.column_mut(nearest).axpy(1.0, &descriptor, 1.0);
            counts[nearest] += 1.0;
        }
        words = Table::from_fn(WORD_SIZE, WORDS, |row, word| sums[(row, word)] / counts[word]);
    }
    words
}
