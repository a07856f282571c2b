//! The features of boxes in photos, as the box classifier sees them, and what they tell of a class.

use nalgebra::DVector;
use rayon::prelude::*;

use crate::engine::Engine;
use crate::features::{Crop, crop_in_context};
use crate::geometry::BoundingBox;
use crate::model::box_classifier::BOX_FEATURES;
use crate::train::scenes::scene::Scene;
use crate::{AsImageView, Result};

const DECODED_TOGETHER: usize = 16;
/// Fewer objects do not show whether a class has a top, and more add nothing.
const FEWEST_OBJECTS: usize = 20;
const MOST_OBJECTS: usize = 100;
/// The mean cosine of a pair. Most of VOC2007's classes have over 0.03, and things that lie on a table under 0.02.
const LEAST_AGREEMENT: f32 = 0.025;

/// Each box comes with its scene, whose boxes follow one another.
pub(crate) fn read_boxes(engine: &Engine, scenes: &[Scene], boxes: &[(usize, BoundingBox)]) -> Result<Vec<Vec<f32>>> {
    let crops = |own: &&[(usize, BoundingBox)]| {
        let pixels = scenes[own[0].0].pixels()?;
        Ok(own.par_iter().map(|(_, bounding_box)| crop_in_context(pixels.as_view(), bounding_box)).collect())
    };
    let mut features = Vec::new();
    for some in boxes.chunk_by(|a, b| a.0 == b.0).collect::<Vec<_>>().chunks(DECODED_TOGETHER) {
        let crops: Vec<Vec<Crop>> = some.par_iter().map(crops).collect::<Result<_>>()?;
        features.extend(pollster::block_on(engine.read_boxes(&crops.into_iter().flatten().collect::<Vec<_>>()))?);
    }
    Ok(features)
}

/// Whether the objects have no top: those of one class do not agree in how they differ from themselves upside down.
pub(crate) fn lie_at_any_angle(engine: &Engine, scenes: &[Scene], classes: &[String]) -> Result<bool> {
    let all = scenes.iter().enumerate().flat_map(|(index, scene)| scene.objects.iter().map(move |own| (index, own)));
    let whole: Vec<_> = all.filter(|(_, object)| !object.truncated).collect();
    let has_view = whole.iter().any(|(_, object)| object.azimuth.is_some() || object.view_range.is_some());
    if has_view || whole.len() < FEWEST_OBJECTS {
        return Ok(false);
    }
    let chosen: Vec<_> = whole.iter().step_by(whole.len().div_ceil(MOST_OBJECTS)).collect();
    let flips = chosen.iter().flat_map(|(scene, object)| {
        let BoundingBox { x1, y1, x2, y2 } = object.bounding_box;
        [[x1, y1, x2, y2], [x2, y1, x1, y2], [x1, y2, x2, y1], [x2, y2, x1, y1]].map(|edges| (*scene, edges.into()))
    });
    let features = read_boxes(engine, scenes, &flips.collect::<Vec<_>>())?;
    let difference = |four: &[Vec<f32>]| {
        DVector::from_fn(BOX_FEATURES[0], |at, _| four[0][at] + four[1][at] - four[2][at] - four[3][at])
            .try_normalize(0.0)
    };
    let (mut cosines, mut pairs) = (0.0, 0.0);
    for class in classes {
        let own = features.chunks(4).zip(&chosen).filter(|(_, (_, object))| object.is(class));
        let add = |(sum, count), one| (sum + one, count + 1.0);
        let (sum, count): (DVector<f32>, f32) =
            own.filter_map(|(four, _)| difference(four)).fold((DVector::zeros(BOX_FEATURES[0]), 0.0), add);
        (cosines, pairs) = (cosines + sum.norm_squared() - count, pairs + count * (count - 1.0));
    }
    Ok(cosines < LEAST_AGREEMENT * pairs)
}
