//! Section 3.4: an object's viewpoint, from how it matches the objects whose viewpoints are known. The match is a ridge
//! regression from whitened features to a Parzen window around each key view.

use fastrand::Rng;
use glam::Vec3;

use crate::geometry::{degrees_between, quantile, view_direction};
use crate::model::{DenseModel, Table};
use crate::solver::principal_axes;

const AXES: usize = 256;
/// Axes are whitened down to the variance at this share of their number; weaker ones fade.
const WHITENED_SHARE: f32 = 0.4;
const RIDGE: f32 = 1.5;
/// In degrees: the Parzen window's deviation, the key views that refine the best one, and those that rival it.
const WINDOW: f32 = 12.0;
const NEIGHBOURS: f32 = 31.0;
const RIVALS: f32 = 50.0;
/// Rounds of sorting, and those after which every photo takes part.
const ROUNDS: usize = 20;
const ADMISSION_ROUNDS: f32 = 14.0;

/// A direction, and how far its key view leads the best one elsewhere.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Estimate {
    pub direction: Vec3,
    pub lead: f32,
    pub view: usize,
}

pub(crate) struct Matcher {
    directions: Vec<Vec3>,
    /// A row for each axis.
    axes: Table,
    mean: Table,
    /// The whitening of each axis.
    scales: Vec<f32>,
    /// A row for each key view.
    weights: Table,
}

impl Matcher {
    pub fn new(model: &DenseModel) -> Self {
        let (axes, exemplars) = (&model.tables.axes, &model.tables.exemplars);
        let places = exemplars.rows(3, exemplars.nrows() - 3).into_owned();
        let mut matcher = Self::untrained(model, axes, &places);
        let known: Vec<Option<Vec3>> =
            exemplars.column_iter().map(|column| Some(Vec3::from_slice(column.as_slice()))).collect();
        matcher.weights = matcher.targets(&known) * solver(&matcher.whitened(places));
        matcher
    }

    fn untrained(model: &DenseModel, axes: &Table, places: &Table) -> Self {
        let variances = places.component_mul(places).column_mean();
        let floor = quantile(variances.iter().copied(), 1.0 - WHITENED_SHARE).max(1e-9);
        Self {
            directions: model.mesh.views.iter().copied().map(view_direction).collect(),
            axes: axes.columns(1, axes.ncols() - 1).transpose(),
            mean: axes.columns(0, 1).into_owned(),
            scales: variances.iter().map(|variance| (variance + floor).sqrt().recip()).collect(),
            weights: Table::default(),
        }
    }

    /// Each column at unit length, with a 1 below it.
    fn whitened(&self, mut places: Table) -> Table {
        for mut place in places.column_iter_mut() {
            place.iter_mut().zip(&self.scales).for_each(|(value, scale)| *value *= scale);
            place.try_normalize_mut(0.0);
        }
        places.insert_row(self.scales.len(), 1.0)
    }

    fn targets(&self, directions: &[Option<Vec3>]) -> Table {
        let window = |a: Vec3, b: Vec3| (-0.5 * (degrees_between(a, b) / WINDOW).powi(2)).exp();
        let target =
            |view: usize, object: usize| directions[object].map_or(0.0, |own| window(own, self.directions[view]));
        Table::from_fn(self.directions.len(), directions.len(), target)
    }

    fn peak(&self, responses: &[f32]) -> Estimate {
        let view = (0..responses.len()).max_by(|&a, &b| responses[a].total_cmp(&responses[b])).unwrap_or(0);
        let all = || {
            self.directions
                .iter()
                .zip(responses)
                .map(|(&to, &value)| (degrees_between(to, self.directions[view]), to, value))
        };
        let mean: Vec3 = all().filter(|near| near.0 < NEIGHBOURS).map(|(_, to, value)| to * value.max(0.0)).sum();
        let rival = all().filter(|far| far.0 > RIVALS).fold(0.0f32, |best, far| best.max(far.2));
        Estimate { direction: mean.normalize_or(self.directions[view]), lead: responses[view] - rival, view }
    }

    /// `features` are a box's, resampled on the model's grid.
    pub fn estimate(&self, features: &[f32]) -> Estimate {
        let place = &self.axes * (Table::from_column_slice(features.len(), 1, features) - &self.mean);
        self.peak((&self.weights * self.whitened(place)).as_slice())
    }
}

