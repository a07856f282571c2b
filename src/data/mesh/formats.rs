//! Mesh files, as lists of triangles. Materials and normals are not read.

use std::collections::HashSet;
use std::io::Cursor;
use std::path::Path;

use glam::Vec3;
use ply_rs_bw::ply::{DefaultElement, Property};

use super::{Axis, MAX_TRIANGLES, gltf_scene, off};
use crate::{Error, Result, files};

/// STEP and IGES are listed so that a folder of them gets advice, and is not taken for empty.
pub(super) const EXTENSIONS: &[&str] = &["off", "obj", "ply", "stl", "gltf", "glb", "step", "stp", "iges", "igs"];
pub(super) const MAX_FILE_BYTES: u64 = 2 << 30;
/// How often a face may use each of its vertices, on average. Past that, cutting it into triangles takes cubic time.
const MOST_VISITS: usize = 8;

pub(super) type Parsed<T> = Result<T, Box<dyn std::error::Error>>;

#[derive(Default)]
pub(super) struct Triangles {
    pub corners: Vec<[Vec3; 3]>,
    /// The corners' vertex numbers, in formats that have them.
    pub numbers: Vec<[usize; 3]>,
    /// The number of the first vertex in the list that faces now refer to.
    pub first_number: usize,
}

/// The triangles, and the direction that is usually up in this format.
pub(super) fn read(path: &Path) -> Result<(Triangles, Axis)> {
    let bytes = files::read(path, MAX_FILE_BYTES)?;
    let text = || encoding_rs::UTF_8.decode(&bytes).0;
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let triangles = match extension.as_str() {
        "off" => off::parse(&text()),
        "obj" => obj(&text()),
        "ply" => ply(&bytes),
        "stl" => stl(&bytes),
        "gltf" | "glb" => gltf_scene::parse(&bytes, path),
        "step" | "stp" | "iges" | "igs" => Err("STEP and IGES files hold surfaces, not triangles; export it as STL \
            from your CAD program, or convert it with `gmsh IN.step -2 -o OUT.stl`"
            .into()),
        _ => Err("a mesh file ends in .off, .obj, .ply, .stl, .gltf or .glb".into()),
    };
    let up = if extension.starts_with("gl") { Axis::Y } else { Axis::Z };
    Ok((triangles.map_err(|reason| Error::content(path, reason))?, up))
}

/// Adds a polygon, which may be concave.
pub(super) fn add_face(
    triangles: &mut Triangles,
    vertices: &[Vec3],
    face: impl IntoIterator<Item = usize>,
) -> Parsed<()> {
    let corner =
        |index: usize| vertices.get(index).copied().ok_or_else(|| format!("a face uses the missing vertex {index}"));
    let face: Vec<usize> = face.into_iter().collect();
    let corners = face.iter().copied().map(corner).collect::<Result<Vec<Vec3>, _>>()?;
    let mut add = |triangle: &[usize; 3]| {
        triangles.corners.push(triangle.map(|index| corners[index]));
        triangles.numbers.push(triangle.map(|index| triangles.first_number + face[index]));
    };
    if corners.len() == 3 {
        add(&[0, 1, 2]);
    } else if face.len() > MOST_VISITS * face.iter().collect::<HashSet<_>>().len() {
        return Err("a face runs through the same vertices over and over".into());
    } else if let Some(&first) = corners.first() {
        let normal: Vec3 = corners.windows(2).map(|edge| (edge[0] - first).cross(edge[1] - first)).sum();
        let Some((u, v)) = normal.try_normalize().map(|normal| normal.any_orthonormal_pair()) else { return Ok(()) };
        let flat: Vec<f64> = corners.iter().flat_map(|&c| [u, v].map(|axis| f64::from(axis.dot(c - first)))).collect();
        earcutr::earcut(&flat, &[], 2)?.as_chunks().0.iter().for_each(add);
    }
    Ok(Error::check_limit("triangles in a mesh", triangles.corners.len() as u64, MAX_TRIANGLES as u64)?)
}

