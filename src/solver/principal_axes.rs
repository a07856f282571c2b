//! Principal component analysis.

use fastrand::Rng;

use crate::model::Table;

const ITERATIONS: usize = 4;

/// The mean and up to `count` principal axes of the columns, by subspace iteration, and each column's place along them.
pub(crate) fn principal_axes(mut features: Table, count: usize, rng: &mut Rng) -> (Table, Table) {
    let mean = features.column_mean();
    features.column_iter_mut().for_each(|mut column| column -= &mean);
    let (across, count) = (features.transpose(), count.min(features.ncols()).min(features.nrows()));
    let mut axes = Table::from_fn(features.nrows(), count, |_, _| rng.f32() - 0.5);
    for _ in 0..ITERATIONS {
        axes = (&features * (&across * axes)).qr().q();
    }
    let places = &across * &axes;
    let turn = (places.transpose() * &places).symmetric_eigen().eigenvectors;
    let mut table = (axes * &turn).insert_column(0, 0.0);
    table.set_column(0, &mean);
    (table, (places * turn).transpose())
}
