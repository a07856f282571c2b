//! Filters in the frequency domain.

use std::f32::consts::TAU;

use glam::{IVec2, Vec2};
use rayon::prelude::*;

use super::{FREQUENCIES, PATCH, TILE, WEIGHT_WINDOW};
use crate::features::FEATURE_STEPS;
use crate::gpu::Gpu;
use crate::model::{CHANNELS, Filter};
use crate::{Error, Result};

/// One frequency of one patch: a complex number for each channel.
type Coefficients = [Vec2; CHANNELS];

pub(super) const COEFFICIENT_BYTES: u32 = size_of::<Coefficients>() as u32;

/// The distinct filters of some roots or of some parts, numbered by their first patch.
#[derive(Clone, Default)]
pub(super) struct FilterSet {
    filters: Vec<(Filter, u32)>,
    pub patches: u32,
}

/// The spectra of a `FilterSet`, as [frequency][patch][channel].
pub(super) struct PatchBank {
    pub patches: u32,
    pub weights: wgpu::Buffer,
}

impl FilterSet {
    /// Adds the filter unless it is there, and gives its first patch.
    pub fn insert(&mut self, filter: Filter) -> i32 {
        if let Some((_, first)) = self.filters.iter().find(|(known, _)| *known == filter) {
            return *first as i32;
        }
        let first = self.patches;
        self.patches += patch_corners(&filter).count() as u32;
        self.filters.push((filter, first));
        first as i32
    }

    pub fn upload(&self, gpu: &Gpu) -> Result<PatchBank> {
        let patches = self.patches.next_multiple_of(gpu.tuning.multiply_patches);
        let most = WEIGHT_WINDOW / COEFFICIENT_BYTES;
        Error::check_limit("6x6 patches in one component's filters", patches.into(), most.into())?;
        let corners = self.filters.iter().flat_map(|(filter, _)| patch_corners(filter).map(move |at| (filter, at)));
        let corners: Vec<(&Filter, IVec2)> = corners.collect();
        let spectra: Vec<Vec<Coefficients>> =
            corners.into_par_iter().map(|(filter, at)| spectrum(filter, at)).collect();
        let mut table = vec![[Vec2::ZERO; CHANNELS]; (FREQUENCIES * patches) as usize];
        for (patch, spectrum) in spectra.iter().enumerate() {
            for (frequency, coefficients) in spectrum.iter().enumerate() {
                table[frequency * patches as usize + patch] = *coefficients;
            }
        }
        // A uniform binding is a whole window, wherever it starts.
        let weights = gpu.buffer((size_of_val(table.as_slice()) + WEIGHT_WINDOW as usize) as u64)?;
        gpu.write(&weights, bytemuck::cast_slice(&table))?;
        Ok(PatchBank { patches, weights })
    }
}

/// Row by row.
fn patch_corners(filter: &Filter) -> impl Iterator<Item = IVec2> + use<> {
    let [columns, rows] = filter.size.map(|side| (0..side as i32).step_by(PATCH as usize));
    rows.flat_map(move |y| columns.clone().map(move |x| IVec2::new(x, y)))
}

/// The conjugate transform of one patch, in the order of `fft.wgsl`, with every scale factor of the passes undone.
fn spectrum(filter: &Filter, corner: IVec2) -> Vec<Coefficients> {
    let scale = 1.0 / ((TILE * TILE) as f32 * 2.0 * FEATURE_STEPS);
    let turns: [Vec2; TILE as usize] = std::array::from_fn(|step| Vec2::from_angle(TAU * step as f32 / TILE as f32));
    let turn = |frequency: i32, at: i32| turns[(frequency * at % TILE) as usize];
    let size = (glam::UVec2::from(filter.size).as_ivec2() - corner).min(IVec2::splat(PATCH));
    let mut spectrum = Vec::with_capacity(FREQUENCIES as usize);
    for kx in [0, 8, 1, 2, 3, 4, 5, 6, 7] {
        let mut rows = [[Vec2::ZERO; CHANNELS]; PATCH as usize];
        for (y, x) in (0..size.y).flat_map(|y| (0..size.x).map(move |x| (y, x))) {
            let (cell, phase) = (filter.cell((corner.x + x) as usize, (corner.y + y) as usize), turn(kx, x) * scale);
            rows[y as usize].iter_mut().zip(cell).for_each(|(sum, weight)| *sum += phase * weight);
        }
        for ky in 0..if kx % 8 == 0 { TILE / 2 + 1 } else { TILE } {
            let mut sums = [Vec2::ZERO; CHANNELS];
            for (row, y) in rows.iter().zip(0..size.y) {
                let phase = turn(ky, y);
                sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += phase.rotate(*value));
            }
            spectrum.push(sums);
        }
    }
    spectrum
}
