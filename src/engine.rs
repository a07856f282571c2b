//! The one way from images to features and hits, for detection, mining and the dense model.
//!
//! Each call takes a batch of images of any sizes. It records its passes and submits them at once, and then awaits
//! their results without holding the engine. Calls that are awaited together thus keep the GPU busy, whatever their
//! stage.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use bytemuck::pod_collect_to_vec;
use futures_util::future::try_join_all;
use futures_util::lock::Mutex;
use rayon::prelude::*;

use crate::dpm::{self, Hit, Listed, Query, RecentHits, Target};
use crate::features::{
    self, Atlas, CELL_BYTES, Cell, CellGrid, Crop, CropFeatures, Extractor, Input, KeptPyramid, Region, Request, Window,
};
use crate::gpu::{Gpu, Memory, Recorder};
use crate::{AsImageView, Error, ImageView, Result};

/// Bounds the memory that the results of a large image hold on the GPU.
const ATLASES_IN_FLIGHT: usize = 3;

pub(crate) struct Engine {
    pub gpu: Gpu,
    recorder: Mutex<Recorder>,
    recent_hits: RecentHits,
}

impl Engine {
    pub fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), recorder: Mutex::new(Recorder::new(gpu)), recent_hits: RecentHits::default() }
    }

    /// For passes of the caller's own, which then run in order with the engine's.
    pub fn recorder(&mut self) -> &mut Recorder {
        self.recorder.get_mut()
    }

    /// Like `recorder`, for work that is awaited together with other work.
    pub async fn record<T>(&self, passes: impl FnOnce(&mut Recorder) -> Result<T>) -> Result<T> {
        passes(&mut *self.recorder.lock().await)
    }

    /// Makes the batch's atlases. `passes` records further work on each, and gives the future of its result.
    pub async fn each_atlas<T, F: Future<Output = Result<T>>>(
        &self,
        batch: &[Input<'_>],
        mut passes: impl FnMut(&mut Recorder, &Atlas) -> Result<F>,
    ) -> Result<Vec<T>> {
        let layouts = features::plan(batch, self.gpu.tuning.buffer_bytes)?;
        let (mut extractor, mut pending, mut results) = (Extractor::new(batch), VecDeque::<F>::new(), Vec::new());
        let mut recorder = self.recorder.lock().await;
        for layout in layouts {
            if pending.len() == ATLASES_IN_FLIGHT
                && let Some(oldest) = pending.pop_front()
            {
                results.push(oldest.await?);
            }
            let atlas = extractor.extract(&mut recorder, layout)?;
            pending.push_back(passes(&mut recorder, &atlas)?);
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
        let atlases =
            self.each_atlas(batch, |recorder, atlas| dpm::search(recorder, atlas, targets, &self.recent_hits)).await?;
        let mut hits = vec![vec![Vec::new(); batch.len()]; targets.len()];
        atlases.into_iter().flatten().for_each(|Listed { target, image, hit }| hits[target][image].push(hit));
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
        let keep = |recorder: &mut Recorder, atlas: &Atlas| {
            KeptPyramid::keep(recorder, atlas, &mut pyramids).map(futures_util::future::ok)
        };
        self.each_atlas(batch, keep).await?;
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

    /// Each image's levels, from the finest. `pass` may record one that makes a word for each cell, and tell where.
    pub async fn read_levels(
        &self,
        images: &[ImageView<'_>],
        request: &Request,
        mut pass: impl FnMut(&mut Recorder, &Atlas) -> Result<Option<(Memory, Range<u64>)>>,
    ) -> Result<Vec<Vec<CellGrid>>> {
        let batch: Vec<Input> = images.iter().map(|&image| Input::photo(image, request)).collect();
        let fetch = |recorder: &mut Recorder, atlas: &Atlas| {
            let (words, layout) = (pass(recorder, atlas)?.unwrap_or((atlas.cells.into(), 0..0)), atlas.layout.clone());
            let download = recorder.download([(atlas.cells.into(), 0..atlas.bytes()), words])?;
            Ok(download.read(|[cells, words]| (layout, pod_collect_to_vec(cells), pod_collect_to_vec(words))))
        };
        let mut grids = vec![BTreeMap::new(); images.len()];
        for (layout, cells, words) in self.each_atlas(&batch, fetch).await? {
            for scan in &layout.scans {
                let region @ Region { level, .. } = &layout.regions[scan.roots];
                let empty = || CellGrid::new(level.index, request.interval, level.feature_area());
                let grid = grids[layout.image_of(scan.roots)].entry(level.index).or_insert_with(empty);
                grid.paste(region, scan.positions, &cells, &words);
            }
        }
        Ok(grids.into_iter().map(|levels| levels.into_values().collect()).collect())
    }

    /// One level of each image: 0 has cells of 8 pixels, and -1 of 4.
    pub async fn read_level(
        &self,
        images: &[impl AsImageView],
        level: i32,
        pass: impl FnMut(&mut Recorder, &Atlas) -> Result<Option<(Memory, Range<u64>)>>,
    ) -> Result<Vec<CellGrid>> {
        let images: Vec<ImageView> = images.iter().map(AsImageView::as_view).collect();
        let grids = self.read_levels(&images, &Request::features_only(1, level..level + 1), pass).await?;
        let only = grids.into_iter().map(|mut levels| levels.pop()).collect::<Option<_>>();
        only.ok_or_else(|| Error::UnusableData("an image is too small to have features".into()))
    }

    pub async fn read_crops(&self, crops: &[Crop]) -> Result<Vec<CropFeatures>> {
        let grids = self.read_level(crops, 0, |_, _| Ok(None)).await?;
        Ok(crops.par_iter().zip(&grids).map(|(crop, grid)| CropFeatures::new(crop, grid)).collect())
    }

    /// For the box classifier.
    pub async fn read_boxes(&self, crops: &[Crop]) -> Result<Vec<Vec<f32>>> {
        let grids = self.read_level(crops, 0, |_, _| Ok(None)).await?;
        Ok(crops.par_iter().zip(&grids).map(|(crop, grid)| features::box_features(crop, grid)).collect())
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
