//! Runs models over images, with several images in flight.

use std::borrow::Borrow;
use std::collections::VecDeque;
use std::ops::Range;

use image::RgbImage;
use rayon::prelude::*;

use super::dense::DenseDetector;
use super::{DetectOptions, Detection, cascade, description, pooling, second_look, suppression};
use crate::dpm::{Hit, LoadedModel, PendingHits, Query, Searcher, Target};
use crate::features::{Extractor, Lifetime, Request, Source};
use crate::gpu::{Gpu, Recorder, StageTime};
use crate::model::Model;
use crate::{Error, Result};

/// Enough images in flight to keep the GPU busy while the CPU records and reads.
const IMAGES_IN_FLIGHT: usize = 3;
/// A large image keeps the GPU busy by itself, and would only cost memory.
const BYTES_IN_FLIGHT: usize = 32 << 20;

/// Finds objects with one or more models. The models share a pyramid, and each gives the result that it gives alone.
///
/// Keep it between images: it holds the models' filters and all working buffers on the GPU.
pub struct Detector {
    groups: Vec<Group>,
    dense: Vec<DenseDetector>,
    options: DetectOptions,
    engine: Engine,
}

struct Engine {
    recorder: Recorder,
    extractor: Extractor,
    searcher: Searcher,
}

/// A model, and the levels that its roots may lie on.
type Scaled = (LoadedModel, Range<i32>);

/// Models with the same interval, which can share a pyramid.
struct Group {
    request: Request,
    models: Vec<Scaled>,
}

impl Detector {
    /// Loads the models onto the GPU. Shaders are compiled when the first image needs them.
    pub fn new(gpu: &Gpu, models: Vec<Model>, options: DetectOptions) -> Result<Self> {
        options.validate()?;
        if models.is_empty() {
            return Err(Error::InvalidSetting("a detector needs at least one model".into()));
        }
        let (dense, models): (Vec<Model>, Vec<Model>) = models.into_iter().partition(|model| model.dense.is_some());
        let dense = dense.into_iter().map(|model| DenseDetector::new(gpu, model)).collect::<Result<_>>()?;
        let mut groups: Vec<Group> = Vec::new();
        for model in models {
            let loaded = LoadedModel::new(gpu, model)?;
            let levels = options.levels(&loaded.model);
            let mut request = loaded.request(levels.clone());
            if options.fast {
                request.selection = cascade::first_stage(request.interval);
            }
            match groups.iter_mut().find(|group| group.request.interval == request.interval) {
                _ if levels.is_empty() => {}
                Some(group) => {
                    group.request = request.merged(group.request.clone());
                    group.models.push((loaded, levels));
                }
                None => groups.push(Group { request, models: vec![(loaded, levels)] }),
            }
        }
        let (extractor, searcher) = Default::default();
        Ok(Self { groups, dense, options, engine: Engine { recorder: Recorder::new(gpu), extractor, searcher } })
    }

    /// The objects in one image, best first.
    pub fn detect(&mut self, image: &RgbImage) -> Result<Vec<Detection>> {
        let pending = self.submit(image)?;
        self.finish(image, pending)
    }

    /// Detects in a stream of images, and keeps the GPU busy meanwhile. It yields one result for each item, in order,
    /// and hands the image back with it. An item's error is passed on, and the stream goes on.
    ///
    /// It reads up to three images ahead, so a live camera that needs the least delay calls `detect`.
    pub fn detect_stream<I: Borrow<RgbImage>>(
        &mut self,
        images: impl IntoIterator<Item = Result<I>>,
    ) -> impl Iterator<Item = Result<(I, Vec<Detection>)>> {
        let mut images = images.into_iter().fuse();
        let mut in_flight: VecDeque<Result<(I, Vec<PendingHits>)>> = VecDeque::new();
        std::iter::from_fn(move || {
            while in_flight.len() < IMAGES_IN_FLIGHT
                && in_flight.iter().flatten().map(|(image, _)| image.borrow().len()).sum::<usize>() < BYTES_IN_FLIGHT
                && let Some(image) = images.next()
            {
                in_flight
                    .push_back(image.and_then(|image| self.submit(image.borrow()).map(|pending| (image, pending))));
            }
            let oldest = in_flight.pop_front()?;
            Some(oldest.and_then(|(image, pending)| self.finish(image.borrow(), pending).map(|found| (image, found))))
        })
    }

