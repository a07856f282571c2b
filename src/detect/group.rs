//! The stages of detection, for deformable part models that share a pyramid.

use futures_util::future::try_join_all;
use rayon::prelude::*;

use super::box_choice::Stage;
use super::nms::Found;
use super::pose::{Poser, Posing};
use super::view_choice::Located;
use super::{DetectOptions, Detection, ScoreMap, coarse_to_fine, description, nms, pooling, view_choice};
use crate::dpm::{self, Hit, LoadedModel, Query, Scores, Target};
use crate::engine::Engine;
use crate::features::{Input, Pyramid, Request};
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

/// Models with the same interval.
pub(super) struct Group {
    request: Request,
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
            let mut request = member.request.clone();
            if options.fast {
                request.selection = coarse_to_fine::coarse_stage(request.interval);
            }
            match groups.iter_mut().find(|group| group.request.interval == request.interval) {
                _ if request.levels.is_empty() => {}
                Some(group) => {
                    group.request = request.merged(group.request.clone());
                    group.members.push(member);
                }
                None => groups.push(Self { request, members: vec![member] }),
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
                let hits = member.followed_up(engine, images, hits, options, self.members.len()).await?;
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
        let mut windows = Vec::new();
        for (member, hits) in self.members.iter().zip(self.search(engine, &[image], options).await?) {
            let model = &member.loaded.model;
            let hits = member.followed_up(engine, &[image], hits, options, self.members.len()).await?;
            let wanted = hits.iter().flatten().take_while(|hit| hit.score > options.threshold_for(model));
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
            let (model, target) = (&member.loaded.model, member.target(&[image], options, 1.0));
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

    /// For each model and each image, the hits of the exact search or of the coarse stage.
    async fn search(
        &self,
        engine: &Engine,
        images: &[ImageView<'_>],
        options: &DetectOptions,
    ) -> Result<Vec<Vec<Vec<Hit>>>> {
        let request = |image: &ImageView| {
            let own = self.members.iter().map(|member| member.request_for(image, options).levels);
            let finest = own.filter(|levels| !levels.is_empty()).map(|levels| levels.start).min();
            Request {
                levels: finest.unwrap_or(self.request.levels.start)..self.request.levels.end,
                ..self.request.clone()
            }
        };
        let requests: Vec<Request> = images.iter().map(request).collect();
        let batch: Vec<Input> =
            images.iter().zip(&requests).map(|(&image, request)| Input::photo(image, request)).collect();
        let share = if options.fast { coarse_to_fine::COARSE_WINDOW_SHARE } else { 1.0 };
        let targets: Vec<Target> = self.members.iter().map(|member| member.target(images, options, share)).collect();
        engine.search(&batch, &targets).await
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

    /// The score from which a coarse-to-fine search follows a window up.
    fn follow_up_score(&self, options: &DetectOptions) -> f32 {
        let model = &self.loaded.model;
        coarse_to_fine::threshold(model, self.sure_score().unwrap_or(options.threshold_for(model)))
    }

    /// The search reaches far enough below the threshold that no detection depends on it. It keeps `share` of the
    /// windows that an exact search does.
    fn target(&self, images: &[ImageView<'_>], options: &DetectOptions, share: f32) -> Target<'_> {
        let model = &self.loaded.model;
        let mut threshold = pooling::support_floor(model, pooling::least_raw_score(model, self.least_score(options)));
        if options.fast {
            threshold = threshold.min(self.follow_up_score(options));
        }
        if model.viewpoint_classifier.is_some() {
            // The viewpoint classifier may choose any window on the object.
            threshold = threshold.min(model.recall_threshold);
        }
        let levels: Vec<_> = images.iter().map(|image| options.levels_in(model, image.whole_pixel_count())).collect();
        let queries = images.iter().zip(&levels).map(|(image, levels)| {
            let cells = image.pixel_count() as f32 / Pyramid::cell_pixels(levels.start, model.interval).powi(2);
            let most = ((WINDOWS_A_CELL * cells).clamp(FEWEST_WINDOWS, MOST_WINDOWS) * share) as u32;
            vec![Query {
                sizes: options.sizes(),
                each_component: model.has_viewpoints(),
                ..Query::new(threshold, most)
            }]
        });
        Target { model: &self.loaded, queries: queries.collect(), levels }
    }

    /// Each image's hits with those of the fine stage, in a coarse-to-fine search. `sharers` is the number of models in
    /// the group.
    async fn followed_up(
        &self,
        engine: &Engine,
        images: &[ImageView<'_>],
        mut hits: Vec<Vec<Hit>>,
        options: &DetectOptions,
        sharers: usize,
    ) -> Result<Vec<Vec<Hit>>> {
        if !options.fast {
            return Ok(hits);
        }
        let model = &self.loaded.model;
        let threshold = self.follow_up_score(options);
        let request = |(image, hits): (&ImageView, &Vec<Hit>)| {
            let budget = coarse_to_fine::Budget { image_size: image.size(), patches: self.loaded.patches(), sharers };
            coarse_to_fine::fine_stage(model, hits, threshold, &self.request_for(image, options), budget)
        };
        let requests: Vec<Request> = images.par_iter().zip(&hits).map(request).collect();
        let batch: Vec<Input> =
            images.iter().zip(&requests).map(|(&image, request)| Input::photo(image, request)).collect();
        let found = engine.search(&batch, &[self.target(images, options, coarse_to_fine::FINE_WINDOW_SHARE)]).await?;
        for (hits, more) in hits.iter_mut().zip(found.into_iter().flatten()) {
            hits.extend(more);
            hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        }
        Ok(hits)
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
