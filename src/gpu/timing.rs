//! What each pass costs: counted on the host, and timed on the GPU.

use serde::Serialize;
use wgpu::BufferUsages;

use super::Gpu;
use crate::Result;

/// The work of a dispatch, computed from its sizes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Cost {
    /// Arithmetic operations, roughly. A multiply-add is two.
    pub operations: u64,
    /// Read from and written to buffers, each byte once: caches are taken to serve what a dispatch touches again.
    pub bytes: u64,
}

impl Cost {
    pub const fn new(operations: u64, bytes: u64) -> Self {
        Self { operations, bytes }
    }
}

impl std::ops::Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.operations + other.operations, self.bytes + other.bytes)
    }
}

impl std::ops::Mul<u64> for Cost {
    type Output = Self;

    fn mul(self, count: u64) -> Self {
        Self::new(self.operations * count, self.bytes * count)
    }
}

impl std::iter::Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |sum, cost| sum + cost)
    }
}

/// The work of one kernel, over all of its dispatches.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StageTime {
    /// The kernel's name.
    pub stage: &'static str,
    /// Its time on the GPU.
    pub milliseconds: f64,
    /// An estimate of its arithmetic operations. A multiply-add is two.
    pub operations: u64,
    /// The bytes of buffers that it reads and writes, each counted once in a dispatch.
    pub bytes: u64,
}

/// Two timestamps for each dispatch of a submission.
pub(super) struct Timestamps {
    set: wgpu::QuerySet,
    pub resolved: wgpu::Buffer,
    count: u32,
}

impl Timestamps {
    pub fn new(gpu: &Gpu, dispatches: usize) -> Result<Self> {
        let count = 2 * dispatches as u32;
        let resolved = gpu.allocate(8 * u64::from(count), BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC)?;
        let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count };
        Ok(Self { set: gpu.guarded(|| gpu.device.create_query_set(&descriptor))?, resolved, count })
    }

    pub fn around(&self, dispatch: usize) -> wgpu::ComputePassTimestampWrites<'_> {
        let [beginning_of_pass_write_index, end_of_pass_write_index] =
            [0, 1].map(|end| Some(2 * dispatch as u32 + end));
        wgpu::ComputePassTimestampWrites {
            query_set: &self.set,
            beginning_of_pass_write_index,
            end_of_pass_write_index,
        }
    }

    pub fn resolve(&self, encoder: &mut wgpu::CommandEncoder) {
        encoder.resolve_query_set(&self.set, 0..self.count, &self.resolved, 0);
    }
}

/// Adds a dispatch to its kernel's sums. Kernels stand in order of first use.
pub(super) fn add_time(times: &mut Vec<StageTime>, stage: &'static str, milliseconds: f64, cost: Cost) {
    let index = times.iter().position(|time| time.stage == stage).unwrap_or(times.len());
    if index == times.len() {
        times.push(StageTime { stage, milliseconds: 0.0, operations: 0, bytes: 0 });
    }
    times[index].milliseconds += milliseconds;
    times[index].operations += cost.operations;
    times[index].bytes += cost.bytes;
}
