//! The scenes' pyramids on the GPU. As many as the budget allows are kept between rounds.

use std::collections::HashMap;

use super::scene::Scene;
use super::studio::{Studio, decode, runs};
use crate::Result;
use crate::features::{Extractor, Request, Selection, Sheet, Source};
use crate::gpu::Recorder;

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
            if let Some((mesh, shots)) = self.studio.shots(scenes, run) {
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
}
