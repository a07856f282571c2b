//! What a detection says beyond its box: its viewpoint, its parts and its 3D box.

use super::second_look::{Subject, Verdict};
use super::suppression::Found;
use super::{Detection, parts, pose, viewpoint};
use crate::model::Model;

pub(super) fn describe(model: &Model, subject: &Subject, second_look: Option<&Verdict>) -> Detection {
    let &Subject { image, hits, found: Found { hit, score, bounding_box } } = subject;
    let hit = second_look.map_or(hit, |verdict| verdict.hit);
    let support = viewpoint::support(model, hit, hits);
    let (azimuth, elevation) = viewpoint::estimate(model, hit, &support);
    let azimuth = azimuth.map(|azimuth| second_look.map_or(azimuth, |verdict| verdict.refine(azimuth)));
    let (class, component, parts) = (model.class.clone(), hit.component, parts::locate(model, hit, &support));
    let azimuth_period = model.azimuth_period.filter(|_| azimuth.is_some());
    let mut detection =
        Detection { class, score, bounding_box, component, azimuth, azimuth_period, elevation, parts, box3d: None };
    pose::refine(&mut detection, model, image.dimensions().into());
    if azimuth_period == Some(0.0) {
        detection.azimuth = Some(0.0);
    }
    detection
}
