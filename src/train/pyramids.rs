//! The scenes' pyramids on the GPU. As many as the budget allows are kept between rounds.

use std::collections::HashMap;

use image::RgbImage;
use rayon::prelude::*;

use super::scene::Scene;
use crate::Result;
use crate::features::{Extractor, Request, Sheet};
use crate::gpu::Recorder;

pub(super) struct Pyramids {
    extractor: Extractor,
    request: Request,
    /// Rounds visit all scenes in turn, so evicting one to keep another would gain nothing.
    kept: HashMap<usize, Vec<Sheet>>,
    free_bytes: u64,
}

impl Pyramids {
    pub fn new(request: Request, budget_bytes: u64) -> Self {
        Self { extractor: Extractor::default(), request, kept: HashMap::new(), free_bytes: budget_bytes }
    }

    /// The sheets of each scene in `batch`.
    pub fn get(&mut self, recorder: &mut Recorder, scenes: &[Scene], batch: &[usize]) -> Result<Vec<Vec<Sheet>>> {
        let decode = |index: &usize| (!self.kept.contains_key(index)).then(|| scenes[*index].pixels());
        let decoded: Vec<Option<Result<RgbImage>>> = batch.par_iter().map(decode).collect();
        let sheets = batch.iter().zip(decoded).map(|(&index, pixels)| {
            let Some(pixels) = pixels else { return Ok(self.kept[&index].clone()) };
            let sheets = self.extractor.keep(recorder, &pixels?, &self.request)?;
            if let Some(rest) = self.free_bytes.checked_sub(sheets.iter().map(|sheet| sheet.cells.size()).sum()) {
                self.free_bytes = rest;
                self.kept.insert(index, sheets.clone());
            }
            Ok(sheets)
        });
        sheets.collect()
    }
}
