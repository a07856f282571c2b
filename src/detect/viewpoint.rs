//! A continuous viewpoint, from the scores that neighbouring views give to the same object.

use crate::dpm::Hit;
use crate::geometry::{azimuth_distance, mean_azimuth};
use crate::model::Model;

/// A view that scores this much below the best has no say. The search reaches as far below the threshold, so that a
/// detection's viewpoint does not depend on the threshold.
pub(super) const SCORE_RANGE: f32 = 0.5;
/// Views further apart are rival answers, and not neighbours to interpolate between.
const NEIGHBOUR_DEGREES: f32 = 50.0;
/// The IoU from which two windows are taken for one object.
const SAME_OBJECT: f32 = 0.5;

/// The azimuth and elevation of `best`. `hits` are best first.
pub(super) fn estimate(model: &Model, best: &Hit, hits: &[&Hit]) -> (Option<f32>, Option<f32>) {
    let own = &model.components[best.component];
    let Some(own_azimuth) = own.azimuth else { return (None, own.elevation) };
    let window = best.window(model);
    let mut weights = vec![0.0f32; model.components.len()];
    let close =
        hits.iter().skip_while(|hit| hit.score > best.score).take_while(|hit| hit.score > best.score - SCORE_RANGE);
    for hit in close {
        if weights[hit.component] == 0.0 && hit.window(model).iou(&window) >= SAME_OBJECT {
            weights[hit.component] = 1.0 - (best.score - hit.score) / SCORE_RANGE;
        }
    }
    // A view from straight ahead has a mirrored twin, and must not count twice.
    for (index, component) in model.components.iter().enumerate() {
        if let Some(twin) = component.mirror_of.filter(|&twin| model.components[twin].azimuth == component.azimuth) {
            weights[twin] = std::mem::take(&mut weights[index]).max(weights[twin]);
        }
    }
    let neighbours = || {
        let views =
            model.components.iter().zip(&weights).filter_map(|(c, &weight)| Some((c.azimuth?, c.elevation, weight)));
        views.filter(|&(azimuth, ..)| azimuth_distance(azimuth, own_azimuth) <= NEIGHBOUR_DEGREES)
    };
    let azimuth = mean_azimuth(neighbours().map(|(azimuth, _, weight)| (azimuth, weight)));
    let elevations = neighbours().filter_map(|(_, elevation, weight)| Some((elevation? * weight, weight)));
    let (sum, total) = elevations.fold((0.0, 0.0), |(sum, total), (value, weight)| (sum + value, total + weight));
    (azimuth.or(own.azimuth), (total > 0.0).then(|| sum / total))
}
