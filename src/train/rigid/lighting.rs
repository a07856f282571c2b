//! From a surface map to a photo of it, under a random light.

use fastrand::Rng;
use glam::{UVec2, Vec3};
use image::RgbImage;

use crate::render::{Fragment, SurfaceMap};

/// The exposure varies by this factor either way, and each channel's by a further share.
const EXPOSURE: f32 = 1.45;
const TINT: f32 = 0.08;

/// A distant lamp on the camera's side of the object, ambient light, and the camera's response.
pub(super) struct Light {
    lamp: Vec3,
    ambient: f32,
    gloss: f32,
    gain: Vec3,
    saturation: f32,
}

impl Light {
    /// An object without known colours gets one at random.
    pub fn random(has_colours: bool, rng: &mut Rng) -> Self {
        let mut signed = || 2.0 * rng.f32() - 1.0;
        let lamp = Vec3::new(signed(), signed(), 0.4 * signed() - 0.6).normalize();
        let (exposure, tint) = if has_colours { (EXPOSURE, TINT) } else { (2.2, 0.4) };
        let gain = exposure.powf(signed()) * (1.0 + tint * Vec3::new(signed(), signed(), signed()));
        Self {
            lamp,
            ambient: 0.55 + 0.25 * signed(),
            gloss: 60.0 * signed().max(0.0),
            gain,
            saturation: 1.0 + 0.25 * signed(),
        }
    }

    pub fn shade(&self, fragment: &Fragment) -> Vec3 {
        let diffuse = self.ambient + 1.4 * (1.0 - self.ambient) * fragment.normal.dot(self.lamp).max(0.0);
        let highlight = self.gloss * fragment.normal.dot((self.lamp - Vec3::Z).normalize()).max(0.0).powi(32);
        let colour = Vec3::splat(fragment.colour.element_sum() / 3.0).lerp(fragment.colour, self.saturation);
        ((colour * diffuse + highlight) * self.gain).clamp(Vec3::ZERO, Vec3::splat(255.0))
    }

    /// The object over a random piece of a background, row by row.
    pub fn photograph(&self, map: &SurfaceMap, background: &RgbImage, rng: &mut Rng) -> Vec<[u8; 3]> {
        let (side, size) = (map.side as u32 / 2, UVec2::from(background.dimensions()));
        let corner = size.saturating_sub(UVec2::splat(side)).map(|room| rng.u32(..=room));
        let pixel = |at: UVec2| {
            let behind = Vec3::from(background[((corner + at) % size).into()].0.map(f32::from));
            let samples = [(0, 0), (1, 0), (0, 1), (1, 1)].map(|step| map.at((2 * at + UVec2::from(step)).as_ivec2()));
            let sum: Vec3 = samples.into_iter().map(|sample| sample.map_or(behind, |own| self.shade(own))).sum();
            (sum / 4.0 + 4.0 * rng.f32() - 1.5).to_array().map(|value| value as u8)
        };
        (0..side * side).map(|index| UVec2::new(index % side, index / side)).map(pixel).collect()
    }
}
