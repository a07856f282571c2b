//! Compiles kernels on first use. No kernel depends on an image's size or on a model.

use std::collections::HashMap;
use std::sync::Mutex;

use super::{Gpu, Kernel, Tuning, locked};
use crate::{Error, Result};

type Key = (&'static str, u32, Tuning);

#[derive(Clone, Debug)]
pub(super) struct Pipeline {
    pub pipeline: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
}

#[derive(Debug, Default)]
pub(super) struct Pipelines(Mutex<HashMap<Key, Pipeline>>);

/// Keeps compiled pipelines between runs.
pub(super) trait PipelineStore: std::fmt::Debug + Send + Sync {
    fn cache(&self) -> &wgpu::PipelineCache;
}

impl Gpu {
    /// One for each kernel. Those that are new are compiled side by side.
    pub(super) fn pipelines(&self, kernels: &[&Kernel]) -> Result<Vec<Pipeline>> {
        let mut known = locked(&self.shared.pipelines.0);
        let key = |kernel: &Kernel| (kernel.name, kernel.variant, self.tuning);
        let keyed = kernels.iter().map(|&kernel| (key(kernel), kernel));
        let missing: HashMap<Key, &Kernel> = keyed.filter(|(key, _)| !known.contains_key(key)).collect();
        // Not on rayon's pool, where a waiting thread could pick up a job that needs this lock.
        std::thread::scope(|scope| {
            let start =
                |(key, kernel)| (key, std::thread::Builder::new().spawn_scoped(scope, move || self.compile(kernel)));
            for (key, thread) in missing.into_iter().map(start).collect::<Vec<_>>() {
                let outcome = thread.map_err(Error::device)?.join();
                known.insert(key, outcome.map_err(|_| Error::device(format!("shader {} did not compile", key.0)))??);
            }
            Ok(kernels.iter().map(|kernel| known[&key(kernel)].clone()).collect())
        })
    }

    fn compile(&self, kernel: &Kernel) -> Result<Pipeline> {
        let (label, source) = (Some(kernel.name), wgpu::ShaderSource::Wgsl(kernel.assemble(&self.tuning)?.into()));
        let checks = wgpu::ShaderRuntimeChecks {
            force_loop_bounding: false,
            int_div_checks: false,
            ..wgpu::ShaderRuntimeChecks::checked()
        };
        self.guarded(|| {
            // SAFETY: every loop in the shaders counts towards a bound, and every divisor is a positive size. All
            // memory accesses are still checked.
            let module = unsafe {
                self.device.create_shader_module_trusted(wgpu::ShaderModuleDescriptor { label, source }, checks)
            };
            let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: None,
                module: &module,
                entry_point: Some("main"),
                // No shader reads workgroup memory that it has not written.
                compilation_options: wgpu::PipelineCompilationOptions {
                    zero_initialize_workgroup_memory: false,
                    ..Default::default()
                },
                cache: self.pipeline_cache.as_ref().map(|store| store.cache()),
            });
            Pipeline { layout: pipeline.get_bind_group_layout(0), pipeline }
        })
    }
}
