//! A dense model's detections.

use glam::{Vec2, Vec3};

use super::nms::suppress;
use super::{DetectOptions, DetectedPart, Detection};
use crate::dense::{Candidate, Finder, OBJECT_CELLS, Proposals};
use crate::engine::Engine;
use crate::features::Pyramid;
use crate::geometry::BoundingBox;
use crate::gpu::Recorder;
use crate::model::DenseModel;
use crate::{ImageView, Result};

pub(super) struct DenseDetector {
    model: DenseModel,
    finder: Finder,
    /// Each part's middle, in the object frame.
    positions: Vec<Vec3>,
}

impl DenseDetector {
    pub fn new(recorder: &mut Recorder, model: DenseModel) -> Result<Self> {
        model.validate()?;
        let middle = |part: usize| {
            let sum: glam::Vec4 = model.points_of(part).map(|point| point.position.extend(1.0)).sum();
            sum.truncate() / sum.w.max(1.0)
        };
        Ok(Self { finder: Finder::new(recorder, &model)?, positions: (0..model.parts).map(middle).collect(), model })
    }

    /// For each image, best first.
    pub async fn detect(
        &self,
        engine: &Engine,
        images: &[ImageView<'_>],
        options: &DetectOptions,
    ) -> Result<Vec<Vec<Detection>>> {
        // A box's longer side lies between that of a square and three times as much.
        let side = |level: i32| OBJECT_CELLS.sqrt() * Pyramid::cell_pixels(level, self.model.interval);
        let levels = options.levels_where(&self.model, |level| options.admits(0.7 * side(level), 3.0 * side(level)));
        let found = self.finder.search(engine, images, levels, |proposals| self.verified(&proposals, options)).await?;
        let survivors = |(image, found): (&ImageView, Vec<Vec<Detection>>)| {
            let (mut found, frame) = (found.concat(), BoundingBox::of_image(image.size()));
            found.sort_by(|a, b| b.score.total_cmp(&a.score));
            let kept =
                suppress(self.model.nms, found.into_iter().map(|found| (found.clone(), found.bounding_box)), frame);
            kept.into_iter()
                .filter(|(_, kept)| options.wants(kept))
                .map(|(detection, bounding_box)| Detection { bounding_box, ..detection })
                .collect()
        };
        Ok(images.iter().zip(found).map(survivors).collect())
    }

    fn verified(&self, proposals: &Proposals, options: &DetectOptions) -> Vec<Detection> {
        let (Self { model, finder, positions }, mut found) = (self, Vec::new());
        for Candidate { grid, bounding_box, vote, score, .. } in proposals.verify(&finder.verifier) {
            let grid = &proposals.grids[grid];
            let score = score
                + model.settings.vote_weight * (vote - 0.5)
                + model.size_bias * (model.size_share(grid.level) - 0.5);
            if score <= options.threshold_for(model) || score.is_nan() {
                continue;
            }
            let (viewpoint, centres) = finder.describe(model, grid, &bounding_box);
            let parts = centres.into_iter().filter_map(|(part, centre)| {
                let bounding_box = BoundingBox::around(centre, Vec2::splat(model.window() as f32 * grid.cell_pixels));
                let position = Some(positions.get(part)?.to_array());
                Some(DetectedPart { id: part as u32, bounding_box, position, anchor: centre.into() })
            });
            let post_warp = model.bounds(viewpoint.angles).onto(&bounding_box);
            let corners = model.shape.corners().map(|corner| model.camera(viewpoint.angles).project(corner));
            found.push(Detection {
                component: viewpoint.nearest(),
                azimuth: Some(viewpoint.angles.azimuth),
                elevation: Some(viewpoint.angles.elevation),
                parts: parts.collect(),
                box3d: Some(corners.map(|corner| post_warp.transform_point2(corner).into())),
                ..Detection::new(&model.class, score, bounding_box)
            });
        }
        found
    }
}
