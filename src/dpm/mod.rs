//! Scores a deformable part model over a pyramid: convolution, distance transforms, selection and part placement.
//!
//! Convolution is done in the frequency domain, on tiles of 16x16 cells. A filter is cut into patches of 6x6 cells,
//! and a tile yields 11x11 responses of a patch for an eighth of plain convolution's multiplications.

mod convolve;
mod gather;
mod hit;
mod loaded;
mod query;
mod scan;
mod search;
mod spectrum;

pub(crate) use gather::Gatherer;
pub(crate) use hit::Hit;
pub(crate) use loaded::{LoadedModel, request_for_any};
pub(crate) use query::{Adjustment, Query};
pub(crate) use search::{PendingHits, Searcher, Target};

/// Cells on a side of a tile.
const TILE: i32 = 16;
/// Cells on a side of a patch.
const PATCH: i32 = 6;
/// Responses on a side of a tile.
const STEP: i32 = TILE - PATCH + 1;
/// Distinct frequencies of a real tile.
const FREQUENCIES: u32 = 130;
/// A part moves at most this many cells from its anchor, on each axis.
pub(crate) const REACH: i32 = 4;
/// The places within that reach.
const PLACES: usize = ((2 * REACH + 1) * (2 * REACH + 1)) as usize;

/// The most components and parts that are scored together. Their tables must fit a uniform binding.
const CHUNK_COMPONENTS: usize = 64;
const CHUNK_PARTS: usize = 256;
/// Bytes of weights in one uniform binding.
const WEIGHT_WINDOW: u32 = 64 << 10;

const CONSTANTS: &[(&str, u32)] = &[
    ("PATCH", PATCH as u32),
    ("STEP", STEP as u32),
    ("REACH", REACH as u32),
    ("CHUNK_COMPONENTS", CHUNK_COMPONENTS as u32),
    ("CHUNK_PARTS", CHUNK_PARTS as u32),
    ("WEIGHT_WINDOW", WEIGHT_WINDOW),
];

#[cfg(test)]
pub(crate) fn kernels() -> Vec<crate::gpu::Kernel> {
    use {convolve::*, search::*};
    vec![
        FORWARD,
        MULTIPLY,
        INVERSE,
        DISTANCE,
        SCORE,
        SELECT,
        SELECT.variant(1),
        PLACE,
        PLACE.variant(1),
        gather::GATHER,
    ]
}
