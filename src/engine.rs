//! The one way from images to features and hits, for detection, mining and the dense model.
//!
//! Each call takes a batch of images of any sizes. It records its passes and submits them at once, and then awaits
//! their results without holding the engine. Calls that are awaited together thus keep the GPU busy, whatever their
//! stage.

use std::collections::VecDeque;
use std::ops::Range;

use bytemuck::{Pod, pod_collect_to_vec};
use futures::future::try_join_all;
use futures::lock::Mutex;
use glam::IVec2;
use image::RgbImage;
use rayon::prelude::*;

use crate::Result;
use crate::dpm::{self, Appetite, Hit, Listed, Query, Target};
use crate::features::{
    self, CELL_BYTES, Cell, Extractor, Input, KeptPyramid, PatchFeatures, Region, Request, Sheet, Window,
};
use crate::geometry::Area;
use crate::gpu::{Gpu, Memory, Recorder};

/// Bounds the memory that the results of a large image hold on the GPU.
const SHEETS_IN_FLIGHT: usize = 3;

pub(crate) struct Engine {
    pub gpu: Gpu,
    recorder: Mutex<Recorder>,
    appetite: Appetite,
}

/// One level of an image, row by row. It is empty where the image is too small to have features.
#[derive(Clone)]
pub(crate) struct Grid {
    pub area: Area,
    pub cells: Vec<Cell>,
    /// One for each cell, if a pass made them.
    pub words: Vec<u32>,
}

