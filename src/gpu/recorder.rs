//! Records uploads, copies and dispatches, which run in that order, and submits them by a budget of work.

use std::collections::BTreeMap;
use std::ops::Range;

use bytemuck::Pod;
use wgpu::BufferUsages;

use super::commands::{BindGroups, Bound, Command, Dispatch, Submission};
use super::memory::{Pool, TABLE_WINDOW, WORKING, aligned};
use super::timing::{Timestamps, add_time};
use super::upload::UploadArena;
use super::{Binding, Cost, Download, Gpu, Kernel, Lease, Memory, Scratch, StageTime};
use crate::{Error, Result};

/// Bounds the size of a command buffer and of its timestamp set.
const MAX_COMMANDS: usize = 2048;
/// Bounds the memory that a submission's uploads take.
const MAX_STAGED_BYTES: u64 = 64 << 20;

pub(crate) struct Recorder {
    pub gpu: Gpu,
    queued: Queued,
    /// The size that each scratch buffer must have at the next submission.
    wanted: BTreeMap<Scratch, u64>,
    scratch: BTreeMap<Scratch, wgpu::Buffer>,
    groups: BindGroups,
    arena: UploadArena,
    downloads: Pool,
    leases: Pool,
    times: Option<Vec<StageTime>>,
}

#[derive(Default)]
struct Queued {
    commands: Vec<Command>,
    tables: Vec<u8>,
    operations: u64,
    staged_bytes: u64,
}

