//! glTF and GLB: the triangles of the default scene, with their nodes' transforms.

use std::path::Path;

use base64::Engine;
use glam::{Mat4, Vec3};
use gltf::mesh::Mode;

use super::formats::{MAX_FILE_BYTES, Parsed, Triangles, add_face};
use crate::files;

/// Nodes may form cycles, which the format forbids.
const MAX_NODE_VISITS: usize = 1_000_000;

pub(super) fn parse(bytes: &[u8], path: &Path) -> Parsed<Triangles> {
    // The crate trusts indices and accessor types, and panics where a damaged file breaks that trust.
    let parsed = std::panic::catch_unwind(|| walk(bytes, path).map_err(|error| error.to_string()));
    Ok(parsed.map_err(|_| "the glTF file is damaged")??)
}

fn walk(bytes: &[u8], path: &Path) -> Parsed<Triangles> {
    // Validation would also refuse extensions for materials and textures, which do not matter here.
    let file = gltf::Gltf::from_slice_without_validation(bytes)?;
    if let Some(name) =
        file.extensions_required().find(|name| name.contains("compression") || name.contains("quantization"))
    {
        return Err(format!("compressed glTF ({name}) is not read; export it without compression").into());
    }
    let buffers = file.buffers().map(|buffer| match buffer.source() {
        gltf::buffer::Source::Bin => Ok(file.blob.clone().unwrap_or_default()),
        gltf::buffer::Source::Uri(uri) => match uri.split_once(";base64,") {
            Some((_, data)) => Ok(base64::engine::general_purpose::STANDARD.decode(data)?),
            None => {
                let name = percent_encoding::percent_decode_str(uri).decode_utf8()?;
                Ok(files::read(&path.with_file_name(name.as_ref()), MAX_FILE_BYTES)?)
            }
        },
    });
    let buffers: Vec<Vec<u8>> = buffers.collect::<Parsed<_>>()?;

    let scene = file.default_scene().or_else(|| file.scenes().next()).ok_or("the glTF file has no scene")?;
    let mut pending: Vec<(gltf::Node, Mat4)> = scene.nodes().map(|node| (node, Mat4::IDENTITY)).collect();
    let (mut triangles, mut visits) = (Triangles::default(), pending.len());
    while let Some((node, parent)) = pending.pop() {
        let transform = parent * Mat4::from_cols_array_2d(&node.transform().matrix());
        visits += node.children().len();
        if visits > MAX_NODE_VISITS {
            return Err(format!("the scene has more than {MAX_NODE_VISITS} nodes").into());
        }
        pending.extend(node.children().map(|child| (child, transform)));
        for primitive in node.mesh().iter().flat_map(gltf::Mesh::primitives) {
            add_primitive(&mut triangles, &primitive, &buffers, transform)?;
        }
    }
    Ok(triangles)
}

fn add_primitive(
    triangles: &mut Triangles,
    primitive: &gltf::Primitive,
    buffers: &[Vec<u8>],
    transform: Mat4,
) -> Parsed<()> {
    const CUT_OFF: &str = "a buffer of the glTF file is cut off";
    let reader = primitive.reader(|buffer| buffers.get(buffer.index()).map(Vec::as_slice));
    let positions = reader.read_positions().ok_or(CUT_OFF)?.take(3 * super::MAX_TRIANGLES);
    let vertices: Vec<Vec3> = positions.map(|position| transform.transform_point3(position.into())).collect();
    let order: Vec<usize> = match primitive.indices() {
        Some(_) => reader
            .read_indices()
            .ok_or(CUT_OFF)?
            .into_u32()
            .take(3 * super::MAX_TRIANGLES + 3)
            .map(|i| i as usize)
            .collect(),
        None => (0..vertices.len()).collect(),
    };
    triangles.first_number += 3 * super::MAX_TRIANGLES;
    let mut add = |face: [usize; 3]| add_face(triangles, &vertices, face);
    match primitive.mode() {
        Mode::Triangles => order.as_chunks().0.iter().copied().try_for_each(add),
        Mode::TriangleStrip => order.windows(3).try_for_each(|run| add([run[0], run[1], run[2]])),
        Mode::TriangleFan => order.windows(2).skip(1).try_for_each(|edge| add([order[0], edge[0], edge[1]])),
        _ => Ok(()),
    }
}
