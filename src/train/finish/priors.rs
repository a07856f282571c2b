//! What a fitted camera may assume about this class, from its meshes and photos.

use crate::data::Mesh;
use crate::geometry::PosePriors;
use crate::train::plan::recipe::Recipe;
use crate::train::scenes::scene::Scene;

/// A detection's elevation is good to this share of its row of views.
const ROW_SHARE: f32 = 0.2;
/// A viewpoint classifier tells the azimuth better than the parts do. In degrees.
const CLASSIFIER_AZIMUTH: f32 = 1.0;
/// Fewer meshes say little about how a class varies.
const FEWEST_IN_CLASS: usize = 4;
/// Even one object differs this much from its mean shape, which only approximates it.
const LEAST_STRETCH: f32 = 0.02;
/// A class is photographed from one height if so many labelled elevations deviate by no more than so many degrees.
const FEWEST_ELEVATIONS: usize = 40;
const LEVEL_DEGREES: f32 = 10.0;
/// That height then varies by this many diagonals.
const HEIGHT_CHANGE: f32 = 0.05;

pub(crate) fn pose_priors(recipe: &Recipe, meshes: &[Mesh], scenes: &[Scene], has_classifier: bool) -> PosePriors {
    let general = PosePriors::default();
    let photographed = || scenes.iter().filter(|scene| scene.rendering().is_none()).flat_map(|scene| &scene.objects);
    // Photos may show other members of the class than the few meshes do.
    let stretch = if meshes.len() < FEWEST_IN_CLASS && photographed().next().is_some() {
        general.stretch
    } else {
        let spread = |axis: usize| {
            let ratios = meshes.iter().map(|mesh| ((mesh.extent[axis] + 1e-3) / (mesh.extent.y + 1e-3)).ln());
            deviation(&ratios.collect::<Vec<_>>())
        };
        spread(0).midpoint(spread(2)).max(LEAST_STRETCH)
    };
    let elevations: Vec<f32> = photographed().filter_map(|object| object.elevation).collect();
    let is_level = elevations.len() >= FEWEST_ELEVATIONS && deviation(&elevations) <= LEVEL_DEGREES;
    PosePriors {
        // A symmetric object's views are narrower.
        azimuth: if has_classifier { CLASSIFIER_AZIMUTH } else { general.azimuth * recipe.grid.period.span() / 360.0 },
        elevation: ROW_SHARE * recipe.grid.row_height(),
        height_change: is_level.then_some(HEIGHT_CHANGE),
        stretch,
        shape: general.shape * stretch / general.stretch,
        mirror: recipe.grid.mirror,
        ..general
    }
}

/// The standard deviation.
fn deviation(values: &[f32]) -> f32 {
    nalgebra::DVectorView::from(values).variance().sqrt()
}
