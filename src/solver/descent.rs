//! The optimisation. It alternates between scoring everything, which gives the duality gap, and a few sweeps over the
//! examples that can still move. Its result does not depend on the number of threads.

use fastrand::Rng;
use rayon::prelude::*;

use super::{Block, Example};

/// Alternatives without mass sit out the sweeps if they are this far below those with mass.
const ACTIVE_RANGE: f32 = 0.05;
const SWEEPS: usize = 4;
/// A bound for problems so ill-conditioned that rounding hides the last progress.
const MAX_PASSES: usize = 400;

#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Solution {
    pub objective: f64,
    /// The objective is at most this share above the optimum for these examples.
    pub gap: f64,
}

/// An example, and the indices of its alternatives that take part in the sweeps.
type Active<'a> = (&'a mut Example, Vec<usize>);

/// Optimises until the relative duality gap is below `tolerance`. The examples' masses are the warm start.
pub(crate) fn solve(weights: &mut [Block], examples: &mut [&mut Example], tolerance: f64) -> Solution {
    rebuild(weights, examples);
    let (mut rng, mut passes) = (Rng::with_seed(0), 0);
    loop {
        let solution = measure(weights, examples);
        passes += 1;
        if solution.gap <= tolerance || solution.gap.is_nan() || passes > MAX_PASSES {
            return solution;
        }
        // Examples within one block go to that block's thread, and the others run afterwards.
        let (mut own, mut shared): (Vec<Vec<Active>>, _) = (weights.iter().map(|_| Vec::new()).collect(), Vec::new());
        for example in examples.iter_mut() {
            let active = active_alternatives(example);
            let blocks = || active.iter().filter_map(|&index| example.alternatives[index].block());
            match blocks().min().zip(blocks().max()).filter(|_| active.len() > 1) {
                Some((first, last)) if first == last => own[first].push((example, active)),
                Some(_) => shared.push((&mut **example, active)),
                None => {}
            }
        }
        for _ in 0..SWEEPS {
            own.iter_mut().chain([&mut shared]).for_each(|list| rng.shuffle(list));
            weights.par_chunks_mut(1).zip(&mut own).enumerate().for_each(|(block, (weights, list))| {
                list.iter_mut().for_each(|active| step(weights, block, active));
            });
            shared.iter_mut().for_each(|active| step(weights, 0, active));
        }
    }
}

/// Computes the weights from the masses, since latent positives may have changed.
fn rebuild(weights: &mut [Block], examples: &[&mut Example]) {
    weights.par_iter_mut().enumerate().for_each(|(index, block)| {
        block.clear();
        for example in examples {
            let (alternatives, moved) = (&example.alternatives, example.moved_mass());
            let factors = [moved].into_iter().chain(alternatives[1..].iter().map(|constraint| -constraint.mass));
            for (alternative, factor) in alternatives.iter().zip(factors).filter(|&(_, factor)| factor != 0.0) {
                if let Some(vector) = alternative.vector.as_ref().filter(|vector| vector.block == index) {
                    block.add(factor, vector);
                }
            }
        }
    });
}

fn measure(weights: &[Block], examples: &mut [&mut Example]) -> Solution {
    examples.par_iter_mut().for_each(|example| example.alternatives.iter_mut().for_each(|a| a.rescore(weights, 0)));
    let shares = examples.iter().map(|example| example.loss_and_gap());
    let [loss, gap] = shares.fold([0.0; 2], |sum, share| [sum[0] + share[0], sum[1] + share[1]]);
    let objective = weights.iter().map(Block::squared_norm).sum::<f64>() / 2.0 + loss;
    Solution { objective, gap: gap / objective.max(f64::MIN_POSITIVE) }
}

fn active_alternatives(example: &Example) -> Vec<usize> {
    let held = example.alternatives.iter().filter(|alternative| alternative.mass > 0.0);
    let floor = held.map(|alternative| alternative.value).fold(f32::MAX, f32::min) - ACTIVE_RANGE;
    (0..example.alternatives.len()).filter(|&index| example.alternatives[index].value >= floor).collect()
}

/// Moves the best amount of mass from the lowest alternative that has any to the highest.
fn step(weights: &mut [Block], first_block: usize, (example, active): &mut Active) {
    let all = &mut example.alternatives;
    active.iter().for_each(|&index| all[index].rescore(weights, first_block));
    let by_value = |&a: &usize, &b: &usize| all[a].value.total_cmp(&all[b].value);
    let to = active.iter().copied().max_by(by_value);
    let from = active.iter().copied().filter(|&index| all[index].mass > 0.0).min_by(by_value);
    let Some((to, from)) = to.zip(from).filter(|&(to, from)| all[to].value > all[from].value) else { return };

    let common = all[to].vector.as_ref().zip(all[from].vector.as_ref()).map_or(0.0, |(a, b)| a.dot(b));
    let curvature = (all[to].squared_norm + all[from].squared_norm - 2.0 * common).max(f32::MIN_POSITIVE);
    let amount = ((all[to].value - all[from].value) / curvature).min(all[from].mass);
    for (index, change) in [(to, amount), (from, -amount)] {
        all[index].mass += change;
        if let Some(vector) = &all[index].vector {
            weights[vector.block - first_block].add(-change, vector);
        }
    }
}
