//! Everything that training carries from one round to the next, and its file.

use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::Settings;
use super::mining::examples::Examples;
use super::mixture::Mixture;
use super::scenes::scene::Scene;
use crate::data::Mesh;
use crate::geometry::BoundingBox;
use crate::gpu::Gpu;
use crate::outputs::{self, CHECKPOINT_MAGIC as MAGIC, Kind};
use crate::{Error, Result, files};

const MAX_FILE_BYTES: u64 = 8 << 30;

#[derive(Serialize, Deserialize)]
pub(super) struct State {
    pub rounds_done: usize,
    pub mixture: Mixture,
    pub examples: Examples,
    pub threshold: Option<f32>,
    /// After the last round: their scenes and windows, hardest first.
    pub negatives: Vec<(usize, BoundingBox)>,
}

/// Stands for all that decides the model: the program, the adapter, the settings, the pixels, labels and meshes.
pub(super) fn fingerprint(
    gpu: &Gpu,
    settings: &Settings,
    classes: &[String],
    scenes: &[Scene],
    meshes: &[Mesh],
) -> u64 {
    let mut hash = Xxh3::new();
    let run =
        serde_json::json!([env!("CARGO_PKG_VERSION"), gpu.adapter(), format!("{:?}", gpu.tuning()), settings, classes]);
    hash.update(run.to_string().as_bytes());
    for scene in scenes {
        hash.update(
            format!("{:?}", (scene.hash, scene.size(), &scene.objects, &scene.ignored, scene.partly_labelled))
                .as_bytes(),
        );
    }
    meshes.iter().for_each(|mesh| hash.update(bytemuck::cast_slice(&mesh.triangles)));
    hash.digest()
}

impl State {
    /// The file is the magic bytes, the fingerprint, the state, and a hash of all that.
    pub fn save(&self, path: &Path, fingerprint: u64) -> Result<()> {
        let header = [MAGIC, &fingerprint.to_le_bytes()].concat();
        let bytes = postcard::to_extend(self, header).map_err(|error| Error::content(path, error))?;
        files::write_atomically(path, &files::sealed(bytes))
    }

    /// `None` if the checkpoint is damaged or of another run. Any other kind of file is an error, so that it is kept.
    pub fn load(path: &Path, fingerprint: u64) -> Result<Option<Self>> {
        outputs::check([(path, Kind::Checkpoint)], None::<&Path>)?;
        let bytes = files::read(path, MAX_FILE_BYTES)?;
        let state = files::unsealed(&bytes)
            .and_then(|content| content.strip_prefix(MAGIC)?.strip_prefix(&fingerprint.to_le_bytes()));
        Ok(state.and_then(|state| postcard::from_bytes(state).ok()))
    }
}
