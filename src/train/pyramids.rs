//! The scenes' pyramids on the GPU. As many as the budget allows are kept between rounds.

use std::collections::HashMap;

use image::RgbImage;
use rayon::prelude::*;

use super::scene::Scene;
use super::studio::Studio;
use crate::Result;
use crate::features::{Extractor, Request, Selection, Sheet, Source};
use crate::gpu::Recorder;
use crate::render::Shot;

/// Views that are drawn together.
const SHOTS: usize = 64;

pub(super) struct Pyramids {
    pub studio: Studio,
    pub extractor: Extractor,
    request: Request,
    /// The levels that scenes without the class get.
    pub background_levels: Selection,
    /// Rounds visit all scenes in turn, so evicting one to keep another would gain nothing.
    kept: HashMap<usize, Vec<Sheet>>,
    free_bytes: u64,
}

impl Pyramids {
    pub fn new(studio: Studio, request: Request, budget_bytes: u64) -> Self {
        Self {
            studio,
            extractor: Extractor::default(),
            request,
            background_levels: Selection::All,
            kept: HashMap::new(),
            free_bytes: budget_bytes,
        }
    }

    /// The sheets of each scene in `batch`. Renderings go from the rasteriser to the features within the GPU.
    pub fn get(&mut self, recorder: &mut Recorder, scenes: &[Scene], batch: &[usize]) -> Result<Vec<Vec<Sheet>>> {
        let missing: Vec<usize> = batch.iter().copied().filter(|index| !self.kept.contains_key(index)).collect();
        let mut made = Vec::new();
        for run in runs(scenes, &missing) {
            if let Some((mesh, shots)) = self.shots(scenes, run) {
                let drawn = self.studio.draw(recorder, mesh, &shots)?;
                for (first_pixel, size) in drawn.places() {
                    let source = Source::Drawn { pixels: &drawn.pixels, first_pixel, size };
                    made.push(self.extractor.keep(recorder, source, &self.request)?);
                }
            } else {
                let thinned = Request { selection: self.background_levels.clone(), ..self.request.clone() };
                for (pixels, &index) in decode(scenes, run)?.iter().zip(run) {
                    let request = if scenes[index].is_background() { &thinned } else { &self.request };
                    made.push(self.extractor.keep(recorder, Source::Host(pixels), request)?);
                }
            }
        }
        let made: HashMap<usize, Vec<Sheet>> = missing.iter().copied().zip(made).collect();
        let sheets = batch.iter().map(|index| made.get(index).unwrap_or_else(|| &self.kept[index]).clone()).collect();
        for index in missing {
            if let Some(rest) = self.free_bytes.checked_sub(made[&index].iter().map(|sheet| sheet.cells.size()).sum()) {
                self.free_bytes = rest;
                self.kept.insert(index, made[&index].clone());
            }
        }
        Ok(sheets)
    }

    /// The pixels of any scenes, renderings too.
    pub fn pixels(&mut self, recorder: &mut Recorder, scenes: &[Scene], indices: &[usize]) -> Result<Vec<RgbImage>> {
        let mut images = Vec::new();
        for run in runs(scenes, indices) {
            images.extend(match self.shots(scenes, run) {
                Some((mesh, shots)) => self.studio.draw(recorder, mesh, &shots)?.download(recorder)?,
                None => decode(scenes, run)?,
            });
        }
        Ok(images)
    }

    /// A run's mesh and shots, if it is one of renderings.
    fn shots(&self, scenes: &[Scene], run: &[usize]) -> Option<(usize, Vec<Shot>)> {
        let shots = run.iter().map(|&index| Some(self.studio.shot(&scenes[index], scenes[index].rendering()?)));
        Some((scenes[run[0]].rendering()?.mesh, shots.collect::<Option<_>>()?))
    }
}

/// Neighbours that are renderings of one mesh, or no renderings.
fn runs<'a>(scenes: &'a [Scene], indices: &'a [usize]) -> impl Iterator<Item = &'a [usize]> {
    let mesh = move |index: usize| scenes[index].rendering().map(|rendering| rendering.mesh);
    indices.chunk_by(move |&a, &b| mesh(a) == mesh(b)).flat_map(|run| run.chunks(SHOTS))
}

fn decode(scenes: &[Scene], indices: &[usize]) -> Result<Vec<RgbImage>> {
    indices.par_iter().map(|&index| scenes[index].pixels()).collect()
}