fn obj(text: &str) -> Parsed<Triangles> {
    // Only geometry is passed on, so that nothing about materials or textures can fail.
    let mut geometry = String::new();
    for line in text.replace("\\\r\n", " ").replace("\\\n", " ").lines() {
        let words = line.split('#').next().unwrap_or_default().split_whitespace();
        let kept = match words.clone().next() {
            Some("v") => 4,
            Some("f") => usize::MAX,
            _ => continue,
        };
        geometry
            .extend(words.take(kept).flat_map(|word| [word.split('/').next().unwrap_or_default(), " "]).chain(["\n"]));
    }
    let (models, _) = tobj::load_obj_buf(&mut geometry.as_bytes(), &Default::default(), |_| Ok(Default::default()))?;
    let mut triangles = Triangles::default();
    for tobj::Model { mesh, .. } in models {
        let vertices: Vec<Vec3> = mesh.positions.as_chunks().0.iter().copied().map(Vec3::from_array).collect();
        let (mut indices, mut arities) = (mesh.indices.iter().map(|&index| index as usize), mesh.face_arities.iter());
        while indices.len() > 0 {
            let arity = arities.next().map_or(3, |&arity| arity.max(1) as usize);
            add_face(&mut triangles, &vertices, indices.by_ref().take(arity))?;
        }
    }
    Ok(triangles)
}

fn ply(mut bytes: &[u8]) -> Parsed<Triangles> {
    let file = ply_rs_bw::parser::Parser::<DefaultElement>::new().read_ply(&mut bytes)?;
    let elements = |name: &str| file.payload.get(name).into_iter().flatten();
    let vertex = |element: &DefaultElement| {
        let coordinate = |name: &str| element.get(name).and_then(Property::to_f32_lossy);
        Some(Vec3::new(coordinate("x")?, coordinate("y")?, coordinate("z")?))
    };
    let vertices: Vec<Vec3> =
        elements("vertex").map(vertex).collect::<Option<_>>().ok_or("a vertex lacks x, y or z")?;
    let mut triangles = Triangles::default();
    for face in elements("face") {
        let indices: Vec<usize> = match face.get("vertex_indices").or(face.get("vertex_index")) {
            Some(Property::ListInt(list)) => list.iter().map(|&index| index as usize).collect(),
            Some(Property::ListUInt(list)) => list.iter().map(|&index| index as usize).collect(),
            Some(Property::ListShort(list)) => list.iter().map(|&index| index as usize).collect(),
            Some(Property::ListUShort(list)) => list.iter().map(|&index| index.into()).collect(),
            Some(Property::ListUChar(list)) => list.iter().map(|&index| index.into()).collect(),
            _ => return Err("a face has no list of vertex indices".into()),
        };
        add_face(&mut triangles, &vertices, indices)?;
    }
    Ok(triangles)
}

fn stl(bytes: &[u8]) -> Parsed<Triangles> {
    // Binary files may start with "solid" too, so their length decides. The text reader takes one solid, in lower case.
    let count = bytes.get(80..84).map_or(0, bytemuck::pod_read_unaligned::<u32>) as usize;
    let solids: Vec<Vec<u8>> = if bytes.len() == 84 + 50 * count || bytes.iter().take(512).any(|&byte| byte == 0) {
        vec![[&[0; 80], bytes.get(80..).unwrap_or_default()].concat()]
    } else {
        let text = encoding_rs::UTF_8.decode(bytes).0.to_lowercase();
        let (solids, _) = text.rsplit_once("endsolid").ok_or("the STL file is cut off")?;
        let bodies =
            solids.split("endsolid").filter_map(|solid| solid.find("facet normal").map(|start| &solid[start..]));
        bodies.map(|body| format!("solid part\n{body}\nendsolid part\n").into_bytes()).collect()
    };
    let mut triangles = Triangles::default();
    for solid in solids {
        for triangle in stl_io::create_stl_reader(&mut Cursor::new(solid))? {
            triangles.corners.push(triangle?.vertices.map(|vertex| Vec3::from_array(vertex.0)));
        }
    }
    Ok(triangles)
}
