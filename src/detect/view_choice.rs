//! Chooses each detection's view with the viewpoint classifier and the verifier, which were trained to tell views
//! apart. The components must also tell objects from clutter, and often score the front and the rear alike.

use rayon::prelude::*;

use super::nms::Found;
use super::pooling::on_object;
use super::responses::interpolated;
use super::{Responses, box_prediction};
use crate::dpm::Hit;
use crate::engine::Engine;
use crate::features::{Crop, crop};
use crate::geometry::{BoundingBox, azimuth_distance, mean_azimuth};
use crate::model::{ClassifierSettings, StarModel};
use crate::{ImageView, Result};

/// It bounds memory, since a low threshold in a large photo gives thousands of boxes.
const CLASSIFIED_TOGETHER: usize = 256;
/// So many other views of an object are kept, each more degrees than this from all better ones.
const OTHER_VIEWS: usize = 3;
const FAR_DEGREES: f32 = 60.0;

/// An object, with its image and all of the model's hits there, best first.
pub(super) struct Located<'a> {
    pub image: ImageView<'a>,
    pub hits: &'a [Hit],
    pub found: Found<'a>,
}

/// The window whose view wins on one object, and the viewpoint classifier's responses to the box that goes with it.
pub(super) struct ViewChoice<'a> {
    pub hit: &'a Hit,
    responses: Option<Responses>,
    /// The best windows of far views, each with the merit that it lacks, best first.
    pub others: Vec<(f32, &'a Hit)>,
}

/// One for each object.
///
/// Each view's box biases the classifier towards that view, so the best competing view's box is classified too.
pub(super) async fn choose<'a>(
    engine: &Engine,
    model: &StarModel,
    located: &[&Located<'a>],
) -> Result<Vec<ViewChoice<'a>>> {
    let Some(classifier) = &model.viewpoint_classifier else {
        let choice = |&&Located { hits, ref found, .. }: &&Located<'a>| match found.views {
            Some(_) => ViewChoice::new(model, found, &candidates(model, found, hits), None, None),
            None if model.has_viewpoints() => {
                let others = far_views(model, found.hit, candidates(model, found, hits), |hit| hit.score);
                ViewChoice { others, ..ViewChoice::of(found.hit) }
            }
            None => ViewChoice::of(found.hit),
        };
        return Ok(located.iter().map(choice).collect());
    };
    let mut choices = Vec::new();
    for located in located.chunks(CLASSIFIED_TOGETHER) {
        let prepare = |&&Located { image, hits, ref found }: &&Located<'a>| {
            let candidates = candidates(model, found, hits);
            let frame = BoundingBox::of_image(image.size());
            let competitor = candidates.iter().find(|hit| competes(model, hit, found.hit));
            let boxes: Vec<_> = [found.bounding_box]
                .into_iter()
                .chain(competitor.map(|hit| box_prediction::predict(model, hit, &frame)))
                .collect();
            let crops: Vec<Crop> = boxes.par_iter().map(|object| crop(image, object, classifier.grid.into())).collect();
            ((candidates, crops.len() > 1), crops)
        };
        let (contests, crops): (Vec<_>, Vec<_>) = located.par_iter().map(prepare).unzip();
        let crops: Vec<Crop> = crops.into_iter().flatten().collect();
        let mut responses = Responses::of(classifier, &engine.read_crops(&crops).await?).into_iter();
        choices.extend(located.iter().zip(contests).filter_map(|(object, (candidates, has_competitor))| {
            let (own, competitor) = (responses.next()?, has_competitor.then(|| responses.next()).flatten());
            Some(ViewChoice::new(model, &object.found, &candidates, Some(own), competitor))
        }));
    }
    Ok(choices)
}

fn candidates<'a>(model: &StarModel, found: &Found, hits: &'a [Hit]) -> Vec<&'a Hit> {
    on_object(model, found.hit, hits, model.recall_threshold).collect()
}

fn competes(model: &StarModel, a: &Hit, b: &Hit) -> bool {
    degrees_apart(model, a, b) > model.support.view_degrees
}

fn degrees_apart(model: &StarModel, a: &Hit, b: &Hit) -> f32 {
    let [a, b] = [a, b].map(|hit| model.components[hit.component].azimuth);
    a.zip(b).map_or(0.0, |(a, b)| azimuth_distance(a, b))
}

fn far_views<'a>(
    model: &StarModel,
    winner: &'a Hit,
    mut candidates: Vec<&'a Hit>,
    merit: impl Fn(&Hit) -> f32,
) -> Vec<(f32, &'a Hit)> {
    let next = |better: &&'a Hit| {
        candidates.retain(|hit| degrees_apart(model, hit, better) > FAR_DEGREES);
        candidates.iter().copied().max_by(|a, b| merit(a).total_cmp(&merit(b)))
    };
    let others = std::iter::successors(Some(winner), next).skip(1).take(OTHER_VIEWS);
    others.map(|hit| ((merit(winner) - merit(hit)).max(0.0), hit)).collect()
}

impl<'a> ViewChoice<'a> {
    /// The window's own view.
    pub fn of(hit: &'a Hit) -> Self {
        Self { hit, responses: None, others: Vec::new() }
    }

    fn new(
        model: &StarModel,
        &Found { hit: leader, views, .. }: &Found<'a>,
        candidates: &[&'a Hit],
        own: Option<Responses>,
        competitor: Option<Responses>,
    ) -> Self {
        // The verifier is the better at telling front from rear, and the classifier at telling left from right.
        let leading = views.and(model.components[leader.component].azimuth);
        let trust = leading.map_or(1.0, |azimuth| azimuth.to_radians().sin().powi(2));
        let bonus = |azimuth: f32| {
            let classifier = own.as_ref().map_or(0.0, |own| {
                let other = competitor.as_ref().unwrap_or(own);
                own.settings.score_weight * own.support_for(azimuth).midpoint(other.support_for(azimuth))
            });
            trust * classifier + views.map_or(0.0, |views| interpolated(views.into_iter(), azimuth))
        };
        let bonus: Vec<f32> = model.components.iter().map(|one| one.azimuth.map_or(0.0, bonus)).collect();
        let merit = |hit: &Hit| hit.score + bonus[hit.component];
        let winner = candidates.iter().copied().max_by(|a, b| merit(a).total_cmp(&merit(b))).unwrap_or(leader);
        // The components place the parts best where they score best.
        let is_near = |hit: &&Hit| degrees_apart(model, hit, winner) <= model.support.view_degrees / 2.0;
        let hit = candidates.iter().copied().find(is_near).unwrap_or(winner);
        let others = far_views(model, winner, candidates.to_vec(), merit);
        Self { hit, responses: competitor.filter(|_| competes(model, hit, leader)).or(own), others }
    }

    /// The components' estimate, moved towards the classifier's nearest peak.
    pub fn refine(&self, azimuth: f32) -> f32 {
        let Some(responses) = &self.responses else { return azimuth };
        let ClassifierSettings { azimuth_share, reach_degrees, .. } = responses.settings;
        let nearest = responses.best(|view| azimuth_distance(view, azimuth) < reach_degrees);
        let peak = nearest.and_then(|(view, _)| responses.peak(view));
        peak.and_then(|peak| mean_azimuth([(azimuth, 1.0 - azimuth_share), (peak, azimuth_share)])).unwrap_or(azimuth)
    }
}
