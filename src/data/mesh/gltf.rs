//! glTF and GLB: the triangles of the default scene, with their nodes' transforms.
//!
//! Only what geometry needs is read. The `gltf` crate panics on damaged files, and refuses unknown material extensions.

use std::path::Path;

use base64::Engine;
use glam::{Mat4, Quat, Vec3};
use serde::Deserialize;

use super::faces::{MAX_VERTICES, Parsed, Triangles, check_counts};
use super::formats::MAX_FILE_BYTES;
use crate::{Error, files};

/// Nodes and primitives, each counted as often as it is used. Nodes may form cycles, which the format forbids.
const MAX_VISITS: u64 = 1_000_000;
const CUT_OFF: &str = "the glTF file, or one of its buffers, is cut off or damaged";

/// OpenGL's numbers for the types of values, and for the modes that draw triangles.
const BYTE: u32 = 5121;
const SHORT: u32 = 5123;
const INT: u32 = 5125;
const FLOAT: u32 = 5126;
const TRIANGLES: u32 = 4;
const STRIP: u32 = 5;
const FAN: u32 = 6;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Document {
    extensions_required: Vec<String>,
    scene: usize,
    scenes: Vec<Node>,
    nodes: Vec<Node>,
    meshes: Vec<Mesh>,
    accessors: Vec<Accessor>,
    buffer_views: Vec<View>,
    buffers: Vec<Buffer>,
}

/// A scene is read as a node too.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Node {
    #[serde(alias = "nodes")]
    children: Vec<usize>,
    mesh: Option<usize>,
    matrix: Option<Mat4>,
    translation: Vec3,
    rotation: Quat,
    scale: Option<Vec3>,
}

#[derive(Deserialize)]
struct Mesh {
    primitives: Vec<Primitive>,
}

#[derive(Deserialize)]
struct Primitive {
    attributes: Attributes,
    indices: Option<usize>,
    mode: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
struct Attributes {
    position: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Accessor {
    buffer_view: Option<usize>,
    byte_offset: usize,
    component_type: u32,
    count: usize,
    sparse: Option<Box<Sparse>>,
}

/// Replaces some of an accessor's values.
#[derive(Deserialize)]
struct Sparse {
    count: usize,
    indices: Accessor,
    values: Accessor,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct View {
    buffer: usize,
    byte_offset: usize,
    byte_length: usize,
    byte_stride: usize,
}

#[derive(Deserialize)]
struct Buffer {
    uri: Option<String>,
}

struct File {
    document: Document,
    buffers: Vec<Vec<u8>>,
}

pub(super) fn parse(bytes: &[u8], path: &Path) -> Parsed<Triangles> {
    let file = File::read(bytes, path)?;
    let (mut triangles, placed) = (Triangles::default(), file.document.placed_primitives()?);
    for (primitive, transform) in placed {
        file.add(&mut triangles, primitive, transform)?;
    }
    Ok(triangles)
}

fn entry<'a, T>(list: &'a [T], what: &str, index: usize) -> Parsed<&'a T> {
    Ok(list.get(index).ok_or_else(|| format!("the glTF file has no {what} {index}"))?)
}

/// Takes a GLB chunk off the front: its length, its type and its content.
fn chunk<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let [length, _]: [u32; 2] = bytemuck::pod_read_unaligned(bytes.split_off(..8)?);
    bytes.split_off(..length as usize)
}

impl Document {
    /// Those that draw triangles. The limits are checked here, since a small file can use one mesh very often.
    fn placed_primitives(&self) -> Parsed<Vec<(&Primitive, Mat4)>> {
        let mut pending = vec![(entry(&self.scenes, "scene", self.scene)?, Mat4::IDENTITY)];
        let (mut placed, mut visits, mut vertices, mut triangles) = (Vec::new(), 0, 0u64, 0u64);
        while let Some((node, parent)) = pending.pop() {
            let own =
                Mat4::from_scale_rotation_translation(node.scale.unwrap_or(Vec3::ONE), node.rotation, node.translation);
            let transform = parent * node.matrix.unwrap_or(own);
            let mesh = node.mesh.map(|mesh| entry(&self.meshes, "mesh", mesh)).transpose()?;
            let primitives = mesh.map_or(&[][..], |mesh| &mesh.primitives);
            visits += (node.children.len() + primitives.len()) as u64;
            Error::check_limit("nodes and primitives in a glTF scene", visits, MAX_VISITS)?;
            for &child in &node.children {
                pending.push((entry(&self.nodes, "node", child)?, transform));
            }
            for primitive in primitives {
                let (Some(positions), mode @ (TRIANGLES | STRIP | FAN)) =
                    (primitive.attributes.position, primitive.mode.unwrap_or(TRIANGLES))
                else {
                    continue;
                };
                let count =
                    |accessor| entry(&self.accessors, "accessor", accessor).map(|accessor| accessor.count as u64);
                let corners = count(primitive.indices.unwrap_or(positions))?;
                vertices = vertices.saturating_add(count(positions)?);
                triangles =
                    triangles.saturating_add(if mode == TRIANGLES { corners / 3 } else { corners.saturating_sub(2) });
                placed.push((primitive, transform));
            }
        }
        check_counts(vertices, triangles)?;
        Ok(placed)
    }
}

