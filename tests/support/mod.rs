//! Fixtures for all tests. Everything is generated from seeds, but for the optional reference data.

#![allow(dead_code, reason = "each test binary uses a part of this")]

pub mod arrows;
pub mod mat;
pub mod oracle;
pub mod posed;
pub mod shapes;
pub mod walk;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use dpm3d::image::{Rgb, RgbImage};
use dpm3d::model::{Component, Filter, FilterRef, Part, StarModel};
use dpm3d::{Gpu, Model, Network};
use fastrand::Rng;

/// Without an adapter, every test that calls this fails.
pub fn gpu() -> Gpu {
    static GPU: OnceLock<Gpu> = OnceLock::new();
    GPU.get_or_init(|| Gpu::open().expect("the tests need an adapter; `make test` installs one")).clone()
}

/// A folder with the verifier's network. Unless `DPM3D_WEIGHTS` names one, it is downloaded once.
pub fn weights() -> (PathBuf, Network) {
    static WEIGHTS: OnceLock<(PathBuf, Network)> = OnceLock::new();
    let fetch = || {
        let folder = std::env::var_os("DPM3D_WEIGHTS").map_or("target/dinov2-small".into(), PathBuf::from);
        let network = Network::fetch(&folder, |_, _| {}).unwrap();
        (folder.canonicalize().unwrap(), network)
    };
    WEIGHTS.get_or_init(fetch).clone()
}

/// A path in the reference folder, for tests that are marked `#[ignore]`.
pub fn shared(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("DPM3D_DATA").expect("DPM3D_DATA names the reference folder")).join(path)
}

/// Writes a file, and the folders above it.
pub fn write(folder: &Path, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, content).unwrap();
    path
}

/// The same few cases on every run.
pub fn cases(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 8,
        ..Default::default()
    }
}

/// Coloured blocks under noise, so that there are both edges and texture.
pub fn random_image(seed: u64, width: u32, height: u32) -> RgbImage {
    let mut rng = Rng::with_seed(seed);
    let blocks: Vec<[u8; 3]> = (0..97).map(|_| [0; 3].map(|_| rng.u8(..200))).collect();
    RgbImage::from_fn(width, height, |x, y| {
        Rgb(blocks[((x + y / 3) / 13 * 7 + y / 11 * 31) as usize % blocks.len()].map(|value| value + rng.u8(..56)))
    })
}

pub fn star(model: &Model) -> StarModel {
    model.as_star().unwrap().clone()
}

pub fn random_model(seed: u64, components: usize, parts: u32, largest: u32) -> Model {
    random_star(seed, components, parts, largest).into()
}

/// Filters have up to `largest` cells a side. Anchors may lie outside the root.
pub fn random_star(seed: u64, components: usize, parts: u32, largest: u32) -> StarModel {
    let mut rng = Rng::with_seed(seed);
    let mut filters = Vec::new();
    let mut filter = |rng: &mut Rng| {
        let size = [rng.u32(1..=largest), rng.u32(1..=largest)];
        filters.push(Filter::from_fn(size, |_, _| [0; 32].map(|_| 0.2 * (rng.f32() - 0.5))));
        FilterRef { index: filters.len() - 1, mirrored: rng.bool() }
    };
    let mut component = |index: usize| {
        let root = filter(&mut rng);
        let mut part = |id| {
            let deformation = [0.05 * rng.f32(), 0.04 * (rng.f32() - 0.5), 0.05 * rng.f32(), 0.04 * (rng.f32() - 0.5)];
            Part::new(id, filter(&mut rng), [rng.i32(-2..10), rng.i32(-2..10)], deformation)
        };
        let parts = (0..parts.saturating_sub(index as u32 % 2)).map(&mut part).collect();
        let mut component = Component::new(root, rng.f32() - 1.5, parts);
        component.finest_octave_bias = rng.f32() - 0.5;
        component
    };
    let components = (0..components).map(&mut component).collect();
    let mut model = StarModel::new("thing", filters, components);
    (model.interval, model.size_bias) = (2, 0.3);
    model
}
