//! Gives each proposed box its class, its final score and a better place, with the box classifier.

use glam::{Vec2Swizzles, Vec4};
use rayon::prelude::*;

use super::nms::{Found, suppress};
use crate::engine::Engine;
use crate::features::{Crop, crop_in_context};
use crate::geometry::BoundingBox;
use crate::model::StarModel;
use crate::model::box_classifier::{BoxClassifier, BoxSettings, Verdict};
use crate::{ImageView, Result};

/// It bounds memory, since a large photo may have thousands of boxes.
const CLASSIFIED_TOGETHER: usize = 256;
/// A smaller image gets as many boxes as one of this size, in megapixels.
const LEAST_MEGAPIXELS: f32 = 0.5;
/// No edge moves farther, as a share of the box's side, so none crosses another.
const MOST_SHIFT: f32 = 0.45;

/// For each image, its proposals and then its objects, best first. An object has one class.
pub(super) async fn choose<'a>(
    engine: &Engine,
    (model, classifier): (&StarModel, &BoxClassifier),
    images: &[ImageView<'_>],
    mut proposals: Vec<Vec<Found<'a>>>,
) -> Result<Vec<Vec<Found<'a>>>> {
    let BoxSettings { density, sure_score, score_weight, response_weight, bias } = classifier.settings;
    for (image, own) in images.iter().zip(&mut proposals) {
        let fewest = (density * (image.pixel_count() as f32 / 1e6).max(LEAST_MEGAPIXELS)) as usize;
        own.truncate(own.partition_point(|found| found.score > sure_score).max(fewest));
    }
    let mut all: Vec<_> = images
        .iter()
        .zip(&mut proposals)
        .flat_map(|(&image, own)| own.iter_mut().map(move |one| (image, one)))
        .collect();
    for some in all.chunks_mut(CLASSIFIED_TOGETHER) {
        let crops: Vec<Crop> = some.par_iter().map(|(image, one)| crop_in_context(*image, &one.bounding_box)).collect();
        some.par_iter_mut().zip(engine.read_boxes(&crops).await?).for_each(|((_, one), features)| {
            let Verdict { label, response, shifts } = classifier.judge(&features);
            let shifts =
                shifts.clamp(Vec4::splat(-MOST_SHIFT), Vec4::splat(MOST_SHIFT)) * one.bounding_box.size().xyxy();
            one.bounding_box = (Vec4::from_array(one.bounding_box.into()) + shifts).to_array().into();
            (one.label, one.score) = (label, bias + score_weight * one.score + response_weight * response);
        });
    }
    let distinct = |(image, mut own): (&ImageView, Vec<Found<'a>>)| {
        own.sort_by(|a, b| b.score.total_cmp(&a.score));
        let boxes = own.into_iter().map(|one| (one, one.bounding_box));
        let kept = suppress(model.nms, boxes, BoundingBox::of_image(image.size()));
        kept.into_iter().map(|(one, bounding_box)| Found { bounding_box, ..one }).collect()
    };
    Ok(images.iter().zip(proposals).map(distinct).collect())
}
