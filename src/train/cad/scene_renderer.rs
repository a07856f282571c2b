//! Gives the pixels of any scene: it draws the renderings over backgrounds, and decodes the rest.

use fastrand::Rng;
use glam::UVec2;
use image::RgbImage;
use rayon::prelude::*;

use crate::Result;
use crate::data::Mesh;
use crate::gpu::Recorder;
use crate::pixels::cut_out;
use crate::render::{Drawn, GpuMesh, Look, Shot};
use crate::train::scenes::scene::{Rendering, Scene};

/// Backgrounds that are held in memory to render onto.
const BACKDROPS: usize = 80;
/// Views that are drawn together.
const SHOTS: usize = 64;

/// The meshes on the GPU, and the backgrounds to draw them over.
#[derive(Default)]
pub(crate) struct SceneRenderer {
    meshes: Vec<GpuMesh>,
    backdrops: Vec<RgbImage>,
}

impl SceneRenderer {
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
        let shots = run.par_iter().map(|&index| Some(self.shot(&scenes[index], scenes[index].rendering()?)));
        Some((scenes[run[0]].rendering()?.mesh, shots.collect::<Option<_>>()?))
    }
}

/// Neighbours that are renderings of one mesh, or no renderings.
pub(crate) fn runs<'a>(scenes: &'a [Scene], indices: &'a [usize]) -> impl Iterator<Item = &'a [usize]> {
    let mesh = move |index: usize| scenes[index].rendering().map(|rendering| rendering.mesh);
    indices.chunk_by(move |&a, &b| mesh(a) == mesh(b)).flat_map(|run| run.chunks(SHOTS))
}

pub(crate) fn decode(scenes: &[Scene], indices: &[usize]) -> Result<Vec<RgbImage>> {
    indices.par_iter().map(|&index| scenes[index].pixels()).collect()
}
