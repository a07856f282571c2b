//! An open device, and its errors.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use super::pipelines::{PipelineStore, Pipelines};
use super::waiter::Waiter;
use super::{AdapterSummary, Tuning, adapter};
use crate::{Error, Result};

/// An open GPU. Clones share the device and its compiled pipelines.
#[derive(Clone, Debug)]
pub struct Gpu {
    pub(crate) device: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
    pub(crate) tuning: Tuning,
    pub(super) pipeline_cache: Option<Arc<dyn PipelineStore>>,
    pub(super) shared: Arc<Shared>,
    pub(super) interrupt: Arc<AtomicBool>,
}

#[derive(Debug)]
pub(super) struct Shared {
    pub pipelines: Pipelines,
    pub waiter: Waiter,
    summary: AdapterSummary,
    /// Why the device was lost.
    loss: Arc<OnceLock<String>>,
}

impl Gpu {
    /// Opens the best adapter.
    pub fn open() -> Result<Self> {
        Self::open_adapter(None, None)
    }

    /// Opens the best adapter whose description contains `name`, under `limits` or else the adapter's own. Limits below
    /// `required_limits` are raised.
    pub fn open_adapter(name: Option<&str>, limits: Option<wgpu::Limits>) -> Result<Self> {
        let adapter = adapter::choose(name)?;
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("dpm3d"),
            required_features: adapter.features() & Self::optional_features(),
            required_limits: with_room_for_passes(limits.unwrap_or_else(|| adapter.limits())),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).map_err(Error::device)?;
        let gpu = Self::from_device(device, queue);
        let loss = gpu.shared.loss.clone();
        gpu.device.set_device_lost_callback(move |_, message| drop(loss.set(message)));
        Ok(gpu)
    }

    /// Uses the caller's device, which must have `required_limits`. Its error and device-loss handlers stay as they are.
    pub fn from_device(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let (info, loss) = (device.adapter_info(), Arc::<OnceLock<String>>::default());
        let waiter = Waiter::new(&device, loss.clone());
        let shared = Shared { pipelines: Pipelines::default(), waiter, summary: AdapterSummary::of(&info), loss };
        let tuning = Tuning::for_adapter(&info);
        Self { device, queue, tuning, pipeline_cache: None, shared: Arc::new(shared), interrupt: Arc::default() }
            .with_tuning(tuning)
    }

    /// Limits under which every pass runs. wgpu's defaults and its downlevel defaults both meet them.
    pub fn required_limits() -> wgpu::Limits {
        with_room_for_passes(wgpu::Limits::downlevel_webgl2_defaults())
    }

    /// Features that are used where a device has them. None is required.
    pub fn optional_features() -> wgpu::Features {
        wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::SHADER_INT64 | wgpu::Features::PIPELINE_CACHE
    }

    /// The same device under another tuning, reduced to what the device allows.
    pub fn with_tuning(self, tuning: Tuning) -> Self {
        Self { tuning: tuning.within(&self.device.limits(), self.device.features()), ..self }
    }

    /// The same device. While the flag is raised, detection and training on it soon end with `Error::Interrupted`.
    pub fn with_interrupt(self, interrupt: Arc<AtomicBool>) -> Self {
        Self { interrupt, ..self }
    }

    pub(crate) fn check_interrupt(&self) -> Result<()> {
        if self.interrupt.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// The tuning in use.
    pub fn tuning(&self) -> Tuning {
        self.tuning
    }

    /// The adapter behind the device.
    pub fn adapter(&self) -> &AdapterSummary {
        &self.shared.summary
    }

    /// The wgpu device.
    pub fn device(&self) -> &wgpu::Device {
        &self.device
    }

    /// Runs wgpu calls on this thread and returns their errors, which would otherwise panic.
    pub(super) fn guarded<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let invalid = self.device.push_error_scope(wgpu::ErrorFilter::Validation);
        let internal = self.device.push_error_scope(wgpu::ErrorFilter::Internal);
        let memory = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let value = work();
        // These futures are ready at once on every native backend.
        let [memory, internal, invalid] = [memory, internal, invalid].map(|scope| pollster::block_on(scope.pop()));
        if memory.is_some() {
            return Err(Error::OutOfMemory);
        }
        self.check_alive()?;
        internal.or(invalid).map_or(Ok(value), |error| Err(Error::device(error)))
    }

    pub(super) fn check_alive(&self) -> Result<()> {
        self.shared.loss.get().map_or(Ok(()), |cause| Err(Error::device(format!("the device was lost. {cause}"))))
    }
}

/// Raises what the passes need. Sizes of buffers and dispatches stay, since work is cut to fit them.
fn with_room_for_passes(limits: wgpu::Limits) -> wgpu::Limits {
    let or_default = |size: u64| if size == 0 { 128 << 20 } else { size };
    wgpu::Limits {
        max_bind_groups: limits.max_bind_groups.max(1),
        max_storage_buffers_per_shader_stage: limits.max_storage_buffers_per_shader_stage.max(4),
        max_uniform_buffers_per_shader_stage: limits.max_uniform_buffers_per_shader_stage.max(6),
        max_uniform_buffer_binding_size: limits.max_uniform_buffer_binding_size.max(super::memory::TABLE_WINDOW),
        max_storage_buffer_binding_size: or_default(limits.max_storage_buffer_binding_size),
        max_compute_workgroup_storage_size: limits.max_compute_workgroup_storage_size.max(8 << 10),
        max_compute_invocations_per_workgroup: limits.max_compute_invocations_per_workgroup.max(128),
        max_compute_workgroup_size_x: limits.max_compute_workgroup_size_x.max(128),
        max_compute_workgroup_size_y: limits.max_compute_workgroup_size_y.max(1),
        max_compute_workgroup_size_z: limits.max_compute_workgroup_size_z.max(1),
        max_compute_workgroups_per_dimension: match limits.max_compute_workgroups_per_dimension {
            0 => u16::MAX.into(),
            some => some,
        },
        ..limits
    }
}
