//! The scenes' pyramids on the GPU. As many as the budget allows are kept between rounds.

use std::collections::HashMap;

use crate::dpm::Scope;
use crate::engine::Engine;
use crate::features::{Chains, Input, KeptPyramid, Request, Source};
use crate::train::cad::scene_renderer::{SceneRenderer, decode, runs};
use crate::train::mixture::INTERVAL;
use crate::train::scenes::scene::Scene;
use crate::{AsImageView, Result};

pub(crate) struct Pyramids {
    pub renderer: SceneRenderer,
    /// That of a whole pyramid.
    pub request: Request,
    /// Rounds visit all scenes in turn, so evicting one to keep another would gain nothing.
    kept: HashMap<usize, KeptPyramid>,
    free_bytes: u64,
}

impl Pyramids {
    pub fn new(renderer: SceneRenderer, request: Request, budget_bytes: u64) -> Self {
        Self { renderer, request, kept: HashMap::new(), free_bytes: budget_bytes }
    }

    /// For each scene in `batch`, the chains that its scope needs. Renderings go from the rasteriser to the features
    /// within the GPU.
    pub fn get(
        &mut self,
        engine: &mut Engine,
        scenes: &[Scene],
        batch: &[usize],
        scopes: &[Scope],
    ) -> Result<Vec<KeptPyramid>> {
        let needed = |scope: &Scope| {
            scope.spots.iter().fold(scope.chains, |all, spot| all.union(Chains::of(spot.level, INTERVAL)))
        };
        let chains: HashMap<usize, Chains> = batch.iter().copied().zip(scopes.iter().map(needed)).collect();
        let missing: Vec<usize> = batch.iter().copied().filter(|index| !self.kept.contains_key(index)).collect();
        let (has_room, mut made) = (self.free_bytes > 0, HashMap::new());
        for run in runs(scenes, &missing) {
            let photos;
            let sources: Vec<Source> = if let Some((mesh, shots)) = self.renderer.shots(scenes, run) {
                let drawn = self.renderer.draw(engine.recorder(), mesh, &shots)?;
                drawn.places().map(|(first_pixel, size)| Source::Drawn { first_pixel, size }).collect()
            } else {
                photos = decode(scenes, run)?;
                photos.iter().map(|photo| Source::Host(photo.as_view())).collect()
            };
            let request = |index: &usize| Request {
                chains: if has_room { Chains::ALL } else { chains[index] },
                ..self.request.clone()
            };
            let requests: Vec<Request> = run.iter().map(request).collect();
            let inputs: Vec<Input> =
                sources.into_iter().zip(&requests).map(|(source, own)| Input::Pixels(source, own)).collect();
            made.extend(run.iter().copied().zip(pollster::block_on(engine.keep(&inputs))?));
        }
        let pyramids = batch
            .iter()
            .map(|index| made.get(index).unwrap_or_else(|| &self.kept[index]).only(chains[index]))
            .collect();
        for index in missing {
            self.free_bytes = self.free_bytes.saturating_sub(made[&index].bytes());
            self.kept.extend((self.free_bytes > 0).then(|| (index, made[&index].clone())));
        }
        Ok(pyramids)
    }
}
