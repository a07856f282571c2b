//! Runs models over images.

use std::borrow::Borrow;

use futures::future::{try_join, try_join_all};
use futures::{Stream, StreamExt};
use image::RgbImage;

use super::dense::DenseDetector;
use super::group::Group;
use super::{DetectOptions, Detection, stream};
use crate::engine::Engine;
use crate::gpu::{Gpu, StageTime};
use crate::model::Model;
use crate::{Error, Result};

/// Finds objects with one or more models. The models share a pyramid, and each gives the result that it gives alone.
///
/// Keep it between images: it holds the models' filters and all working buffers on the GPU.
pub struct Detector {
    groups: Vec<Group>,
    dense: Vec<DenseDetector>,
    options: DetectOptions,
    engine: Engine,
}

impl Detector {
    /// Loads the models onto the GPU. Shaders are compiled when the first image needs them.
    pub fn new(gpu: &Gpu, models: Vec<Model>, options: DetectOptions) -> Result<Self> {
        options.validate()?;
        if models.is_empty() {
            return Err(Error::InvalidSetting("a detector needs at least one model".into()));
        }
        let (mut engine, (dense, models)) =
            (Engine::new(gpu), models.into_iter().partition::<Vec<_>, _>(|model| model.dense.is_some()));
        let dense =
            dense.into_iter().map(|model| DenseDetector::new(engine.recorder(), model)).collect::<Result<_>>()?;
        let groups = Group::load(engine.recorder(), models, &options)?;
        engine.recorder().submit()?;
        Ok(Self { groups, dense, options, engine })
    }

    /// The objects in one image, best first.
    pub fn detect(&mut self, image: &RgbImage) -> Result<Vec<Detection>> {
        pollster::block_on(self.detect_async(image))
    }

    /// Like `detect`, on any executor. It never waits for the GPU on the caller's thread, and calls that are awaited
    /// together overlap. Suppression, and compiling the shaders once, still take that thread's time.
    pub async fn detect_async(&self, image: &RgbImage) -> Result<Vec<Detection>> {
        Ok(self.detect_batch(&[image]).await?.concat())
    }

    /// Detects in a stream of images, and keeps the GPU busy meanwhile. It yields one result for each item, in order,
    /// and hands the image back with it. An item's error is passed on, and the stream goes on.
    ///
    /// Images that are ready at once are searched together, and up to three such batches are read ahead. A live camera
    /// thus lags by three frames; for the least delay, call `detect`.
    pub fn detect_stream<I: Borrow<RgbImage>>(
        &mut self,
        images: impl IntoIterator<Item = Result<I>>,
    ) -> impl Iterator<Item = Result<(I, Vec<Detection>)>> {
        let mut results = Box::pin(self.detect_stream_async(futures::stream::iter(images)));
        std::iter::from_fn(move || pollster::block_on(results.next()))
    }

    /// Like `detect_stream`, on any executor. It searches what has arrived, and never waits for a batch to fill.
    pub fn detect_stream_async<I: Borrow<RgbImage>>(
        &mut self,
        images: impl Stream<Item = Result<I>>,
    ) -> impl Stream<Item = Result<(I, Vec<Detection>)>> {
        let detector = &*self;
        stream::in_batches(images, self.engine.gpu.tuning.batch_pixels, move |batch| detector.detect_each(batch))
    }

    /// The work and the GPU time of each stage on this image. It is empty on a device without timestamps.
    pub fn profile(&mut self, image: &RgbImage) -> Result<Vec<StageTime>> {
        self.engine.recorder().start_timing();
        let outcome = self.detect(image);
        let times = self.engine.recorder().stop_timing();
        outcome.map(|_| times)
    }

    /// Where a batch fails, its images are tried alone: an error then belongs to its own image, and memory may suffice.
    async fn detect_each<I: Borrow<RgbImage>>(&self, items: Vec<Result<I>>) -> Vec<Result<(I, Vec<Detection>)>> {
        let images: Vec<&RgbImage> = items.iter().flatten().map(Borrow::borrow).collect();
        let together = if images.len() > 1 { self.detect_batch(&images).await.ok() } else { None };
        let (mut together, mut results) = (together.into_iter().flatten(), Vec::new());
        for item in items {
            results.push(match item {
                Err(error) => Err(error),
                Ok(image) => match together.next() {
                    Some(found) => Ok((image, found)),
                    None => self.detect_async(image.borrow()).await.map(|found| (image, found)),
                },
            });
        }
        results
    }

    /// For each image, best first.
    async fn detect_batch(&self, images: &[&RgbImage]) -> Result<Vec<Vec<Detection>>> {
        let groups = try_join_all(self.groups.iter().map(|group| group.detect(&self.engine, images, &self.options)));
        let dense = try_join_all(self.dense.iter().map(|dense| dense.detect(&self.engine, images, &self.options)));
        let ((groups, dense), mut all) = (try_join(groups, dense).await?, vec![Vec::new(); images.len()]);
        for by_image in groups.into_iter().flatten().chain(dense) {
            all.iter_mut().zip(by_image).for_each(|(all, found)| all.extend(found));
        }
        all.iter_mut().for_each(|found| found.sort_by(|a, b| b.score.total_cmp(&a.score)));
        Ok(all)
    }
}
