//! The part of glTF's JSON that geometry and colours need.

use std::collections::BTreeMap;

use glam::{DMat4, DQuat, DVec3};
use serde::Deserialize;
use serde_json::Value;

use crate::data::mesh::faces::Parsed;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Document {
    pub extensions_required: Vec<String>,
    pub scene: usize,
    pub scenes: Vec<Node>,
    pub nodes: Vec<Node>,
    pub meshes: Vec<Mesh>,
    pub skins: Vec<Skin>,
    pub accessors: Vec<Accessor>,
    pub buffer_views: Vec<View>,
    pub buffers: Vec<Buffer>,
    /// These three are untyped, so that nothing in them keeps the geometry from being read.
    pub materials: Value,
    pub textures: Value,
    pub images: Value,
}

/// A scene is read as a node too.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Node {
    #[serde(alias = "nodes")]
    pub children: Vec<usize>,
    pub mesh: Option<usize>,
    pub matrix: Option<DMat4>,
    pub translation: DVec3,
    pub rotation: DQuat,
    pub scale: Option<DVec3>,
    pub skin: Option<usize>,
    /// Of the mesh's morph targets, in place of its own.
    pub weights: Option<Vec<f64>>,
    pub extensions: Extensions,
}

#[derive(Default, Deserialize)]
pub(super) struct Extensions {
    #[serde(rename = "EXT_mesh_gpu_instancing")]
    pub instancing: Option<Instancing>,
}

#[derive(Deserialize)]
pub(super) struct Instancing {
    pub attributes: Attributes,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Skin {
    pub joints: Vec<usize>,
    pub inverse_bind_matrices: Option<usize>,
}

#[derive(Deserialize)]
pub(super) struct Mesh {
    pub primitives: Vec<Primitive>,
    #[serde(default)]
    pub weights: Vec<f64>,
}

#[derive(Deserialize)]
pub(super) struct Primitive {
    pub attributes: Attributes,
    pub indices: Option<usize>,
    pub mode: Option<u32>,
    #[serde(default)]
    pub material: Value,
    #[serde(default)]
    pub targets: Vec<Attributes>,
}

/// Accessors by name, such as `POSITION`.
pub(super) type Attributes = BTreeMap<String, usize>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Accessor {
    pub buffer_view: Option<usize>,
    pub byte_offset: usize,
    pub component_type: u32,
    #[serde(rename = "type")]
    pub shape: String,
    pub normalized: bool,
    pub count: usize,
    pub sparse: Option<Box<Sparse>>,
}

/// Replaces some of an accessor's values.
#[derive(Deserialize)]
pub(super) struct Sparse {
    pub count: usize,
    pub indices: Accessor,
    pub values: Accessor,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct View {
    pub buffer: usize,
    pub byte_offset: usize,
    pub byte_length: usize,
    pub byte_stride: usize,
}

#[derive(Deserialize)]
pub(super) struct Buffer {
    pub uri: Option<String>,
}

pub(super) fn entry<'a, T>(list: &'a [T], what: &str, index: usize) -> Parsed<&'a T> {
    Ok(list.get(index).ok_or_else(|| format!("the glTF file has no {what} {index}"))?)
}
