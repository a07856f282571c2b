//! What a view classifier says of one box.

use glam::Vec2;
use rayon::prelude::*;

use crate::features::CropFeatures;
use crate::geometry::{azimuth_distance, mean_azimuth};
use crate::model::{ClassifierSettings, ViewpointClassifier};

pub(crate) struct Responses {
    pub settings: ClassifierSettings,
    /// Each view's azimuth, and its response to the gradients: about 1 for a sure view, and 0 for a wrong one.
    views: Vec<(f32, f32)>,
    /// From the hues. It is too coarse for anything but telling competing views apart.
    heading: Vec2,
}

/// The response at an azimuth, from those of views that are evenly spaced from 0.
pub(super) fn interpolated(responses: impl ExactSizeIterator<Item = f32>, azimuth: f32) -> f32 {
    let step = 360.0 / responses.len() as f32;
    let share = |view: usize| (1.0 - azimuth_distance(step * view as f32, azimuth) / step).max(0.0);
    responses.enumerate().map(|(view, response)| share(view) * response).sum()
}

impl Responses {
    /// One for each of `features`.
    pub fn of(classifier: &ViewpointClassifier, features: &[CropFeatures]) -> Vec<Self> {
        // One by one, so that a result does not depend on the others by its rounding.
        let all = features.par_iter().map(|one| {
            let responses = classifier.responses(one.gradients.cells.as_flattened());
            let azimuths = (0..responses.len()).map(|view| 360.0 * view as f32 / responses.len() as f32);
            Self {
                settings: classifier.settings,
                views: azimuths.zip(responses.iter().copied()).collect(),
                heading: classifier.heading(&one.hues),
            }
        });
        all.collect()
    }

    /// How much speaks for an azimuth.
    pub fn support_for(&self, azimuth: f32) -> f32 {
        let gradients = interpolated(self.views.iter().map(|view| view.1), azimuth);
        gradients + self.settings.hue_weight * self.heading.dot(Vec2::from_angle(azimuth.to_radians()))
    }

    /// The best of the views whose azimuth is allowed, with its response.
    pub fn best(&self, is_allowed: impl Fn(f32) -> bool) -> Option<(f32, f32)> {
        self.views.iter().copied().filter(|view| is_allowed(view.0)).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The mean of the views around this one, by their responses.
    pub fn peak(&self, centre: f32) -> Option<f32> {
        let near = self.views.iter().filter(|view| azimuth_distance(view.0, centre) < self.settings.peak_degrees);
        let floor = self.settings.peak_floor * near.clone().fold(0.0, |best, view| view.1.max(best));
        mean_azimuth(near.map(|&(view, response)| (view, (response - floor).max(0.0))))
    }
}
