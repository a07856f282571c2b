//! The stages of detection, for deformable part models that share a pyramid.

use std::ops::Range;

use futures::future::try_join_all;
use image::RgbImage;
use rayon::prelude::*;

use super::second_look::Subject;
use super::{DetectOptions, Detection, cascade, description, pooling, second_look, suppression};
use crate::Result;
use crate::dpm::{Hit, LoadedModel, Query, Target};
use crate::engine::Engine;
use crate::features::{Input, Pyramid, Request};
use crate::gpu::Recorder;
use crate::model::Model;

/// A model keeps this many windows for each cell of its finest level, within the bounds that follow. That is about
/// three for each root position in the pyramid.
const WINDOWS_A_CELL: f32 = 32.0;
const KEPT_WINDOWS: [f32; 2] = [65_536.0, 2e6];

/// Models with the same interval.
pub(super) struct Group {
    request: Request,
    members: Vec<Member>,
}

struct Member {
    loaded: LoadedModel,
    /// The levels that its roots may lie on.
    levels: Range<i32>,
}

impl Group {
    /// Models that have no window of a wanted size are left out.
    pub fn load(recorder: &mut Recorder, models: Vec<Model>, options: &DetectOptions) -> Result<Vec<Self>> {
        let mut groups: Vec<Self> = Vec::new();
        for model in models {
            let loaded = LoadedModel::new(recorder, model)?;
            let levels = options.levels(&loaded.model);
            let mut request = loaded.request(levels.clone());
            if options.fast {
                request.selection = cascade::first_stage(request.interval);
            }
            match groups.iter_mut().find(|group| group.request.interval == request.interval) {
                _ if levels.is_empty() => {}
                Some(group) => {
                    group.request = request.merged(group.request.clone());
                    group.members.push(Member { loaded, levels });
                }
                None => groups.push(Self { request, members: vec![Member { loaded, levels }] }),
            }
        }
        Ok(groups)
    }

    /// For each model and each image.
    pub async fn detect(
        &self,
        engine: &Engine,
        images: &[&RgbImage],
        options: &DetectOptions,
    ) -> Result<Vec<Vec<Vec<Detection>>>> {
        let batch: Vec<Input> = images.iter().map(|image| Input::photo(image, &self.request)).collect();
        let targets: Vec<Target> = self.members.iter().map(|member| member.target(images, options, 0)).collect();
        let mut later_stages = Vec::new();
        for (member, mut hits) in self.members.iter().zip(engine.search(&batch, &targets).await?) {
            later_stages.push(async move {
                if options.fast {
                    member.follow_up(engine, images, &mut hits, options, self.members.len()).await?;
                }
                member.conclude(engine, images, &hits, options).await
            });
        }
        try_join_all(later_stages).await
    }
}

impl Member {
    /// The search reaches far enough below the threshold that no detection depends on it. `stage` is the cascade's.
    fn target(&self, images: &[&RgbImage], options: &DetectOptions, stage: usize) -> Target<'_> {
        let model = &self.loaded.model;
        let wanted = options.threshold_for(model);
        let mut threshold = pooling::support_floor(model, pooling::least_raw_score(model, wanted));
        if options.fast {
            threshold = threshold.min(cascade::threshold(model, wanted));
        }
        if model.view_classifier.is_some() {
            // The second look may choose any window on the object.
            threshold = threshold.min(model.recall_threshold);
        }
        let share = if options.fast { cascade::WINDOW_SHARES[stage] } else { 1.0 };
        let queries = images.iter().map(|image| {
            let cells = (image.len() / 3) as f32 / Pyramid::cell_pixels(self.levels.start, model.interval).powi(2);
            let most = ((WINDOWS_A_CELL * cells).clamp(KEPT_WINDOWS[0], KEPT_WINDOWS[1]) * share) as u32;
            vec![Query {
                sizes: options.sizes(),
                each_component: model.has_viewpoints(),
                ..Query::new(threshold, most)
            }]
        });
        Target { model: &self.loaded, levels: self.levels.clone(), queries: queries.collect() }
    }

    /// Adds the cascade's second stage to each image's hits. `sharers` is the number of models in the group.
    async fn follow_up(
        &self,
        engine: &Engine,
        images: &[&RgbImage],
        hits: &mut [Vec<Hit>],
        options: &DetectOptions,
        sharers: usize,
    ) -> Result<()> {
        let (model, whole) = (&self.loaded.model, self.loaded.request(self.levels.clone()));
        let threshold = cascade::threshold(model, options.threshold_for(model));
        let request = |(image, hits): (&&RgbImage, &Vec<Hit>)| {
            let budget =
                cascade::Budget { image_size: image.dimensions().into(), patches: self.loaded.patches(), sharers };
            cascade::second_stage(model, hits, threshold, &whole, budget)
        };
        let requests: Vec<Request> = images.par_iter().zip(&*hits).map(request).collect();
        let batch: Vec<Input> =
            images.iter().zip(&requests).map(|(image, request)| Input::photo(image, request)).collect();
        let found = engine.search(&batch, &[self.target(images, options, 1)]).await?;
        for (hits, more) in hits.iter_mut().zip(found.into_iter().flatten()) {
            hits.extend(more);
            hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        }
        Ok(())
    }

    /// Each image's detections, from its hits, best first.
    async fn conclude(
        &self,
        engine: &Engine,
        images: &[&RgbImage],
        hits: &[Vec<Hit>],
        options: &DetectOptions,
    ) -> Result<Vec<Vec<Detection>>> {
        let model = &self.loaded.model;
        let subjects = images.par_iter().zip(hits).map(|(&image, hits)| {
            let objects = suppression::objects(model, hits, options.threshold_for(model), image.dimensions().into());
            objects
                .into_iter()
                .filter(|found| options.wants(&found.bounding_box))
                .map(|found| Subject { image, hits, found })
                .collect::<Vec<_>>()
        });
        let by_image: Vec<Vec<Subject>> = subjects.collect();
        let subjects: Vec<&Subject> = by_image.iter().flatten().collect();
        let verdicts = second_look::look(engine, model, &subjects).await?;
        let described = subjects
            .par_iter()
            .enumerate()
            .map(|(index, subject)| description::describe(model, subject, verdicts.get(index)));
        let mut described = described.collect::<Vec<Detection>>().into_iter();
        Ok(by_image.iter().map(|own| described.by_ref().take(own.len()).collect()).collect())
    }
}
