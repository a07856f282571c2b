//! The viewpoints that training found, as labels.

use super::instances::{Instance, Origin};
use crate::data::{Clip, Dataset, LabelledImage, Object};
use crate::dense::viewpoints::Estimate;
use crate::dense::walk::Stop;
use crate::geometry::{BoundingBox, view_angles};
use crate::train::scene::Scene;

/// A photo's viewpoint is written out if its key view leads the best one elsewhere by this much.
const LEAST_LEAD: f32 = 0.7;

pub(super) fn frame_object(clip: &Clip, stop: &Stop, class: &str) -> Object {
    let whole = stop.bounding_box.scaled(clip.scale().map(f32::recip));
    let (visible, [azimuth, elevation]) =
        (whole.intersection(&BoundingBox::of_image(clip.full_size)), view_angles(stop.direction()));
    let object = Object { truncated: visible.area() < 0.9 * whole.area(), ..Object::new(class, visible) };
    Object { azimuth: Some(azimuth), elevation: Some(elevation), ..object }
}

pub(super) fn labelled_photos(
    scenes: &[Scene],
    instances: &[Instance],
    estimates: &[Estimate],
    class: &str,
) -> Dataset {
    let unsorted = |scene: &Scene| {
        let objects = scene.objects.iter().map(|object| Object {
            azimuth: None,
            elevation: None,
            view_range: None,
            ..object.clone()
        });
        let ignored = scene.ignored.iter().map(|&ignored| Object { difficult: true, ..Object::new(class, ignored) });
        LabelledImage::new(scene.path().unwrap_or("".as_ref()), objects.chain(ignored).collect())
    };
    let mut images: Vec<LabelledImage> = scenes.iter().map(unsorted).collect();
    for (instance, estimate) in instances.iter().zip(estimates).filter(|(_, estimate)| estimate.lead >= LEAST_LEAD) {
        if let Origin::Photo(scene, object) = instance.origin {
            images[scene].objects[object].azimuth = Some(view_angles(estimate.direction)[0]);
        }
    }
    Dataset::new(images)
}
