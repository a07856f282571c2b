//! Runs models over images.

use std::collections::HashMap;

use futures_util::future::try_join_all;
use futures_util::{Stream, StreamExt};

#[cfg(feature = "dense")]
use super::dense::DenseDetector;
use super::follow::{self, Lead};
use super::group::Group;
use super::pose::{Poser, Posing};
use super::region::Region;
use super::rigid::RigidDetector;
use super::{DetectOptions, Detection, ScoreMap, nms, stream};
use crate::engine::Engine;
use crate::geometry::Calibration;
use crate::gpu::{Gpu, StageTime};
use crate::model::{Model, Rivals};
use crate::network::Network;
use crate::{AsImageView, Error, ImageView, Result};

/// Finds objects with one or more models. The models share a pyramid, and each gives the result that it gives alone,
/// less the objects that its `rivals` win. Without `DetectOptions::exact`, that holds up to what pruning skips.
///
/// Keep it between images: it holds the models' filters and all working buffers on the GPU.
pub struct Detector {
    searches: Vec<Search>,
    /// The classes and the diagonals of the models that hold a mesh.
    meshes: Vec<(String, f32)>,
    rivals: HashMap<String, Rivals>,
    options: DetectOptions,
    engine: Engine,
}

/// The models that one pass over a batch serves.
enum Search {
    Stars(Group),
    Rigid(Box<RigidDetector>),
    #[cfg(feature = "dense")]
    Dense(Box<DenseDetector>),
}

impl Search {
    /// For each model and each image.
    async fn detect(
        &self,
        engine: &Engine,
        images: &[ImageView<'_>],
        options: &DetectOptions,
    ) -> Result<Vec<Vec<Vec<Detection>>>> {
        match self {
            Self::Stars(group) => group.detect(engine, images, options).await,
            Self::Rigid(rigid) => {
                Ok(vec![try_join_all(images.iter().map(|&image| rigid.detect(engine, image, options))).await?])
            }
            #[cfg(feature = "dense")]
            Self::Dense(dense) => Ok(vec![dense.detect(engine, images, options).await?]),
        }
    }

    /// For each model, if it gives poses.
    fn posers(&self, options: &DetectOptions) -> Vec<Option<Poser<'_>>> {
        match self {
            Self::Stars(group) => group.posers(options),
            Self::Rigid(rigid) => vec![Some(rigid.poser())],
            #[cfg(feature = "dense")]
            Self::Dense(_) => vec![None],
        }
    }

    fn stars(&self) -> Result<&Group> {
        let Self::Stars(group) = self else {
            return Err(Error::InvalidSetting("only a star model has windows and score maps".into()));
        };
        Ok(group)
    }
}

impl Detector {
    /// Loads the models onto the GPU. Shaders are compiled when the first image needs them.
    pub fn new(gpu: &Gpu, models: Vec<Model>, options: DetectOptions) -> Result<Self> {
        Self::load(gpu, models, options, None)
    }

    /// Like `new`, but each model's verifier then scores its best boxes again, moves them, and has a say in their views.
    /// That runs on the CPU, and takes the calling thread's time. Every model must have a verifier.
    #[cfg(feature = "verify")]
    pub fn verifying(gpu: &Gpu, models: Vec<Model>, options: DetectOptions, network: &Network) -> Result<Self> {
        models.iter().try_for_each(Model::require_verifier)?;
        Self::load(gpu, models, options, Some(network))
    }

    fn load(gpu: &Gpu, models: Vec<Model>, options: DetectOptions, network: Option<&Network>) -> Result<Self> {
        options.validate()?;
        if models.is_empty() {
            return Err(Error::InvalidSetting("a detector needs at least one model".into()));
        }
        let meshes: Vec<_> =
            models.iter().filter_map(|model| Some((model.class.clone(), model.mesh_diagonal()?))).collect();
        meshes.iter().try_for_each(|(class, diagonal)| options.check_distance(class, *diagonal))?;
        let rivals = models.iter().filter_map(|model| Some((model.class.clone(), model.rivals.clone()?))).collect();
        let (mut engine, mut stars, mut searches) = (Engine::new(gpu), Vec::new(), Vec::new());
        for model in models {
            match model {
                Model::Star(model) => stars.push(*model),
                Model::Rigid(model) => {
                    searches.push(Search::Rigid(Box::new(RigidDetector::new(engine.recorder(), *model, &options)?)))
                }
                #[cfg(feature = "dense")]
                Model::Dense(model) => {
                    searches.push(Search::Dense(Box::new(DenseDetector::new(engine.recorder(), *model)?)))
                }
            }
        }
        searches.splice(..0, Group::load(engine.recorder(), stars, &options, network)?.into_iter().map(Search::Stars));
        engine.recorder().submit()?;
        Ok(Self { searches, meshes, rivals, options, engine })
    }

