//! Trains the parts' forests on the regions that the generative model finds.

use fastrand::Rng;
use glam::IVec2;
use rayon::prelude::*;

use super::instances::Instance;
use crate::dense::forest::{Tree, Window, window};
use crate::dense::generative::{Observation, Parts};
use crate::features::CellGrid;
use crate::model::dense::{LEAVES, TREES};
use crate::model::{DenseModel, Table};

/// Windows from the backgrounds, and from elsewhere on the objects.
const BACKGROUND_WINDOWS: usize = 9000;
const OBJECT_WINDOWS: usize = 3000;
/// A part with fewer windows gets more, a cell off centre.
const FEWEST_WINDOWS: usize = 400;

/// Adds the objects to every tree's counts, after growing `regrown` trees of each forest anew.
pub(super) fn train(
    model: &mut DenseModel,
    objects: (&[Instance], &[Observation]),
    backgrounds: &[CellGrid],
    regrown: usize,
    rng: &mut Rng,
) {
    let (side, parts) = (model.window(), Parts::of(model));
    let places = objects.0.par_iter().zip(objects.1).map(|(instance, observation)| {
        let cell =
            |place: glam::Vec2| (instance.object.corner() + place * instance.object.size()) / instance.grid.cell_pixels;
        parts.locate(observation).into_iter().map(|(part, place)| (part, cell(place).floor().as_ivec2())).collect()
    });
    let places: Vec<Vec<(usize, IVec2)>> = places.collect();
    let background = |index: usize| {
        let grid = &backgrounds[index % backgrounds.len()];
        window(grid, grid.area.random_position(rng), side)
    };
    let mut others: Vec<Window> = (0..BACKGROUND_WINDOWS).map(background).collect();

    let (nodes, forests) = (model.forests() * TREES * LEAVES, model.forests());
    if model.tables.splits.is_empty() {
        (model.tables.splits, model.tables.leaves) = (Table::zeros(3, nodes), Table::zeros(2, nodes));
    }
    let splits = model.tables.splits.as_mut_slice().as_chunks_mut().0.chunks_mut(LEAVES);
    let leaves = model.tables.leaves.as_mut_slice().as_chunks_mut().0.chunks_mut(LEAVES);
    let mut trees: Vec<_> = splits.zip(leaves).map(|(splits, leaves)| (Tree { splits, leaves }, rng.u64(..))).collect();
    for (part, forest) in (0..forests).zip(trees.chunks_mut(TREES)) {
        let place = |object: usize| places[object].iter().find(|(found, _)| *found == part).map(|(_, at)| *at);
        let seen: Vec<(usize, IVec2)> = (0..places.len()).filter_map(|object| Some((object, place(object)?))).collect();
        let own = seen.iter().cycle().take(seen.len().max(FEWEST_WINDOWS)).enumerate().map(|(index, &(object, at))| {
            let shift = if index < seen.len() { IVec2::ZERO } else { IVec2::new(rng.i32(-1..=1), rng.i32(-1..=1)) };
            window(&objects.0[object].grid, at + shift, side)
        });
        let own: Vec<Window> = own.collect();
        others.truncate(BACKGROUND_WINDOWS);
        others.extend((0..OBJECT_WINDOWS).filter_map(|_| {
            let object = rng.usize(..places.len());
            let at = objects.0[object].grid.area.random_position(rng);
            let is_elsewhere = place(object).is_none_or(|part| part.chebyshev_distance(at) as i32 > side / 2);
            is_elsewhere.then(|| window(&objects.0[object].grid, at, side))
        }));
        rng.shuffle(forest);
        forest.par_iter_mut().enumerate().for_each(|(index, (tree, seed))| {
            if index < regrown {
                tree.grow([&own, &others], &mut Rng::with_seed(*seed));
            }
            tree.count([&own, &others]);
        });
    }
}
