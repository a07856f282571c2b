use naga::back::{hlsl, msl};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, Module};

use crate::gpu::{Gpu, Kernel, Tuning};

/// Every kernel under every tile shape of a tuning, each text once.
fn shaders(tuning: Tuning) -> Vec<(Kernel, Module, ModuleInfo)> {
    // The hardware tuning must need no optional capability.
    let capabilities = if tuning.wide_words { Capabilities::SHADER_INT64 } else { Capabilities::empty() };
    let kernels = [
        crate::features::kernels(),
        crate::dpm::kernels(&tuning),
        crate::dense::kernels(),
        crate::render::KERNELS.into(),
        crate::rigid::kernels(),
    ]
    .concat();
    let (mut seen, mut shaders) = (std::collections::HashSet::new(), Vec::new());
    for (pass, alternatives) in tuning.alternatives() {
        assert!(alternatives.contains(&tuning) && kernels.iter().any(|kernel| kernel.name == pass));
        for (kernel, tuning) in
            kernels.iter().flat_map(|kernel| alternatives.iter().map(move |tuning| (kernel, tuning)))
        {
            let text = kernel.assemble(tuning).unwrap();
            if seen.insert(text.clone()) {
                let module = naga::front::wgsl::parse_str(&text)
                    .unwrap_or_else(|error| panic!("{}", error.emit_to_string(&text)));
                let info = Validator::new(ValidationFlags::all(), capabilities).validate(&module).unwrap();
                shaders.push((*kernel, module, info));
            }
        }
    }
    shaders
}

#[test]
fn shaders_are_valid_and_lay_out_structs_as_the_host_does() {
    for (kernel, module, _) in [Tuning::HARDWARE, Tuning::SOFTWARE].into_iter().flat_map(shaders) {
        for layout in kernel.structs {
            let (_, found) = module.types.iter().find(|(_, ty)| ty.name.as_deref() == Some(layout.name)).unwrap();
            let naga::TypeInner::Struct { members, span } = &found.inner else { panic!("{}", layout.name) };
            let offsets: Vec<usize> = members.iter().map(|member| member.offset as usize).collect();
            assert_eq!(offsets, layout.fields.iter().map(|field| field.2).collect::<Vec<_>>(), "{}", layout.name);
            assert_eq!(*span as usize, layout.size, "{}", layout.name);
        }
    }
}

#[test]
fn shaders_keep_within_the_required_limits() {
    let limits = Gpu::required_limits();
    assert!(limits.check_limits(&wgpu::Limits::downlevel_defaults()));
    for (kernel, module, _) in shaders(Tuning::HARDWARE.within(&limits, wgpu::Features::empty())) {
        let sizes = |wanted: fn(AddressSpace) -> bool| -> Vec<u32> {
            let own = module.global_variables.iter().filter(|(_, variable)| wanted(variable.space));
            own.map(|(_, variable)| module.types[variable.ty].inner.size(module.to_ctx())).collect()
        };
        let (uniforms, storage) = (
            sizes(|space| space == AddressSpace::Uniform),
            sizes(|space| matches!(space, AddressSpace::Storage { .. })),
        );
        assert!(storage.len() as u32 <= limits.max_storage_buffers_per_shader_stage, "{}", kernel.name);
        assert!(uniforms.len() as u32 <= limits.max_uniform_buffers_per_shader_stage, "{}", kernel.name);
        assert!(
            uniforms.iter().all(|&size| u64::from(size) <= limits.max_uniform_buffer_binding_size),
            "{}",
            kernel.name
        );
        let shared: u32 = sizes(|space| space == AddressSpace::WorkGroup).iter().sum();
        assert!(shared <= limits.max_compute_workgroup_storage_size, "{}", kernel.name);
        assert!(
            module.entry_points[0].workgroup_size[0] <= limits.max_compute_invocations_per_workgroup,
            "{}",
            kernel.name
        );
    }
}

/// DirectX has no count of workgroups. naga puts `SV_GroupID` in its place, and corrects that only in the entry point.
#[test]
fn shaders_translate_to_hlsl_and_msl_with_only_native_built_ins() {
    for (kernel, module, info) in shaders(Tuning::HARDWARE) {
        let (mut text, options, pipeline) = (String::new(), hlsl::Options::default(), hlsl::PipelineOptions::default());
        let written = hlsl::Writer::new(&mut text, &options, &pipeline).write(&module, &info, None).unwrap();
        assert!(written.entry_point_names.iter().all(Result::is_ok), "{}", kernel.name);
        let inputs = text.split("struct Thread {").nth(1).and_then(|rest| rest.split('}').next()).unwrap();
        let semantics: Vec<&str> = inputs.split_whitespace().filter(|word| word.starts_with("SV_")).collect();
        assert_eq!(semantics, ["SV_GroupID;", "SV_GroupIndex;"], "{}", kernel.name);

        let options = msl::Options { lang_version: (2, 0), ..Default::default() };
        let (text, written) = msl::write_string(&module, &info, &options, &Default::default()).unwrap();
        assert!(written.entry_point_names.iter().all(Result::is_ok), "{}", kernel.name);
        assert!(
            text.contains("[[threadgroup_position_in_grid]]") && !text.contains("threadgroups_per_grid"),
            "{}",
            kernel.name
        );
    }
}
