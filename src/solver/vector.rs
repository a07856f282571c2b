//! Feature vectors and weights. A vector touches one block of the weights, and is mostly bytes, since the solver's
//! speed is that of memory.

use serde::{Deserialize, Serialize};

use crate::model::{CHANNELS, typical_feature};

/// The stored value of a dense feature of 1.
pub(crate) const DENSE_STEPS: f32 = 127.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Vector {
    pub block: usize,
    pub dense: Vec<[i8; CHANNELS]>,
    pub extra: Vec<f32>,
}

/// The weights for the vectors of one block.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Block {
    pub dense: Vec<[f32; CHANNELS]>,
    /// Before the bounds are applied.
    unbounded: Vec<f32>,
    lower_bounds: Vec<f32>,
}

/// Turns cells, in which `one` stands for a feature of 1, into dense features: less a typical cell, in bytes.
pub(crate) fn quantiser<T: Copy + Into<f32>>(one: f32) -> impl Fn([T; CHANNELS]) -> [i8; CHANNELS] {
    // Adding it leaves a rounded number in the mantissa's low bits. A cast would go number by number.
    const ROUNDER: f32 = (3 << 22) as f32;
    let typical: [f32; CHANNELS] = std::array::from_fn(|channel| typical_feature(channel) * DENSE_STEPS);
    move |cell| {
        let mut bytes = [0; CHANNELS];
        for channel in 0..CHANNELS {
            let steps = (cell[channel].into() * (DENSE_STEPS / one) - typical[channel]).clamp(-128.0, 127.0);
            bytes[channel] = (steps + ROUNDER).to_bits() as i8;
        }
        bytes
    }
}

/// Runs a loop with the CPU's widest vectors. Each lane sums in a fixed order, so the result is the same on any CPU.
#[inline(always)]
pub(crate) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

impl Vector {
    pub fn bytes(&self) -> usize {
        size_of_val(self.dense.as_slice()) + size_of_val(self.extra.as_slice())
    }

    pub(super) fn dot(&self, other: &Self) -> f32 {
        if self.block != other.block {
            return 0.0;
        }
        let dense = vectorised(
            #[inline(always)]
            || {
                // A run is short enough for its sum to fit 32 bits.
                let runs = self.dense.as_flattened().chunks(1 << 16).zip(other.dense.as_flattened().chunks(1 << 16));
                let mut sum = 0.0;
                for (a, b) in runs {
                    sum += a.iter().zip(b).fold(0i32, |sum, (&a, &b)| sum.wrapping_add(i32::from(a) * i32::from(b)))
                        as f32;
                }
                sum
            },
        );
        dense / (DENSE_STEPS * DENSE_STEPS) + self.extra.iter().zip(&other.extra).map(|(a, b)| a * b).sum::<f32>()
    }
}

impl Block {
    pub fn new(cells: usize, lower_bounds: Vec<f32>) -> Self {
        Self { dense: vec![[0.0; CHANNELS]; cells], unbounded: vec![0.0; lower_bounds.len()], lower_bounds }
    }

    /// The weights of a vector's extra features.
    pub fn extra(&self) -> impl Iterator<Item = f32> {
        self.unbounded.iter().zip(&self.lower_bounds).map(|(weight, bound)| weight.max(*bound))
    }

    pub fn set_extra(&mut self, index: usize, weight: f32) {
        self.unbounded[index] = weight;
    }

    pub fn score(&self, vector: &Vector) -> f32 {
        let lanes = vectorised(
            #[inline(always)]
            || {
                let mut lanes = [0.0f32; CHANNELS];
                for (weights, features) in self.dense.iter().zip(&vector.dense) {
                    for channel in 0..CHANNELS {
                        lanes[channel] += weights[channel] * f32::from(features[channel]);
                    }
                }
                lanes
            },
        );
        lanes.iter().sum::<f32>() / DENSE_STEPS + self.extra().zip(&vector.extra).map(|(w, x)| w * x).sum::<f32>()
    }

    pub(super) fn add(&mut self, factor: f32, vector: &Vector) {
        let step = factor / DENSE_STEPS;
        let (weights, features) = (self.dense.as_flattened_mut(), vector.dense.as_flattened());
        vectorised(
            #[inline(always)]
            move || {
                for (weight, feature) in weights.iter_mut().zip(features) {
                    *weight += step * f32::from(*feature);
                }
            },
        );
        self.unbounded.iter_mut().zip(&vector.extra).for_each(|(weight, feature)| *weight += factor * feature);
    }

    pub(super) fn clear(&mut self) {
        self.dense.fill([0.0; CHANNELS]);
        self.unbounded.fill(0.0);
    }

    pub(super) fn squared_norm(&self) -> f64 {
        self.dense.as_flattened().iter().copied().chain(self.extra()).map(|weight| f64::from(weight).powi(2)).sum()
    }
}
