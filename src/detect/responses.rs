//! What a view classifier says of one box.

use crate::geometry::{azimuth_distance, mean_azimuth};
use crate::model::{Filter, ViewClassifier};

/// The views within this many degrees of a peak refine it.
const PEAK_DEGREES: f32 = 31.0;

/// Each view's azimuth, and its response: about 1 for a sure view, and 0 for a wrong one.
pub(crate) struct Responses(Vec<(f32, f32)>);

impl Responses {
    /// One for each of `features`.
    pub fn of(classifier: &ViewClassifier, features: &[Filter]) -> Vec<Self> {
        let table = classifier.responses(features);
        let azimuths = (0..table.nrows()).map(|view| 360.0 * view as f32 / table.nrows() as f32);
        table.column_iter().map(|column| Self(azimuths.clone().zip(column.iter().copied()).collect())).collect()
    }

    /// Interpolated between the views, which are evenly spaced.
    pub fn at(&self, azimuth: f32) -> f32 {
        let share = |view: f32| (1.0 - azimuth_distance(view, azimuth) * self.0.len() as f32 / 360.0).max(0.0);
        self.0.iter().map(|&(view, response)| share(view) * response).sum()
    }

    /// The best of the views whose azimuth is allowed, with its response.
    pub fn best(&self, is_allowed: impl Fn(f32) -> bool) -> Option<(f32, f32)> {
        self.0.iter().copied().filter(|view| is_allowed(view.0)).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The mean of the views around this one, by their responses.
    pub fn peak(&self, centre: f32) -> Option<f32> {
        let near = self.0.iter().filter(|view| azimuth_distance(view.0, centre) < PEAK_DEGREES);
        mean_azimuth(near.map(|&(view, response)| (view, response.max(0.0))))
    }
}
