//! The device, its memory, shader assembly, and the recording, submission and timing of work.

mod adapter;
mod commands;
mod device;
mod download;
mod kernel;
mod memory;
#[cfg(feature = "save")]
mod pipeline_cache;
mod pipelines;
mod recorder;
mod tasks;
mod timing;
mod tuning;
#[cfg(feature = "save")]
mod tuning_cache;
mod upload;
mod waiter;

pub use adapter::{AdapterSummary, adapters};
pub use device::Gpu;
pub(crate) use download::Download;
pub(crate) use kernel::{Kernel, Layout, ShaderField, shader_struct};
pub(crate) use memory::{Binding, Lease, Memory, Scratch};
pub(crate) use recorder::Recorder;
pub(crate) use tasks::TaskList;
pub(crate) use timing::Cost;
pub use timing::StageTime;
pub use tuning::{TileShapes, Tuning};

/// No holder of a lock leaves its data half changed, so another thread's panic does not matter.
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
