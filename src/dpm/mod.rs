//! Scores deformable part models over an atlas: convolution, distance transforms and the selection of windows.
//!
//! Convolution is done in the frequency domain, on tiles of 16x16 cells. A filter is cut into patches of 6x6 cells,
//! and a tile yields 11x11 responses of a patch for an eighth of plain convolution's multiplications.

mod chunk;
mod convolve;
mod hit;
mod hit_list;
mod loaded;
mod query;
mod scope;
mod score;
mod score_maps;
mod search;
mod select;
mod spectra;
mod spectrum;
mod sweep;

pub(crate) use hit::Hit;
pub(crate) use hit_list::{Listed, RecentHits};
pub(crate) use loaded::{LoadedModel, request_for_any};
pub(crate) use query::{Adjustment, Avoided, Query};
pub(crate) use scope::{Scope, Spot, SpotPlanner};
pub(crate) use score_maps::{Scores, score_maps};
pub(crate) use search::{Target, search};

use std::ops::Range;

use crate::features::Tiling;
use crate::gpu::{Kernel, Layout};
use crate::model::CHANNELS;

/// Cells on a side of a tile.
const TILE: i32 = 16;
/// Cells on a side of a patch.
const PATCH: i32 = 6;
/// Responses on a side of a tile.
const STEP: i32 = TILE - PATCH + 1;
const TILING: Tiling = Tiling { step: STEP, overlap: PATCH - 1 };
/// Complex numbers in the spectrum of a real tile.
const FREQUENCIES: u32 = 128;
/// A part moves at most this many cells from its anchor, on each axis.
pub(crate) const REACH: i32 = 4;

/// The most components and parts that are scored together, and the most components that are selected from together.
/// Their tables must fit a uniform binding.
const CHUNK_COMPONENTS: usize = 64;
const CHUNK_PARTS: usize = 256;
const SECTION_COMPONENTS: usize = 256;
/// Bytes of weights in one uniform binding.
const WEIGHT_WINDOW: u32 = 64 << 10;

const fn kernel(name: &'static str, source: &'static str, structs: &'static [Layout]) -> Kernel {
    const CONSTANTS: &[(&str, u32)] = &[
        ("CHANNELS", CHANNELS as u32),
        ("PATCH", PATCH as u32),
        ("STEP", STEP as u32),
        ("REACH", REACH as u32),
        ("CHUNK_COMPONENTS", CHUNK_COMPONENTS as u32),
        ("CHUNK_PARTS", CHUNK_PARTS as u32),
        ("SECTION_COMPONENTS", SECTION_COMPONENTS as u32),
        ("WEIGHT_WINDOW", WEIGHT_WINDOW),
        ("UNIFORM_WEIGHTS", convolve::UNIFORM_WEIGHTS),
        ("INVERSE_ONLY", convolve::INVERSE_ONLY),
        ("UNIT_BLOCK", convolve::UNIT_BLOCK),
        ("TALLY_WORDS", select::TALLY_WORDS),
    ];
    Kernel::new(name, source, structs).with_constants(CONSTANTS)
}

/// The least range that holds all of these.
fn hull(ranges: impl IntoIterator<Item = Range<u32>>) -> Range<u32> {
    let filled = ranges.into_iter().filter(|range| !range.is_empty());
    filled.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0)
}

#[cfg(test)]
pub(crate) fn kernels(tuning: &crate::gpu::Tuning) -> Vec<Kernel> {
    use {convolve::*, select::*};
    let convolution =
        if tuning.shared_units > 0 { &[CONVOLVE][..] } else { &[MULTIPLY, MULTIPLY.variant(UNIFORM_WEIGHTS), INVERSE] };
    [&[spectra::FORWARD, score::SCORE, score::SCORE.variant(1), SELECT, SELECT.variant(1), QUOTA], convolution].concat()
}
