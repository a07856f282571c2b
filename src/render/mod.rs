//! Draws meshes with compute passes: a rasteriser with a depth buffer, and a shader that adds lines.
//!
//! ```no_run
//! use dpm3d::data::Mesh;
//! use dpm3d::render::{Renderer, Style, View};
//!
//! let mesh = Mesh::load("bracket.stl", Default::default())?;
//! let mut renderer = Renderer::new(&dpm3d::Gpu::open()?, &mesh)?;
//! dpm3d::data::write_image("bracket.png", &renderer.render(&View::new(30.0, 20.0), Style::Shaded, [640, 480])?)?;
//! # Ok::<(), dpm3d::Error>(())
//! ```

mod look;
mod passes;
mod renderer;
mod surface;

pub use look::{Look, Style};
#[cfg(test)]
pub(crate) use passes::KERNELS;
pub(crate) use passes::{Drawn, GpuMesh, Shot};
pub use renderer::{Placed, Renderer, View};
pub(crate) use surface::{Fragment, SurfaceMap, SurfaceRenderer};