impl File {
    fn read(bytes: &[u8], path: &Path) -> Parsed<Self> {
        let (json, mut binary) = match bytes.split_first_chunk::<12>() {
            Some(([b'g', b'l', b'T', b'F', 2, ..], mut rest)) => (chunk(&mut rest).ok_or(CUT_OFF)?, chunk(&mut rest)),
            Some(([b'g', b'l', b'T', b'F', ..], _)) => return Err("only version 2 of glTF is read".into()),
            _ => (bytes, None),
        };
        let document: Document = serde_json::from_str(&encoding_rs::UTF_8.decode(json).0)?;
        let is_compression = |name: &&String| name.contains("compression") || name.contains("quantization");
        if let Some(name) = document.extensions_required.iter().find(is_compression) {
            return Err(format!("compressed glTF ({name}) is not read; export it without compression").into());
        }
        let mut room = MAX_FILE_BYTES;
        let buffer = |Buffer { uri }: &Buffer| -> Parsed<Vec<u8>> {
            let Some(uri) = uri else { return Ok(binary.take().ok_or(CUT_OFF)?.to_vec()) };
            if let Some((_, data)) = uri.split_once(";base64,") {
                return Ok(base64::engine::general_purpose::STANDARD.decode(data)?);
            }
            let file = path.with_file_name(percent_encoding::percent_decode_str(uri).decode_utf8()?.as_ref());
            // A pipe or a device might never end.
            if !file.is_file() {
                return Err(format!("its buffer {} is missing", file.display()).into());
            }
            Ok(files::read(&file, room).inspect(|bytes| room -= bytes.len() as u64)?)
        };
        Ok(Self { buffers: document.buffers.iter().map(buffer).collect::<Parsed<_>>()?, document })
    }

    fn add(&self, triangles: &mut Triangles, primitive: &Primitive, transform: Mat4) -> Parsed<()> {
        let accessor = |index: usize| entry(&self.document.accessors, "accessor", index);
        let Some(positions) = primitive.attributes.position.map(accessor).transpose()? else { return Ok(()) };
        if positions.component_type != FLOAT {
            return Err("the glTF file's positions are not floats".into());
        }
        let vertices =
            self.values(positions, 12, |bytes| transform.transform_point3(bytemuck::pod_read_unaligned(bytes)))?;
        let order = match primitive.indices.map(accessor).transpose()? {
            Some(indices) => self.values(indices, index_bytes(indices)?, index)?,
            None => (0..vertices.len()).collect(),
        };
        triangles.first_number += MAX_VERTICES as usize;
        let mut add = |face: [usize; 3]| triangles.add_face(&vertices, &face);
        match primitive.mode {
            Some(STRIP) => order.windows(3).try_for_each(|run| add([run[0], run[1], run[2]])),
            Some(FAN) => order.windows(2).skip(1).try_for_each(|edge| add([order[0], edge[0], edge[1]])),
            _ => order.as_chunks().0.iter().copied().try_for_each(add),
        }
    }

    /// An accessor's values, each made from `width` bytes.
    fn values<T>(&self, accessor: &Accessor, width: usize, value: impl Fn(&[u8]) -> T) -> Parsed<Vec<T>> {
        let mut values: Vec<T> = self.items(accessor, accessor.count, width)?.map(&value).collect();
        if let Some(Sparse { count, indices, values: others }) = accessor.sparse.as_deref() {
            let places = self.items(indices, (*count).min(values.len()), index_bytes(indices)?)?;
            for (place, other) in places.zip(self.items(others, *count, width)?) {
                *values.get_mut(index(place)).ok_or(CUT_OFF)? = value(other);
            }
        }
        Ok(values)
    }

    /// Without a view, the items are zeros.
    fn items(&self, accessor: &Accessor, count: usize, width: usize) -> Parsed<impl Iterator<Item = &[u8]>> {
        let (mut bytes, mut stride) = (&[0; 12][..], 0);
        if let Some(view) = accessor.buffer_view {
            let view = entry(&self.document.buffer_views, "buffer view", view)?;
            let all = entry(&self.buffers, "buffer", view.buffer)?.get(view.byte_offset..);
            bytes = all.and_then(|all| all.get(..view.byte_length)?.get(accessor.byte_offset..)).ok_or(CUT_OFF)?;
            stride = view.byte_stride.max(width);
        }
        if count > 0 && (count - 1).saturating_mul(stride).saturating_add(width) > bytes.len() {
            return Err(CUT_OFF.into());
        }
        Ok((0..count).map(move |item| &bytes[item * stride..][..width]))
    }
}

fn index_bytes(accessor: &Accessor) -> Parsed<usize> {
    match accessor.component_type {
        BYTE => Ok(1),
        SHORT => Ok(2),
        INT => Ok(4),
        _ => Err("the glTF file's indices are not unsigned integers".into()),
    }
}

fn index(little_endian: &[u8]) -> usize {
    little_endian.iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte))
}
