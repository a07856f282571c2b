//! Finding and choosing adapters.

use serde::Serialize;

use crate::{Error, Result};

/// What a user needs to know about an adapter.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AdapterSummary {
    /// The adapter's name.
    pub name: String,
    /// `discrete`, `integrated`, `virtual`, `software` or `other`.
    pub kind: &'static str,
    /// The graphics API.
    pub backend: String,
    /// The driver and its version.
    pub driver: String,
}

impl AdapterSummary {
    pub(super) fn of(info: &wgpu::AdapterInfo) -> Self {
        Self {
            name: info.name.clone(),
            kind: rank_and_kind(info).1,
            backend: info.backend.to_string(),
            driver: format!("{} {}", info.driver, info.driver_info).trim().into(),
        }
    }

    /// Whether the adapter runs on the CPU.
    pub fn is_software(&self) -> bool {
        self.kind == "software"
    }
}

impl std::fmt::Display for AdapterSummary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({}, {}, {})", self.name, self.kind, self.backend, self.driver)
    }
}

/// The machine's adapters, best first.
pub fn adapters() -> Vec<AdapterSummary> {
    ranked().iter().map(|adapter| AdapterSummary::of(&adapter.get_info())).collect()
}

/// The best adapter whose description contains `wanted`, in any case.
pub(super) fn choose(wanted: Option<&str>) -> Result<wgpu::Adapter> {
    let mut all = ranked();
    if all.is_empty() {
        return Err(Error::NoAdapter);
    }
    let wanted = wanted.unwrap_or_default();
    let available: Vec<String> = all.iter().map(|a| AdapterSummary::of(&a.get_info()).to_string()).collect();
    match available.iter().position(|text| text.to_lowercase().contains(&wanted.to_lowercase())) {
        Some(index) => Ok(all.swap_remove(index)),
        None => Err(Error::UnknownAdapter { wanted: wanted.into(), available }),
    }
}

fn ranked() -> Vec<wgpu::Adapter> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    // No pass is dispatched indirectly, and the check for that compiles shaders of its own.
    descriptor.flags.remove(wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL);
    let instance = wgpu::Instance::new(descriptor);
    let mut all = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    all.sort_by_key(|adapter| {
        let info = adapter.get_info();
        (rank_and_kind(&info).0, std::cmp::Reverse(mesa_release(&info)))
    });
    all
}

fn rank_and_kind(info: &wgpu::AdapterInfo) -> (u8, &'static str) {
    match info.device_type {
        wgpu::DeviceType::DiscreteGpu => (0, "discrete"),
        wgpu::DeviceType::IntegratedGpu => (1, "integrated"),
        wgpu::DeviceType::VirtualGpu => (2, "virtual"),
        wgpu::DeviceType::Other => (3, "other"),
        wgpu::DeviceType::Cpu => (4, "software"),
    }
}

/// The major version, if the driver is Mesa's.
pub(super) fn mesa_release(info: &wgpu::AdapterInfo) -> Option<u32> {
    info.driver_info.strip_prefix("Mesa ")?.split('.').next()?.parse().ok()
}
