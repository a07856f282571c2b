//! The stages of detection, for deformable part models that share a pyramid.

use std::collections::HashSet;

use futures_util::future::try_join_all;
use rayon::prelude::*;

use super::box_choice::Stage;
use super::coarse_to_fine::Pruning;
use super::nms::Found;
use super::pose::{Poser, Posing};
use super::view_choice::Located;
use super::{DetectOptions, Detection, ScoreMap, coarse_to_fine, description, nms, pooling, view_choice};
use crate::dpm::{self, Hit, LoadedModel, Query, Scope, Scores, Target};
use crate::engine::Engine;
use crate::features::{Chains, Input, Pyramid, Request};
use crate::gpu::Recorder;
use crate::model::verifier::Verifier;
use crate::model::{Common, StarModel};
use crate::network::Network;
use crate::rigid::Cascade;
use crate::{ImageView, Result};

/// A model keeps this many windows for each cell of its finest level, within the bounds that follow. That is about
/// three for each root position in the pyramid.
const WINDOWS_A_CELL: f32 = 32.0;
const FEWEST_WINDOWS: f32 = 65_536.0;
const MOST_WINDOWS: f32 = 2e6;
/// Each stage of a pruned search keeps this share of them.
const STAGE_SHARE: f32 = 0.5;
/// By default, a group with no more filter patches is searched exactly. The pyramid takes too much of its time for
/// pruning to gain much.
const FEW_PATCHES: u32 = 128;

/// Models with the same interval.
pub(super) struct Group {
    interval: u32,
    members: Vec<Member>,
}

struct Member {
    loaded: LoadedModel,
    /// That of an exact search with this model alone, in the smallest images.
    request: Request,
    /// Where the model holds a mesh.
    cascade: Option<Cascade>,
    /// The models that this search serves, each with its label.
    classes: Vec<(usize, Common)>,
    /// Where its verifier is used.
    network: Option<Network>,
}

impl Group {
    /// Models that have no window of a wanted size are left out.
    pub fn load(
        recorder: &mut Recorder,
        models: Vec<StarModel>,
        options: &DetectOptions,
        network: Option<&Network>,
    ) -> Result<Vec<Self>> {
        let mut groups: Vec<Self> = Vec::new();
        for mut model in models {
            if let Some(verifier) = model.verifier.as_ref().filter(|_| network.is_some()) {
                model.common.threshold = verifier.settings.threshold;
            }
            let class = (model.label, model.common.clone());
            let mut members = groups.iter_mut().flat_map(|group| &mut group.members);
            if let Some(member) = members.find(|member| member.loaded.model.shares_search(&model)) {
                member.classes.push(class);
                continue;
            }
            let loaded = LoadedModel::new(recorder, model)?;
            let cascade = loaded.model.body.as_ref().map(|body| Cascade::new(recorder, body)).transpose()?;
            let member = Member {
                request: loaded.request(options.levels_in(&loaded.model, 0)),
                loaded,
                cascade,
                classes: vec![class],
                network: network.cloned(),
            };
            let interval = member.request.interval;
            match groups.iter_mut().find(|group| group.interval == interval) {
                _ if member.request.levels.is_empty() => {}
                Some(group) => group.members.push(member),
                None => groups.push(Self { interval, members: vec![member] }),
            }
        }
        Ok(groups)
    }

    /// For each model and each image.
    pub async fn detect(
        &self,
        engine: &Engine,
        images: &[ImageView<'_>],
        options: &DetectOptions,
    ) -> Result<Vec<Vec<Vec<Detection>>>> {
        let mut later_stages = Vec::new();
        for (member, hits) in self.members.iter().zip(self.search(engine, images, options).await?) {
            later_stages.push(async move {
                let found = images.iter().zip(member.conclude(engine, images, &hits, options).await?);
                try_join_all(found.map(|(&image, found)| member.posed(engine, image, found, options))).await
            });
        }
        try_join_all(later_stages).await
    }

    /// For each model, if it gives poses.
    pub fn posers(&self, options: &DetectOptions) -> Vec<Option<Poser<'_>>> {
        self.members.iter().map(|member| member.poser(options)).collect()
    }

    /// The windows above the threshold, model by model.
    pub async fn windows(
        &self,
        engine: &Engine,
        image: ImageView<'_>,
        options: &DetectOptions,
    ) -> Result<Vec<Detection>> {
        let (mut windows, options) = (Vec::new(), &DetectOptions { exact: !options.fast, ..*options });
        for (member, hits) in self.members.iter().zip(self.search(engine, &[image], options).await?) {
            let (model, mut places) = (&member.loaded.model, HashSet::new());
            let wanted = hits.iter().flatten().take_while(|hit| hit.score > options.threshold_for(model));
            let wanted = wanted.filter(|hit| model.has_viewpoints() || places.insert((hit.level, hit.position)));
            windows
                .extend(wanted.map(|hit| description::raw(model, hit)).filter(|raw| options.wants(&raw.bounding_box)));
        }
        Ok(windows)
    }

