//! The viewpoints that training found, as labels.

use super::instances::{Instance, Origin};
use crate::data::{Clip, Dataset, LabelledImage, Object};
use crate::dense::sorting::Sorted;
use crate::dense::walk::Stop;
use crate::geometry::{BoundingBox, Viewpoint, quantile, wrap_azimuth};
use crate::model::DenseModel;
use crate::train::scenes::scene::Scene;

/// A gap between key views is a hole from 1.5 times the usual one, within these bounds in degrees.
const NARROWEST_HOLE: f32 = 60.0;
const WIDEST_GAP: f32 = 100.0;

/// The azimuths on either side of the widest hole in the ring of key views, if it has one.
pub(super) fn widest_gap(model: &DenseModel) -> Option<[f32; 2]> {
    let mut azimuths: Vec<f32> = model.key_views().iter().map(|view| wrap_azimuth(view.azimuth)).collect();
    azimuths.sort_by(f32::total_cmp);
    azimuths.push(azimuths.first()? + 360.0);
    let (gaps, width) = (azimuths.windows(2), |gap: &[f32]| gap[1] - gap[0]);
    let least = (1.5 * quantile(gaps.clone().map(width), 0.5)).clamp(NARROWEST_HOLE, WIDEST_GAP);
    let widest = gaps.max_by(|a, b| width(a).total_cmp(&width(b))).filter(|gap| width(gap) > least)?;
    Some([widest[0], wrap_azimuth(widest[1])])
}

pub(super) fn frame_object(clip: &Clip, stop: &Stop, class: &str) -> Object {
    let whole = stop.bounding_box.scaled(clip.scale().map(f32::recip));
    let (visible, Viewpoint { azimuth, elevation }) =
        (whole.intersection(&BoundingBox::of_image(clip.full_size)), Viewpoint::of(stop.direction()));
    let object = Object { truncated: visible.area() < 0.9 * whole.area(), ..Object::new(class, visible) };
    Object { azimuth: Some(azimuth), elevation: Some(elevation), ..object }
}

pub(super) fn labelled_photos(scenes: &[Scene], instances: &[Instance], estimates: &[Sorted]) -> Dataset {
    let unsorted = |scene: &Scene| {
        let objects = scene.objects.iter().map(|object| Object {
            azimuth: None,
            elevation: None,
            view_range: None,
            ..object.clone()
        });
        let objects = objects.chain(scene.ignored.iter().cloned()).collect();
        let image = LabelledImage::new(scene.path().unwrap_or("".as_ref()), objects);
        LabelledImage { partly_labelled: scene.partly_labelled, ..image }
    };
    let mut images: Vec<LabelledImage> = scenes.iter().map(unsorted).collect();
    for (instance, estimate) in instances.iter().zip(estimates).filter(|(_, estimate)| estimate.is_clear) {
        if let Origin::Photo(scene, object) = instance.origin {
            images[scene].objects[object].azimuth = Some(Viewpoint::of(estimate.direction).azimuth);
        }
    }
    Dataset::new(images)
}
