//! The buffers that passes bind.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use wgpu::BufferUsages;

use super::{Gpu, locked};
use crate::{Error, Result};

pub(super) const WORKING: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::UNIFORM).union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);
/// A table is bound as at least this many bytes, which every adapter allows for a uniform.
pub(super) const TABLE_WINDOW: u64 = 16 << 10;
/// The strictest offset alignment of any adapter.
const ALIGNMENT: u64 = 256;
/// Idle buffers that a pool keeps, and the size of the largest.
const POOL_LIMITS: (usize, u64) = (8, 64 << 20);

/// A recorder's working buffers. The queue runs in order, so all work in flight shares them, and stages whose results
/// are never needed together share one. They are allocated at submission, when their largest use is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scratch {
    /// The parameters of one submission's dispatches.
    Tables,
    /// A page of uploaded images.
    Photos(usize),
    Renderings,
    GradientsOrSpectra,
    HistogramsOrResponses,
    CellsOrScores,
    SpotScores,
    Products,
    /// A further page of halved images, for a photo that needs more than one.
    Overflow(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Memory {
    Buffer(wgpu::Buffer),
    Scratch(Scratch),
}

impl From<Scratch> for Memory {
    fn from(scratch: Scratch) -> Self {
        Self::Scratch(scratch)
    }
}

impl From<&wgpu::Buffer> for Memory {
    fn from(buffer: &wgpu::Buffer) -> Self {
        Self::Buffer(buffer.clone())
    }
}

/// What one binding of a kernel gets.
#[derive(Clone)]
pub(crate) enum Binding<'a> {
    /// Bytes that go up with the submission: a struct, or the start of an array.
    Table(&'a [u8]),
    Whole(Memory),
    /// It must not be empty.
    Slice(Memory, Range<u64>),
}

impl<'a> Binding<'a> {
    pub fn value<T: Pod>(value: &'a T) -> Self {
        Self::Table(bytemuck::bytes_of(value))
    }

    pub fn array<T: Pod>(values: &'a [T]) -> Self {
        Self::Table(bytemuck::cast_slice(values))
    }

    pub fn whole(memory: impl Into<Memory>) -> Self {
        Self::Whole(memory.into())
    }

    pub fn slice(memory: impl Into<Memory>, bytes: Range<u64>) -> Self {
        Self::Slice(memory.into(), bytes)
    }
}

/// The first offset from `bytes` on at which a slice may start.
pub(super) fn aligned(bytes: u64) -> u64 {
    bytes.next_multiple_of(ALIGNMENT)
}

impl Gpu {
    /// A zeroed buffer that kernels can bind.
    pub(crate) fn buffer(&self, bytes: u64) -> Result<wgpu::Buffer> {
        self.check_buffer_size(bytes)?;
        self.allocate(bytes, WORKING)
    }

    pub(super) fn check_buffer_size(&self, bytes: u64) -> Result<()> {
        Error::check_limit("bytes in one GPU buffer", bytes, self.tuning.buffer_bytes)
    }

    /// With room to spare, so that slightly larger requests do not each allocate. A software adapter's buffers are the
    /// process's own memory, and cheap to make.
    pub(super) fn roomy(&self, bytes: u64) -> u64 {
        let spare = bytes / if self.adapter().is_software() { 8 } else { 2 };
        (bytes + spare).max(1 << 20).min(self.tuning.buffer_bytes).max(bytes)
    }

    /// A buffer for the host to write comes mapped.
    pub(super) fn allocate(&self, bytes: u64, usage: BufferUsages) -> Result<wgpu::Buffer> {
        let (size, mapped_at_creation) = (aligned(bytes.max(1)), usage.contains(BufferUsages::MAP_WRITE));
        let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation };
        self.guarded(|| self.device.create_buffer(&descriptor))
    }
}

/// Buffers of one usage that outlive a submission, and are used again.
#[derive(Clone)]
pub(super) struct Pool {
    usage: BufferUsages,
    idle: Arc<Mutex<Vec<wgpu::Buffer>>>,
}

impl Pool {
    pub fn new(usage: BufferUsages) -> Self {
        Self { usage, idle: Arc::default() }
    }

    /// The smallest idle buffer that is large enough, or else a new one.
    pub fn take(&self, gpu: &Gpu, bytes: u64) -> Result<wgpu::Buffer> {
        let mut idle = locked(&self.idle);
        let fitting = idle.iter().position(|buffer| buffer.size() >= bytes).map(|index| idle.remove(index));
        drop(idle);
        fitting.map_or_else(|| gpu.allocate(gpu.roomy(bytes), self.usage), Ok)
    }

    pub fn give_back(&self, buffer: wgpu::Buffer) {
        let mut idle = locked(&self.idle);
        idle.extend((buffer.size() <= POOL_LIMITS.1).then_some(buffer));
        idle.sort_by_key(wgpu::Buffer::size);
        if idle.len() > POOL_LIMITS.0 {
            idle.remove(0);
        }
    }
}

/// A working buffer that no other work touches while this is held.
pub(crate) struct Lease {
    pub buffer: wgpu::Buffer,
    pub(super) pool: Pool,
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.pool.give_back(self.buffer.clone());
    }
}
