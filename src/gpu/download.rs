//! Data on its way from the GPU.

use std::ops::Range;

use bytemuck::Pod;
use futures_channel::oneshot;

use super::Gpu;
use super::memory::Pool;
use crate::{Error, Result};

pub(crate) struct Download<const N: usize> {
    gpu: Gpu,
    staging: wgpu::Buffer,
    pool: Pool,
    /// Where each of the requested ranges lies in `staging`.
    places: [Range<usize>; N],
    work_done: oneshot::Receiver<()>,
    mapped: oneshot::Receiver<Result<(), wgpu::BufferAsyncError>>,
}

impl<const N: usize> Download<N> {
    /// Starts mapping `staging`, which the submitted work fills.
    pub(super) fn new(gpu: &Gpu, staging: wgpu::Buffer, pool: Pool, places: [Range<usize>; N]) -> Result<Self> {
        let (sender, mapped) = oneshot::channel();
        gpu.guarded(|| staging.map_async(wgpu::MapMode::Read, .., move |result| drop(sender.send(result))))?;
        let work_done = gpu.shared.waiter.work_done(&gpu.queue)?;
        Ok(Self { gpu: gpu.clone(), staging, pool, places, work_done, mapped })
    }

    /// Shows the data to `read` once it has arrived.
    pub async fn read<T>(self, read: impl FnOnce([&[u8]; N]) -> T) -> Result<T> {
        self.work_done.await.map_err(Error::device)?;
        // A lost device may never finish the mapping.
        self.gpu.check_alive()?;
        self.mapped.await.map_err(Error::device)?.map_err(Error::device)?;
        let view = self.staging.get_mapped_range(..).map_err(Error::device)?;
        let value = read(self.places.map(|place| &view[place]));
        drop(view);
        self.gpu.guarded(|| self.staging.unmap())?;
        self.pool.give_back(self.staging);
        // Here nothing is half recorded, so the recorder can be used again.
        self.gpu.check_interrupt().map(|()| value)
    }
}

impl Download<1> {
    pub async fn values<T: Pod>(self) -> Result<Vec<T>> {
        self.read(|[bytes]| bytemuck::pod_collect_to_vec(bytes)).await
    }

    /// Blocks until the values are there.
    pub fn wait<T: Pod>(self) -> Result<Vec<T>> {
        pollster::block_on(self.values())
    }
}