    /// The GPU time of each stage on this image. It is empty on a device without timestamps.
    pub fn profile(&mut self, image: &RgbImage) -> Result<Vec<StageTime>> {
        self.engine.recorder.start_timing();
        let outcome = self.detect(image);
        let times = self.engine.recorder.stop_timing();
        outcome.map(|_| times)
    }

    fn submit(&mut self, image: &RgbImage) -> Result<Vec<PendingHits>> {
        self.groups
            .iter()
            .map(|group| self.engine.submit(image, &group.request, &targets(&group.models, &self.options)))
            .collect()
    }

    fn finish(&mut self, image: &RgbImage, pending: Vec<PendingHits>) -> Result<Vec<Detection>> {
        let (Self { groups, dense, options, engine }, mut detections) = (self, Vec::new());
        for (group, pending) in groups.iter().zip(pending) {
            let hits = engine.collect(pending, image, &group.request, &targets(&group.models, options))?;
            for own in hits.chunk_by(|a, b| a.target == b.target) {
                detections.extend(engine.conclude(image, &group.models[own[0].target], own, options)?);
            }
        }
        for dense in dense {
            detections.extend(dense.detect((&mut engine.recorder, &mut engine.extractor), image, options)?);
        }
        detections.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(detections)
    }
}

/// Each search reaches far enough below the threshold that no detection depends on it.
fn targets<'a>(models: &'a [Scaled], options: &DetectOptions) -> Vec<Target<'a>> {
    let target = |(loaded @ LoadedModel { model, .. }, levels): &'a Scaled| {
        let needed = pooling::least_raw_score(model, options.threshold_for(model));
        let promising = if options.fast { cascade::threshold(model, needed) } else { needed };
        let mut threshold = pooling::support_floor(model, needed).min(promising);
        if model.view_classifier.is_some() {
            // The second look may choose any window on the object.
            threshold = threshold.min(model.recall_threshold);
        }
        let queries = vec![Query { threshold, each_component: model.has_viewpoints(), ..Query::default() }];
        Target { model: loaded, levels: levels.clone(), queries, with_maps: false }
    };
    models.iter().map(target).collect()
}

impl Engine {
    fn submit(&mut self, image: &RgbImage, request: &Request, targets: &[Target]) -> Result<PendingHits> {
        let Self { recorder, extractor, searcher } = self;
        let mut search = searcher.begin(recorder, targets)?;
        extractor.extract(recorder, Source::Host(image), request, Lifetime::Passing, |recorder, sheet| {
            search.scan(recorder, &sheet)
        })?;
        search.finish(recorder)
    }

    /// One model's detections, from the hits of its first search.
    fn conclude(
        &mut self,
        image: &RgbImage,
        scaled: &Scaled,
        first: &[Hit],
        options: &DetectOptions,
    ) -> Result<Vec<Detection>> {
        let (loaded @ LoadedModel { model, .. }, levels) = scaled;
        let (threshold, size, mut second) = (options.threshold_for(model), image.dimensions().into(), Vec::new());
        let promising = cascade::threshold(model, pooling::least_raw_score(model, threshold));
        if options.fast
            && let Some(request) = cascade::second_stage(model, first, promising, loaded.request(levels.clone()))
        {
            let targets = targets(std::slice::from_ref(scaled), options);
            let pending = self.submit(image, &request, &targets)?;
            second = self.collect(pending, image, &request, &targets)?;
        }
        let mut hits: Vec<&Hit> = first.iter().chain(&second).collect();
        hits.retain(|hit| options.allows(model, hit.component, hit.level));
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));

        let objects = suppression::objects(model, &hits, threshold, size);
        let verdicts = second_look::look((&mut self.recorder, &mut self.extractor), model, image, &objects, &hits)?;
        let describe = |(index, found)| description::describe(model, found, &hits, verdicts.get(index), size);
        Ok(objects.into_par_iter().enumerate().map(describe).collect())
    }

    /// Searches again while the hits do not fit.
    fn collect(
        &mut self,
        mut pending: PendingHits,
        image: &RgbImage,
        request: &Request,
        targets: &[Target],
    ) -> Result<Vec<Hit>> {
        loop {
            match self.searcher.collect(pending)? {
                Some(hits) => return Ok(hits),
                None => pending = self.submit(image, request, targets)?,
            }
        }
    }
}
