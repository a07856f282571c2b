use fastrand::Rng;
use glam::IVec2;
use proptest::prelude::*;

use super::search::{Searched, everything};
use super::support::{cases, gpu, random_image};
use crate::solver::{Alternative, Block, DENSE_STEPS, Example, Vector, solve};
use crate::train::mixture::Mixture;
use crate::train::mixture::template::{Slot, Template};

#[test]
fn a_score_equals_the_weights_times_the_gathered_features() {
    let mut rng = Rng::with_seed(1);
    let templates = [IVec2::new(7, 4), IVec2::new(3, 5)].map(|root| {
        let slots = (0..3).map(|index| Slot {
            anchor: IVec2::new(index, 2 - index),
            size: IVec2::new(6 - index, 6),
            ..Slot::default()
        });
        Template { root, parts: slots.collect(), ..Template::default() }
    });
    let mut mixture = Mixture::new(templates.into(), true);
    for block in &mut mixture.weights {
        block.dense.as_flattened_mut().fill_with(|| 0.1 * (rng.f32() - 0.5));
        (0..13).for_each(|index| block.set_extra(index, 0.1 * (rng.f32() - 0.3)));
    }
    let model = mixture.model("thing");
    let searched = Searched::new(&gpu(), &model, &random_image(1, 130, 100), vec![everything()]);
    let hits: Vec<_> = searched.hits.iter().step_by(23).cloned().collect();
    assert!((0..4).all(|component| {
        hits.iter().any(|hit| hit.component == component && hit.offsets().any(|offset| offset.x != 0))
    }));
    for (hit, cells) in hits.iter().zip(searched.cells_of(&hits)) {
        let vector = mixture.vector(hit, &cells);
        // Features are stored in steps of 1/127, and the weights have a length of about 2.
        assert!((mixture.weights[vector.block].score(&vector) - hit.score).abs() < 0.02, "{hit:?}");
    }
}

fn unit(block: usize, channel: usize, extra: f32) -> Option<Vector> {
    let dense = vec![std::array::from_fn(|c| if c == channel { DENSE_STEPS as i8 } else { 0 })];
    Some(Vector { block, dense, extra: vec![extra] })
}

fn example(truth: Option<Vector>, cost: f32, rivals: Vec<(Option<Vector>, f32)>) -> Example {
    let mut example = Example::new(truth, cost);
    rivals.into_iter().for_each(|(vector, loss)| example.add(Alternative::new(vector, loss)));
    example
}

#[test]
fn the_solver_reaches_known_optima() {
    let mut examples = [
        // Separable: w = 1. A capped negative: w = -0.25.
        example(unit(0, 0, 0.0), 9.0, vec![(None, 1.0)]),
        example(None, 0.25, vec![(unit(0, 1, 0.0), 1.0)]),
        // Two rivals, one in another block, share a slack of mass 0.4: w = 0.4 for the truth and -0.2 for each.
        example(unit(0, 2, 0.0), 0.4, vec![(unit(0, 3, 0.0), 1.0), (unit(1, 0, 0.0), 1.0)]),
        // The extra weight would be -0.5, but its bound is 0.5, so the dense one must reach 1.5.
        example(unit(1, 1, -1.0), 9.0, vec![(None, 1.0)]),
    ];
    let mut weights = [Block::new(1, vec![f32::MIN]), Block::new(1, vec![0.5])];
    let solution = solve(&mut weights, &mut examples.each_mut(), 1e-7);
    let found = weights[0].dense[0][..4].iter().chain(&weights[1].dense[0][..2]).copied().chain(weights[1].extra());
    let expected = [1.0f32, -0.25, 0.4, -0.2, -0.2, 1.5, 0.5];
    assert!(found.zip(expected).all(|(a, b)| (a - b).abs() < 1e-3), "{weights:?}");
    let objective = expected.iter().map(|w| w * w / 2.0).sum::<f32>() + 0.25 * 0.75 + 0.4 * 0.4;
    assert!((solution.objective - f64::from(objective)).abs() < 1e-4);
}

proptest! {
    #![proptest_config(cases(16))]

    #[test]
    fn the_stated_gap_bounds_the_distance_to_the_optimum(seed: u64) {
        let mut rng = Rng::with_seed(seed);
        let mut vector = || Some(Vector { block: rng.usize(..3), dense: vec![[0; 32].map(|_| rng.i8(-40..60))], extra: vec![1.0] });
        let mut examples: Vec<Example> =
            (0..60).map(|_| example(vector(), 0.1, vec![(vector(), 0.7), (vector(), 0.4), (None, 1.0)])).collect();
        let mut weights = vec![Block::new(1, vec![0.1]); 3];
        let [rough, fine] = [0.2, 1e-4].map(|tolerance| solve(&mut weights, &mut examples.iter_mut().collect::<Vec<_>>(), tolerance));
        prop_assert!(rough.gap <= 0.2 && fine.gap <= 1e-4);
        prop_assert!(fine.objective <= rough.objective * 1.0001 && fine.objective >= rough.objective * (1.0 - rough.gap) * 0.9999);
    }
}
