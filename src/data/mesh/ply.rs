//! The Polygon File Format, as text or binary.

use glam::DVec3;
use ply_rs_bw::parser::{Parser, Reader};
use ply_rs_bw::ply::{Encoding, Property, PropertyAccess, PropertyAccessResult, PropertyType, ScalarType};

use super::faces::{Parsed, Triangles, check_counts};

/// What is kept of a vertex or a face. The crate's own element takes ten times the memory.
#[derive(Default)]
struct Element {
    position: [Option<f64>; 3],
    indices: Option<Vec<u32>>,
}

fn coordinate(property: &Property) -> Option<f64> {
    match *property {
        Property::Double(value) => Some(value),
        Property::Int(value) => Some(value.into()),
        _ => property.to_f32_lossy().map(f64::from),
    }
}

impl PropertyAccess for Element {
    fn new() -> Self {
        Self::default()
    }

    fn set_property(&mut self, name: &str, property: Property) -> PropertyAccessResult {
        match name {
            "x" => self.position[0] = coordinate(&property),
            "y" => self.position[1] = coordinate(&property),
            "z" => self.position[2] = coordinate(&property),
            "vertex_indices" | "vertex_index" => self.indices = property.to_u32_list(),
            _ => return PropertyAccessResult::Ignored,
        }
        PropertyAccessResult::Set
    }
}

pub(super) fn parse(bytes: &[u8]) -> Parsed<Triangles> {
    let (parser, mut reader) = (Parser::<Element>::new(), Reader::new(bytes));
    let mut header = parser.read_header(&mut reader)?;
    let count = |name: &str| header.elements.get(name).map_or(0, |element| element.count as u64);
    check_counts(count("vertex"), count("face"))?;
    // An element without properties takes no bytes, so the file's end would not stop it.
    if header.elements.values().fold(0, |sum, element| element.count.saturating_add(sum)) > bytes.len() {
        return Err("the PLY file is cut off".into());
    }

    let mut is_single_precision = false;
    for property in header.elements.get_mut("vertex").into_iter().flat_map(|vertex| vertex.properties.values_mut()) {
        if ["x", "y", "z"].contains(&property.name.as_str())
            && property.data_type == PropertyType::Scalar(ScalarType::Float)
        {
            // Text may have more digits than its header admits.
            match header.encoding {
                Encoding::Ascii => property.data_type = PropertyType::Scalar(ScalarType::Double),
                _ => is_single_precision = true,
            }
        }
    }
    let payload = parser.read_payload(&mut reader, &header)?;
    let elements = |name: &str| payload.get(name).into_iter().flatten();
    let vertex = |&Element { position: [x, y, z], .. }: &Element| Some(DVec3::new(x?, y?, z?));
    let vertices: Vec<DVec3> =
        elements("vertex").map(vertex).collect::<Option<_>>().ok_or("a vertex lacks x, y or z")?;
    let mut triangles = Triangles::default();
    for face in elements("face") {
        let indices = face.indices.as_ref().ok_or("a face has no list of vertex indices")?;
        triangles.add_face(&vertices, &indices.iter().map(|&index| index as usize).collect::<Vec<_>>())?;
    }
    if is_single_precision {
        triangles.note_single_precision(None);
    }
    Ok(triangles)
}
