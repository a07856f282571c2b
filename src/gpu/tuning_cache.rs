//! Keeps the tile shapes that were fastest on an adapter.

use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::{Gpu, TileShapes, Tuning};
use crate::{Error, Result, files};

const MAX_FILE_BYTES: u64 = 4096;

impl Gpu {
    /// Saves this tuning's tile shapes in a folder, for this adapter, driver and release.
    pub fn save_tile_shapes(&self, folder: impl AsRef<Path>) -> Result<()> {
        let path = self.shapes_file(folder.as_ref());
        let text = serde_json::to_vec(&self.tuning.shapes).map_err(|error| Error::content(&path, error))?;
        files::write_atomically(&path, &text)
    }

    /// Uses the shapes that `save_tile_shapes` left in a folder. Without usable ones, nothing changes.
    pub fn with_saved_tile_shapes(self, folder: impl AsRef<Path>) -> Self {
        let text = files::read(&self.shapes_file(folder.as_ref()), MAX_FILE_BYTES).unwrap_or_default();
        let Ok(shapes) = serde_json::from_slice::<TileShapes>(&text) else { return self };
        let saved = Tuning { shapes, ..self.tuning };
        if saved.alternatives().iter().all(|(_, known)| known.contains(&saved)) {
            self.with_tuning(saved)
        } else {
            self
        }
    }

    fn shapes_file(&self, folder: &Path) -> PathBuf {
        let owner = format!("{} {}", env!("CARGO_PKG_VERSION"), self.adapter());
        folder.join(format!("tile-shapes-{:016x}.json", xxh3_64(owner.as_bytes())))
    }
}
