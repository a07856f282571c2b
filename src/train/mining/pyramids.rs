//! The scenes' pyramids on the GPU. As many as the budget allows are kept between rounds.

use std::collections::HashMap;

use crate::engine::Engine;
use crate::features::{Input, KeptPyramid, Request, Selection, Source};
use crate::train::cad::scene_renderer::{SceneRenderer, decode, runs};
use crate::train::scenes::scene::Scene;
use crate::{AsImageView, Result};

pub(crate) struct Pyramids {
    pub renderer: SceneRenderer,
    request: Request,
    /// The levels that scenes without the class get.
    pub background_levels: Selection,
    /// Rounds visit all scenes in turn, so evicting one to keep another would gain nothing.
    kept: HashMap<usize, KeptPyramid>,
    free_bytes: u64,
}

impl Pyramids {
    pub fn new(renderer: SceneRenderer, request: Request, budget_bytes: u64) -> Self {
        Self { renderer, request, background_levels: Selection::All, kept: HashMap::new(), free_bytes: budget_bytes }
    }

    /// One for each scene in `batch`. Renderings go from the rasteriser to the features within the GPU.
    pub fn get(&mut self, engine: &mut Engine, scenes: &[Scene], batch: &[usize]) -> Result<Vec<KeptPyramid>> {
        let missing: Vec<usize> = batch.iter().copied().filter(|index| !self.kept.contains_key(index)).collect();
        let (thinned, mut made) =
            (Request { selection: self.background_levels.clone(), ..self.request.clone() }, HashMap::new());
        for run in runs(scenes, &missing) {
            let photos;
            let sources: Vec<Source> = if let Some((mesh, shots)) = self.renderer.shots(scenes, run) {
                let drawn = self.renderer.draw(engine.recorder(), mesh, &shots)?;
                drawn.places().map(|(first_pixel, size)| Source::Drawn { first_pixel, size }).collect()
            } else {
                photos = decode(scenes, run)?;
                photos.iter().map(|photo| Source::Host(photo.as_view())).collect()
            };
            let request = |index: usize| if scenes[index].is_background() { &thinned } else { &self.request };
            let inputs: Vec<Input> =
                sources.into_iter().zip(run).map(|(source, &index)| Input::Pixels(source, request(index))).collect();
            made.extend(run.iter().copied().zip(pollster::block_on(engine.keep(&inputs))?));
        }
        let pyramids = batch.iter().map(|index| made.get(index).unwrap_or_else(|| &self.kept[index]).clone()).collect();
        for index in missing {
            if let Some(rest) = self.free_bytes.checked_sub(made[&index].bytes()) {
                self.free_bytes = rest;
                self.kept.insert(index, made[&index].clone());
            }
        }
        Ok(pyramids)
    }
}
