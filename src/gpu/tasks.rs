//! Pieces of work of different sizes, such as pyramid levels, that share a dispatch (see `tasks.wgsl`).

use bytemuck::Pod;

use super::memory::TABLE_WINDOW;
use super::{Binding, Cost, Gpu, Kernel, Recorder};
use crate::Result;

/// Tasks of this size in one dispatch: a power of two.
pub(super) const fn capacity(task_bytes: usize) -> usize {
    let fitting = TABLE_WINDOW as usize / if task_bytes < 64 { 64 } else { task_bytes };
    1 << fitting.ilog2()
}

pub(crate) struct TaskList<T> {
    tasks: Vec<T>,
    /// Each task's workgroups and cost.
    sizes: Vec<(u32, Cost)>,
    lanes: u32,
}

impl<T: Pod> TaskList<T> {
    pub fn new(gpu: &Gpu) -> Self {
        Self::with_lanes(gpu.tuning.lanes)
    }

    /// For a kernel whose workgroups have a size of their own.
    pub fn with_lanes(lanes: u32) -> Self {
        Self { tasks: Vec::new(), sizes: Vec::new(), lanes }
    }

    pub fn push(&mut self, task: T, threads: u32, cost: Cost) {
        if threads > 0 {
            self.tasks.push(task);
            self.sizes.push((threads.div_ceil(self.lanes), cost));
        }
    }
}

impl Recorder {
    /// Queues all tasks for each of `layers` layers. The list takes bindings 0 and 1, and `bindings` follow.
    pub fn dispatch_tasks<T: Pod>(
        &mut self,
        kernel: &Kernel,
        list: &TaskList<T>,
        layers: u32,
        bindings: &[Binding],
    ) -> Result<()> {
        let capacity = capacity(size_of::<T>());
        for (tasks, sizes) in list.tasks.chunks(capacity).zip(list.sizes.chunks(capacity)) {
            let (mut starts, mut groups) = (vec![[u32::MAX; 4]; capacity], 0);
            for (start, (own, _)) in starts.iter_mut().zip(sizes) {
                (start[0], groups) = (groups, groups + own);
            }
            let cost = sizes.iter().map(|&(_, cost)| cost).sum::<Cost>() * layers.into();
            let all = [&[Binding::array(&starts), Binding::array(tasks)], bindings].concat();
            self.dispatch(kernel, [groups, layers], cost, &all)?;
        }
        Ok(())
    }
}