/// The matrix that takes targets, a column for each object, to the regression's weights.
fn solver(inputs: &Table) -> Table {
    let normal = inputs * inputs.transpose() + Table::identity(inputs.nrows(), inputs.nrows()) * RIDGE;
    let inverse =
        normal.cholesky().map_or_else(|| Table::zeros(inputs.nrows(), inputs.nrows()), |normal| normal.inverse());
    inputs.transpose() * inverse
}

/// Finds the viewpoints of the new objects that have none, and adds them all to the model's exemplars. The surest join
/// first and help to sort the rest, and no object votes for itself. With mirroring, each is followed by its mirror image.
pub(crate) fn sort(model: &mut DenseModel, features: &Table, known: &[Option<Vec3>], rng: &mut Rng) -> Vec<Estimate> {
    let (old_axes, old) = (&model.tables.axes, &model.tables.exemplars);
    let (first, mut all) = (old.ncols(), features.clone().insert_columns(0, old.ncols(), 0.0));
    if first > 0 {
        // The row of ones adds the mean.
        all.columns_mut(0, first).copy_from(&(old_axes * old.rows(3, old.nrows() - 3).insert_row(0, 1.0)));
    }
    let fixed: Vec<Option<Vec3>> =
        old.column_iter().map(|c| Some(Vec3::from_slice(c.as_slice()))).chain(known.iter().copied()).collect();
    let (axes, places) = principal_axes(all, AXES, rng);
    let matcher = Matcher::untrained(model, &axes, &places);
    let inputs = matcher.whitened(places.clone());
    let solver = solver(&inputs);
    let leverages: Vec<f32> =
        (0..fixed.len()).map(|object| solver.row(object).tr_dot(&inputs.column(object))).collect();
    let mirrors: Vec<_> = matcher.directions.iter().map(|to| model.mesh.locate(to.with_x(-to.x))).collect();
    let open: Vec<usize> = (0..fixed.len()).filter(|&object| fixed[object].is_none()).collect();

    let (mut directions, mut estimates) = (fixed.clone(), Vec::new());
    for round in 1..=ROUNDS {
        let targets = matcher.targets(&directions);
        let fitted = &targets * &solver * &inputs;
        let left_out = |view: usize, object: usize| {
            (fitted[(view, object)] - leverages[object] * targets[(view, object)]) / (1.0 - leverages[object])
        };
        let mut responses = Table::from_fn(mirrors.len(), open.len(), |view, place| {
            let (object, mirror) = (open[place], &mirrors[view]);
            let twin = mirror
                .corners
                .iter()
                .zip(mirror.weights)
                .map(|(&view, weight)| weight * left_out(view, first + ((object - first) ^ 1)));
            left_out(view, object) + if model.mirror { twin.sum() } else { 0.0 }
        });
        // Without this, a few key views would draw in more and more of the photos.
        for mut row in responses.row_iter_mut() {
            let strength = row.map(|value| value.max(0.0)).norm() / (open.len() as f32).sqrt();
            row /= strength + 1e-3;
        }
        estimates = responses.as_slice().chunks(mirrors.len()).map(|column| matcher.peak(column)).collect();
        let least_lead = |view: usize| {
            let leads = estimates.iter().filter(|other| other.view == view).map(|other| other.lead);
            quantile(leads, (1.0 - round as f32 / ADMISSION_ROUNDS).max(0.0))
        };
        let least: Vec<f32> = (0..mirrors.len()).map(least_lead).collect();
        for (&object, estimate) in open.iter().zip(&estimates) {
            directions[object] = (estimate.lead >= least[estimate.view]).then_some(estimate.direction);
        }
    }

    model.tables.axes = axes;
    model.tables.exemplars = places.insert_rows(0, 3, 0.0);
    for (mut column, direction) in model.tables.exemplars.column_iter_mut().zip(&directions) {
        column.as_mut_slice()[..3].copy_from_slice(&direction.unwrap_or(Vec3::Z).to_array());
    }
    let mut estimates = estimates.into_iter();
    let given = |direction: Vec3| Estimate { direction, lead: f32::MAX, view: 0 };
    known.iter().filter_map(|direction| direction.map(given).or_else(|| estimates.next())).collect()
}
