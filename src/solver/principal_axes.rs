//! Principal component analysis.

use fastrand::Rng;

use crate::model::Table;

const ITERATIONS: usize = 4;

/// The mean and up to `count` principal axes of the columns, by subspace iteration, and each column's place along them.
pub(crate) fn principal_axes(mut features: Table, count: usize, rng: &mut Rng) -> (Table, Table) {
    let mean = features.column_mean();
    features.column_iter_mut().for_each(|mut column| column -= &mean);
    let axes = leading_axes(&features, count, rng);
    let places = features.transpose() * &axes;
    let turn = (places.transpose() * &places).symmetric_eigen().eigenvectors;
    let mut table = (axes * &turn).insert_column(0, 0.0);
    table.set_column(0, &mean);
    (table, (places * turn).transpose())
}

/// Up to `count` orthonormal axes that hold most of the columns' energy.
pub(crate) fn leading_axes(columns: &Table, count: usize, rng: &mut Rng) -> Table {
    rough_axes(columns, count, ITERATIONS, rng)
}

/// Likewise, after so many iterations.
pub(crate) fn rough_axes(columns: &Table, count: usize, iterations: usize, rng: &mut Rng) -> Table {
    let (across, count) = (columns.transpose(), count.min(columns.ncols()).min(columns.nrows()));
    let start = Table::from_fn(columns.nrows(), count, |_, _| rng.f32() - 0.5);
    (0..iterations).fold(start, |axes, _| (columns * (&across * axes)).qr().q())
}
