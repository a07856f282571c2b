//! Finds a rigid object's poses in a photo: a template search proposes them, and its edges refine and verify them.

mod cascade;
mod cells;
mod proposals;
mod pyramid;
mod refine;
mod search;

pub(crate) use cascade::{Bounds, Cascade, Posed};
pub(crate) use cells::{CellGrid, read_cells};
pub(crate) use proposals::{LEAST_CELL, Proposal, propose};
pub(crate) use pyramid::PixelPyramid;
pub(crate) use search::LoadedBank;

#[cfg(test)]
pub(crate) fn kernels() -> Vec<crate::gpu::Kernel> {
    [&pyramid::KERNELS[..], &[cells::KERNEL], &search::KERNELS, &refine::KERNELS].concat()
}