    /// Replaces `DetectOptions::camera`, for the images that follow.
    pub fn set_camera(&mut self, camera: Calibration) -> Result<()> {
        let options = DetectOptions { camera: Some(camera), ..self.options };
        options.validate()?;
        self.meshes.iter().try_for_each(|(class, diagonal)| options.check_distance(class, *diagonal))?;
        self.options = options;
        Ok(())
    }

    /// From now on it also finds weak detections, and keeps all. It gives the `top` that it had.
    pub(crate) fn start_tracking(&mut self) -> Option<usize> {
        self.options.for_tracking = true;
        self.options.top.take()
    }

    pub(crate) fn gives_poses(&self) -> bool {
        self.searches.iter().any(|search| search.posers(&self.options).iter().any(Option::is_some))
    }

    /// Like `detect`, after refining the leads' poses. A search whose models all give poses is run only if it `is_due`,
    /// or has lost a lead.
    pub(crate) fn follow(&mut self, image: ImageView<'_>, leads: &[Lead], is_due: bool) -> Result<Vec<Detection>> {
        let (Self { engine, searches, .. }, (region, images, options)) = (&*self, &self.regions(&[image])?);
        let one = async |(index, search): (usize, &Search)| {
            let (posers, mut followed, mut must_search) = (search.posers(options), Vec::new(), is_due);
            for (poser, member) in posers.into_iter().zip(0..) {
                let own: Vec<&Lead> = leads.iter().filter(|lead| lead.last.trace.model == [index, member]).collect();
                let mut found = Vec::new();
                if let Some(poser) = poser.filter(|_| !own.is_empty()) {
                    found = follow::refined(&Posing::new(engine, poser, images[0], options).await?, images[0], &own)
                        .await?;
                }
                must_search |= poser
                    .is_none_or(|poser| found.iter().filter(|one| follow::is_trusted(poser, one)).count() < own.len());
                followed.push(found);
            }
            let searched = if must_search { search.detect(engine, images, options).await? } else { Vec::new() };
            let mut searched = searched.into_iter().map(|mut by_image| by_image.swap_remove(0));
            let mut all = Vec::new();
            for (mut found, member) in followed.into_iter().zip(0..) {
                if let Some(searched) = searched.next() {
                    found = follow::merged(found, searched);
                }
                found.iter_mut().for_each(|one| one.trace.model = [index, member]);
                all.extend(found);
            }
            Result::Ok(all)
        };
        let found = pollster::block_on(try_join_all(searches.iter().enumerate().map(one)))?;
        Ok(self.ranked(region, found.into_iter().flatten().collect()))
    }

    /// The objects in one image, best first.
    pub fn detect(&mut self, image: &impl AsImageView) -> Result<Vec<Detection>> {
        pollster::block_on(self.detect_async(image))
    }

    /// Like `detect`, on any executor. It never waits for the GPU on the caller's thread, and calls that are awaited
    /// together overlap. NMS, and compiling the shaders once, still take that thread's time.
    pub async fn detect_async(&self, image: &impl AsImageView) -> Result<Vec<Detection>> {
        Ok(self.detect_batch(&[image.as_view()]).await?.concat())
    }

    /// Detects in a stream of images, and keeps the GPU busy meanwhile. It yields one result for each item, in order,
    /// and hands the image back with it. An item's error is passed on, and the stream goes on.
    ///
    /// Images that are ready at once are searched together, and up to three such batches are read ahead. A live camera
    /// thus lags by three frames; for the least delay, call `detect`.
    pub fn detect_stream<I: AsImageView>(
        &mut self,
        images: impl IntoIterator<Item = Result<I>>,
    ) -> impl Iterator<Item = Result<(I, Vec<Detection>)>> {
        let mut results = Box::pin(self.detect_stream_async(futures_util::stream::iter(images)));
        std::iter::from_fn(move || pollster::block_on(results.next()))
    }

