//! A dense model's detections.

use glam::{Vec2, Vec3};
use image::RgbImage;

use super::suppression::suppress;
use super::{DetectOptions, DetectedPart, Detection};
use crate::dense::{Candidate, Evidence, Finder, OBJECT_CELLS};
use crate::engine::Engine;
use crate::features::Pyramid;
use crate::geometry::BoundingBox;
use crate::gpu::Recorder;
use crate::model::{DenseModel, Model, Shape};
use crate::{Error, Result};

/// A detection's score is the verifier's, plus this much for each unit of vote above a half.
const VOTE_WEIGHT: f32 = 0.5;

pub(super) struct DenseDetector {
    /// Without its dense statistics and its shape, which follow.
    model: Model,
    dense: DenseModel,
    shape: Shape,
    finder: Finder,
    /// Each part's middle, in the object frame.
    positions: Vec<Vec3>,
}

impl DenseDetector {
    pub fn new(recorder: &mut Recorder, mut model: Model) -> Result<Self> {
        model.validate()?;
        let parts = model.dense.take().zip(model.shape.take());
        let (dense, shape) = parts.ok_or_else(|| Error::InvalidModel("it is not a dense model".into()))?;
        let middle = |part: usize| {
            let sum: glam::Vec4 = dense.points_of(part).map(|point| point.position.extend(1.0)).sum();
            sum.truncate() / sum.w.max(1.0)
        };
        let positions = (0..dense.parts).map(middle).collect();
        Ok(Self {
            finder: Finder::new(recorder, &dense, &shape, model.interval)?,
            model,
            dense: *dense,
            shape,
            positions,
        })
    }

    /// For each image, best first.
    pub async fn detect(
        &self,
        engine: &Engine,
        images: &[&RgbImage],
        options: &DetectOptions,
    ) -> Result<Vec<Vec<Detection>>> {
        // A box's longer side lies between that of a square and three times as much.
        let side = |level: i32| OBJECT_CELLS.sqrt() * Pyramid::cell_pixels(level, self.model.interval);
        let levels = options.levels_where(&self.model, |level| options.admits(0.7 * side(level), 3.0 * side(level)));
        let found = self.finder.search(engine, images, levels, |evidence| self.verified(&evidence, options)).await?;
        let survivors = |(image, found): (&&RgbImage, Vec<Vec<Detection>>)| {
            let (mut found, frame) = (found.concat(), BoundingBox::of_image(image.dimensions().into()));
            found.sort_by(|a, b| b.score.total_cmp(&a.score));
            let kept = suppress(&self.model, found.into_iter().map(|found| (found.clone(), found.bounding_box)), frame);
            kept.into_iter()
                .filter(|(_, kept)| options.wants(kept))
                .map(|(detection, bounding_box)| Detection { bounding_box, ..detection })
                .collect()
        };
        Ok(images.iter().zip(found).map(survivors).collect())
    }

    fn verified(&self, evidence: &Evidence, options: &DetectOptions) -> Vec<Detection> {
        let (Self { model, dense, shape, finder, positions }, mut found) = (self, Vec::new());
        for Candidate { grid, bounding_box, vote, score, .. } in evidence.verify(&finder.verifier) {
            let grid = &evidence.grids[grid];
            let score = score + VOTE_WEIGHT * (vote - 0.5) + model.size_bias * (model.size_share(grid.level) - 0.5);
            if score <= options.threshold_for(model) || score.is_nan() {
                continue;
            }
            let (viewpoint, centres) = finder.describe(dense, shape, grid, &bounding_box);
            let parts = centres.into_iter().filter_map(|(part, centre)| {
                let bounding_box = BoundingBox::around(centre, Vec2::splat(dense.window() as f32 * grid.cell_pixels));
                let position = Some(positions.get(part)?.to_array());
                Some(DetectedPart { id: part as u32, bounding_box, position, anchor: centre.into() })
            });
            let post_warp = dense.bounds(shape, viewpoint.angles).onto(&bounding_box);
            let corners = shape.corners().map(|corner| dense.camera(viewpoint.angles).project(corner));
            found.push(Detection {
                component: viewpoint.nearest(),
                azimuth: Some(viewpoint.angles[0]),
                elevation: Some(viewpoint.angles[1]),
                parts: parts.collect(),
                box3d: Some(corners.map(|corner| post_warp.transform_point2(corner).into())),
                ..Detection::new(&model.class, score, bounding_box)
            });
        }
        found
    }
}
