//! Section 4: a linear SVM for each key view, on a spatial pyramid of codewords over the box's own cells.

use crate::features::CellGrid;
use crate::geometry::BoundingBox;
use crate::model::dense::{PYRAMID_BINS, VERIFIER_EXTRAS, WORDS};
use crate::model::{CHANNELS, DenseModel, Table};
use crate::solver::{Block, Vector, quantiser};

/// The stored value of a word that fills its bin, for 1x1, 2x2 and 4x4 bins.
const LEVEL_STEPS: [f32; 3] = [127.0, 100.0, 60.0];

#[derive(Clone)]
pub(crate) struct Verifier {
    pub blocks: Vec<Block>,
    grid: [usize; 2],
}

impl Verifier {
    /// With all weights 0.
    pub fn blank(model: &DenseModel) -> Self {
        let groups = model.grid[0] * model.grid[1] + PYRAMID_BINS * WORDS / CHANNELS;
        Self {
            blocks: vec![Block::new(groups, vec![f32::MIN; VERIFIER_EXTRAS]); model.mesh.views.len()],
            grid: model.grid,
        }
    }

    pub fn of(model: &DenseModel) -> Self {
        Self::with_weights(model, &model.tables.verifiers)
    }

    /// `weights` has a column for each key view, or none.
    pub fn with_weights(model: &DenseModel, weights: &Table) -> Self {
        let mut verifier = Self::blank(model);
        for (block, column) in verifier.blocks.iter_mut().zip(weights.column_iter()) {
            let (dense, extra) = column.as_slice().as_chunks();
            block.dense = dense.to_vec();
            extra.iter().enumerate().for_each(|(index, &weight)| block.set_extra(index, weight));
        }
        verifier
    }

    pub fn table(&self) -> Table {
        let weights =
            self.blocks.iter().flat_map(|block| block.dense.as_flattened().iter().copied().chain(block.extra()));
        Table::from_iterator(self.blocks[0].dense.len() * CHANNELS + VERIFIER_EXTRAS, self.blocks.len(), weights)
    }

    /// A box's features, in block 0.
    pub fn vector(&self, cells: &CellGrid, object: &BoundingBox) -> Vector {
        let mut dense: Vec<_> = cells.resampled(object, self.grid).into_iter().map(quantiser(1.0)).collect();

        let (mut counts, mut totals) = ([[0u16; WORDS]; PYRAMID_BINS], [0u16; PYRAMID_BINS]);
        for (place, word) in cells.descriptors(object) {
            for (first, side) in [(0, 1), (1, 2), (5, 4)] {
                let [x, y] = (place * side as f32).to_array().map(|at| (at as usize).min(side - 1));
                counts[first + y * side + x][word] += 1;
                totals[first + y * side + x] += 1;
            }
        }
        for (bin, (counts, total)) in counts.iter().zip(totals).enumerate() {
            let scale = LEVEL_STEPS[usize::from(bin >= 1) + usize::from(bin >= 5)] / f32::from(total.max(1)).sqrt();
            let rooted = |count: u16| if count == 0 { 0 } else { (f32::from(count).sqrt() * scale) as i8 };
            dense.extend(counts.as_chunks::<CHANNELS>().0.iter().map(|counts| counts.map(rooted)));
        }
        let shape = 3.0 * (object.width() / object.height() * self.grid[1] as f32 / self.grid[0] as f32).ln();
        Vector { block: 0, dense, extra: vec![5.0, shape, shape * shape / 2.0] }
    }

    /// The best of some key views for a box, and its score.
    pub fn best(&self, vector: &Vector, views: impl Iterator<Item = usize>) -> (f32, usize) {
        let scores = views.map(|view| (self.blocks[view].score(vector), view));
        scores.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((f32::MIN, 0))
    }
}