    /// Like `detect_stream`, on any executor. It searches what has arrived, and never waits for a batch to fill.
    pub fn detect_stream_async<I: AsImageView>(
        &mut self,
        images: impl Stream<Item = Result<I>>,
    ) -> impl Stream<Item = Result<(I, Vec<Detection>)>> {
        let detector = &*self;
        stream::in_batches(images, self.engine.gpu.tuning.batch_pixels, move |batch| detector.detect_each(batch))
    }

    /// The windows above the threshold, best first, before non-maximum suppression, pooling and box prediction. Each
    /// has its root's unclipped box, its parts, and its component's viewpoint. A model without viewpoints gives only
    /// the best component at each position. It is for star models, takes no `region` or `top`, and skips
    /// windows only with `fast`.
    pub fn windows(&mut self, image: &impl AsImageView) -> Result<Vec<Detection>> {
        let groups =
            self.star_groups()?.into_iter().map(|group| group.windows(&self.engine, image.as_view(), &self.options));
        let mut windows: Vec<Detection> = pollster::block_on(try_join_all(groups))?.into_iter().flatten().collect();
        windows.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(windows)
    }

    /// Every component's scores on every level that the size limits leave. It is for star models.
    pub fn score_maps(&mut self, image: &impl AsImageView) -> Result<Vec<ScoreMap>> {
        let groups =
            self.star_groups()?.into_iter().map(|group| group.score_maps(&self.engine, image.as_view(), &self.options));
        Ok(pollster::block_on(try_join_all(groups))?.into_iter().flatten().collect())
    }

    fn star_groups(&self) -> Result<Vec<&Group>> {
        self.searches.iter().map(Search::stars).collect()
    }

    /// The work and the GPU time of each stage on this image. It is empty on a device without timestamps.
    pub fn profile(&mut self, image: &impl AsImageView) -> Result<Vec<StageTime>> {
        self.engine.recorder().start_timing();
        let outcome = self.detect(image);
        let times = self.engine.recorder().stop_timing();
        outcome.map(|_| times)
    }

    /// Where a batch fails, its images are tried alone: an error then belongs to its own image, and memory may suffice.
    async fn detect_each<I: AsImageView>(&self, items: Vec<Result<I>>) -> Vec<Result<(I, Vec<Detection>)>> {
        let images: Vec<ImageView> = items.iter().flatten().map(AsImageView::as_view).collect();
        let together = if images.len() > 1 { self.detect_batch(&images).await.ok() } else { None };
        let (mut together, mut results) = (together.into_iter().flatten(), Vec::new());
        for item in items {
            results.push(match item {
                Err(error) => Err(error),
                Ok(image) => match together.next() {
                    Some(found) => Ok((image, found)),
                    None => self.detect_async(&image).await.map(|found| (image, found)),
                },
            });
        }
        results
    }

    /// For each image, best first.
    async fn detect_batch(&self, images: &[ImageView<'_>]) -> Result<Vec<Vec<Detection>>> {
        let (region, images, options) = self.regions(images)?;
        let searches = try_join_all(self.searches.iter().map(|search| search.detect(&self.engine, &images, &options)));
        let mut all = vec![Vec::new(); images.len()];
        for by_image in searches.await?.into_iter().flatten() {
            all.iter_mut().zip(by_image).for_each(|(all, found)| all.extend(found));
        }
        Ok(all.into_iter().map(|found| self.ranked(&region, found)).collect())
    }

    /// The parts of the images that are searched, and the options for them.
    fn regions<'a>(&self, images: &[ImageView<'a>]) -> Result<(Region, Vec<ImageView<'a>>, DetectOptions)> {
        if let Some(camera) = self.options.camera.filter(|_| !self.meshes.is_empty()) {
            images.iter().try_for_each(|image| camera.check_size(image.size()))?;
        }
        let region = Region::new(self.options.region);
        let images = images.iter().map(|image| region.cut(image)).collect::<Result<_>>()?;
        let camera = self.options.camera.map(|camera| camera.cut(region.corner()));
        Ok((region, images, DetectOptions { camera, ..self.options }))
    }

    /// All models' detections in a region, as the whole image's result.
    fn ranked(&self, region: &Region, mut found: Vec<Detection>) -> Vec<Detection> {
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        found = nms::suppress_rivals(&self.rivals, found);
        found.truncate(self.options.top.unwrap_or(usize::MAX));
        found.iter_mut().for_each(|detection| region.restore(detection));
        found
    }
}
