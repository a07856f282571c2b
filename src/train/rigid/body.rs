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
/// They were fitted to rank poses, as docs/methods.md describes. The bias keeps every score under 0 until it is
/// calibrated.
const COLOURED: Scoring = Scoring {
    weights: [
        5.7, 3.1, 4.9, -1.0, 3.7, -0.9, 3.2, -3.2, 2.1, 2.6, -2.4, 6.7, 3.7, 4.2, 3.6, -2.0, 13.0, -2.4, 18.8, -2.0,
    ],
    template_weight: 0.6,
    size_weight: 4.9,
    bias: -100.0,
};
const BARE: Scoring = Scoring {
    weights: [
        8.0, 3.3, 8.5, -1.1, 0.0, 3.9, 0.0, 0.0, 0.8, 0.0, -8.9, 7.0, 0.0, 10.3, 8.8, -5.5, 14.4, -4.9, 15.2, -1.0,
    ],
    template_weight: 0.3,
    size_weight: 5.8,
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
