//! Training on CAD models: renderings, and parts that live in 3D.

pub(crate) mod parts_3d;
pub(crate) mod placement;
pub(crate) mod scene_renderer;
pub(crate) mod synthetic;
