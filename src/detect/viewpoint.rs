//! A continuous viewpoint, from the scores that neighbouring views give to the same object.

use super::pooling::{on_object, support_floor};
use crate::dpm::Hit;
use crate::model::StarModel;

/// The hits that see the same object as `best` from nearly its view, best first, each with a weight up to 1.
pub(super) fn support<'a>(model: &StarModel, best: &Hit, hits: &'a [Hit]) -> Vec<(&'a Hit, f32)> {
    let Some(own) = model.components[best.component].azimuth else { return Vec::new() };
    let is_near = |azimuth: f32| model.symmetry.period().distance(azimuth, own) <= model.support.view_degrees;
    let neighbours: Vec<bool> =
        model.components.iter().map(|component| component.azimuth.is_some_and(is_near)).collect();
    let close = on_object(model, best, hits, support_floor(model, best.score)).filter(|hit| neighbours[hit.component]);
    close.map(|hit| (hit, 1.0 - (best.score - hit.score) / model.support.score_range)).collect()
}

/// The azimuth and elevation of `best`: the mean over the views in its support, each by its best hit.
pub(super) fn estimate(model: &StarModel, best: &Hit, support: &[(&Hit, f32)]) -> (Option<f32>, Option<f32>) {
    let (own, period) = (&model.components[best.component], model.symmetry.period());
    let mut views: Vec<(Option<f32>, Option<f32>, f32)> = Vec::new();
    for &(hit, weight) in support {
        let component = &model.components[hit.component];
        // A view from straight ahead has a mirrored twin, and must not count twice.
        let is_same =
            |azimuth: Option<f32>| azimuth.zip(component.azimuth).is_none_or(|(a, b)| period.distance(a, b) < 1e-2);
        if !views.iter().any(|view| is_same(view.0) && view.1 == component.elevation) {
            views.push((component.azimuth, component.elevation, weight));
        }
    }
    let azimuth = period.mean(views.iter().filter_map(|&(azimuth, _, weight)| Some((azimuth?, weight))));
    let elevations = views.iter().filter_map(|&(_, elevation, weight)| Some((elevation? * weight, weight)));
    let (sum, total) = elevations.fold((0.0, 0.0), |(sum, total), (value, weight)| (sum + value, total + weight));
    // The parts are those of its own component, so the azimuth stays on that side of a symmetric object.
    let azimuth = azimuth.zip(own.azimuth).map(|(mean, own)| period.nearest(mean, own));
    (azimuth.or(own.azimuth), (total > 0.0).then(|| sum / total).or(own.elevation))
}
