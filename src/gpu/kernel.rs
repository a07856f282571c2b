//! Shader assembly: a WGSL template, the structs that it shares with the host, and the tuning.
//!
//! Templates are Jinja, with `#` opening a statement line. They import shared WGSL and unroll the loops whose arrays
//! must stay in registers.

use std::fmt::Write;

use minijinja::value::{Serde, Value, merge_maps};
use minijinja::{Environment, UndefinedBehavior, context, syntax::SyntaxConfig};

use super::{Tuning, tasks};
use crate::{Error, Result};

macro_rules! imports {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../shaders/shared/", $name, ".wgsl")))),*] };
}

const IMPORTS: &[(&str, &str)] = &imports!(
    "cells",
    "exchange",
    "fft",
    "fragment",
    "grid",
    "lens",
    "pair",
    "pixels",
    "points",
    "responses",
    "tallies",
    "tasks",
    "team",
    "tiles"
);

/// One compute shader. Its bindings are numbered from 0, in the order that `Recorder::dispatch` gets them.
#[derive(Clone, Copy)]
pub(crate) struct Kernel {
    /// Also the stage's name in timings.
    pub name: &'static str,
    pub source: &'static str,
    /// Where it runs tasks, the first is their type.
    pub structs: &'static [Layout],
    /// Host constants that the template reads.
    pub constants: &'static [(&'static str, u32)],
    /// A number that the template reads as `variant`.
    pub variant: u32,
}

impl Kernel {
    pub const fn new(name: &'static str, source: &'static str, structs: &'static [Layout]) -> Self {
        Self { name, source, structs, constants: &[], variant: 0 }
    }

    pub const fn with_constants(self, constants: &'static [(&'static str, u32)]) -> Self {
        Self { constants, ..self }
    }

    pub const fn variant(self, variant: u32) -> Self {
        Self { variant, ..self }
    }

    /// Plain WGSL.
    pub fn assemble(&self, tuning: &Tuning) -> Result<String> {
        let mut text = String::new();
        for layout in self.structs {
            let fields: Vec<String> = layout.fields.iter().map(|(name, ty, _)| format!("{name}: {ty}")).collect();
            writeln!(text, "struct {} {{ {} }}", layout.name, fields.join(", ")).map_err(Error::device)?;
        }
        Ok(text + &self.render(tuning).map_err(|error| Error::device(format!("shader {}: {error}", self.name)))?)
    }

    fn render(&self, tuning: &Tuning) -> Result<String, minijinja::Error> {
        let mut templates = Environment::new();
        templates.set_syntax(SyntaxConfig::builder().line_statement_prefix("#").keep_trailing_newline(true).build()?);
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        for (name, source) in IMPORTS {
            templates.add_template(name, source)?;
        }
        for &(name, value) in self.constants {
            templates.add_global(name, value);
        }
        let max_tasks = tasks::capacity(self.structs.first().map_or(0, |task| task.size));
        let shapes = Value::from(Serde(tuning.shapes));
        let context = merge_maps([context! { variant => self.variant, max_tasks }, shapes, Value::from(Serde(tuning))]);
        templates.render_str(self.source, context)
    }
}

/// A struct that host and shader share.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub name: &'static str,
    /// Each field's name, WGSL type and offset on the host.
    pub fields: &'static [(&'static str, &'static str, usize)],
    pub size: usize,
}

/// A type that can be a field of a shared struct.
pub(crate) trait ShaderField {
    const WGSL: &'static str;
}

macro_rules! shader_fields {
    ($($ty:ty => $wgsl:literal),*) => { $(impl ShaderField for $ty { const WGSL: &'static str = $wgsl; })* };
}

shader_fields!(u32 => "u32", i32 => "i32", f32 => "f32", glam::IVec2 => "vec2i", glam::Vec2 => "vec2f",
    [f32; 4] => "vec4f");

/// Declares a struct once for both sides. Kernels that list its `LAYOUT` get the WGSL declaration.
macro_rules! shader_struct {
    ($(#[$doc:meta])* struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $ty:ty,)* }) => {
        $(#[$doc])*
        #[repr(C)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
        pub(crate) struct $name { $($(#[$field_doc])* pub $field: $ty,)* }

        impl $name {
            pub const LAYOUT: $crate::gpu::Layout = $crate::gpu::Layout {
                name: stringify!($name),
                fields: &[$((
                    stringify!($field),
                    <$ty as $crate::gpu::ShaderField>::WGSL,
                    std::mem::offset_of!($name, $field),
                )),*],
                size: size_of::<$name>(),
            };
        }

        impl $crate::gpu::ShaderField for $name {
            const WGSL: &'static str = stringify!($name);
        }
    };
}
pub(crate) use shader_struct;
