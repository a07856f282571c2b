//! Ridge regression with many features and several outputs, by conjugate gradients.

use nalgebra::RowDVector;
use rayon::prelude::*;

use crate::model::Table;

const MOST_ITERATIONS: usize = 200;
/// The residual at which an output is done, relative to the first.
const TOLERANCE: f32 = 3e-3;
/// Examples in a thread's piece of work. The pieces are summed in order, so the result does not depend on the threads.
const PIECE: usize = 512;

/// The weights, with a column for each output. `features` has a column for each example, and `targets` and `importance`
/// have a row for it. An importance of 0 leaves an example out of that output.
pub(crate) fn ridge_regression(
    features: &Table,
    targets: &Table,
    importance: &Table,
    ridges: &RowDVector<f32>,
) -> Table {
    let pieces: Vec<(usize, usize)> =
        (0..features.ncols()).step_by(PIECE).map(|first| (first, PIECE.min(features.ncols() - first))).collect();
    let zeros = Table::zeros(features.nrows(), targets.ncols());
    let scaled = |table: &Table, factors: &RowDVector<f32>| table * Table::from_diagonal(&factors.transpose());
    let dots = |a: &Table, b: &Table| a.component_mul(b).row_sum();
    let ratios = |a: &RowDVector<f32>, b: &RowDVector<f32>| a.zip_map(b, |a, b| a / b.max(f32::MIN_POSITIVE));
    let normal = |weights: &Table| {
        let across = weights.transpose();
        let product = |&(first, count): &(usize, usize)| {
            let own = features.columns(first, count);
            own * (&across * own).transpose().component_mul(&importance.rows(first, count))
        };
        let products: Vec<Table> = pieces.par_iter().map(product).collect();
        products.iter().fold(scaled(weights, ridges), |sum, product| sum + product)
    };
    let (mut weights, mut residual) = (zeros, features * targets.component_mul(importance));
    let (mut direction, mut errors) = (residual.clone(), dots(&residual, &residual));
    let limits = &errors * TOLERANCE.powi(2);
    for _ in 0..MOST_ITERATIONS {
        if errors <= limits {
            break;
        }
        let image = normal(&direction);
        let steps = ratios(&errors, &dots(&direction, &image));
        weights += scaled(&direction, &steps);
        residual -= scaled(&image, &steps);
        let before = std::mem::replace(&mut errors, dots(&residual, &residual));
        direction = &residual + scaled(&direction, &ratios(&errors, &before));
    }
    weights
}
