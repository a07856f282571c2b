//! The device, its buffers, shader assembly, and the recording and timing of work.

mod adapter;
mod buffer;
mod device;
mod kernel;
mod pipeline_cache;
mod recorder;
mod tuning;

pub use adapter::{AdapterSummary, adapters};
pub(crate) use buffer::{Download, Scratch};
pub use device::Gpu;
pub(crate) use kernel::{Kernel, Layout, ShaderField, shader_struct};
pub use recorder::StageTime;
pub(crate) use recorder::{Binding, Recorder, TaskList};
pub use tuning::Tuning;