impl Engine {
    pub fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), recorder: Mutex::new(Recorder::new(gpu)), appetite: Appetite::default() }
    }

    /// For passes of the caller's own, which then run in order with the engine's.
    pub fn recorder(&mut self) -> &mut Recorder {
        self.recorder.get_mut()
    }

    /// Makes the batch's sheets. `passes` records further work on each, and gives the future of its result.
    pub async fn each_sheet<T, F: Future<Output = Result<T>>>(
        &self,
        batch: &[Input<'_>],
        mut passes: impl FnMut(&mut Recorder, &Sheet) -> Result<F>,
    ) -> Result<Vec<T>> {
        let layouts = features::plan(batch, self.gpu.tuning.buffer_bytes)?;
        let (mut extractor, mut pending, mut results) = (Extractor::new(batch), VecDeque::<F>::new(), Vec::new());
        let mut recorder = self.recorder.lock().await;
        for layout in layouts {
            if pending.len() == SHEETS_IN_FLIGHT
                && let Some(oldest) = pending.pop_front()
            {
                results.push(oldest.await?);
            }
            let sheet = extractor.extract(&mut recorder, layout)?;
            pending.push_back(passes(&mut recorder, &sheet)?);
        }
        recorder.submit()?;
        drop(recorder);
        for result in pending {
            results.push(result.await?);
        }
        Ok(results)
    }

    /// For each target and each image, the hits in the order of `Hit::rank`.
    pub async fn search(&self, batch: &[Input<'_>], targets: &[Target<'_>]) -> Result<Vec<Vec<Vec<Hit>>>> {
        let sheets =
            self.each_sheet(batch, |recorder, sheet| dpm::search(recorder, sheet, targets, &self.appetite)).await?;
        let mut hits = vec![vec![Vec::new(); batch.len()]; targets.len()];
        sheets.into_iter().flatten().for_each(|Listed { target, image, hit }| hits[target][image].push(hit));
        for (hits, queries) in
            hits.iter_mut().zip(targets).flat_map(|(hits, target)| hits.iter_mut().zip(&target.queries))
        {
            rank(hits, queries);
        }
        Ok(hits)
    }

    /// Each image's pyramid, to be searched or gathered from later.
    pub async fn keep(&self, batch: &[Input<'_>]) -> Result<Vec<KeptPyramid>> {
        let mut pyramids = vec![KeptPyramid::default(); batch.len()];
        let keep = |recorder: &mut Recorder, sheet: &Sheet| {
            KeptPyramid::keep(recorder, sheet, &mut pyramids).map(futures::future::ok)
        };
        self.each_sheet(batch, keep).await?;
        Ok(pyramids)
    }

    /// For each group, the cells of one window after the other.
    pub async fn gather(&self, groups: &[Vec<Window<'_>>]) -> Result<Vec<Vec<Cell>>> {
        let count = |group: &[Window]| group.iter().map(|window| window.cells.count() as usize).sum::<usize>();
        let (room, mut used) = (self.gpu.tuning.buffer_bytes as usize / CELL_BYTES as usize, 0);
        let fits = |before: &Vec<Window>, next: &Vec<Window>| {
            used += count(before);
            let fits = used + count(next) <= room;
            used *= usize::from(fits);
            fits
        };
        let runs: Vec<&[Vec<Window>]> = groups.chunk_by(fits).collect();
        let fetch = async |run: &[Vec<Window<'_>>]| {
            let download = features::gather(&mut *self.recorder.lock().await, &run.concat())?;
            let split = |[mut bytes]: [&[u8]; 1]| -> Vec<Vec<Cell>> {
                let own =
                    run.iter().map(|group| bytes.split_off(..count(group) * CELL_BYTES as usize).unwrap_or_default());
                own.map(pod_collect_to_vec).collect()
            };
            download.read(split).await
        };
        Ok(try_join_all(runs.into_iter().map(fetch)).await?.into_iter().flatten().collect())
    }

    /// One level of each image: 0 has cells of 8 pixels, and -1 of 4. `pass` may record one that makes a word for each
    /// cell, and tell where.
    pub async fn read_level(
        &self,
        images: &[&RgbImage],
        level: i32,
        mut pass: impl FnMut(&mut Recorder, &Sheet) -> Result<Option<(Memory, Range<u64>)>>,
    ) -> Result<Vec<Grid>> {
        let request = Request::features_only(1, level..level + 1);
        let batch: Vec<Input> = images.iter().map(|image| Input::photo(image, &request)).collect();
        let fetch = |recorder: &mut Recorder, sheet: &Sheet| {
            let (words, layout) = (pass(recorder, sheet)?.unwrap_or((sheet.cells.into(), 0..0)), sheet.layout.clone());
            let download = recorder.download([(sheet.cells.into(), 0..sheet.bytes()), words])?;
            Ok(download.read(|[cells, words]| (layout, pod_collect_to_vec(cells), pod_collect_to_vec(words))))
        };
        let empty = Grid { area: Area::new(IVec2::ZERO, IVec2::ZERO), cells: Vec::new(), words: Vec::new() };
        let mut grids = vec![empty; images.len()];
        for (layout, cells, words) in self.each_sheet(&batch, fetch).await? {
            for scan in &layout.scans {
                let (region, grid) = (&layout.regions[scan.roots], &mut grids[layout.image_of(scan.roots)]);
                grid.area = region.level.feature_area();
                paste(&cells, region, scan.positions, &mut grid.cells);
                paste(&words, region, scan.positions, &mut grid.words);
            }
        }
        Ok(grids)
    }

    /// Of images that `features::patch` made.
    pub async fn read_patches(&self, patches: &[RgbImage]) -> Result<Vec<PatchFeatures>> {
        let grids = self.read_level(&patches.iter().collect::<Vec<_>>(), 0, |_, _| Ok(None)).await?;
        Ok(patches
            .par_iter()
            .zip(grids)
            .map(|(patch, grid)| PatchFeatures::new(patch, grid.area, &grid.cells))
            .collect())
    }
}

/// Copies a region's values at these positions from those of its sheet, if there are any, to those of its whole level.
fn paste<T: Pod>(sheet: &[T], region: &Region, positions: Area, level: &mut Vec<T>) {
    let (whole, own) = (region.level.feature_area(), region.area.intersection(positions));
    let Some(stored) = sheet.get(region.cells()).filter(|_| !own.is_empty()) else { return };
    level.resize(whole.count() as usize, T::zeroed());
    for (start, width) in (own.min.y..own.max.y).map(|y| (own.min.with_y(y), own.size().x as usize)) {
        level[whole.index(start)..][..width].copy_from_slice(&stored[region.area.index(start)..][..width]);
    }
}

/// Sorts one image's hits, and drops those outside their query's margin. The GPU applies it only roughly.
fn rank(hits: &mut Vec<Hit>, queries: &[Query]) {
    hits.par_sort_unstable_by(Hit::rank);
    let mut best = (usize::MAX, 0.0);
    hits.retain(|hit| {
        if hit.query != best.0 {
            best = (hit.query, hit.value);
        }
        queries[hit.query].margin.is_none_or(|margin| hit.value >= best.1 - margin)
    });
}
