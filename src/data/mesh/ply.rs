//! The Polygon File Format, as text or binary.

use glam::Vec3;
use ply_rs_bw::parser::Parser;
use ply_rs_bw::ply::{Property, PropertyAccess, PropertyAccessResult};

use super::faces::{Parsed, Triangles, check_counts};

/// What is kept of a vertex or a face. The crate's own element takes ten times the memory.
#[derive(Default)]
struct Element {
    position: [Option<f32>; 3],
    indices: Option<Vec<u32>>,
}

impl PropertyAccess for Element {
    fn new() -> Self {
        Self::default()
    }

    fn set_property(&mut self, name: &str, property: Property) -> PropertyAccessResult {
        match name {
            "x" => self.position[0] = property.to_f32_lossy(),
            "y" => self.position[1] = property.to_f32_lossy(),
            "z" => self.position[2] = property.to_f32_lossy(),
            "vertex_indices" | "vertex_index" => self.indices = property.to_u32_list(),
            _ => return PropertyAccessResult::Ignored,
        }
        PropertyAccessResult::Set
    }
}

pub(super) fn parse(bytes: &[u8]) -> Parsed<Triangles> {
    let parser = Parser::<Element>::new();
    let header = parser.read_ply_header(&mut &*bytes)?;
    let count = |name: &str| header.elements.get(name).map_or(0, |element| element.count as u64);
    check_counts(count("vertex"), count("face"))?;
    // An element without properties takes no bytes, so the file's end would not stop it.
    if header.elements.values().fold(0, |sum, element| element.count.saturating_add(sum)) > bytes.len() {
        return Err("the PLY file is cut off".into());
    }

    let file = parser.read_ply(&mut &*bytes)?;
    let elements = |name: &str| file.payload.get(name).into_iter().flatten();
    let vertex = |&Element { position: [x, y, z], .. }: &Element| Some(Vec3::new(x?, y?, z?));
    let vertices: Vec<Vec3> =
        elements("vertex").map(vertex).collect::<Option<_>>().ok_or("a vertex lacks x, y or z")?;
    let mut triangles = Triangles::default();
    for face in elements("face") {
        let indices = face.indices.as_ref().ok_or("a face has no list of vertex indices")?;
        triangles.add_face(&vertices, &indices.iter().map(|&index| index as usize).collect::<Vec<_>>())?;
    }
    Ok(triangles)
}
