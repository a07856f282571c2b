//! Section 3.4: an object's viewpoint, from how it matches the objects whose viewpoints are known. The match is a ridge
//! regression from whitened features to a Parzen window around each key view.

use glam::Vec3;

use crate::geometry::{Viewpoint, bell, degrees_between, quantile};
use crate::model::dense::DenseSettings;
use crate::model::{DenseModel, Table};

/// Key views more than this many degrees from the best one compete with it.
const COMPETING_DEGREES: f32 = 50.0;

/// A direction, and how far its key view leads the best one elsewhere.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Estimate {
    pub direction: Vec3,
    pub lead: f32,
    pub view: usize,
}

pub(crate) struct ViewpointRegression {
    settings: DenseSettings,
    pub(super) directions: Vec<Vec3>,
    /// A row for each axis.
    axes: Table,
    mean: Table,
    /// The whitening of each axis.
    scales: Vec<f32>,
    /// A row for each key view.
    weights: Table,
}

impl ViewpointRegression {
    pub fn new(model: &DenseModel) -> Self {
        let (axes, exemplars) = (&model.tables.axes, &model.tables.exemplars);
        let places = exemplars.rows(3, exemplars.nrows() - 3).into_owned();
        let mut regression = Self::untrained(model, axes, &places);
        let known: Vec<Option<Vec3>> =
            exemplars.column_iter().map(|column| Some(Vec3::from_slice(column.as_slice()))).collect();
        regression.weights = regression.targets(&known) * solver(&regression.whitened(places), model.settings.ridge);
        regression
    }

    pub(super) fn untrained(model: &DenseModel, axes: &Table, places: &Table) -> Self {
        let variances = places.component_mul(places).column_mean();
        let floor = quantile(variances.iter().copied(), 1.0 - model.settings.whitened_share).max(1e-9);
        Self {
            settings: model.settings,
            directions: model.mesh.views.iter().copied().map(Viewpoint::direction).collect(),
            axes: axes.columns(1, axes.ncols() - 1).transpose(),
            mean: axes.columns(0, 1).into_owned(),
            scales: variances.iter().map(|variance| (variance + floor).sqrt().recip()).collect(),
            weights: Table::default(),
        }
    }

    /// Each column at unit length, with a 1 below it.
    pub(super) fn whitened(&self, mut places: Table) -> Table {
        for mut place in places.column_iter_mut() {
            place.iter_mut().zip(&self.scales).for_each(|(value, scale)| *value *= scale);
            place.try_normalize_mut(0.0);
        }
        places.insert_row(self.scales.len(), 1.0)
    }

    pub(super) fn targets(&self, directions: &[Option<Vec3>]) -> Table {
        let window = |a: Vec3, b: Vec3| bell(degrees_between(a, b), self.settings.window_degrees);
        let target =
            |view: usize, object: usize| directions[object].map_or(0.0, |own| window(own, self.directions[view]));
        Table::from_fn(self.directions.len(), directions.len(), target)
    }

    pub(super) fn peak(&self, responses: &[f32]) -> Estimate {
        let view = (0..responses.len()).max_by(|&a, &b| responses[a].total_cmp(&responses[b])).unwrap_or(0);
        let all = || {
            self.directions
                .iter()
                .zip(responses)
                .map(|(&to, &value)| (degrees_between(to, self.directions[view]), to, value))
        };
        let mean: Vec3 =
            all().filter(|near| near.0 < self.settings.peak_degrees).map(|(_, to, value)| to * value.max(0.0)).sum();
        Estimate { direction: mean.normalize_or(self.directions[view]), lead: self.lead(responses, view), view }
    }

    /// How far a key view's response is above the best one elsewhere.
    pub(super) fn lead(&self, responses: &[f32], view: usize) -> f32 {
        let far = self
            .directions
            .iter()
            .zip(responses)
            .filter(|(to, _)| degrees_between(**to, self.directions[view]) > COMPETING_DEGREES);
        responses[view] - far.fold(0.0f32, |best, (_, &value)| best.max(value))
    }

    /// `features` are a box's, resampled on the model's grid.
    pub fn estimate(&self, features: &[f32]) -> Estimate {
        let place = &self.axes * (Table::from_column_slice(features.len(), 1, features) - &self.mean);
        self.peak((&self.weights * self.whitened(place)).as_slice())
    }
}

/// The matrix that takes targets, a column for each object, to the regression's weights.
pub(super) fn solver(inputs: &Table, ridge: f32) -> Table {
    let normal = inputs * inputs.transpose() + Table::identity(inputs.nrows(), inputs.nrows()) * ridge;
    let inverse =
        normal.cholesky().map_or_else(|| Table::zeros(inputs.nrows(), inputs.nrows()), |normal| normal.inverse());
    inputs.transpose() * inverse
}
