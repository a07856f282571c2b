//! Sorts a detector's worst mistakes by their cause, after Hoiem et al. 2012.

use std::collections::BTreeMap;

use serde::Serialize;

use super::matching::Outcome;
use crate::data::Dataset;
use crate::geometry::azimuth_distance;

/// The IoU from which a false alarm is put down to an object.
const TOUCHING: f32 = 0.1;
/// An azimuth that is further than this from its label is the opposite view.
const OPPOSITE_DEGREES: f32 = 135.0;

/// The mistakes among the best detections, of which as many are taken as there are objects.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Mistakes {
    /// False alarms on an object of the class: a poor box, or a second one.
    pub localisation: usize,
    /// False alarms on an object of another class, by that class.
    pub other_classes: BTreeMap<String, usize>,
    /// The other false alarms.
    pub background: usize,
    /// Hits whose azimuth is more than 135 degrees from the label, or from the middle of its range.
    pub opposite_views: usize,
}

pub(super) fn sort(dataset: &Dataset, class: &str, best: &[Outcome]) -> Mistakes {
    let mut mistakes = Mistakes::default();
    for Outcome { image, detection, found } in best {
        if let Some(object) = found {
            let truth = object.azimuth.or(object.view_range.map(|range| range.centre));
            let both = truth.and_then(|truth| Some((truth, detection.azimuth_near(truth)?)));
            mistakes.opposite_views +=
                usize::from(both.is_some_and(|(a, b)| azimuth_distance(a, b) > OPPOSITE_DEGREES));
            continue;
        }
        let single = dataset.images[*image].objects.iter().filter(|object| !object.crowd);
        let overlaps = single.map(|object| (object.bounding_box.iou(&detection.bounding_box), object));
        let touched = overlaps.filter(|(overlap, _)| *overlap >= TOUCHING);
        match touched.max_by(|a, b| a.1.is(class).cmp(&b.1.is(class)).then(a.0.total_cmp(&b.0))) {
            Some((_, object)) if object.is(class) => mistakes.localisation += 1,
            Some((_, object)) => *mistakes.other_classes.entry(object.class.clone()).or_default() += 1,
            None => mistakes.background += 1,
        }
    }
    mistakes
}
