//! Pairs detections with labelled objects, by PASCAL VOC's rules.

use std::collections::HashSet;

use crate::data::{Dataset, Object};
use crate::detect::Detection;

/// One class's objects and detections.
pub(super) struct Truth<'a> {
    objects: Vec<Vec<&'a Object>>,
    /// With their images, best first.
    detections: Vec<(usize, &'a Detection)>,
}

pub(super) struct Verdict<'a> {
    pub image: usize,
    pub detection: &'a Detection,
    /// `None` for a false alarm, which includes a second detection of an object.
    pub found: Option<&'a Object>,
}

impl<'a> Truth<'a> {
    pub fn new(dataset: &'a Dataset, class: &str, detections: &'a [Vec<Detection>]) -> Self {
        let objects = dataset.images.iter().map(|image| image.objects.iter().filter(|o| o.class == class).collect());
        let all = detections.iter().enumerate().flat_map(|(image, list)| list.iter().map(move |d| (image, d)));
        let mut detections: Vec<_> = all.filter(|(_, detection)| detection.class == class).collect();
        detections.sort_by(|a, b| b.1.score.total_cmp(&a.1.score));
        Self { objects: objects.collect(), detections }
    }

    /// Objects that must be found.
    pub fn count(&self, wanted: impl Fn(&Object) -> bool) -> usize {
        self.objects.iter().flatten().filter(|object| !object.difficult && wanted(object)).count()
    }

    /// Best first. Detections of difficult objects are left out.
    pub fn judge(&self, min_overlap: f32) -> Vec<Verdict<'a>> {
        let mut taken = HashSet::new();
        let verdicts = self.detections.iter().filter_map(|&(image, detection)| {
            let nearest = self.nearest(image, detection, min_overlap).map(|index| (index, self.objects[image][index]));
            if nearest.is_some_and(|(_, object)| object.difficult) {
                return None;
            }
            let found = nearest.filter(|&(index, _)| taken.insert((image, index))).map(|(_, object)| object);
            Some(Verdict { image, detection, found })
        });
        verdicts.collect()
    }

    /// In percent.
    pub fn top1(&self, min_overlap: f32) -> f64 {
        let mut seen = HashSet::new();
        let best = self.detections.iter().filter(|(image, _)| seen.insert(*image));
        let hits = best.filter(|(image, detection)| self.nearest(*image, detection, min_overlap).is_some()).count();
        100.0 * hits as f64 / self.objects.iter().filter(|objects| !objects.is_empty()).count() as f64
    }

    /// The first of the objects that overlap most, if that is enough.
    fn nearest(&self, image: usize, detection: &Detection, min_overlap: f32) -> Option<usize> {
        let overlaps = self.objects[image].iter().map(|object| object.bounding_box.iou(&detection.bounding_box));
        let best = overlaps.enumerate().rev().max_by(|a, b| a.1.total_cmp(&b.1));
        best.filter(|&(_, overlap)| overlap >= min_overlap).map(|(index, _)| index)
    }
}
