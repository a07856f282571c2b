//! Collects dispatches and submits them together, with all their parameters in one upload.

use bytemuck::Pod;
use serde::Serialize;
use wgpu::BufferUsages;

use super::{Download, Gpu, Kernel, Scratch};
use crate::{Error, Result};

/// Every inline uniform is bound as this many bytes, which all adapters allow.
const UNIFORM_WINDOW: u64 = 16 << 10;
/// The strictest offset alignment of any adapter.
const UNIFORM_ALIGNMENT: usize = 256;
/// Bounds the size of a command buffer and of its timestamp set.
const MAX_QUEUED: usize = 1024;

/// What one binding of a kernel gets.
#[derive(Clone, Copy)]
pub(crate) enum Binding<'a> {
    /// Bytes for a uniform: a struct, or the start of an array.
    Inline(&'a [u8]),
    Buffer(&'a wgpu::Buffer),
    /// A buffer, an offset and a size.
    Slice(&'a wgpu::Buffer, u64, u64),
}

impl<'a> Binding<'a> {
    pub fn value<T: Pod>(value: &'a T) -> Self {
        Self::Inline(bytemuck::bytes_of(value))
    }

    pub fn array<T: Pod>(values: &'a [T]) -> Self {
        Self::Inline(bytemuck::cast_slice(values))
    }
}

/// Pieces of work of different sizes, such as pyramid levels, that share one dispatch (see `tasks.wgsl`).
pub(crate) struct TaskList<T> {
    tasks: Vec<T>,
    /// Each task's first workgroup, and then the total.
    starts: Vec<u32>,
    lanes: u32,
}

impl<T: Pod> TaskList<T> {
    /// Tasks in one dispatch.
    pub const CAPACITY: usize = 128;

    pub fn new(gpu: &Gpu) -> Self {
        Self { tasks: Vec::new(), starts: vec![0], lanes: gpu.tuning.lanes }
    }

    pub fn push(&mut self, task: T, threads: u32) {
        if threads > 0 {
            self.starts.push(self.starts[self.tasks.len()] + threads.div_ceil(self.lanes));
            self.tasks.push(task);
        }
    }
}

/// GPU time spent in one kernel.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StageTime {
    /// The kernel's name.
    pub stage: &'static str,
    /// The time over all of its dispatches.
    pub milliseconds: f64,
}

struct Dispatch {
    stage: &'static str,
    pipeline: wgpu::ComputePipeline,
    /// `None` stands for the buffer of inline uniforms, which is not allocated yet.
    bindings: Vec<(Option<wgpu::Buffer>, u64, Option<wgpu::BufferSize>)>,
    grid: [u32; 3],
}

pub(crate) struct Recorder {
    pub gpu: Gpu,
    queued: Vec<Dispatch>,
    inline: Vec<u8>,
    inline_buffer: Scratch,
    max_groups: u32,
    times: Option<Vec<StageTime>>,
}

impl Recorder {
    pub fn new(gpu: &Gpu) -> Self {
        let max_groups = gpu.device.limits().max_compute_workgroups_per_dimension;
        let inline_buffer = Scratch::default();
        Self { gpu: gpu.clone(), queued: Vec::new(), inline: Vec::new(), inline_buffer, max_groups, times: None }
    }

    /// Queues `groups` workgroups for each of `layers` layers (see `grid.wgsl`). A few more may run.
    pub fn dispatch(&mut self, kernel: &Kernel, groups: u32, layers: u32, bindings: &[Binding]) -> Result<()> {
        self.dispatch_with(kernel, groups, layers, bindings.iter())
    }

    /// Queues all tasks for each of `layers` layers. The list takes bindings 0 and 1, and `bindings` follow.
    pub fn dispatch_tasks<T: Pod>(
        &mut self,
        kernel: &Kernel,
        list: &TaskList<T>,
        layers: u32,
        bindings: &[Binding],
    ) -> Result<()> {
        let capacity = TaskList::<T>::CAPACITY;
        for (index, tasks) in list.tasks.chunks(capacity).enumerate() {
            let starts = &list.starts[index * capacity..][..=tasks.len()];
            let mut table = vec![[u32::MAX; 4]; capacity];
            for (entry, start) in table.iter_mut().zip(&starts[..tasks.len()]) {
                entry[0] = start - starts[0];
            }
            let own = [Binding::array(&table), Binding::array(tasks)];
            self.dispatch_with(kernel, starts[tasks.len()] - starts[0], layers, own.iter().chain(bindings))?;
        }
        Ok(())
    }

    fn dispatch_with<'a>(
        &mut self,
        kernel: &Kernel,
        groups: u32,
        layers: u32,
        bindings: impl Iterator<Item = &'a Binding<'a>>,
    ) -> Result<()> {
        if groups == 0 || layers == 0 {
            return Ok(());
        }
        let pipeline = self.gpu.pipeline(kernel)?;
        let bindings = bindings.map(|binding| match *binding {
            Binding::Buffer(buffer) => (Some(buffer.clone()), 0, None),
            Binding::Slice(buffer, offset, size) => (Some(buffer.clone()), offset, wgpu::BufferSize::new(size)),
            Binding::Inline(bytes) => {
                let offset = self.inline.len();
                self.inline.extend_from_slice(bytes);
                self.inline.resize(self.inline.len().next_multiple_of(UNIFORM_ALIGNMENT), 0);
                (None, offset as u64, wgpu::BufferSize::new(UNIFORM_WINDOW))
            }
        });
        let rows = groups.div_ceil(self.max_groups);
        let grid = [groups.div_ceil(rows), rows, layers];
        let bindings = bindings.collect();
        self.queued.push(Dispatch { stage: kernel.name, pipeline, bindings, grid });
        if self.queued.len() >= MAX_QUEUED {
            self.submit()?;
        }
        Ok(())
    }

    /// Hands the queued dispatches to the GPU.
    pub fn submit(&mut self) -> Result<()> {
        if !self.queued.is_empty() {
            self.submit_and(|_| ())?;
        }
        Ok(())
    }

    /// Submits the queued dispatches and starts fetching the first `bytes` of `source`.
    pub fn download(&mut self, source: &wgpu::Buffer, bytes: u64) -> Result<Download> {
        let staging = self.gpu.allocate(bytes, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?;
        let submission = self.submit_and(|encoder| encoder.copy_buffer_to_buffer(source, 0, &staging, 0, bytes))?;
        Download::new(&self.gpu, staging, bytes, submission)
    }

    /// Times each kernel from now on, where the device has timestamps. Every submission then waits for the GPU.
    pub fn start_timing(&mut self) {
        self.times = self.gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(Vec::new);
    }

    /// The times since `start_timing`, in order of first use.
    pub fn stop_timing(&mut self) -> Vec<StageTime> {
        self.times.take().unwrap_or_default()
    }

    fn submit_and(&mut self, last: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<wgpu::SubmissionIndex> {
        let (gpu, queued, inline) =
            (self.gpu.clone(), std::mem::take(&mut self.queued), std::mem::take(&mut self.inline));
        let uniforms = self.inline_buffer.reserve(&gpu, inline.len() as u64 + UNIFORM_WINDOW)?;
        gpu.write(&uniforms, &inline)?;
        if self.times.is_some() && !queued.is_empty() {
            self.run_timed(&queued, &uniforms)?;
            return self.submit_and(last);
        }
        gpu.guarded(|| {
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            let mut pass = encoder.begin_compute_pass(&Default::default());
            queued.iter().for_each(|dispatch| dispatch.encode(&gpu, &uniforms, &mut pass));
            drop(pass);
            last(&mut encoder);
            gpu.queue.submit([encoder.finish()])
        })?
        .ok_or_else(|| Error::device("it refused the work"))
    }

    fn run_timed(&mut self, queued: &[Dispatch], uniforms: &wgpu::Buffer) -> Result<()> {
        let (gpu, count) = (self.gpu.clone(), 2 * queued.len() as u32);
        let bytes = 8 * u64::from(count);
        let resolved = gpu.allocate(bytes, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC)?;
        gpu.guarded(|| {
            let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count };
            let query_set = &gpu.device.create_query_set(&descriptor);
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            for (dispatch, index) in queued.iter().zip((0..).step_by(2)) {
                let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
                    query_set,
                    beginning_of_pass_write_index: Some(index),
                    end_of_pass_write_index: Some(index + 1),
                });
                let descriptor = wgpu::ComputePassDescriptor { label: None, timestamp_writes };
                dispatch.encode(&gpu, uniforms, &mut encoder.begin_compute_pass(&descriptor));
            }
            encoder.resolve_query_set(query_set, 0..count, &resolved, 0);
            gpu.queue.submit([encoder.finish()]);
        })?;
        let ticks: Vec<[u64; 2]> = self.download(&resolved, bytes)?.read(bytemuck::pod_collect_to_vec)?;
        let times = self.times.as_mut().ok_or_else(|| Error::device("timing is off"))?;
        for (dispatch, [start, end]) in queued.iter().zip(ticks) {
            let milliseconds = end.saturating_sub(start) as f64 * f64::from(gpu.queue.get_timestamp_period()) / 1e6;
            match times.iter_mut().find(|time| time.stage == dispatch.stage) {
                Some(time) => time.milliseconds += milliseconds,
                None => times.push(StageTime { stage: dispatch.stage, milliseconds }),
            }
        }
        Ok(())
    }
}

impl Dispatch {
    fn encode(&self, gpu: &Gpu, uniforms: &wgpu::Buffer, pass: &mut wgpu::ComputePass) {
        let entries: Vec<wgpu::BindGroupEntry> = (self.bindings.iter().zip(0..))
            .map(|((buffer, offset, size), binding)| {
                let buffer = buffer.as_ref().unwrap_or(uniforms);
                let resource =
                    wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: *offset, size: *size });
                wgpu::BindGroupEntry { binding, resource }
            })
            .collect();
        let layout = &self.pipeline.get_bind_group_layout(0);
        let group = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(self.grid[0], self.grid[1], self.grid[2]);
    }
}
