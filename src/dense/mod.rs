//! The machinery of Su et al.'s dense multi-view model: tracks and cameras, candidate parts, the generative model,
//! viewpoints, forests with their votes, verification and warping. `docs/dense.md` has the mathematics.

pub(crate) mod candidates;
mod cells;
pub(crate) mod codebook;
pub(crate) mod em;
mod finder;
pub(crate) mod forest;
pub(crate) mod generative;
pub(crate) mod linkage;
mod reader;
pub(crate) mod sorting;
pub(crate) mod verifier;
mod viewpoints;
pub(crate) mod voting;
pub(crate) mod walk;
pub(crate) mod warp;

pub(crate) use cells::CellGrid;
pub(crate) use finder::{Candidate, Evidence, Finder};
pub(crate) use reader::read_level;

/// An object is looked at on the level where its box holds about this many cells.
pub(crate) const OBJECT_CELLS: f32 = 160.0;
/// Levels in an octave. Verification finds the sizes between them.
pub(crate) const INTERVAL: u32 = 3;

#[cfg(test)]
pub(crate) fn kernels() -> Vec<crate::gpu::Kernel> {
    use {voting::*, walk::flow::*};
    vec![GREY, GREY.variant(1), CORNERS, TRACK, reader::WORDS_KERNEL, FOREST, SPREAD, VOTE, warp::WARP]
}
