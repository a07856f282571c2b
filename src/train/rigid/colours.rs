//! How likely each colour is the object's.

use glam::{UVec3, Vec3};
use image::RgbImage;

use crate::model::body::COLOUR_STEPS;

pub(super) const TABLE_LENGTH: usize = COLOUR_STEPS.pow(3) as usize;
/// This share of a background's colours is spread evenly, for those that the photos lack.
const UNSEEN_SHARE: f32 = 0.2;
/// The odds of the background, before a pixel's colour is known.
const BACKGROUND_ODDS: f32 = 3.0;

/// Passes of a binomial filter along each channel.
const BLURS: usize = 2;

/// Bayes's rule on the two histograms, in the form that a body holds.
pub(super) fn likeness(object: impl Iterator<Item = Vec3>, backgrounds: &[RgbImage]) -> Vec<u8> {
    let pixels =
        backgrounds.iter().flat_map(|image| image.pixels().step_by(7)).map(|pixel| Vec3::from(pixel.0.map(f32::from)));
    let posterior = |(own, other): (f32, f32)| {
        let other = other * (1.0 - UNSEEN_SHARE) + UNSEEN_SHARE / TABLE_LENGTH as f32;
        (255.0 * own / (own + BACKGROUND_ODDS * other)) as u8
    };
    density(object).into_iter().zip(density(pixels)).map(posterior).collect()
}

/// A blurred histogram whose sum is 1.
fn density(colours: impl Iterator<Item = Vec3>) -> Vec<f32> {
    let (mut bins, strides) = (vec![0.0; TABLE_LENGTH], UVec3::new(1, COLOUR_STEPS, COLOUR_STEPS.pow(2)));
    colours.for_each(|colour| bins[(colour * COLOUR_STEPS as f32 / 256.0).as_uvec3().dot(strides) as usize] += 1.0);
    for stride in strides.to_array().repeat(BLURS).into_iter().map(|stride| stride as usize) {
        let blurred = |index: usize| {
            let step = index / stride % COLOUR_STEPS as usize;
            let [before, after] =
                [step > 0, step + 1 < COLOUR_STEPS as usize].map(|exists| usize::from(exists) * stride);
            bins[index - before] + 2.0 * bins[index] + bins[index + after]
        };
        bins = (0..TABLE_LENGTH).map(blurred).collect();
    }
    let total = bins.iter().sum::<f32>().max(1.0);
    bins.into_iter().map(|count| count / total).collect()
}
