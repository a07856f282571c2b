//! Times the way from meshes to pyramids, as training takes it.

use std::time::{Duration, Instant};

use super::cad::scene_renderer::SceneRenderer;
use super::cad::synthetic::add_synthetic_scenes;
use super::mining::pyramids::Pyramids;
use super::mixture::INTERVAL;
use super::plan::grid::ViewGrid;
use super::scenes::sizing::{LEAST_ROOT_AREA, Scenes};
use crate::data::Mesh;
use crate::dpm::Scope;
use crate::engine::Engine;
use crate::features::Chains;
use crate::geometry::Period;
use crate::gpu::Gpu;
use crate::{Result, dpm};

const VIEWS: usize = 36;

/// Renders each mesh from 36 azimuths over generated clutter, several times if there are few, and computes the HOG
/// pyramids. It gives the number of renderings and their time, with shaders compiled and meshes uploaded beforehand.
pub fn time_renderings(gpu: &Gpu, meshes: &[Mesh]) -> Result<(usize, Duration)> {
    if meshes.is_empty() {
        return Ok((0, Duration::ZERO));
    }
    let mut scenes = Scenes { all: Vec::new(), root_area: LEAST_ROOT_AREA, enlarged: false, small_share: 0.0 };
    let grid = ViewGrid::new(VIEWS, vec![10.0], false, Period::new(None));
    add_synthetic_scenes(&mut scenes, meshes, &grid, "", &mut fastrand::Rng::with_seed(0));
    let (scenes, request) = (scenes.all, dpm::request_for_any(INTERVAL, glam::IVec2::splat(12)));
    let engine = &mut Engine::new(gpu);
    let mut pyramids = Pyramids::new(SceneRenderer::new(engine.recorder(), meshes, &scenes)?, request, 0);
    let mut run = |indices: &[usize]| {
        let scopes = vec![Scope::new(0..i32::MAX, Chains::ALL); VIEWS];
        indices.chunks(VIEWS).try_for_each(|batch| pyramids.get(engine, &scenes, batch, &scopes).map(drop))?;
        engine.recorder().download([]).and_then(|nothing| pollster::block_on(nothing.read(|[]| ())))
    };
    let renderings: Vec<usize> = (0..scenes.len()).filter(|&index| scenes[index].rendering().is_some()).collect();
    run(&renderings[..VIEWS])?;
    let start = Instant::now();
    run(&renderings)?;
    Ok((renderings.len(), start.elapsed()))
}
