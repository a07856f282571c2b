//! What went right and wrong in each image.

use super::matching::GroundTruth;
use super::{MIN_OVERLAP, check_lists};
use crate::Result;
use crate::data::{Dataset, Object};
use crate::detect::Detection;

/// One image's outcome. Difficult objects and their detections are in none of its lists.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Review {
    /// The detections that found an object.
    pub hits: Vec<Detection>,
    /// Those that found none, or one that was found already.
    pub false_alarms: Vec<Detection>,
    /// The objects that none found.
    pub misses: Vec<Object>,
}

impl Review {
    /// Whether there is a false alarm or a miss.
    pub fn has_mistakes(&self) -> bool {
        !(self.false_alarms.is_empty() && self.misses.is_empty())
    }
}

/// For each image, by the rules of `evaluate`.
pub fn review(dataset: &Dataset, classes: &[&str], detections: &[Vec<Detection>]) -> Result<Vec<Review>> {
    check_lists(dataset, detections)?;
    let mut reviews = vec![Review::default(); detections.len()];
    for truth in classes.iter().map(|class| GroundTruth::new(dataset, class, detections)) {
        let mut missed: Vec<Vec<&Object>> = truth.images.iter().map(|image| image.required().collect()).collect();
        for outcome in truth.judge(MIN_OVERLAP) {
            let Review { hits, false_alarms, .. } = &mut reviews[outcome.image];
            if outcome.found.is_some() { hits } else { false_alarms }.push(outcome.detection.clone());
            missed[outcome.image].retain(|&object| outcome.found.is_none_or(|found| !std::ptr::eq(found, object)));
        }
        reviews.iter_mut().zip(missed).for_each(|(review, own)| review.misses.extend(own.into_iter().cloned()));
    }
    Ok(reviews)
}

impl From<&Detection> for Object {
    /// A label that says what the detection does.
    fn from(found: &Detection) -> Self {
        Self { azimuth: found.azimuth, elevation: found.elevation, ..Self::new(&found.class, found.bounding_box) }
    }
}
