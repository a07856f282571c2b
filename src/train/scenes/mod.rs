//! The training images, at the sizes that they are learnt at.

pub(crate) mod clutter;
pub(crate) mod scene;
pub(crate) mod sizing;
pub(super) mod turned;