    /// Model by model, and each from its finest level.
    pub async fn score_maps(
        &self,
        engine: &Engine,
        image: ImageView<'_>,
        options: &DetectOptions,
    ) -> Result<Vec<ScoreMap>> {
        let mut maps = Vec::new();
        for member in &self.members {
            let (model, target) = (&member.loaded.model, member.first_target(&[image], options, &[None]));
            let request = member.request_for(&image, options);
            let batch = [Input::photo(image, &request)];
            let pieces = engine.each_atlas(&batch, |recorder, atlas| dpm::score_maps(recorder, atlas, &target)).await?;
            let joined = Scores::joined(pieces.into_iter().flatten().flatten()).into_iter();
            maps.extend(joined.map(|Scores { level, component, area, values }| ScoreMap {
                class: model.class.clone(),
                component,
                level,
                cell_pixels: Pyramid::cell_pixels(level, model.interval),
                origin: area.min.into(),
                size: area.size().as_uvec2().into(),
                scores: values,
            }));
        }
        Ok(maps)
    }

    /// For each model and each image, the hits, best first.
    async fn search(
        &self,
        engine: &Engine,
        images: &[ImageView<'_>],
        options: &DetectOptions,
    ) -> Result<Vec<Vec<Vec<Hit>>>> {
        let patches: u32 = self.members.iter().map(|member| member.loaded.patches()).sum();
        let pays = |image: &ImageView| {
            patches > FEW_PATCHES && image.pixel_count() * u64::from(patches) >= engine.gpu.tuning.pruned_work
        };
        let prunings = |member: &Member| images.iter().map(|image| member.pruning(options, pays(image))).collect();
        let prunings: Vec<Vec<Option<Pruning>>> = self.members.iter().map(prunings).collect();
        let members = self.members.iter().zip(&prunings);
        let mut targets: Vec<Target> = members.map(|(member, own)| member.first_target(images, options, own)).collect();
        let mut hits = self.stage(engine, images, options, &targets).await?;
        if prunings.iter().flatten().all(Option::is_none) {
            return Ok(hits);
        }
        (&mut targets, &self.members, &prunings, &hits).into_par_iter().for_each(|(target, member, prunings, hits)| {
            (&mut target.scopes, images, prunings, hits).into_par_iter().for_each(|(scope, image, pruning, hits)| {
                let (whole, pyramid) = (member.request_for(image, options), self.pyramid(image));
                *scope = pruning.map_or(Scope::nothing(), |own| own.fine_stage(&member.loaded, hits, &whole, pyramid));
            });
        });
        let found = self.stage(engine, images, options, &targets).await?;
        for (hits, more) in hits.iter_mut().flatten().zip(found.into_iter().flatten()) {
            hits.extend(more);
            hits.sort_by(Hit::rank);
        }
        Ok(hits)
    }

    /// Searches on as much of each pyramid as the targets need.
    async fn stage(
        &self,
        engine: &Engine,
        images: &[ImageView<'_>],
        options: &DetectOptions,
        targets: &[Target<'_>],
    ) -> Result<Vec<Vec<Vec<Hit>>>> {
        let request = |(index, image): (usize, &ImageView)| {
            let searching = self.members.iter().zip(targets).filter(|(_, target)| !target.scopes[index].is_empty());
            let whole = searching.map(|(member, _)| member.request_for(image, options)).reduce(Request::merged);
            let scopes = targets.iter().map(|target| &target.scopes[index]);
            Scope::request(scopes, &whole.unwrap_or(Request::features_only(self.interval, 0..0)), self.pyramid(image))
        };
        let requests: Vec<Request> = images.iter().enumerate().map(request).collect();
        let batch: Vec<Input> =
            images.iter().zip(&requests).map(|(&image, request)| Input::photo(image, request)).collect();
        engine.search(&batch, targets).await
    }

    fn pyramid(&self, image: &ImageView) -> Pyramid {
        Pyramid::new(image.size(), self.interval)
    }
}

impl Member {
    /// What the components' score of an object must exceed. A later stage may raise any above the threshold.
    fn least_score(&self, options: &DetectOptions) -> f32 {
        let (model, wanted) = (&self.loaded.model, options.threshold_for(&self.loaded.model));
        if self.sure_score().is_some() { wanted.min(model.recall_threshold) } else { wanted }
    }

    fn verifier(&self) -> Option<(&Verifier, &Network)> {
        self.loaded.model.verifier.as_deref().zip(self.network.as_ref())
    }

    /// Where a later stage looks at the boxes, the score above which it looks at all.
    fn sure_score(&self) -> Option<f32> {
        let classifier = self.loaded.model.box_classifier.as_ref().map(|classifier| classifier.settings);
        classifier.or(self.verifier().map(|(verifier, _)| verifier.settings.boxes)).map(|settings| settings.sure_score)
    }

    /// That of an exact search in one image.
    fn request_for(&self, image: &ImageView, options: &DetectOptions) -> Request {
        Request { levels: options.levels_in(&self.loaded.model, image.whole_pixel_count()), ..self.request.clone() }
    }

    /// `pays` tells whether the search is large enough to be pruned by default.
    fn pruning(&self, options: &DetectOptions, pays: bool) -> Option<Pruning> {
        let model = &self.loaded.model;
        if options.fast {
            return Some(Pruning::fast(model, self.sure_score().unwrap_or(options.threshold_for(model))));
        }
        Pruning::careful(&self.loaded, self.least_score(options)).filter(|_| pays && !options.exact)
    }

    /// That of an exact search, or of the coarse stage for an image that has a pruning. The search reaches far enough
    /// below the threshold that no detection depends on it.
    fn first_target(
        &self,
        images: &[ImageView<'_>],
        options: &DetectOptions,
        prunings: &[Option<Pruning>],
    ) -> Target<'_> {
        let model = &self.loaded.model;
        let mut threshold = pooling::support_floor(model, pooling::least_raw_score(model, self.least_score(options)));
        if model.viewpoint_classifier.is_some() {
            // The viewpoint classifier may choose any window on the object.
            threshold = threshold.min(model.recall_threshold);
        }
        let (scopes, queries) = images
            .iter()
            .zip(prunings)
            .map(|(image, pruning)| {
                let (levels, pyramid) =
                    (self.request_for(image, options).levels, Pyramid::new(image.size(), model.interval));
                let cells = image.pixel_count() as f32 / Pyramid::cell_pixels(levels.start, model.interval).powi(2);
                let most =
                    (WINDOWS_A_CELL * cells).clamp(FEWEST_WINDOWS, MOST_WINDOWS) * pruning.map_or(1.0, |_| STAGE_SHARE);
                let query = Query {
                    sizes: options.sizes(),
                    each_component: model.has_viewpoints() || pruning.is_some(),
                    ..Query::new(pruning.map_or(threshold, |own| own.floor.min(threshold)), most as u32)
                };
                let chains = pruning.map_or(Chains::ALL, |own| coarse_to_fine::coarse_stage(own.tenths, pyramid));
                (Scope::new(levels, chains), vec![query])
            })
            .unzip();
        Target { model: &self.loaded, scopes, queries }
    }

    /// With their poses, given a mesh and a calibration.
    async fn posed(
        &self,
        engine: &Engine,
        image: ImageView<'_>,
        found: Vec<Detection>,
        options: &DetectOptions,
    ) -> Result<Vec<Detection>> {
        match self.poser(options) {
            Some(poser) if !found.is_empty() => Posing::new(engine, poser, image, options).await?.refine(found).await,
            _ => Ok(found),
        }
    }

    fn poser(&self, options: &DetectOptions) -> Option<Poser<'_>> {
        let (model, cascade) = (&self.loaded.model, options.camera.and(self.cascade.as_ref())?);
        Some(Poser { model, body: model.body.as_ref()?, shape: model.shape.as_ref(), cascade, gain: None })
    }

    /// Each image's detections, from its hits, best first.
    async fn conclude<'a>(
        &self,
        engine: &Engine,
        images: &[ImageView<'a>],
        hits: &'a [Vec<Hit>],
        options: &DetectOptions,
    ) -> Result<Vec<Vec<Detection>>> {
        let model = &self.loaded.model;
        let objects =
            |(image, hits)| nms::objects(model, Vec::as_slice(hits), self.least_score(options), ImageView::size(image));
        let mut objects: Vec<_> = images.par_iter().zip(hits).map(objects).collect();
        let classifier = model.box_classifier.as_deref().map(|classifier| Stage::Classifier(classifier, engine));
        let verifier = self.verifier().map(|(verifier, network)| Stage::Verifier(verifier, network));
        for stage in [classifier, verifier].into_iter().flatten() {
            objects = stage.choose(model.nms, images, objects).await?;
        }
        let wanted = |((&image, hits), objects): ((&ImageView<'a>, &'a Vec<Hit>), Vec<Found<'a>>)| {
            let pairs = objects.into_iter().flat_map(|found| self.classes.iter().map(move |class| (found, class)));
            let pairs = pairs.filter(|(found, (label, class))| {
                found.label == *label
                    && found.score > options.threshold_for(class)
                    && options.wants(&found.bounding_box)
            });
            pairs.map(|(found, (_, common))| (Located { image, hits, found }, common)).collect::<Vec<_>>()
        };
        let by_image: Vec<_> = images.iter().zip(hits).zip(objects).map(wanted).collect();
        let (located, classes): (Vec<&Located>, Vec<&Common>) =
            by_image.iter().flatten().map(|(object, class)| (object, *class)).unzip();
        let choices = view_choice::choose(engine, model, &located).await?;
        let described = located
            .par_iter()
            .enumerate()
            .map(|(index, object)| description::describe(model, classes[index], (object, &choices[index]), options));
        let mut described = described.collect::<Vec<Detection>>().into_iter();
        Ok(by_image.iter().map(|own| described.by_ref().take(own.len()).collect()).collect())
    }
}
