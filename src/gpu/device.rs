//! An open device, with its compiled pipelines and its errors.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::pipeline_cache::PipelineFile;
use super::{AdapterSummary, Kernel, Tuning, adapter};
use crate::{Error, Result};

type PipelineKey = (&'static str, u32, Tuning);

/// An open GPU. Clones share the device and its compiled pipelines.
#[derive(Clone, Debug)]
pub struct Gpu {
    pub(crate) device: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
    pub(crate) tuning: Tuning,
    summary: AdapterSummary,
    pipelines: Arc<Mutex<HashMap<PipelineKey, wgpu::ComputePipeline>>>,
    pipeline_file: Option<Arc<PipelineFile>>,
    loss: Arc<OnceLock<String>>,
}

impl Gpu {
    /// Opens the best adapter.
    pub fn open() -> Result<Self> {
        Self::open_adapter(None, None)
    }

    /// Opens the best adapter whose description contains `name`, under `limits` or else the adapter's own.
    pub fn open_adapter(name: Option<&str>, limits: Option<wgpu::Limits>) -> Result<Self> {
        let adapter = adapter::choose(name)?;
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("dpm3d"),
            required_features: adapter.features() & Self::optional_features(),
            required_limits: limits.unwrap_or_else(|| adapter.limits()),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).map_err(Error::device)?;
        let gpu = Self::from_device(device, queue);
        let loss = gpu.loss.clone();
        gpu.device.set_device_lost_callback(move |_, message| drop(loss.set(message)));
        Ok(gpu)
    }

    /// Uses the caller's device. Its error and device-loss handlers stay as they are.
    pub fn from_device(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let info = device.adapter_info();
        let tuning = Tuning::for_adapter(&info);
        let summary = AdapterSummary::of(&info);
        Self { device, queue, tuning, summary, pipelines: Arc::default(), pipeline_file: None, loss: Arc::default() }
            .with_tuning(tuning)
    }

    /// Features that are used where a device has them. None is required.
    pub fn optional_features() -> wgpu::Features {
        wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::SHADER_INT64 | wgpu::Features::PIPELINE_CACHE
    }

    /// Keeps compiled pipelines in a folder between runs, where the driver can. They are saved when the last clone goes.
    pub fn with_pipeline_cache(self, folder: impl AsRef<std::path::Path>) -> Self {
        let file = self.guarded(|| PipelineFile::open(&self.device, folder.as_ref())).ok().flatten();
        Self { pipeline_file: file.map(Arc::new), ..self }
    }

    /// The same device under another tuning, reduced to what the device allows.
    pub fn with_tuning(mut self, tuning: Tuning) -> Self {
        let limits = self.device.limits();
        self.tuning = tuning.with_buffer_limit(limits.max_storage_buffer_binding_size.min(limits.max_buffer_size));
        self.tuning.wide_words &= self.device.features().contains(wgpu::Features::SHADER_INT64);
        self
    }

    /// The tuning in use.
    pub fn tuning(&self) -> Tuning {
        self.tuning
    }

    /// The adapter behind the device.
    pub fn adapter(&self) -> &AdapterSummary {
        &self.summary
    }

    /// The wgpu device.
    pub fn device(&self) -> &wgpu::Device {
        &self.device
    }

    /// Runs wgpu calls on this thread and returns their errors, which would otherwise panic.
    pub(crate) fn guarded<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let invalid = self.device.push_error_scope(wgpu::ErrorFilter::Validation);
        let internal = self.device.push_error_scope(wgpu::ErrorFilter::Internal);
        let memory = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let value = work();
        let errors = [memory, internal, invalid].map(|scope| pollster::block_on(scope.pop()));
        if let Some(message) = self.loss.get() {
            return Err(Error::device(format!("the device was lost. {message}")));
        }
        match errors.into_iter().flatten().next() {
            None => Ok(value),
            Some(wgpu::Error::OutOfMemory { .. }) => Err(Error::OutOfMemory),
            Some(other) => Err(Error::device(other)),
        }
    }

    /// The kernel's pipeline, compiled on first use. No kernel depends on an image's size or on a model.
    pub(super) fn pipeline(&self, kernel: &Kernel) -> Result<wgpu::ComputePipeline> {
        let key = (kernel.name, kernel.variant, self.tuning);
        let mut pipelines = self.pipelines.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pipeline) = pipelines.get(&key) {
            return Ok(pipeline.clone());
        }
        let label = Some(kernel.name);
        let source = wgpu::ShaderSource::Wgsl(kernel.assemble(&self.tuning)?.into());
        let pipeline = self.guarded(|| {
            let module = self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source });
            self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: None,
                module: &module,
                entry_point: Some("main"),
                compilation_options: Default::default(),
                cache: self.pipeline_file.as_ref().map(|file| &file.cache),
            })
        })?;
        pipelines.insert(key, pipeline.clone());
        Ok(pipeline)
    }
}
