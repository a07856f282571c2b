use nalgebra::{DMatrix, DVector, RowDVector};
use proptest::prelude::*;

use super::support::{cases, random_image, weights};
use crate::pixels::Crop;
use crate::solver::ridge_regression;
use crate::{AsImageView, BoundingBox};

/// The numbers are those of `Dinov2Model` in transformers 5.17.
#[test]
fn the_network_gives_the_tokens_of_its_reference() {
    let pixels: Vec<[u8; 3]> = (0..112)
        .flat_map(|y| (0..112).map(move |x| [2 * x, 2 * y, x * y / 16].map(|value: u32| value as u8)))
        .collect();
    let tokens = weights().1.tokens(&pixels).unwrap();
    // Each allocation moves the next run's buffers.
    let mut spacers = Vec::new();
    for bytes in [17_000, 17_016, 17_040] {
        spacers.push(vec![1u8; bytes]);
        assert!(weights().1.tokens(&pixels).unwrap() == tokens);
    }
    for (token, first, expected) in [
        (0, 0, [-0.87946, 1.71205, -0.66814, -1.60536]),
        (1, 0, [1.31007, -1.15730, -0.02135, -2.47877]),
        (20, 100, [-2.38744, 6.53656, 1.76156, 0.85469]),
        (64, 380, [-3.18408, -0.81782, 3.91937, -0.67749]),
    ] {
        let own = tokens.fixed_view::<4, 1>(first, token);
        assert!((own - nalgebra::Vector4::from(expected)).amax() < 2e-3, "{token}: {own}");
    }
}

#[test]
fn a_coarse_object_keeps_its_place_and_its_flip() {
    let image = random_image(3, 300, 200);
    for edges in [[60.0, 40.0, 220.0, 140.0], [220.0, 40.0, 60.0, 140.0]] {
        let read = |image: crate::ImageView, own: &BoundingBox| Crop::new(image, own, [8, 5].into(), 20.0).pixels;
        let [sharp, coarse] = [1e3, 40.0].map(|pixels| Crop::coarse(image.as_view(), &edges.into(), pixels, read));
        let errors = sharp.as_flattened().iter().zip(coarse.as_flattened()).map(|(a, b)| u32::from(a.abs_diff(*b)));
        assert!((1..120 * 5).contains(&errors.sum::<u32>()));
    }
}

proptest! {
    #![proptest_config(cases(12))]

    #[test]
    fn ridge_regression_solves_the_normal_equations(seed: u64, width in 1..40usize, count in 1..1200usize) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let features = DMatrix::from_fn(width, count, |_, _| rng.f32() - 0.5);
        let targets = DMatrix::from_fn(count, 3, |_, _| rng.f32());
        let importance = DMatrix::from_fn(count, 3, |_, output| [1.0, f32::from(rng.bool()), 0.0][output]);
        let weights = ridge_regression(&features, &targets, &importance, &RowDVector::from_element(3, 2.0));
        for output in 0..3 {
            let weighted = DMatrix::from_fn(width, count, |row, at| features[(row, at)] * importance[(at, output)]);
            let normal = &weighted * features.transpose() + DMatrix::identity(width, width) * 2.0;
            let exact: DVector<f32> = normal.cholesky().unwrap().solve(&(weighted * targets.column(output)));
            prop_assert!((weights.column(output) - &exact).norm() <= 0.02 * exact.norm());
        }
    }
}
