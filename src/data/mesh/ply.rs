//! The Polygon File Format, as text or binary.

use std::path::Path;

use glam::{DVec3, Vec2};
use ply_rs_bw::parser::{Parser, Reader};
use ply_rs_bw::ply::{Encoding, Property, PropertyAccess, PropertyAccessResult, PropertyType, ScalarType};

use super::faces::{Parsed, Triangles, check_counts};
use super::paint::{Corner, MAX_TEXTURES, Texture, file_beside};

/// What is kept of a vertex or a face. The crate's own element takes ten times the memory.
#[derive(Default)]
struct Element {
    position: [Option<f64>; 3],
    indices: Option<Vec<u32>>,
    colour: [Option<u8>; 3],
    /// In the texture: a vertex's `u` and `v`, or those of each corner of a face.
    place: [Option<f32>; 2],
    places: Option<Box<[f32]>>,
    texture: u16,
}

/// Whole numbers count up to 255, and others up to 1.
fn channel(property: &Property) -> Option<u8> {
    let scale = match property {
        Property::Float(_) | Property::Double(_) => 255.0,
        Property::UShort(_) => 1.0 / 257.0,
        _ => 1.0,
    };
    Some((property.to_f32_lossy()? * scale).round() as u8)
}

impl Element {
    fn colour(&self) -> Option<[u8; 3]> {
        Some([self.colour[0]?, self.colour[1]?, self.colour[2]?])
    }

    /// Of a face's corner, which is this vertex.
    fn paint(&self, corner: usize, vertex: &Self, has_textures: bool) -> Option<Corner> {
        let own = self.places.as_ref().and_then(|places| places.as_chunks().0.get(corner).copied());
        match own.or(vertex.place[0].zip(vertex.place[1]).map(Into::into)).filter(|_| has_textures) {
            Some([u, v]) => Some(Corner::textured(self.texture, Vec2::new(u, 1.0 - v))),
            None => vertex.colour().or(self.colour()).map(Corner::coloured),
        }
    }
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
            "red" | "diffuse_red" => self.colour[0] = channel(&property),
            "green" | "diffuse_green" => self.colour[1] = channel(&property),
            "blue" | "diffuse_blue" => self.colour[2] = channel(&property),
            "texture_u" | "s" | "u" => self.place[0] = property.to_f32_lossy(),
            "texture_v" | "t" | "v" => self.place[1] = property.to_f32_lossy(),
            "texnumber" => self.texture = property.to_f32_lossy().unwrap_or_default() as u16,
            "texcoord" if let Property::ListFloat(places) = property => self.places = Some(places.into()),
            _ => return PropertyAccessResult::Ignored,
        }
        PropertyAccessResult::Set
    }
}

pub(super) fn parse(bytes: &[u8], path: &Path) -> Parsed<Triangles> {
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
    let elements = |name: &str| payload.get(name).map_or(&[][..], Vec::as_slice);
    let vertex = |&Element { position: [x, y, z], .. }: &Element| Some(DVec3::new(x?, y?, z?));
    let vertices: Vec<DVec3> =
        elements("vertex").iter().map(vertex).collect::<Option<_>>().ok_or("a vertex lacks x, y or z")?;
    let mut triangles = Triangles::default();
    let files = header.comments.iter().filter_map(|comment| comment.trim().strip_prefix("TextureFile "));
    triangles.paint.textures.extend(files.take(MAX_TEXTURES).map(|name| Texture::File(file_beside(path, name))));
    let (has_textures, points) = (!triangles.paint.textures.is_empty(), elements("vertex"));
    for face in elements("face") {
        let indices = face.indices.as_ref().ok_or("a face has no list of vertex indices")?;
        let indices: Vec<usize> = indices.iter().map(|&index| index as usize).collect();
        triangles.add_face(&vertices, &indices, |corner| face.paint(corner, &points[indices[corner]], has_textures))?;
    }
    if is_single_precision {
        triangles.note_single_precision(None);
    }
    Ok(triangles)
}
