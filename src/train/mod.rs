//! Trains a model from labelled photos and CAD models: the latent SVM of the original DPM, and the latent structured SVM of
//! Pepik et al.
//!
//! ```no_run
//! use dpm3d::data::Dataset;
//! use dpm3d::train::{Settings, train};
//!
//! let data = Dataset::load("labels.csv", "trainval")?;
//! let model = train(&dpm3d::Gpu::open()?, &data, &Settings::new("car"), |event| eprintln!("{event:?}"))?;
//! model.save("car.dpm")?;
//! # Ok::<(), dpm3d::Error>(())
//! ```

mod benchmark;
pub(crate) mod cad;
mod check;
mod checkpoint;
mod classes;
pub(crate) mod dense;
mod event;
mod finish;
mod mining;
pub(crate) mod mixture;
mod plan;
mod rigid;
mod scenes;
mod settings;
mod trainer;
#[cfg(feature = "verify")]
mod verifier;

pub use benchmark::time_renderings;
pub use check::check;
pub use classes::train_classes;
pub use dense::{DenseTraining, Seed, train_dense};
pub use event::Event;
pub use settings::{Method, Poses, Settings};
pub use trainer::train;
#[cfg(feature = "verify")]
pub use verifier::{require_photos, train_verifiers};

fn provenance(gpu: &crate::Gpu, method: String, data: String) -> std::collections::BTreeMap<String, String> {
    let source = format!("dpm3d {}", env!("CARGO_PKG_VERSION"));
    let facts = [("source", source), ("method", method), ("trained on", data), ("adapter", gpu.adapter().to_string())];
    facts.map(|(key, value)| (key.into(), value)).into()
}
