//! A primitive's base colours: its material's factor and texture, and its vertices' own.

use std::collections::HashMap;
use std::path::Path;

use glam::{Affine2, DVec3, Vec2};
use serde::Deserialize;
use serde_json::Value;

use super::document::{Primitive, entry};
use super::file::{File, embedded};
use crate::data::mesh::faces::{MAX_FILE_BYTES, Parsed};
use crate::data::mesh::paint::{Corner, Paint, Texture, file_beside};

/// From glTF's linear colours to sRGB, nearly.
const GAMMA: f64 = 1.0 / 2.2;

pub(super) struct Painter<'a> {
    file: &'a File,
    path: &'a Path,
    /// By image.
    textures: HashMap<usize, Option<u16>>,
    /// Images may share a buffer view, and each gets a copy.
    room: u64,
}

fn index(value: &Value) -> usize {
    value.as_u64().map_or(usize::MAX, |index| index as usize)
}

impl<'a> Painter<'a> {
    pub fn new(file: &'a File, path: &'a Path) -> Self {
        Self { file, path, textures: HashMap::new(), room: MAX_FILE_BYTES }
    }

    /// One for each of the primitive's `count` vertices, or none.
    pub fn vertices(&mut self, primitive: &Primitive, count: usize, paint: &mut Paint) -> Vec<Corner> {
        self.read(primitive, count, paint)
            .map_err(|problem| paint.problems = vec![problem.to_string()])
            .unwrap_or_default()
    }

    fn read(&mut self, primitive: &Primitive, count: usize, paint: &mut Paint) -> Parsed<Vec<Corner>> {
        let (file, attribute) = (self.file, |name: &str| primitive.attributes.get(name).copied());
        let material = &file.document.materials[index(&primitive.material)]["pbrMetallicRoughness"];
        let colours: Vec<DVec3> = match attribute("COLOR_0") {
            None if material.is_null() => return Ok(Vec::new()),
            None => vec![DVec3::ONE; count],
            Some(own) if entry(&file.document.accessors, "accessor", own)?.shape == "VEC4" => {
                file.values(own, count)?.into_iter().map(|[r, g, b, _]| DVec3::new(r, g, b)).collect()
            }
            Some(own) => file.values(own, count)?.into_iter().map(DVec3::from).collect(),
        };
        let factor = glam::DVec4::deserialize(&material["baseColorFactor"]).map_or(DVec3::ONE, glam::DVec4::truncate);
        let mut corners: Vec<Corner> =
            colours.iter().map(|own| Corner::of_shares((own * factor).powf(GAMMA).into())).collect();

        let map = &material["baseColorTexture"];
        if let Some(places) =
            attribute(&format!("TEXCOORD_{}", map["texCoord"].as_u64().unwrap_or(0))).filter(|_| map.is_object())
        {
            let (texture, moved) =
                (self.texture(index(&map["index"]), paint)?, &map["extensions"]["KHR_texture_transform"]);
            let [scale, offset] = [("scale", 1.0), ("offset", 0.0)]
                .map(|(name, usual)| Vec2::deserialize(&moved[name]).unwrap_or(Vec2::splat(usual)));
            let transform =
                Affine2::from_scale_angle_translation(scale, -moved["rotation"].as_f64().unwrap_or(0.0) as f32, offset);
            for (corner, [u, v]) in corners.iter_mut().zip(file.values(places, count)?) {
                (corner.texture, corner.place) = (texture, transform.transform_point2(Vec2::new(u as f32, v as f32)));
            }
        }
        Ok(corners)
    }

    fn texture(&mut self, texture: usize, paint: &mut Paint) -> Parsed<Option<u16>> {
        let texture = &self.file.document.textures[texture];
        let source = index(&texture["source"]).min(index(&texture["extensions"]["EXT_texture_webp"]["source"]));
        if let Some(&known) = self.textures.get(&source) {
            return Ok(known);
        }
        self.textures.insert(source, None);
        let image = &self.file.document.images[source];
        let found = match image["uri"].as_str().map(|uri| (uri, embedded(uri))) {
            Some((_, Some(bytes))) => Texture::Embedded(bytes?),
            Some((uri, None)) => {
                Texture::File(file_beside(self.path, &percent_encoding::percent_decode_str(uri).decode_utf8()?))
            }
            None => {
                let bytes = self
                    .file
                    .view(index(&image["bufferView"]))
                    .map_err(|_| "a texture has no PNG, JPEG or WebP image")?;
                self.room = self.room.checked_sub(bytes.len() as u64).ok_or("its textures are too large")?;
                Texture::Embedded(bytes.into())
            }
        };
        let number = paint.add_texture(found);
        self.textures.insert(source, number);
        Ok(number)
    }
}
