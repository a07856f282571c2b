//! Finds objects in photos, with their viewpoints and parts, using deformable part models on any GPU.
//!
//! ```no_run
//! use dpm3d::{DetectOptions, Detector, Gpu, Model};
//!
//! let gpu = Gpu::open()?;
//! let mut detector = Detector::new(&gpu, vec![Model::load("car_final.mat")?], DetectOptions::default())?;
//! for detection in detector.detect(&dpm3d::data::read_image("photo.jpg")?)? {
//!     println!("{} {:.2} {:?}", detection.class, detection.score, detection.bounding_box);
//! }
//! # Ok::<(), dpm3d::Error>(())
//! ```

#![warn(missing_docs)]

pub mod data;
mod dense;
pub mod detect;
mod dpm;
pub mod draw;
mod engine;
mod error;
pub mod eval;
mod features;
mod files;
pub mod geometry;
pub mod gpu;
pub mod matching;
pub mod model;
pub mod outputs;
pub mod render;
mod solver;
pub mod synthesis;
pub mod train;

pub use detect::{DetectOptions, Detection, Detector};
pub use error::{Error, Result};
pub use geometry::BoundingBox;
pub use gpu::Gpu;
pub use model::Model;
pub use {image, wgpu};

#[cfg(test)]
extern crate self as dpm3d;
#[cfg(test)]
#[path = "../tests/passes/mod.rs"]
mod passes;
