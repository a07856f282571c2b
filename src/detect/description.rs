//! What a detection says beyond its box: its viewpoint, its parts and its 3D box.

use super::nms::Found;
use super::view_choice::{Located, ViewChoice};
use super::{DetectOptions, Detection, camera_fit, parts, viewpoint};
use crate::dpm::Hit;
use crate::model::{Common, Component, StarModel};

pub(super) fn describe(
    model: &StarModel,
    class: &Common,
    (object, choice): (&Located, &ViewChoice),
    options: &DetectOptions,
) -> Detection {
    let mut detection = in_view(model, &class.class, object, choice);
    // A faint object's view is never clear, and a view without a window scores below the lowest useful score.
    let most = (choice.hit.score - model.recall_threshold).max(0.0);
    detection.view_margin = detection.azimuth.map(|_| choice.others.first().map_or(most, |(lack, _)| lack.min(most)));
    if options.for_tracking {
        let other = |&(lack, hit): &(f32, &Hit)| (lack, in_view(model, &class.class, object, &ViewChoice::of(hit)));
        detection.trace.other_views = choice.others.iter().map(other).collect();
        detection.trace.is_weak = detection.score <= options.sure_threshold(class);
    }
    detection
}

fn in_view(model: &StarModel, class: &str, object: &Located, choice: &ViewChoice) -> Detection {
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
