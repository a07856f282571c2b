//! The arena through which all of a submission's data goes up.

use wgpu::BufferUsages;

use super::Gpu;
use super::memory::Pool;
use crate::{Error, Result};

/// A buffer has this many bytes for each pixel of a batch, so that one also holds the tables, or a model's weights.
const PIXEL_BYTES: u64 = 10;

pub(super) struct UploadArena {
    /// Idle buffers are mapped.
    pool: Pool,
    /// The buffers of the next submission, each with its used bytes.
    open: Vec<(wgpu::Buffer, u64)>,
}

impl UploadArena {
    pub fn new() -> Self {
        Self { pool: Pool::new(BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC), open: Vec::new() }
    }

    /// Where the bytes now are, filled up to whole words. There must be some.
    pub fn stage(&mut self, gpu: &Gpu, bytes: &[u8]) -> Result<(wgpu::Buffer, u64)> {
        let size = (bytes.len() as u64).next_multiple_of(wgpu::MAP_ALIGNMENT);
        let index = self.open.iter().position(|(buffer, used)| used + size <= buffer.size()).unwrap_or(self.open.len());
        if index == self.open.len() {
            let usual = (PIXEL_BYTES * gpu.tuning.batch_pixels).min(gpu.tuning.buffer_bytes);
            self.open.push((self.pool.take(gpu, size.max(usual))?, 0));
        }
        let (buffer, used) = &mut self.open[index];
        let mut view = buffer.get_mapped_range_mut(*used..*used + size).map_err(Error::device)?;
        view.slice(..bytes.len()).copy_from_slice(bytes);
        *used += size;
        Ok((buffer.clone(), *used - size))
    }

    /// Hands the staged bytes to the GPU for the time of `submit`. Their buffers come back once it has read them.
    pub fn lend<T>(&mut self, submit: impl FnOnce() -> T) -> T {
        self.open.iter().for_each(|(buffer, _)| buffer.unmap());
        let outcome = submit();
        for (buffer, _) in self.open.drain(..) {
            let (pool, returned) = (self.pool.clone(), buffer.clone());
            buffer.map_async(wgpu::MapMode::Write, .., move |mapped| mapped.map_or((), |()| pool.give_back(returned)));
        }
        outcome
    }
}