impl Recorder {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            gpu: gpu.clone(),
            queued: Queued::default(),
            wanted: BTreeMap::new(),
            scratch: BTreeMap::new(),
            groups: BindGroups::default(),
            arena: UploadArena::new(),
            downloads: Pool::new(BufferUsages::MAP_READ | BufferUsages::COPY_DST),
            leases: Pool::new(WORKING),
            times: None,
        }
    }

    /// Makes a scratch buffer at least this large for the commands that follow. It keeps its content.
    pub fn reserve(&mut self, scratch: Scratch, bytes: u64) -> Result<Scratch> {
        self.gpu.check_buffer_size(bytes)?;
        let wanted = self.wanted.entry(scratch).or_default();
        *wanted = bytes.max(*wanted);
        Ok(scratch)
    }

    /// A buffer of at least this size, with arbitrary content.
    pub fn lease(&mut self, bytes: u64) -> Result<Lease> {
        self.gpu.check_buffer_size(bytes)?;
        Ok(Lease { buffer: self.leases.take(&self.gpu, bytes)?, pool: self.leases.clone() })
    }

    /// A new buffer that starts with `values`. Other recorders may use it after the next submission.
    pub fn filled<T: Pod>(&mut self, values: &[T]) -> Result<wgpu::Buffer> {
        let buffer = self.gpu.buffer(size_of_val(values) as u64)?;
        self.upload(bytemuck::cast_slice(values), &buffer, 0)?;
        Ok(buffer)
    }

    /// Writes whole words, so up to three arbitrary bytes may follow the given ones.
    pub fn upload(&mut self, bytes: &[u8], to: impl Into<Memory>, offset: u64) -> Result<()> {
        let to = to.into();
        for (part, offset) in bytes.chunks(MAX_STAGED_BYTES as usize).zip((offset..).step_by(MAX_STAGED_BYTES as usize))
        {
            if self.queued.staged_bytes + part.len() as u64 > MAX_STAGED_BYTES {
                self.submit()?;
            }
            let copy = self.stage(part, to.clone(), offset)?;
            self.queued.commands.push(copy);
            self.queued.staged_bytes += part.len() as u64;
        }
        Ok(())
    }

    /// Offsets and sizes are whole words, here and in `clear` and `download`.
    pub fn copy(&mut self, from: impl Into<Memory>, bytes: Range<u64>, to: impl Into<Memory>, offset: u64) {
        if !bytes.is_empty() {
            self.queued.commands.push(Command::Copy { from: from.into(), bytes, to: to.into(), offset });
        }
    }

    pub fn clear(&mut self, memory: impl Into<Memory>, bytes: Range<u64>) {
        if !bytes.is_empty() {
            self.queued.commands.push(Command::Clear(memory.into(), bytes));
        }
    }

    /// Queues `groups` workgroups for each of `layers` layers (see `grid.wgsl`). More may run.
    pub fn dispatch(
        &mut self,
        kernel: &Kernel,
        [groups, layers]: [u32; 2],
        cost: Cost,
        bindings: &[Binding],
    ) -> Result<()> {
        if groups == 0 || layers == 0 {
            return Ok(());
        }
        let (tuning, Queued { commands, tables, operations, .. }) = (self.gpu.tuning, &self.queued);
        if operations + cost.operations > tuning.submission_operations
            || commands.len() >= MAX_COMMANDS
            || tables.len() as u64 > tuning.buffer_bytes / 2
        {
            self.submit()?;
        }
        let bindings = bindings.iter().map(|binding| self.bind(binding)).collect::<Result<_>>()?;
        let grid = [groups.min(tuning.grid_width), groups.div_ceil(tuning.grid_width), layers];
        self.queued.commands.push(Command::Dispatch(Dispatch { kernel: *kernel, bindings, grid, cost }));
        self.queued.operations += cost.operations;
        Ok(())
    }

    /// Submits the queued commands, and starts fetching these ranges as they then are.
    pub fn download<const N: usize>(&mut self, ranges: [(Memory, Range<u64>); N]) -> Result<Download<N>> {
        let size = |bytes: &Range<u64>| bytes.end - bytes.start;
        let staging = self.downloads.take(&self.gpu, ranges.iter().map(|(_, bytes)| size(bytes)).sum())?;
        let mut end = 0;
        let places = ranges.map(|(memory, bytes)| {
            let start = end;
            end += size(&bytes);
            self.copy(memory, bytes, &staging, start);
            start as usize..end as usize
        });
        self.submit()?;
        Download::new(&self.gpu, staging, self.downloads.clone(), places)
    }

    /// Like `download`, for the start of one buffer.
    pub fn download_start(&mut self, memory: impl Into<Memory>, bytes: u64) -> Result<Download<1>> {
        self.download([(memory.into(), 0..bytes)])
    }

    /// Times each kernel from now on, where the device has timestamps. Every submission then waits for the GPU.
    pub fn start_timing(&mut self) {
        self.times = self.gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(Vec::new);
    }

    /// The times since `start_timing`, in order of first use.
    pub fn stop_timing(&mut self) -> Vec<StageTime> {
        self.times.take().unwrap_or_default()
    }

    /// Hands the queued commands to the GPU. After an error they are gone, and the recorder can be used again.
    pub fn submit(&mut self) -> Result<()> {
        let queued = std::mem::take(&mut self.queued);
        if queued.commands.is_empty() {
            return Ok(());
        }
        let outcome = self.submit_commands(queued);
        if outcome.is_err() {
            self.wanted.clear();
            self.groups = BindGroups::default();
            self.arena = UploadArena::new();
        }
        outcome
    }

    fn submit_commands(&mut self, Queued { commands, tables, .. }: Queued) -> Result<()> {
        let mut all = self.grow_scratch()?;
        if !tables.is_empty() {
            all.push(self.stage(&tables, Scratch::Tables.into(), 0)?);
        }
        all.extend(commands);
        let (gpu, dispatches) = (&self.gpu, all.iter().filter_map(Command::as_dispatch).collect::<Vec<_>>());
        let pipelines = &gpu.pipelines(&dispatches.iter().map(|dispatch| &dispatch.kernel).collect::<Vec<_>>())?;
        let is_timed = self.times.is_some() && !dispatches.is_empty();
        let timestamps = is_timed.then(|| Timestamps::new(gpu, dispatches.len())).transpose()?;
        let submission =
            Submission { gpu, commands: &all, pipelines, scratch: &self.scratch, timestamps: timestamps.as_ref() };
        gpu.guarded(|| self.arena.lend(|| gpu.queue.submit([submission.encode(&mut self.groups)])))?
            .ok_or_else(|| Error::device("it refused the work"))?;

        let Some(Timestamps { resolved, .. }) = &timestamps else { return Ok(()) };
        let ticks: Vec<[u64; 2]> = self.download_start(resolved, 16 * dispatches.len() as u64)?.wait()?;
        for (dispatch, [start, end]) in dispatches.iter().zip(ticks) {
            let milliseconds =
                end.saturating_sub(start) as f64 * f64::from(self.gpu.queue.get_timestamp_period()) / 1e6;
            add_time(self.times.get_or_insert_default(), dispatch.kernel.name, milliseconds, dispatch.cost);
        }
        Ok(())
    }

    /// Replaces the scratch buffers that are too small, and gives the commands that carry their content over.
    fn grow_scratch(&mut self) -> Result<Vec<Command>> {
        let mut copies = Vec::new();
        for (&scratch, &bytes) in &self.wanted {
            if self.scratch.get(&scratch).is_none_or(|buffer| buffer.size() < bytes)
                && let Some(old) = self.scratch.insert(scratch, self.gpu.buffer(self.gpu.roomy(bytes))?)
            {
                copies.push(Command::Copy {
                    bytes: 0..old.size(),
                    from: Memory::Buffer(old),
                    to: scratch.into(),
                    offset: 0,
                });
            }
        }
        if !copies.is_empty() {
            self.groups = BindGroups::default();
        }
        Ok(copies)
    }

    fn stage(&mut self, bytes: &[u8], to: Memory, offset: u64) -> Result<Command> {
        let (buffer, start) = self.arena.stage(&self.gpu, bytes)?;
        let bytes = start..start + (bytes.len() as u64).next_multiple_of(4);
        Ok(Command::Copy { from: Memory::Buffer(buffer), bytes, to, offset })
    }

    fn bind(&mut self, binding: &Binding) -> Result<Bound> {
        let (memory, bytes) = match binding {
            Binding::Whole(memory) => (memory.clone(), 0..0),
            Binding::Slice(memory, bytes) => (memory.clone(), bytes.clone()),
            Binding::Table(bytes) => {
                // With few sizes, tables of like batches land in the same places, and their bind groups serve again.
                let (tables, size) = (&mut self.queued.tables, aligned(bytes.len().next_power_of_two() as u64));
                let start = tables.len() as u64;
                tables.extend_from_slice(bytes);
                tables.resize((start + size) as usize, 0);
                let end = start + size.max(TABLE_WINDOW);
                (self.reserve(Scratch::Tables, end)?.into(), start..end)
            }
        };
        Ok(Bound { memory, bytes })
    }
}
