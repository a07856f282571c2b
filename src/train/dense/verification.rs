//! Trains the verifier against the candidates that the votes propose. It learns a change to the weights so far, so an
//! update needs none of the earlier examples.

use fastrand::Rng;
use rayon::prelude::*;

use super::instances::Instance;
use crate::data::Object;
use crate::dense::generative::Observation;
use crate::dense::verifier::Verifier;
use crate::dense::{Candidate, Proposals};
use crate::geometry::BoundingBox;
use crate::model::{DenseModel, Table};
use crate::solver::{self, Alternative, Example, Vector};
use crate::train::mining::loss::avoided;

pub(super) const ROUNDS: usize = 4;
/// An object trains each key view that has this weight in its morph.
const LEAST_WEIGHT: f32 = 0.2;
/// The SVM's C, summed over a key view's objects, and a negative's share of an object's.
const COST: f32 = 2.5;
const NEGATIVE_SHARE: f32 = 0.3;
/// The IoU with an object up to which a box is a negative.
const BACKGROUND_OVERLAP: f32 = 0.3;
const POOR_FIT: f32 = 0.6;
/// Objects are repeated, a little shifted, until each key view has about this many.
const FEWEST_IN_VIEW: usize = 30;
const NEGATIVES_A_ROUND: usize = 6000;

/// A scene's proposals, and the objects of the class in it.
pub(super) type Searched = (Proposals, Vec<Object>);

fn jittered(object: &BoundingBox, share: f32, rng: &mut Rng) -> BoundingBox {
    let edges: [f32; 4] = (*object).into();
    std::array::from_fn::<_, 4, _>(|edge| edges[edge] + share * object.size()[edge % 2] * (2.0 * rng.f32() - 1.0))
        .into()
}

pub(super) fn train(
    model: &DenseModel,
    (instances, observations): (&[Instance], &[Observation]),
    scenes: &[Searched],
    rng: &mut Rng,
    mut progress: impl FnMut(usize),
) -> Table {
    let (before, mut change, views) = (Verifier::of(model), Verifier::blank(model), model.mesh.views.len());
    let score_before = |vector: &Vector| before.blocks[vector.block].score(vector);
    let repeats = (FEWEST_IN_VIEW * views).div_ceil(instances.len());
    let cost = COST * views as f32 / (repeats * instances.len()).max(model.tables.exemplars.ncols()) as f32;
    let mut examples = Vec::new();
    for ((instance, Observation { viewpoint, .. }), repeat) in
        instances.iter().zip(observations).flat_map(|o| (0..repeats).map(move |r| (o, r)))
    {
        let vector =
            before.vector(&instance.grid, &jittered(&instance.object, if repeat == 0 { 0.0 } else { 0.02 }, rng));
        for (&block, weight) in
            viewpoint.corners.iter().zip(viewpoint.weights).filter(|(_, weight)| *weight >= LEAST_WEIGHT)
        {
            let vector = Vector { block, ..vector.clone() };
            let loss = 1.0 - score_before(&vector);
            examples.push(Example::new(Some(vector), cost * weight));
            examples.last_mut().into_iter().for_each(|example| example.add(Alternative::new(None, loss)));
        }
    }

    let mut current = before.clone();
    for round in 0..ROUNDS {
        progress(round);
        let mut negatives = poor_fits(&current, (instances, observations), rng);
        negatives.extend(false_alarms(&current, scenes, rng));
        examples.extend(negatives.into_iter().map(|vector| {
            let (loss, mut example) = (1.0 + score_before(&vector), Example::new(None, cost * NEGATIVE_SHARE));
            example.add(Alternative::new(Some(vector), loss));
            example
        }));
        solver::solve(&mut change.blocks, &mut examples.iter_mut().collect::<Vec<_>>(), 0.02);
        examples.iter_mut().for_each(|example| example.prune(0.1));
        examples.retain(Example::has_constraints);
        current = Verifier::with_weights(model, &(before.table() + change.table()));
    }
    current.table()
}

/// For each object, the best of a few boxes that fit it poorly, so that fitting a box leads somewhere.
fn poor_fits(
    verifier: &Verifier,
    (instances, observations): (&[Instance], &[Observation]),
    rng: &mut Rng,
) -> Vec<Vector> {
    let tries: Vec<(usize, u64)> =
        (0..NEGATIVES_A_ROUND / 3).map(|_| (rng.usize(..instances.len()), rng.u64(..))).collect();
    let worst = |&(index, seed): &(usize, u64)| {
        let (Instance { grid, object, .. }, rng) = (&instances[index], &mut Rng::with_seed(seed));
        let block = observations[index].viewpoint.nearest();
        let poor = (0..12).map(|_| jittered(object, 0.3, rng)).filter(|other| other.iou(object) < POOR_FIT);
        let scored = poor
            .map(|other| Vector { block, ..verifier.vector(grid, &other) })
            .map(|v| (verifier.blocks[block].score(&v), v));
        scored.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(score, _)| *score > -1.0).map(|(_, vector)| vector)
    };
    tries.par_iter().filter_map(worst).collect()
}

/// The best candidates that are no objects. A blank verifier has no best, and takes random peaks for random views.
fn false_alarms(verifier: &Verifier, scenes: &[Searched], rng: &mut Rng) -> Vec<Vector> {
    let (is_blank, seed) = (verifier.table().iter().all(|&weight| weight == 0.0), rng.u64(..));
    let most = NEGATIVES_A_ROUND.div_ceil(scenes.len().max(1));
    let of_scene = |(index, (proposals, objects)): (usize, &Searched)| {
        let rng = &mut Rng::with_seed(seed.wrapping_add(index as u64));
        let mut candidates = if is_blank {
            rng.choose_multiple(proposals.peaks.iter().copied(), most)
        } else {
            proposals.verify(verifier)
        };
        candidates.retain(|c| {
            c.score > -1.0 && objects.iter().all(|object| avoided(object, BACKGROUND_OVERLAP).admits(&c.bounding_box))
        });
        let vector = |candidate: &Candidate| {
            let block = if is_blank { rng.usize(..verifier.blocks.len()) } else { candidate.view };
            Vector { block, ..verifier.vector(&proposals.grids[candidate.grid], &candidate.bounding_box) }
        };
        candidates.iter().take(most).map(vector).collect::<Vec<_>>()
    };
    scenes.par_iter().enumerate().flat_map_iter(of_scene).collect()
}
