//! Which renderings of the CAD models to train on.

use fastrand::Rng;
use glam::Vec2;
use nalgebra::{Rotation3, Vector3};
use rayon::prelude::*;

use crate::data::{Mesh, Object};
use crate::geometry::{Camera, wrap_azimuth};
use crate::train::plan::grid::ViewGrid;
use crate::train::scenes::clutter::CLUTTER_SIZE;
use crate::train::scenes::scene::{Rendering, Scene, Source};
use crate::train::scenes::sizing::Scenes;

/// Renderings in all, where there are few meshes: each is then shown several times.
const RENDERINGS: usize = 800;
/// Bounds on how often each view is rendered.
const FEWEST_A_VIEW: usize = 24;
const MOST_A_VIEW: usize = 80;
/// Bounds on the camera's distance, in object diagonals.
const NEAREST: f32 = 1.1;
const FARTHEST: f32 = 3.5;
const ROLL_DEGREES: f32 = 2.5;
/// A rendering has this share of the object's size as a margin on each side.
const MARGIN: f32 = 0.2;
/// With fewer photos that lack the class, generated clutter fills up to this number.
const FEWEST_BACKGROUNDS: usize = 40;

/// Adds renderings for every view of the grid, and generated backgrounds where photos are lacking.
pub(crate) fn add_synthetic_scenes(scenes: &mut Scenes, meshes: &[Mesh], grid: &ViewGrid, class: &str, rng: &mut Rng) {
    let backgrounds = scenes.all.iter().filter(|scene| scene.is_background()).count();
    let clutter = (backgrounds..FEWEST_BACKGROUNDS)
        .map(|_| Scene::generated(Source::Clutter, rng.u64(..), CLUTTER_SIZE, Vec::new()));
    scenes.all.extend(clutter);

    let views = grid.views();
    let subjects = (RENDERINGS / views.len()).clamp(FEWEST_A_VIEW, MOST_A_VIEW).max(meshes.len());
    let plans = (0..subjects).flat_map(|subject| views.iter().map(move |view| (subject, view)));
    let plans: Vec<_> = plans.map(|(subject, view)| (subject, grid.jittered(*view, rng), rng.u64(..))).collect();
    let root_area = scenes.root_area;
    scenes.all.par_extend(plans.into_par_iter().map(|(subject, view, seed)| {
        let (mesh, rng) = (subject % meshes.len(), &mut Rng::with_seed(seed));
        // Perspective changes with the inverse of the distance.
        let distance = 1.0 / (1.0 / FARTHEST + rng.f32() * (1.0 / NEAREST - 1.0 / FARTHEST));
        let roll =
            Rotation3::from_axis_angle(&Vector3::z_axis(), (ROLL_DEGREES * (2.0 * rng.f32() - 1.0)).to_radians());
        let camera = Camera::orbit(view, distance).turned(roll);
        let bounds = camera.bounds(meshes[mesh].outline.iter().copied());
        // A flat shape seen edge on counts as a tenth as high as it is wide.
        let extent = Vec2::new(bounds.width(), bounds.height()).max(Vec2::splat(0.1 * bounds.longer_side()));
        let scale = ((1.5 + 1.5 * rng.f32()) * root_area / extent.element_product()).sqrt();
        let size = (extent * scale * (1.0 + 2.0 * MARGIN) + 8.0).as_uvec2();
        let shift =
            size.as_vec2() / 2.0 - Vec2::from(bounds.centre()) * scale + 8.0 * (Vec2::new(rng.f32(), rng.f32()) - 0.5);
        let padding = (extent - Vec2::new(bounds.width(), bounds.height())) / 2.0;
        let object = Object::new(class, bounds.grown(padding.into()).scaled([scale; 2]).shifted(shift.into()));
        let object = Object { azimuth: Some(wrap_azimuth(view.azimuth)), elevation: Some(view.elevation), ..object };
        Scene::generated(
            Source::Rendering(Rendering { mesh, subject, camera: camera.zoomed(scale, shift) }),
            rng.u64(..),
            size,
            vec![object],
        )
    }));
}
