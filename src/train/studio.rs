//! Training on CAD models: which renderings to make, and making them over backgrounds.

use fastrand::Rng;
use glam::{Quat, UVec2, Vec2};
use image::RgbImage;
use rayon::prelude::*;

use super::grid::ViewGrid;
use super::scene::{Scene, Source};
use super::sizing::Scenes;
use crate::Result;
use crate::data::{Mesh, Object, cut_out};
use crate::geometry::{Camera, wrap_azimuth};
use crate::gpu::Recorder;
use crate::render::{Drawn, GpuMesh, Look, Shot};

/// Renderings in all, where there are few meshes: each is then shown several times.
const RENDERINGS: usize = 800;
/// Bounds on how often each view is rendered.
const RENDERINGS_A_VIEW: [usize; 2] = [24, 80];
/// Bounds on the camera's distance, in object diagonals.
const DISTANCES: [f32; 2] = [1.1, 3.5];
const ROLL_DEGREES: f32 = 2.5;
/// A rendering has this share of the object's size as a margin on each side.
const MARGIN: f32 = 0.2;
/// With fewer photos that lack the class, generated clutter fills up to this number.
const FEWEST_BACKGROUNDS: usize = 40;
pub(super) const CLUTTER_SIZE: UVec2 = UVec2::new(480, 360);
/// Backgrounds that are held in memory to render onto.
const BACKDROPS: usize = 80;
/// Views that are drawn together.
const SHOTS: usize = 64;

/// One view of one mesh.
#[derive(Clone, Debug)]
pub(super) struct Rendering {
    pub mesh: usize,
    /// Renderings of one subject show the same mesh from every view, and their parts are placed together.
    pub subject: usize,
    pub camera: Camera,
}

/// Adds renderings for every view of the grid, and generated backgrounds where photos are lacking.
pub(super) fn add_synthetic_scenes(scenes: &mut Scenes, meshes: &[Mesh], grid: &ViewGrid, class: &str, rng: &mut Rng) {
    let backgrounds = scenes.all.iter().filter(|scene| scene.is_background()).count();
    let clutter = (backgrounds..FEWEST_BACKGROUNDS)
        .map(|_| Scene::generated(Source::Clutter, rng.u64(..), CLUTTER_SIZE, Vec::new()));
    scenes.all.extend(clutter);

    let views = grid.views();
    let subjects = (RENDERINGS / views.len()).clamp(RENDERINGS_A_VIEW[0], RENDERINGS_A_VIEW[1]).max(meshes.len());
    let plans = (0..subjects).flat_map(|subject| views.iter().map(move |view| (subject, view)));
    let plans: Vec<_> = plans.map(|(subject, view)| (subject, grid.jittered(*view, rng), rng.u64(..))).collect();
    let root_area = scenes.root_area;
    scenes.all.par_extend(plans.into_par_iter().map(|(subject, [azimuth, elevation], seed)| {
        let (mesh, rng) = (subject % meshes.len(), &mut Rng::with_seed(seed));
        // Perspective changes with the inverse of the distance.
        let distance = 1.0 / (1.0 / DISTANCES[1] + rng.f32() * (1.0 / DISTANCES[0] - 1.0 / DISTANCES[1]));
        let roll = Quat::from_rotation_z((ROLL_DEGREES * (2.0 * rng.f32() - 1.0)).to_radians());
        let camera = Camera::orbit(azimuth, elevation, distance).turned(roll);
        let bounds = camera.bounds(meshes[mesh].outline.iter().copied());
        // A flat shape seen edge on counts as a tenth as high as it is wide.
        let extent = Vec2::new(bounds.width(), bounds.height()).max(Vec2::splat(0.1 * bounds.longer_side()));
        let scale = ((1.5 + 1.5 * rng.f32()) * root_area / extent.element_product()).sqrt();
        let size = (extent * scale * (1.0 + 2.0 * MARGIN) + 8.0).as_uvec2();
        let shift =
            size.as_vec2() / 2.0 - Vec2::from(bounds.centre()) * scale + 8.0 * (Vec2::new(rng.f32(), rng.f32()) - 0.5);
        let padding = (extent - Vec2::new(bounds.width(), bounds.height())) / 2.0;
        let object = Object::new(class, bounds.grown(padding.into()).scaled([scale; 2]).shifted(shift.into()));
        let object = Object { azimuth: Some(wrap_azimuth(azimuth)), elevation: Some(elevation), ..object };
        Scene::generated(
            Source::Rendering(Rendering { mesh, subject, camera: camera.zoomed(scale, shift) }),
            rng.u64(..),
            size,
            vec![object],
        )
    }));
}

