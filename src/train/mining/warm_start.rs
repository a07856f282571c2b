//! First root filters, from objects warped to each root's size against random windows.

use std::collections::BTreeMap;

use fastrand::Rng;
use glam::Vec2;
use image::RgbImage;
use rayon::prelude::*;

use super::examples::{Costs, Examples, Finding, PositiveKey, WindowKey};
use super::loss::avoided;
use crate::dpm::Hit;
use crate::engine::Engine;
use crate::features::{CellGrid, Input, Request};
use crate::model::CELL_SIZE;
use crate::pixels::{cut_out, resized};
use crate::solver::Vector;
use crate::train::cad::scene_renderer::SceneRenderer;
use crate::train::mixture::Mixture;
use crate::train::mixture::template::Transform;
use crate::train::plan::views::InitialPositive;
use crate::train::scenes::scene::Scene;
use crate::{AsImageView, Result};

const MOST_POSITIVES: usize = 200;
const DECODED_TOGETHER: usize = 32;
const BACKGROUND_SCENES: usize = 60;
/// Random windows for each template from each of those scenes.
const WINDOWS: usize = 12;
const TOLERANCE: f64 = 0.05;

pub(crate) struct WarmStart<'a> {
    pub scenes: &'a [Scene],
    pub engine: &'a mut Engine,
    pub renderer: &'a SceneRenderer,
}

impl WarmStart<'_> {
    /// Sets the mixture's weights. `usable` lists the scenes that may give background.
    pub fn run(
        &mut self,
        mixture: &mut Mixture,
        initial: &[Vec<InitialPositive>],
        usable: &[usize],
        cost: Costs,
        rng: &mut Rng,
    ) -> Result<()> {
        let mut examples = Examples::default();
        for (template, initial) in initial.iter().enumerate() {
            let initial: Vec<InitialPositive> = rng.choose_multiple(initial.iter().copied(), MOST_POSITIVES);
            let both_ways = self.warped(mixture, template, &initial)?;
            for ((positive, [plain, flipped]), faces_back) in
                initial.iter().zip(both_ways.clone()).zip(facing(&both_ways))
            {
                let vector = if positive.mirrored.unwrap_or(faces_back) { flipped } else { plain };
                examples.add(
                    Finding::Positive(PositiveKey { object: positive.object, borrower: Some(template) }, vector, None),
                    cost,
                );
            }
        }
        // Photos without the class come first.
        let mut order: Vec<usize> =
            usable.iter().copied().filter(|&index| self.scenes[index].gives_background()).collect();
        rng.shuffle(&mut order);
        order.sort_by_key(|&index| !self.scenes[index].objects.is_empty());
        for &scene in order.iter().take(BACKGROUND_SCENES) {
            self.background(mixture, scene, rng)?.into_iter().for_each(|finding| examples.add(finding, cost));
        }
        examples.solve(&mut mixture.weights, TOLERANCE);
        Ok(())
    }

    /// Each positive's features as it is, and in a mirror.
    fn warped(&mut self, mixture: &Mixture, index: usize, initial: &[InitialPositive]) -> Result<Vec<[Vector; 2]>> {
        let template = &mixture.templates[index];
        let scenes = self.scenes;
        let warp = |(positive, pixels): (&InitialPositive, RgbImage)| {
            let (object, cells) = (positive.object.of(scenes).bounding_box, template.root.as_vec2());
            // Features need one more cell on each side.
            let area = object.grown((Vec2::new(object.width(), object.height()) / cells).into());
            let (corner, size) = (Vec2::new(area.x1, area.y1), Vec2::new(area.width(), area.height()));
            let crop = cut_out(&pixels, corner.round().as_ivec2(), size.round().as_uvec2());
            resized(crop, (template.root + 2).as_uvec2() * CELL_SIZE)
        };
        let mut crops: Vec<RgbImage> = Vec::new();
        for initial in initial.chunks(DECODED_TOGETHER) {
            let indices: Vec<usize> = initial.iter().map(|positive| positive.object.scene).collect();
            crops.par_extend(
                initial.par_iter().zip(self.renderer.pixels(self.engine.recorder(), scenes, &indices)?).map(warp),
            );
        }
        let grids = pollster::block_on(self.engine.read_level(&crops, 0, |_, _| Ok(None)))?;
        let vectors = |grid: &CellGrid| {
            [Transform::Identity, Transform::Mirror]
                .map(|transform| template.vector(index, transform, &grid.cells, &[]))
        };
        Ok(grids.iter().map(vectors).collect())
    }

    fn background(&self, mixture: &Mixture, index: usize, rng: &mut Rng) -> Result<Vec<Finding>> {
        let (scene, model) = (&self.scenes[index], mixture.model(""));
        let (pixels, request) = (scene.pixels()?, Request::features_only(model.interval, 0..i32::MAX));
        let pyramid = &pollster::block_on(self.engine.keep(&[Input::photo(pixels.as_view(), &request)]))?[0];
        let mut regions: Vec<_> = pyramid.regions().collect();
        regions.sort_by_key(|&(_, level, _)| level);
        if regions.is_empty() {
            return Ok(Vec::new());
        }
        let mut hits = BTreeMap::new();
        for draw in 0..WINDOWS * mixture.templates.len() {
            let (template, (piece, level, cells)) = (draw / WINDOWS, regions[rng.usize(..regions.len())]);
            let corner = cells.random_position(rng) - mixture.templates[template].root / 2;
            let hit = Hit::root(&model, mixture.index_of(template, Transform::Identity), (piece, level), corner);
            if scene.labels().all(|object| avoided(object, 0.3).admits(&hit.window(&model))) {
                hits.insert(WindowKey::new(index, &hit), hit);
            }
        }
        let (keys, hits): (Vec<_>, Vec<_>) = hits.into_iter().unzip();
        let windows: Vec<_> = hits.iter().map(|hit| hit.windows(&model, pyramid)).collect();
        let cells = pollster::block_on(self.engine.gather(&windows))?;
        let vectors = hits.iter().zip(&cells).map(|(hit, cells)| mixture.vector(hit, cells));
        Ok(keys.into_iter().zip(vectors).map(|(key, vector)| Finding::Background(key, vector)).collect())
    }
}

/// Splits objects into those that face one way and the others, by the main direction in which they differ from their
/// mirror images. It is found by power iteration.
fn facing(both_ways: &[[Vector; 2]]) -> Vec<bool> {
    const ITERATIONS: usize = 20;
    let difference = |[plain, flipped]: &[Vector; 2]| {
        let pairs = plain.dense.as_flattened().iter().zip(flipped.dense.as_flattened());
        pairs.map(|(&a, &b)| f32::from(a) - f32::from(b)).collect::<Vec<f32>>()
    };
    let length = both_ways.first().map_or(0, |[plain, _]| plain.dense.as_flattened().len());
    let differences = nalgebra::DMatrix::from_iterator(length, both_ways.len(), both_ways.iter().flat_map(difference));
    let similarity = differences.tr_mul(&differences);
    let mut sides = nalgebra::DVector::from_fn(both_ways.len(), |index, _| 1.0 / (1 + index) as f32);
    for _ in 0..ITERATIONS {
        sides = (&similarity * &sides).try_normalize(0.0).unwrap_or(sides);
    }
    sides.iter().map(|&side| side < 0.0).collect()
}
