//! The machinery of Su et al.'s dense multi-view model: tracks and cameras, candidate parts, the generative model,
//! viewpoints, forests with their votes, verification and warping. `docs/dense.md` has the mathematics.

#[cfg(feature = "train")]
pub(crate) mod candidates;
mod cells;
#[cfg(feature = "train")]
pub(crate) mod codebook;
#[cfg(feature = "train")]
pub(crate) mod em;
mod finder;
pub(crate) mod forest;
pub(crate) mod generative;
#[cfg(feature = "train")]
pub(crate) mod linkage;
mod reader;
#[cfg(feature = "train")]
pub(crate) mod sorting;
pub(crate) mod verifier;
mod viewpoints;
pub(crate) mod voting;
#[cfg(feature = "train")]
pub(crate) mod walk;
#[cfg(feature = "image")]
pub(crate) mod warp;

pub(crate) use finder::{Candidate, Finder, Proposals};
pub(crate) use reader::{Quantiser, read_level};

/// An object is looked at on the level where its box holds about this many cells.
pub(crate) const OBJECT_CELLS: f32 = 160.0;
/// A point counts as visible within this many degrees of where it was seen from.
pub(crate) const VISIBLE_DEGREES: f32 = 30.0;
/// Levels in an octave. Verification finds the sizes between them.
pub(crate) const INTERVAL: u32 = 3;

#[cfg(test)]
pub(crate) fn kernels() -> Vec<crate::gpu::Kernel> {
    use {voting::*, walk::flow::*};
    vec![GREY, GREY.variant(1), CORNERS, TRACK, reader::WORDS_KERNEL, FOREST, SPREAD, VOTE, warp::WARP]
}