/// The meshes on the GPU, and the backgrounds to draw them over.
#[derive(Default)]
pub(super) struct Studio {
    meshes: Vec<GpuMesh>,
    backdrops: Vec<RgbImage>,
}

impl Studio {
    pub fn new(recorder: &mut Recorder, meshes: &[Mesh], scenes: &[Scene]) -> Result<Self> {
        if meshes.is_empty() {
            return Ok(Self::default());
        }
        let backgrounds: Vec<&Scene> = scenes.iter().filter(|scene| scene.is_background()).collect();
        let spread = backgrounds.par_iter().step_by(backgrounds.len().div_ceil(BACKDROPS).max(1));
        Ok(Self {
            meshes: meshes.iter().map(|mesh| GpuMesh::new(recorder, mesh)).collect::<Result<_>>()?,
            backdrops: spread.map(|scene| scene.pixels()).collect::<Result<_>>()?,
        })
    }

    /// The scene's hash decides its look and its background.
    fn shot(&self, scene: &Scene, rendering: &Rendering) -> Shot {
        let rng = &mut Rng::with_seed(scene.hash);
        let backdrop = &self.backdrops[rng.usize(..self.backdrops.len())];
        let room = UVec2::from(backdrop.dimensions()).saturating_sub(scene.size());
        let corner = UVec2::new(rng.u32(..=room.x), rng.u32(..=room.y)).as_ivec2();
        Shot { camera: rendering.camera, look: Look::random(rng), background: cut_out(backdrop, corner, scene.size()) }
    }

    pub fn draw(&self, recorder: &mut Recorder, mesh: usize, shots: &[Shot]) -> Result<Drawn> {
        self.meshes[mesh].draw(recorder, shots)
    }

    /// The pixels of any scenes, renderings too.
    pub fn pixels(&self, recorder: &mut Recorder, scenes: &[Scene], indices: &[usize]) -> Result<Vec<RgbImage>> {
        let mut images = Vec::new();
        for run in runs(scenes, indices) {
            images.extend(match self.shots(scenes, run) {
                Some((mesh, shots)) => self.draw(recorder, mesh, &shots)?.download(recorder)?,
                None => decode(scenes, run)?,
            });
        }
        Ok(images)
    }

    /// A run's mesh and shots, if it is one of renderings.
    pub fn shots(&self, scenes: &[Scene], run: &[usize]) -> Option<(usize, Vec<Shot>)> {
        let shots = run.iter().map(|&index| Some(self.shot(&scenes[index], scenes[index].rendering()?)));
        Some((scenes[run[0]].rendering()?.mesh, shots.collect::<Option<_>>()?))
    }
}

/// Neighbours that are renderings of one mesh, or no renderings.
pub(super) fn runs<'a>(scenes: &'a [Scene], indices: &'a [usize]) -> impl Iterator<Item = &'a [usize]> {
    let mesh = move |index: usize| scenes[index].rendering().map(|rendering| rendering.mesh);
    indices.chunk_by(move |&a, &b| mesh(a) == mesh(b)).flat_map(|run| run.chunks(SHOTS))
}

pub(super) fn decode(scenes: &[Scene], indices: &[usize]) -> Result<Vec<RgbImage>> {
    indices.par_iter().map(|&index| scenes[index].pixels()).collect()
}
