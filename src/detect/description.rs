//! What a detection says beyond its box: its viewpoint, its parts and its 3D box.

use super::nms::Found;
use super::view_choice::{Located, ViewChoice};
use super::{Detection, camera_fit, parts, viewpoint};
use crate::dpm::Hit;
use crate::model::{Component, StarModel};

pub(super) fn describe(model: &StarModel, class: &str, object: &Located, choice: &ViewChoice) -> Detection {
    let &Located { image, hits, found: Found { score, bounding_box, .. } } = object;
    let hit = choice.hit;
    let support = viewpoint::support(model, hit, hits);
    let (azimuth, elevation) = viewpoint::estimate(model, hit, &support);
    let azimuth = azimuth.map(|azimuth| choice.refine(azimuth));
    let (class, component, parts) = (class.into(), hit.component, parts::locate(model, hit, &support));
    let azimuth_period = model.symmetry.azimuth_period().filter(|_| azimuth.is_some());
    let mut detection = Detection {
        class,
        score,
        bounding_box,
        component,
        azimuth,
        azimuth_period,
        elevation,
        parts,
        ..Detection::default()
    };
    model.shape.iter().for_each(|shape| camera_fit::refine(&mut detection, shape, image.size()));
    if azimuth_period == Some(0.0) {
        detection.azimuth = Some(0.0);
    }
    detection
}

/// A window as the search found it.
pub(super) fn raw(model: &StarModel, hit: &Hit) -> Detection {
    let Component { azimuth, elevation, .. } = model.components[hit.component];
    Detection {
        component: hit.component,
        azimuth,
        azimuth_period: azimuth.and(model.symmetry.azimuth_period()),
        elevation,
        parts: parts::locate(model, hit, &[]),
        ..Detection::new(&model.class, hit.score, hit.window(model))
    }
}
