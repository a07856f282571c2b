use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::gpu::Tuning;

#[test]
fn shaders_are_valid_and_lay_out_structs_as_the_host_does() {
    let kernels =
        [crate::features::kernels(), crate::dpm::kernels(), crate::dense::kernels(), crate::render::KERNELS.into()]
            .concat();
    // The hardware tuning must need no optional capability.
    for (tuning, capabilities) in
        [(Tuning::HARDWARE, Capabilities::empty()), (Tuning::SOFTWARE, Capabilities::SHADER_INT64)]
    {
        for kernel in &kernels {
            let module = naga::front::wgsl::parse_str(&kernel.assemble(&tuning).unwrap()).unwrap();
            Validator::new(ValidationFlags::all(), capabilities).validate(&module).unwrap();
            for layout in kernel.structs {
                let (_, found) = module.types.iter().find(|(_, ty)| ty.name.as_deref() == Some(layout.name)).unwrap();
                let naga::TypeInner::Struct { members, span } = &found.inner else { panic!("{}", layout.name) };
                let offsets: Vec<usize> = members.iter().map(|member| member.offset as usize).collect();
                assert_eq!(offsets, layout.fields.iter().map(|field| field.2).collect::<Vec<_>>(), "{}", layout.name);
                assert_eq!(*span as usize, layout.size, "{}", layout.name);
            }
        }
    }
}
