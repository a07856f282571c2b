//! Pairs detections with labelled objects, by the rules of the labels' benchmark.

use std::collections::HashSet;

use crate::data::{Dataset, KITTI_GRADES, Object, Protocol, same_class};
use crate::detect::Detection;
use crate::geometry::BoundingBox;

/// KITTI leaves out what is lower than its last grade admits.
const KITTI_MIN_HEIGHT: f32 = KITTI_GRADES[2].min_height;

/// One class's objects and detections.
#[derive(Clone)]
pub(super) struct GroundTruth<'a> {
    pub images: Vec<ImageLabels>,
    /// With their images, best first.
    pub detections: Vec<(usize, &'a Detection)>,
}

#[derive(Clone)]
pub(super) struct ImageLabels {
    pub protocol: Protocol,
    pub objects: Vec<Object>,
}

pub(super) struct Outcome<'a> {
    pub image: usize,
    pub detection: &'a Detection,
    /// `None` for a false alarm, which includes a second detection of an object.
    pub found: Option<&'a Object>,
}

/// IoU or, for a crowd, the share of the detection that lies in it. The references compute it in f64.
pub(super) fn overlap(detection: &Detection, object: &Object) -> f64 {
    let side = |low: f32, high: f32| (f64::from(high) - f64::from(low)).max(0.0);
    let area = |b: &BoundingBox| side(b.x1, b.x2) * side(b.y1, b.y2);
    let (own, other) = (&detection.bounding_box, &object.bounding_box);
    let common = area(&own.intersection(other));
    let whole = if object.crowd { area(own) } else { area(own) + area(other) - common };
    if common > 0.0 { common / whole } else { 0.0 }
}

impl ImageLabels {
    fn is_required(&self, object: &Object) -> bool {
        !object.difficult && (self.protocol != Protocol::Kitti || object.bounding_box.height() > KITTI_MIN_HEIGHT)
    }

    pub fn required(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(|object| self.is_required(object))
    }

    /// The object that a detection is put down to. `is_taken` tells those that better detections have found.
    fn pair(&self, detection: &Detection, min_overlap: f64, is_taken: impl Fn(usize) -> bool) -> Option<usize> {
        let overlaps = self.objects.iter().map(|object| (object, overlap(detection, object))).enumerate();
        let near = overlaps.filter(|(_, (_, overlap))| *overlap >= min_overlap);
        let best = if self.protocol == Protocol::Voc {
            // The first of the nearest, even if it is taken.
            near.rev().max_by(|(_, a), (_, b)| b.0.crowd.cmp(&a.0.crowd).then(a.1.total_cmp(&b.1)))
        } else {
            let free = near.filter(|&(index, (object, _))| object.crowd || !is_taken(index));
            free.max_by(|(_, a), (_, b)| self.is_required(a.0).cmp(&self.is_required(b.0)).then(a.1.total_cmp(&b.1)))
        };
        best.map(|(index, _)| index)
    }
}

impl<'a> GroundTruth<'a> {
    pub fn new(dataset: &Dataset, class: &str, detections: &'a [Vec<Detection>]) -> Self {
        let images = dataset
            .images
            .iter()
            .map(|image| ImageLabels { protocol: image.protocol, objects: image.objects_for(class) });
        let all = detections.iter().enumerate().flat_map(|(image, list)| list.iter().map(move |d| (image, d)));
        let mut detections: Vec<_> = all.filter(|(_, detection)| same_class(&detection.class, class)).collect();
        detections.sort_by(|a, b| b.1.score.total_cmp(&a.1.score));
        Self { images: images.collect(), detections }
    }

    /// As PASCAL3D+ sees VOC's labels: a detection of a difficult object is a false alarm.
    pub fn without_difficult(&self) -> Self {
        let mut truth = self.clone();
        for image in truth.images.iter_mut().filter(|image| image.protocol == Protocol::Voc) {
            image.objects.retain(|object| object.crowd || !object.difficult);
        }
        truth
    }

    /// Objects that must be found.
    pub fn count(&self, wanted: impl Fn(&Object) -> bool) -> usize {
        self.images.iter().flat_map(ImageLabels::required).filter(|object| wanted(object)).count()
    }

    /// Best first. Detections of objects that are not required are left out.
    pub fn judge(&self, min_overlap: f64) -> Vec<Outcome<'_>> {
        let mut taken = HashSet::new();
        let outcomes = self.detections.iter().filter_map(|&(image, detection)| {
            let truth = &self.images[image];
            if truth.protocol == Protocol::Kitti && detection.bounding_box.height() < KITTI_MIN_HEIGHT {
                return None;
            }
            let Some(index) = truth.pair(detection, min_overlap, |index| taken.contains(&(image, index))) else {
                return Some(Outcome { image, detection, found: None });
            };
            let (object, is_first) = (&truth.objects[index], taken.insert((image, index)));
            truth.is_required(object).then_some(Outcome { image, detection, found: is_first.then_some(object) })
        });
        outcomes.collect()
    }

    /// In percent.
    pub fn top1(&self, min_overlap: f64) -> f64 {
        let single = |image: usize| self.images[image].objects.iter().filter(|object| !object.crowd);
        let mut seen = HashSet::new();
        let best = self.detections.iter().filter(|(image, _)| seen.insert(*image));
        let hits =
            best.filter(|(image, detection)| single(*image).any(|object| overlap(detection, object) >= min_overlap));
        100.0 * hits.count() as f64
            / (0..self.images.len()).filter(|&image| single(image).next().is_some()).count() as f64
    }
}
