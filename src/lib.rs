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
// Shared modules hold helpers that only some features call.
#![cfg_attr(any(test, not(feature = "cli")), allow(dead_code, unused_imports))]

// The tests of the passes need neither this nor `jobs`, and build faster without.
#[cfg(all(feature = "cli", not(test)))]
pub mod cli;
#[cfg(feature = "image-files")]
pub mod data;
#[cfg(feature = "dense")]
mod dense;
pub mod detect;
mod dpm;
#[cfg(feature = "draw")]
pub mod draw;
mod engine;
mod error;
#[cfg(feature = "datasets")]
pub mod eval;
mod features;
mod files;
pub mod geometry;
pub mod gpu;
pub mod hog;
#[cfg(all(feature = "cli", not(test)))]
pub mod jobs;
pub mod matching;
pub mod model;
mod network;
#[cfg(feature = "image-files")]
pub mod outputs;
mod pixels;
#[cfg(feature = "mesh")]
pub mod render;
mod rigid;
#[cfg(feature = "dense")]
mod solver;
#[cfg(all(feature = "dense", feature = "image"))]
pub mod synthesis;
pub mod track;
#[cfg(feature = "train")]
pub mod train;

pub use detect::{DetectOptions, Detection, Detector};
pub use error::{Error, Result};
pub use geometry::BoundingBox;
pub use gpu::Gpu;
#[cfg(feature = "image")]
pub use image;
pub use model::Model;
#[cfg(feature = "verify")]
pub use network::Network;
pub use pixels::{AsImageView, ImageView, PixelFormat, Strides};
pub use track::Tracker;
pub use {nalgebra, wgpu};

#[cfg(test)]
extern crate self as dpm3d;
#[cfg(test)]
#[path = "../tests/passes/mod.rs"]
mod passes;
