//! A second look at a detection's box, by a classifier that was trained only to tell views apart. The components must
//! also tell objects from clutter, and often score the front and the rear alike.

use image::RgbImage;
use rayon::prelude::*;

use super::pooling::SAME_OBJECT;
use super::suppression::Found;
use super::{NEIGHBOUR_DEGREES, Responses, box_prediction};
use crate::Result;
use crate::dpm::Hit;
use crate::engine::Engine;
use crate::features::patch;
use crate::geometry::{BoundingBox, azimuth_distance, mean_azimuth};
use crate::model::Model;

/// The score that a response of 1 is worth when views compete.
const WEIGHT: f32 = 6.0;
/// The classifier's share in the final azimuth, and how far from the components' estimate its peak is looked for.
const SHARE: f32 = 0.8;
const REACH_DEGREES: f32 = 20.0;
/// It bounds memory, since a low threshold in a large photo gives thousands of boxes.
const LOOKED_AT_TOGETHER: usize = 256;

/// An object, with its image and all of the model's hits there, best first.
pub(super) struct Subject<'a> {
    pub image: &'a RgbImage,
    pub hits: &'a [Hit],
    pub found: Found<'a>,
}

/// The window whose view wins on one object, and the responses to the box that goes with that view.
pub(super) struct Verdict<'a> {
    pub hit: &'a Hit,
    responses: Responses,
}

/// One for each subject, or none if the model has no classifier.
///
/// A wrong view draws a box that flatters it, so the box of the best rival view is looked at too.
pub(super) async fn look<'a>(engine: &Engine, model: &Model, subjects: &[&Subject<'a>]) -> Result<Vec<Verdict<'a>>> {
    let Some(classifier) = &model.view_classifier else { return Ok(Vec::new()) };
    let mut verdicts = Vec::new();
    for subjects in subjects.chunks(LOOKED_AT_TOGETHER) {
        let prepare = |&&Subject { image, hits, ref found }: &&Subject<'a>| {
            let (candidates, frame) =
                (candidates(model, found.hit, hits), BoundingBox::of_image(image.dimensions().into()));
            let rival = candidates.iter().find(|hit| is_rival(model, hit, found.hit));
            let boxes: Vec<_> = [found.bounding_box]
                .into_iter()
                .chain(rival.map(|hit| box_prediction::predict(model, hit, &frame)))
                .collect();
            let patches: Vec<RgbImage> =
                boxes.par_iter().map(|object| patch(image, object, classifier.grid.into())).collect();
            ((candidates, patches.len() > 1), patches)
        };
        let (looks, patches): (Vec<_>, Vec<_>) = subjects.par_iter().map(prepare).unzip();
        let patches: Vec<RgbImage> = patches.into_iter().flatten().collect();
        let mut responses = Responses::of(classifier, &engine.read_patches(&patches).await?).into_iter();
        verdicts.extend(subjects.iter().zip(looks).filter_map(|(subject, (candidates, has_rival))| {
            let (own, rival) = (responses.next()?, has_rival.then(|| responses.next()).flatten());
            Some(Verdict::new(model, subject.found.hit, &candidates, own, rival))
        }));
    }
    Ok(verdicts)
}

/// The windows on the object that `leader` found, best first.
fn candidates<'a>(model: &Model, leader: &Hit, hits: &'a [Hit]) -> Vec<&'a Hit> {
    let (window, floor) = (leader.window(model), model.recall_threshold);
    let weaker = hits[hits.partition_point(|hit| hit.score > leader.score)..].iter();
    weaker.take_while(|hit| hit.score > floor).filter(|hit| hit.window(model).iou(&window) >= SAME_OBJECT).collect()
}

fn is_rival(model: &Model, a: &Hit, b: &Hit) -> bool {
    degrees_apart(model, a, b) > NEIGHBOUR_DEGREES
}

fn degrees_apart(model: &Model, a: &Hit, b: &Hit) -> f32 {
    let [a, b] = [a, b].map(|hit| model.components[hit.component].azimuth);
    a.zip(b).map_or(0.0, |(a, b)| azimuth_distance(a, b))
}

impl<'a> Verdict<'a> {
    fn new(model: &Model, leader: &'a Hit, candidates: &[&'a Hit], own: Responses, rival: Option<Responses>) -> Self {
        let response =
            |azimuth: f32| own.support_for(azimuth).midpoint(rival.as_ref().unwrap_or(&own).support_for(azimuth));
        let bonus: Vec<f32> = model.components.iter().map(|one| WEIGHT * one.azimuth.map_or(0.0, response)).collect();
        let merit = |hit: &Hit| hit.score + bonus[hit.component];
        let winner = candidates.iter().copied().max_by(|a, b| merit(a).total_cmp(&merit(b))).unwrap_or(leader);
        // The components place the parts best where they score best.
        let is_near = |hit: &&Hit| degrees_apart(model, hit, winner) <= NEIGHBOUR_DEGREES / 2.0;
        let hit = candidates.iter().copied().find(is_near).unwrap_or(winner);
        Self { hit, responses: rival.filter(|_| is_rival(model, hit, leader)).unwrap_or(own) }
    }

    /// The components' estimate, moved towards the classifier's nearest peak.
    pub fn refine(&self, azimuth: f32) -> f32 {
        let nearest = self.responses.best(|view| azimuth_distance(view, azimuth) < REACH_DEGREES);
        let peak = nearest.and_then(|(view, _)| self.responses.peak(view));
        peak.and_then(|peak| mean_azimuth([(azimuth, 1.0 - SHARE), (peak, SHARE)])).unwrap_or(azimuth)
    }
}
