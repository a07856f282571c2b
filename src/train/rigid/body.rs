//! A mesh's body: points from renderings of all its views, and its colours.

use fastrand::Rng;
use glam::Vec2;
use image::RgbImage;

use super::appearance::camera;
use super::lighting::Light;
use super::{colours, points};
use crate::Result;
use crate::geometry::{Camera, Viewpoint};
use crate::gpu::Recorder;
use crate::model::body::{Body, Scoring, VIEW_GRID};
use crate::render::SurfaceRenderer;

/// Pixels on the side of the renderings that view points are sampled from.
const VIEW_SIDE: u32 = 128;
/// One sample in so many gives its colour.
const COLOUR_STRIDE: usize = 37;
/// They were fitted to rank the poses of two objects, as docs/methods.md describes. The bias keeps every score under 0
/// until it is calibrated.
const COLOURED: Scoring = Scoring {
    weights: [6.1, 3.2, 13.5, -2.0, 2.5, -2.9, 5.6, -2.8, 0.4, 5.7, -0.6, 9.7, 2.0, 1.2, 2.8, -3.5],
    template_weight: 0.6,
    size_weight: 6.0,
    bias: -100.0,
};
const BARE: Scoring = Scoring {
    weights: [7.5, 2.2, 12.2, -1.5, 5.0, -4.5, 0.0, 0.0, 3.4, 0.0, 0.0, 11.8, 0.0, 5.2, 0.4, -3.5],
    template_weight: 0.4,
    size_weight: 5.0,
    ..COLOURED
};

pub(super) fn sample(
    recorder: &mut Recorder,
    renderer: &SurfaceRenderer,
    backgrounds: &[RgbImage],
    seed: u64,
) -> Result<Body> {
    let rotations = (0..VIEW_GRID.pow(2)).map(|view| Viewpoint::of(Body::view_direction(view)).upright());
    let cameras: Vec<Camera> =
        rotations.map(|rotation| camera(rotation, Vec2::ZERO, 0.97 * VIEW_SIDE as f32, VIEW_SIDE)).collect();
    let views = renderer.render(recorder, &cameras, VIEW_SIDE, |index, map| {
        let light = Light::random(true, &mut Rng::with_seed(seed.wrapping_add(index as u64)));
        let fragments = map.fragments.iter().flatten().step_by(COLOUR_STRIDE);
        (points::sample(&map, &cameras[index]), fragments.map(|fragment| light.shade(fragment)).collect::<Vec<_>>())
    })?;
    let ((points, seen), (vertices, triangles)): ((Vec<_>, Vec<_>), _) =
        (views.into_iter().unzip(), renderer.mesh.indexed());
    let (scoring, colours) = match renderer.has_colours() {
        true => (COLOURED, colours::likeness(seen.into_iter().flatten(), backgrounds)),
        false => (BARE, vec![0; colours::TABLE_LENGTH]),
    };
    Ok(Body { frame: renderer.mesh.frame, scoring, vertices, triangles, points: points.concat(), colours })
}
