//! A glTF or GLB file with its buffers, and the numbers that its accessors give.

use std::path::Path;

use base64::Engine;
use bytemuck::pod_read_unaligned;

use super::document::{Accessor, Buffer, Document, Sparse, entry};
use crate::data::mesh::faces::MAX_FILE_BYTES;
use crate::data::mesh::faces::Parsed;
use crate::files;

const CUT_OFF: &str = "the glTF file, or one of its buffers, is cut off or damaged";

pub(super) struct File {
    pub document: Document,
    buffers: Vec<Vec<u8>>,
}

/// How one number is stored.
struct Component {
    bytes: usize,
    read: fn(&[u8]) -> f64,
    /// What stands for 1 in a normalised accessor.
    unit: f64,
}

impl Component {
    /// The types have OpenGL's numbers.
    fn of(accessor: &Accessor) -> Parsed<Self> {
        fn stored<T: bytemuck::Pod + Into<f64>>(unit: T) -> Component {
            Component { bytes: size_of::<T>(), read: |bytes| pod_read_unaligned::<T>(bytes).into(), unit: unit.into() }
        }
        let component = match accessor.component_type {
            5120 => stored(i8::MAX),
            5121 => stored(u8::MAX),
            5122 => stored(i16::MAX),
            5123 => stored(u16::MAX),
            5125 => stored(u32::MAX),
            5126 => stored(1f32),
            other => return Err(format!("the glTF file has numbers of the unknown type {other}").into()),
        };
        Ok(if accessor.normalized { component } else { Self { unit: 1.0, ..component } })
    }

    fn values<const N: usize>(&self, item: &[u8]) -> [f64; N] {
        std::array::from_fn(|at| (self.read)(&item[at * self.bytes..][..self.bytes]) / self.unit)
    }
}

/// Takes a GLB chunk off the front: its length, its type and its content.
fn chunk<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let [length, _]: [u32; 2] = bytemuck::pod_read_unaligned(bytes.split_off(..8)?);
    bytes.split_off(..length as usize)
}

/// `None` for the address of a file.
pub(super) fn embedded(uri: &str) -> Option<Parsed<Vec<u8>>> {
    Some(base64::engine::general_purpose::STANDARD.decode(uri.split_once(";base64,")?.1).map_err(Into::into))
}

impl File {
    pub fn read(bytes: &[u8], path: &Path) -> Parsed<Self> {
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
            if let Some(bytes) = embedded(uri) {
                return bytes;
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

    pub fn count(&self, accessor: usize) -> Parsed<usize> {
        Ok(entry(&self.document.accessors, "accessor", accessor)?.count)
    }

    /// The first `count` of an accessor's items, each of `N` numbers. The caller bounds `count`.
    pub fn values<const N: usize>(&self, accessor: usize, count: usize) -> Parsed<Vec<[f64; N]>> {
        let accessor = entry(&self.document.accessors, "accessor", accessor)?;
        if count > accessor.count {
            return Err("an accessor of the glTF file has too few items".into());
        }
        let component = Component::of(accessor)?;
        let mut values: Vec<_> =
            self.items(accessor, count, N * component.bytes)?.map(|item| component.values(item)).collect();
        if let Some(Sparse { count, indices, values: others }) = accessor.sparse.as_deref() {
            let index = Component::of(indices)?;
            let places = self.items(indices, (*count).min(values.len()), index.bytes)?;
            for (place, other) in places.zip(self.items(others, *count, N * component.bytes)?) {
                *values.get_mut((index.read)(place) as usize).ok_or(CUT_OFF)? = component.values(other);
            }
        }
        Ok(values)
    }

    pub fn view(&self, view: usize) -> Parsed<&[u8]> {
        let view = entry(&self.document.buffer_views, "buffer view", view)?;
        let all = entry(&self.buffers, "buffer", view.buffer)?.get(view.byte_offset..);
        Ok(all.and_then(|all| all.get(..view.byte_length)).ok_or(CUT_OFF)?)
    }

    /// Without a view, the items are zeros.
    fn items(&self, accessor: &Accessor, count: usize, width: usize) -> Parsed<impl Iterator<Item = &[u8]>> {
        let (mut bytes, mut stride) = (&[0; 64][..], 0);
        if let Some(view) = accessor.buffer_view {
            bytes = self.view(view)?.get(accessor.byte_offset..).ok_or(CUT_OFF)?;
            stride = self.document.buffer_views[view].byte_stride.max(width);
        }
        if count > 0 && (count - 1).saturating_mul(stride).saturating_add(width) > bytes.len() {
            return Err(CUT_OFF.into());
        }
        Ok((0..count).map(move |item| &bytes[item * stride..][..width]))
    }
}
