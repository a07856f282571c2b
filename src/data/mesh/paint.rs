//! A mesh's colours and textures, as its file gives them.

use std::path::{Path, PathBuf};

use glam::{Vec2, Vec3};
use image::RgbImage;

/// What a face has where others are coloured, and it is not.
const PLAIN: [u8; 3] = [200; 3];
/// Textures are reduced to this many pixels a side. Renderings are too small to show more.
const TEXTURE_SIDE: u32 = 1024;
pub(super) const MAX_TEXTURES: usize = 256;

/// The colour at a face's corner. A texture multiplies it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Corner {
    /// sRGB.
    pub colour: [u8; 3],
    pub texture: Option<u16>,
    /// From the texture's top left corner, in shares of its sides. It repeats.
    pub place: Vec2,
}

/// An image that is not decoded yet.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Texture {
    File(PathBuf),
    Embedded(Vec<u8>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Paint {
    /// For each triangle, or for none.
    pub corners: Vec<[Corner; 3]>,
    pub textures: Vec<Texture>,
    /// Why colours that the file names are lacking.
    pub problems: Vec<String>,
}

impl Default for Corner {
    fn default() -> Self {
        Self::coloured(PLAIN)
    }
}

impl Corner {
    pub fn coloured(colour: [u8; 3]) -> Self {
        Self { colour, texture: None, place: Vec2::ZERO }
    }

    pub fn textured(texture: u16, place: Vec2) -> Self {
        Self { colour: [255; 3], texture: Some(texture), place }
    }

    /// From sRGB values from 0 to 1.
    pub fn of_shares(shares: [f64; 3]) -> Self {
        Self::coloured(shares.map(|share| (255.0 * share).round() as u8))
    }
}

/// The file that another names. Exporters write the paths of their own machine, so its name alone will do.
pub(super) fn file_beside(naming: &Path, name: &str) -> PathBuf {
    let named = naming.with_file_name(name.trim().replace('\\', "/"));
    if named.is_file() { named } else { naming.with_file_name(named.file_name().unwrap_or_default()) }
}

impl Paint {
    /// Its number, unless there are too many.
    pub fn add_texture(&mut self, texture: Texture) -> Option<u16> {
        let known = self.textures.iter().position(|other| *other == texture);
        if known.is_none() && self.textures.len() == MAX_TEXTURES {
            self.problems = vec![format!("it has more than {MAX_TEXTURES} textures")];
            return None;
        }
        self.textures.extend(known.is_none().then_some(texture));
        Some(known.unwrap_or(self.textures.len() - 1) as u16)
    }

    /// The decoded textures, or the reason why there are no colours to go by.
    pub fn usable_textures(&self) -> Result<Vec<RgbImage>, String> {
        let decode = |texture: &Texture| -> Result<RgbImage, String> {
            let image = match texture {
                Texture::File(path) if !path.is_file() => Err(format!("{} is missing", path.display()))?,
                Texture::File(path) => crate::data::read_image(path).map_err(|error| error.to_string())?,
                Texture::Embedded(bytes) => {
                    image::load_from_memory(bytes).map_err(|error| format!("a texture: {error}"))?.into_rgb8()
                }
            };
            let [width, height] = [image.width(), image.height()].map(|side| side.clamp(1, TEXTURE_SIDE));
            Ok(image::imageops::thumbnail(&image, width, height))
        };
        let corners = self.corners.as_flattened();
        if let Some(problem) = self.problems.first() {
            Err(problem.clone())
        } else if corners.is_empty() {
            Err("the mesh has no colours".into())
        } else if corners.iter().all(|corner| corner.texture.is_none() && corner.colour == corners[0].colour) {
            Err("the mesh has one colour all over, as exporters give to any part".into())
        } else {
            self.textures.iter().map(decode).collect()
        }
    }
}

/// The colour of the point of a triangle that has these barycentric coordinates, from 0 to 255.
pub(crate) fn colour_at(corners: &[Corner; 3], shares: Vec3, textures: &[RgbImage]) -> Vec3 {
    let floats = |colour: [u8; 3]| Vec3::from(colour.map(f32::from));
    let colour: Vec3 = (0..3).map(|at| floats(corners[at].colour) * shares[at]).sum();
    let Some(texture) = corners[0].texture.and_then(|index| textures.get(usize::from(index))) else { return colour };
    let (place, size) =
        ((0..3).map(|at| corners[at].place * shares[at]).sum::<Vec2>(), glam::UVec2::from(texture.dimensions()));
    let texel = (place.fract_gl() * size.as_vec2()).as_uvec2().min(size - 1);
    colour * floats(texture[texel.into()].0) / 255.0
}
