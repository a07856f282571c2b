//! Recorded commands, and how they become one submission.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use smallvec::SmallVec;

use super::pipelines::Pipeline;
use super::timing::Timestamps;
use super::{Cost, Gpu, Kernel, Memory, Scratch};

const IDLE_SUBMISSIONS: u64 = 32;

pub(super) enum Command {
    Dispatch(Dispatch),
    Copy { from: Memory, bytes: Range<u64>, to: Memory, offset: u64 },
    Clear(Memory, Range<u64>),
}

pub(super) struct Dispatch {
    pub kernel: Kernel,
    pub bindings: Vec<Bound>,
    pub grid: [u32; 3],
    pub cost: Cost,
}

pub(super) struct Bound {
    pub memory: Memory,
    /// Empty for the whole buffer.
    pub bytes: Range<u64>,
}

/// A layout, and each binding's buffer and bytes.
type GroupKey = (wgpu::BindGroupLayout, SmallVec<[(wgpu::Buffer, Range<u64>); 8]>);

/// Making a bind group costs a driver more than a dispatch does, so they are used again.
#[derive(Default)]
pub(super) struct BindGroups {
    /// Each with the number of the last submission that used it.
    known: HashMap<GroupKey, (wgpu::BindGroup, u64)>,
    submissions: u64,
}

impl BindGroups {
    fn get(&mut self, gpu: &Gpu, key: GroupKey) -> &wgpu::BindGroup {
        let (group, last_use) = self.known.entry(key).or_insert_with_key(|(layout, bindings)| {
            let entries = bindings.iter().zip(0..).map(|((buffer, bytes), binding)| {
                let (offset, size) = (bytes.start, wgpu::BufferSize::new(bytes.end - bytes.start));
                wgpu::BindGroupEntry {
                    binding,
                    resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size }),
                }
            });
            let entries: &[wgpu::BindGroupEntry] = &entries.collect::<Vec<_>>();
            (gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries }), 0)
        });
        *last_use = self.submissions;
        group
    }

    /// A group keeps its buffers alive, so it goes when it has been idle for a while.
    fn end_submission(&mut self) {
        self.submissions += 1;
        self.known.retain(|_, (_, last_use)| *last_use + IDLE_SUBMISSIONS >= self.submissions);
    }
}

impl Command {
    pub fn as_dispatch(&self) -> Option<&Dispatch> {
        if let Self::Dispatch(dispatch) = self { Some(dispatch) } else { None }
    }
}

pub(super) struct Submission<'a> {
    pub gpu: &'a Gpu,
    pub commands: &'a [Command],
    /// One for each dispatch.
    pub pipelines: &'a [Pipeline],
    /// It holds every scratch buffer that the commands name.
    pub scratch: &'a BTreeMap<Scratch, wgpu::Buffer>,
    pub timestamps: Option<&'a Timestamps>,
}

impl Submission<'_> {
    pub fn encode(&self, groups: &mut BindGroups) -> wgpu::CommandBuffer {
        let (mut encoder, mut dispatched) = (self.gpu.device.create_command_encoder(&Default::default()), 0);
        // Dispatches in a row share a pass, unless each is timed.
        let shares_pass =
            |a: &Command, b: &Command| self.timestamps.is_none() && a.as_dispatch().and(b.as_dispatch()).is_some();
        for run in self.commands.chunk_by(shares_pass) {
            match &run[0] {
                Command::Copy { from, bytes, to, offset } => {
                    let size = bytes.end - bytes.start;
                    encoder.copy_buffer_to_buffer(self.buffer(from), bytes.start, self.buffer(to), *offset, size);
                }
                Command::Clear(memory, bytes) => {
                    encoder.clear_buffer(self.buffer(memory), bytes.start, Some(bytes.end - bytes.start));
                }
                Command::Dispatch(_) => {
                    let timestamp_writes = self.timestamps.map(|timestamps| timestamps.around(dispatched));
                    let mut pass =
                        encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
                    for dispatch in run.iter().filter_map(Command::as_dispatch) {
                        self.dispatch(&mut pass, groups, dispatch, &self.pipelines[dispatched]);
                        dispatched += 1;
                    }
                }
            }
        }
        self.timestamps.iter().for_each(|timestamps| timestamps.resolve(&mut encoder));
        groups.end_submission();
        encoder.finish()
    }

    fn dispatch(
        &self,
        pass: &mut wgpu::ComputePass,
        groups: &mut BindGroups,
        dispatch: &Dispatch,
        pipeline: &Pipeline,
    ) {
        let bindings =
            dispatch.bindings.iter().map(|Bound { memory, bytes }| (self.buffer(memory).clone(), bytes.clone()));
        pass.set_pipeline(&pipeline.pipeline);
        pass.set_bind_group(0, groups.get(self.gpu, (pipeline.layout.clone(), bindings.collect())), &[]);
        pass.dispatch_workgroups(dispatch.grid[0], dispatch.grid[1], dispatch.grid[2]);
    }

    fn buffer<'a>(&'a self, memory: &'a Memory) -> &'a wgpu::Buffer {
        match memory {
            Memory::Buffer(buffer) => buffer,
            Memory::Scratch(scratch) => &self.scratch[scratch],
        }
    }
}
