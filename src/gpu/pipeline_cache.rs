//! Keeps compiled pipelines on disk, on drivers that can. The cache is only a shortcut, so its failures are ignored.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::Gpu;
use super::pipelines::PipelineStore;
use crate::files;

const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Debug)]
struct PipelineFile {
    cache: wgpu::PipelineCache,
    path: PathBuf,
    /// The hash of what the file holds.
    saved: u64,
}

impl Gpu {
    /// Keeps compiled pipelines in a folder between runs, where the driver can. They are saved when the last clone goes.
    pub fn with_pipeline_cache(self, folder: impl AsRef<Path>) -> Self {
        let file = self.guarded(|| PipelineFile::open(&self.device, folder.as_ref())).ok().flatten();
        Self { pipeline_cache: file.map(|file| Arc::new(file) as _), ..self }
    }
}

impl PipelineStore for PipelineFile {
    fn cache(&self) -> &wgpu::PipelineCache {
        &self.cache
    }
}

impl PipelineFile {
    fn open(device: &wgpu::Device, folder: &Path) -> Option<Self> {
        device.features().contains(wgpu::Features::PIPELINE_CACHE).then_some(())?;
        let path = folder.join(wgpu::util::pipeline_cache_key(&device.adapter_info())?);
        let bytes = files::read(&path, MAX_FILE_BYTES).unwrap_or_default();
        let data = files::unsealed(&bytes);
        // SAFETY: the hash shows that the data is what `get_data` gave, and wgpu checks that this driver made it.
        let cache = unsafe {
            device.create_pipeline_cache(&wgpu::PipelineCacheDescriptor { label: None, data, fallback: true })
        };
        Some(Self { cache, path, saved: xxh3_64(data.unwrap_or_default()) })
    }
}

impl Drop for PipelineFile {
    fn drop(&mut self) {
        if let Some(data) = self.cache.get_data().filter(|data| xxh3_64(data) != self.saved) {
            let _ = files::write_atomically(&self.path, &files::sealed(data));
        }
    }
}
