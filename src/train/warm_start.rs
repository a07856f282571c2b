//! First root filters, from objects warped to each root's size against random windows.

use std::collections::BTreeMap;

use fastrand::Rng;
use glam::Vec2;
use image::RgbImage;
use rayon::prelude::*;

use super::examples::{Costs, Examples, Finding};
use super::loss::avoided;
use super::mixture::Mixture;
use super::scene::Scene;
use super::studio::Studio;
use super::views::Seed;
use crate::Result;
use crate::data::{cut_out, resized};
use crate::dpm::Hit;
use crate::engine::{Engine, Grid};
use crate::features::{Input, Request};
use crate::model::CELL_SIZE;
use crate::solver::Vector;

const MOST_SEEDS: usize = 200;
const DECODED_TOGETHER: usize = 32;
const BACKGROUND_SCENES: usize = 60;
/// Random windows for each template from each of those scenes.
const WINDOWS: usize = 12;
const TOLERANCE: f64 = 0.05;

pub(super) struct WarmStart<'a> {
    pub scenes: &'a [Scene],
    pub engine: &'a mut Engine,
    pub studio: &'a Studio,
}

impl WarmStart<'_> {
    /// Sets the mixture's weights. `usable` lists the scenes that may give background.
    pub fn run(
        &mut self,
        mixture: &mut Mixture,
        seeds: &[Vec<Seed>],
        usable: &[usize],
        cost: Costs,
        rng: &mut Rng,
    ) -> Result<()> {
        let mut examples = Examples::default();
        for (template, seeds) in seeds.iter().enumerate() {
            let seeds: Vec<Seed> = rng.choose_multiple(seeds.iter().copied(), MOST_SEEDS);
            let both_ways = self.warped(mixture, template, &seeds)?;
            for ((seed, [plain, flipped]), faces_back) in seeds.iter().zip(both_ways.clone()).zip(facing(&both_ways)) {
                let vector = if seed.mirrored.unwrap_or(faces_back) { flipped } else { plain };
                examples.add(Finding::Truth((seed.object, Some(template)), vector, None), cost);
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

    /// Each seed's features as it is, and in a mirror.
    fn warped(&mut self, mixture: &Mixture, index: usize, seeds: &[Seed]) -> Result<Vec<[Vector; 2]>> {
        let template = &mixture.templates[index];
        let scenes = self.scenes;
        let warp = |(Seed { object: (scene, object), .. }, pixels): (&Seed, RgbImage)| {
            let (object, cells) = (scenes[*scene].objects[*object].bounding_box, template.root.as_vec2());
            // Features need one more cell on each side.
            let area = object.grown((Vec2::new(object.width(), object.height()) / cells).into());
            let (corner, size) = (Vec2::new(area.x1, area.y1), Vec2::new(area.width(), area.height()));
            let patch = cut_out(&pixels, corner.round().as_ivec2(), size.round().as_uvec2());
            resized(patch, (template.root + 2).as_uvec2() * CELL_SIZE)
        };
        let mut patches: Vec<RgbImage> = Vec::new();
        for seeds in seeds.chunks(DECODED_TOGETHER) {
            let indices: Vec<usize> = seeds.iter().map(|seed| seed.object.0).collect();
            patches.par_extend(
                seeds.par_iter().zip(self.studio.pixels(self.engine.recorder(), scenes, &indices)?).map(warp),
            );
        }
        let grids =
            pollster::block_on(self.engine.read_level(&patches.iter().collect::<Vec<_>>(), 0, |_, _| Ok(None)))?;
        let vectors = |grid: &Grid| [false, true].map(|mirrored| template.vector(index, mirrored, &grid.cells, &[]));
        Ok(grids.iter().map(vectors).collect())
    }

    fn background(&self, mixture: &Mixture, index: usize, rng: &mut Rng) -> Result<Vec<Finding>> {
        let (scene, model) = (&self.scenes[index], mixture.model(""));
        let (pixels, request) = (scene.pixels()?, Request::features_only(model.interval, 0..i32::MAX));
        let pyramid = &pollster::block_on(self.engine.keep(&[Input::photo(&pixels, &request)]))?[0];
        let mut regions: Vec<_> = pyramid.regions().collect();
        regions.sort_by_key(|&(_, level, _)| level);
        if regions.is_empty() {
            return Ok(Vec::new());
        }
        let mut hits = BTreeMap::new();
        for draw in 0..WINDOWS * mixture.templates.len() {
            let (template, (piece, level, cells)) = (draw / WINDOWS, regions[rng.usize(..regions.len())]);
            let corner = (cells.random_position(rng) - mixture.templates[template].root / 2).to_array();
            let hit = Hit::root(&model, mixture.component(template, false), (piece, level), corner.into());
            if scene.labels().all(|object| avoided(object, 0.3).admits(&hit.window(&model))) {
                hits.insert((index, hit.component, hit.level, corner), hit);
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
