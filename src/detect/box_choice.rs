//! Gives each proposed box its class, its final score and a better place, with the box classifier or the verifier.

use glam::{Vec2Swizzles, Vec4};
use rayon::prelude::*;

use super::nms::{Found, suppress};
use crate::engine::Engine;
use crate::features::{Crop, crop_in_context};
use crate::geometry::BoundingBox;
use crate::model::Nms;
use crate::model::box_classifier::{BoxClassifier, BoxPrediction, BoxSettings};
use crate::model::verifier::Verifier;
use crate::network::Network;
use crate::{ImageView, Result};

/// It bounds memory, since a large photo may have thousands of boxes.
const CLASSIFIED_TOGETHER: usize = 256;
/// A smaller image gets as many boxes as one of this size, in megapixels.
const LEAST_MEGAPIXELS: f32 = 0.5;
/// No edge moves farther, as a share of the box's side, so none crosses another.
const MOST_SHIFT: f32 = 0.45;

/// What looks at the boxes.
#[derive(Clone, Copy)]
pub(super) enum Stage<'a> {
    Classifier(&'a BoxClassifier, &'a Engine),
    Verifier(&'a Verifier, &'a Network),
}

impl Stage<'_> {
    fn settings(self) -> BoxSettings {
        match self {
            Self::Classifier(classifier, _) => classifier.settings,
            Self::Verifier(verifier, _) => verifier.settings.boxes,
        }
    }

    async fn predict(self, boxes: &[(ImageView<'_>, &mut Found<'_>)]) -> Result<Vec<BoxPrediction>> {
        let boxes = boxes.par_iter().map(|(image, one)| (*image, one.bounding_box));
        match self {
            Self::Classifier(classifier, engine) => {
                let crops: Vec<Crop> = boxes.map(|(image, own)| crop_in_context(image, &own)).collect();
                Ok(engine.read_boxes(&crops).await?.par_iter().map(|features| classifier.predict(features)).collect())
            }
            Self::Verifier(verifier, network) => boxes
                .with_max_len(1)
                .map(|(image, own)| Ok(verifier.predict(&network.features(image, &own)?)))
                .collect(),
        }
    }

    /// For each image, its proposals and then its objects, best first. An object has one class.
    pub async fn choose<'a>(
        self,
        nms: Nms,
        images: &[ImageView<'_>],
        mut proposals: Vec<Vec<Found<'a>>>,
    ) -> Result<Vec<Vec<Found<'a>>>> {
        let BoxSettings { density, sure_score, score_weight, response_weight, bias } = self.settings();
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
            let predictions = self.predict(some).await?;
            for ((_, one), BoxPrediction { label, response, shifts, views }) in some.iter_mut().zip(predictions) {
                let shifts =
                    shifts.clamp(Vec4::splat(-MOST_SHIFT), Vec4::splat(MOST_SHIFT)) * one.bounding_box.size().xyxy();
                let moved: BoundingBox = (Vec4::from_array(one.bounding_box.into()) + shifts).to_array().into();
                if !matches!(self, Self::Verifier(own, _) if moved.iou(&one.bounding_box) > own.settings.steady_overlap)
                {
                    one.bounding_box = moved;
                }
                one.score = bias + score_weight * one.score + response_weight * response;
                (one.label, one.views) = (label, views);
            }
        }
        let distinct = |(image, mut own): (&ImageView, Vec<Found<'a>>)| {
            own.sort_by(|a, b| b.score.total_cmp(&a.score));
            let boxes = own.into_iter().map(|one| (one, one.bounding_box));
            let kept = suppress(nms, boxes, BoundingBox::of_image(image.size()));
            kept.into_iter().map(|(one, bounding_box)| Found { bounding_box, ..one }).collect()
        };
        Ok(images.iter().zip(proposals).map(distinct).collect())
    }
}
