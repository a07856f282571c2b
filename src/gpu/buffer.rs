//! Working buffers and downloads.

use std::sync::mpsc;

use wgpu::BufferUsages;

use super::Gpu;
use crate::{Error, Result};

const WORKING: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::UNIFORM).union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);

impl Gpu {
    /// A zeroed buffer that kernels can bind.
    pub(crate) fn buffer(&self, bytes: u64) -> Result<wgpu::Buffer> {
        Error::check_limit("bytes in one GPU buffer", bytes, self.tuning.buffer_bytes)?;
        self.allocate(bytes, WORKING)
    }

    /// A new buffer that starts with `values`.
    pub(crate) fn filled<T: bytemuck::Pod>(&self, values: &[T]) -> Result<wgpu::Buffer> {
        let buffer = self.buffer(size_of_val(values) as u64)?;
        self.write(&buffer, bytemuck::cast_slice(values))?;
        Ok(buffer)
    }

    /// Overwrites the start of a buffer, after all submitted work and before all work that is not submitted yet.
    pub(crate) fn write(&self, buffer: &wgpu::Buffer, bytes: &[u8]) -> Result<()> {
        let (words, rest) = bytes.split_at(bytes.len() / 4 * 4);
        self.guarded(|| {
            self.queue.write_buffer(buffer, 0, words);
            if !rest.is_empty() {
                let mut last = [0; 4];
                last[..rest.len()].copy_from_slice(rest);
                self.queue.write_buffer(buffer, words.len() as u64, &last);
            }
        })
    }

    pub(super) fn allocate(&self, bytes: u64, usage: BufferUsages) -> Result<wgpu::Buffer> {
        let size = bytes.max(1).next_multiple_of(256);
        let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.guarded(|| self.device.create_buffer(&descriptor))
    }
}

/// A buffer that is kept between images, and grows on demand. The queue runs in order, so images in flight share it.
#[derive(Default)]
pub(crate) struct Scratch(Option<wgpu::Buffer>);

impl Scratch {
    /// A buffer of at least this size, with arbitrary content.
    pub fn reserve(&mut self, gpu: &Gpu, bytes: u64) -> Result<wgpu::Buffer> {
        if let Some(buffer) = self.0.as_ref().filter(|buffer| buffer.size() >= bytes) {
            return Ok(buffer.clone());
        }
        // Headroom, so that slightly larger requests do not each allocate.
        let roomy = (bytes + bytes / 8).min(gpu.tuning.buffer_bytes / 256 * 256).max(bytes);
        Ok(self.0.insert(gpu.buffer(roomy)?).clone())
    }

    /// A buffer that starts with `values`, under the ordering of `Gpu::write`.
    pub fn fill<T: bytemuck::Pod>(&mut self, gpu: &Gpu, values: &[T]) -> Result<wgpu::Buffer> {
        let buffer = self.reserve(gpu, size_of_val(values) as u64)?;
        gpu.write(&buffer, bytemuck::cast_slice(values))?;
        Ok(buffer)
    }
}

/// Data on its way from the GPU.
pub(crate) struct Download {
    gpu: Gpu,
    staging: wgpu::Buffer,
    bytes: u64,
    submission: wgpu::SubmissionIndex,
    mapped: mpsc::Receiver<Result<(), wgpu::BufferAsyncError>>,
}

impl Download {
    /// Starts mapping `staging`, which `submission` fills.
    pub(super) fn new(gpu: &Gpu, staging: wgpu::Buffer, bytes: u64, submission: wgpu::SubmissionIndex) -> Result<Self> {
        let (sender, mapped) = mpsc::channel();
        gpu.guarded(|| staging.map_async(wgpu::MapMode::Read, .., move |result| drop(sender.send(result))))?;
        Ok(Self { gpu: gpu.clone(), staging, bytes, submission, mapped })
    }

    /// Waits for the data and shows it to `read`.
    pub fn read<T>(self, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let wait = wgpu::PollType::Wait { submission_index: Some(self.submission), timeout: None };
        self.gpu.guarded(|| self.gpu.device.poll(wait))?.map_err(Error::device)?;
        self.mapped.recv().map_err(Error::device)?.map_err(Error::device)?;
        let view = self.staging.get_mapped_range(..).map_err(Error::device)?;
        Ok(read(&view[..self.bytes as usize]))
    }
}
