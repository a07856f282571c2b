//! Filters in the frequency domain, and the fixed-point scales of spectra and responses.

use std::f32::consts::TAU;

use glam::{IVec2, Vec2, Vec4};
use rayon::prelude::*;

use super::{FREQUENCIES, PATCH, TILE};
use crate::features::FEATURE_STEPS;
use crate::gpu::Tuning;
use crate::model::{CHANNELS, Filter};

/// One frequency of one patch: a complex number for each channel.
type Coefficients = [Vec2; CHANNELS];

pub(super) const COEFFICIENT_BYTES: u32 = size_of::<Coefficients>() as u32;
/// The steps that the largest possible value gets. Up to 2^15 there is room for rounding.
pub(super) const FULL_STEPS: f32 = 32000.0;
/// A wave is positive on half of a tile's 256 cells, by 2/pi on average. So no part of a spectrum exceeds this many
/// times the largest feature, or twice that where the wave is constant down the columns.
const SPECTRUM_BOUND: f32 = 85.0;

/// The feature that is furthest from 0, as the passes see it: the padding channel is taken less 1.
fn extreme_feature(channel: usize) -> f32 {
    match channel {
        0..27 => 0.4,
        27..31 => 0.85,
        _ => -1.0,
    }
}

/// The steps of a spectrum for each stored step of a feature.
fn gain(channel: usize) -> f32 {
    FULL_STEPS / (SPECTRUM_BOUND * extreme_feature(channel).abs() * FEATURE_STEPS)
}

/// As `forward.wgsl` reads them.
pub(super) fn gains() -> [Vec4; CHANNELS / 2] {
    std::array::from_fn(|pair| Vec4::new(gain(2 * pair), gain(2 * pair + 1), 0.0, 0.0))
}

/// Where a filter's responses are, and what they are worth.
#[derive(Clone, Copy)]
pub(super) struct Stored {
    pub first_patch: u32,
    pub patches: u32,
    /// One step of a patch's response. No image can give more than `FULL_STEPS` of them.
    pub step: f32,
}

impl Stored {
    pub fn indices(self) -> std::ops::Range<u32> {
        self.first_patch..self.first_patch + self.patches
    }
}

/// The distinct filters of some roots or of some parts.
#[derive(Clone, Default)]
pub(super) struct FilterSet {
    filters: Vec<(std::sync::Arc<Filter>, Stored)>,
    pub patches: u32,
}

impl FilterSet {
    /// Adds the filter unless it is there.
    pub fn insert(&mut self, filter: Filter) -> Stored {
        if let Some((_, stored)) = self.filters.iter().find(|(known, _)| **known == filter) {
            return *stored;
        }
        let largest = patch_corners(&filter).map(|corner| largest_response(&filter, corner)).fold(1e-20, f32::max);
        let stored = Stored {
            first_patch: self.patches,
            patches: patch_corners(&filter).count() as u32,
            step: largest / FULL_STEPS,
        };
        self.patches += stored.patches;
        self.filters.push((filter.into(), stored));
        stored
    }
}

/// The spectra of the sets' patches, as `convolve.wgsl` reads them.
pub(super) fn weight_table(sets: [&FilterSet; 2], tuning: &Tuning) -> Vec<[Vec2; 2]> {
    let filters = sets.into_iter().flat_map(|set| &set.filters);
    let corners =
        filters.flat_map(|(filter, stored)| patch_corners(filter).map(move |corner| (filter, corner, stored.step)));
    let corners: Vec<_> = corners.collect();
    let spectra: Vec<Vec<Coefficients>> =
        corners.into_par_iter().map(|(filter, at, step)| spectrum(filter, at, step)).collect();
    let [patches, frequencies, pairs] = [spectra.len(), FREQUENCIES as usize, CHANNELS / 2];
    let [patch_stride, frequency_stride, pair_stride] = match tuning.shared_units {
        0 => [pairs, patches * pairs, 1],
        _ => [pairs * frequencies, 1, frequencies],
    };
    let mut table = vec![[Vec2::ZERO; 2]; patches * frequencies * pairs];
    for (patch, spectrum) in spectra.iter().enumerate() {
        for (frequency, coefficients) in spectrum.iter().enumerate() {
            for (pair, both) in coefficients.as_chunks().0.iter().enumerate() {
                table[patch * patch_stride + frequency * frequency_stride + pair * pair_stride] = *both;
            }
        }
    }
    table
}

/// Row by row.
fn patch_corners(filter: &Filter) -> impl Iterator<Item = IVec2> + use<> {
    let [columns, rows] = filter.size.map(|side| (0..side as i32).step_by(PATCH as usize));
    rows.flat_map(move |y| columns.clone().map(move |x| IVec2::new(x, y)))
}

/// Each with its place in the patch.
fn patch_cells(filter: &Filter, corner: IVec2) -> impl Iterator<Item = (IVec2, &[f32; CHANNELS])> {
    let size = (glam::UVec2::from(filter.size).as_ivec2() - corner).min(IVec2::splat(PATCH));
    let cell = move |at: IVec2| (at, filter.cell((corner.x + at.x) as usize, (corner.y + at.y) as usize));
    crate::geometry::Area::new(IVec2::ZERO, size).positions().map(cell)
}

/// In magnitude, over all possible features.
fn largest_response(filter: &Filter, corner: IVec2) -> f32 {
    let weights = patch_cells(filter, corner).flat_map(|(_, cell)| cell.iter().enumerate());
    let extremes = weights.map(|(channel, weight)| weight * extreme_feature(channel));
    extremes.map(|extreme| Vec2::new(extreme, -extreme).max(Vec2::ZERO)).sum::<Vec2>().max_element()
}

/// The conjugate transform of one patch (see `fft.wgsl`), scaled so that the passes give responses in units of `step`.
fn spectrum(filter: &Filter, corner: IVec2, step: f32) -> Vec<Coefficients> {
    // The multiply reads each spectrum in the high half of a word.
    let scales: [f32; CHANNELS] =
        std::array::from_fn(|c| 1.0 / (FREQUENCIES as f32 * 65536.0 * gain(c) * FEATURE_STEPS) / step);
    let turns: [Vec2; 2 * TILE as usize] =
        std::array::from_fn(|half| Vec2::from_angle(TAU * half as f32 / (2 * TILE) as f32));
    let turn = |halves: i32| turns[halves as usize % turns.len()];
    let mut spectrum = vec![[Vec2::ZERO; CHANNELS]; FREQUENCIES as usize];
    for kx in 0..TILE / 2 {
        let mut rows = [[Vec2::ZERO; CHANNELS]; PATCH as usize];
        for (at, cell) in patch_cells(filter, corner) {
            let (phase, weights) =
                (turn((4 * kx + 1) * at.x), cell.iter().zip(scales).map(|(weight, scale)| weight * scale));
            rows[at.y as usize].iter_mut().zip(weights).for_each(|(sum, weight)| *sum += phase * weight);
        }
        for (ky, (row, y)) in (0..TILE).flat_map(|ky| rows.iter().zip(0..).map(move |row| (ky, row))) {
            let phase = turn(2 * ky * y) * if ky == 0 { 2.0 } else { 1.0 };
            let sums = &mut spectrum[(TILE / 2 * ky + kx) as usize];
            sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += phase.rotate(*value));
        }
    }
    spectrum
}
