//! Generated backgrounds, for training without photos: overlapping shapes of all sizes, as edges are in real scenes.

use fastrand::Rng;
use glam::{UVec2, Vec2};
use image::{Rgb, RgbImage};

pub(crate) const CLUTTER_SIZE: UVec2 = UVec2::new(480, 360);

const SHAPES: usize = 900;
/// Bounds on a shape's radius, in pixels.
const LEAST_RADIUS: f32 = 5.0;
const MOST_RADIUS: f32 = 120.0;
/// The ranges of a shape's channels around its grey.
const PALE: f32 = 40.0;
const VIVID: f32 = 500.0;

pub(crate) fn clutter(seed: u64, size: UVec2) -> RgbImage {
    shapes(seed, size, |_| PALE)
}

/// Some of its shapes have strong colours, for models that go by colour.
pub(crate) fn vivid_clutter(seed: u64, size: UVec2) -> RgbImage {
    shapes(seed, size, |rng| PALE + VIVID * rng.f32().powi(4))
}

fn shapes(seed: u64, size: UVec2, tint: impl Fn(&mut Rng) -> f32) -> RgbImage {
    let rng = &mut Rng::with_seed(seed);
    let mut image = RgbImage::from_pixel(size.x, size.y, Rgb([rng.u8(..); 3]));
    // Scenes range from calm to busy. Large shapes come first, so that small ones stay visible.
    let count = rng.usize(SHAPES / 8..SHAPES);
    let mut radii: Vec<f32> =
        (0..count).map(|_| (LEAST_RADIUS / rng.f32().max(1e-3).powf(0.8)).min(MOST_RADIUS)).collect();
    radii.sort_by(|a, b| b.total_cmp(a));
    radii.into_iter().for_each(|radius| add_shape(&mut image, radius, tint(rng), rng));
    image.iter_mut().for_each(|value| *value = value.saturating_add(rng.u8(..4)));
    image
}

/// A shaded ellipse or rectangle, sometimes outlined or striped.
fn add_shape(image: &mut RgbImage, radius: f32, tint: f32, rng: &mut Rng) {
    let size = UVec2::from(image.dimensions()).as_vec2();
    let centre = Vec2::new(rng.f32(), rng.f32()) * size;
    let half = Vec2::new(radius, (radius * rng.f32().powi(2)).max(0.8));
    // Made things are mostly level or upright.
    let angle = if rng.bool() { 90.0 * f32::from(rng.u8(..2)) + 8.0 * (rng.f32() - 0.5) } else { 180.0 * rng.f32() };
    let (axis, is_round) = (Vec2::from_angle(angle.to_radians()), rng.f32() < 0.35);
    let (tone, slope) = (255.0 * rng.f32(), Vec2::new(rng.f32() - 0.5, rng.f32() - 0.5) * 60.0);
    let colour = [0; 3].map(|_| tone + tint * (rng.f32() - 0.5));
    let (outline, stripes) = (if rng.f32() < 0.3 { 0.6 } else { 0.0 }, if rng.f32() < 0.15 { 40.0 } else { 0.0 });
    let frequency = 0.3 + rng.f32();

    let reach = axis.abs() * half.x + axis.perp().abs() * half.y + 1.0;
    let [low, high] = [centre - reach, centre + reach].map(|corner| corner.clamp(Vec2::ZERO, size).as_uvec2());
    for (x, y) in (low.y..high.y).flat_map(|y| (low.x..high.x).map(move |x| (x, y))) {
        let local = axis.rotate((UVec2::new(x, y).as_vec2() - centre) * Vec2::new(1.0, -1.0));
        // Pixels inside the edge.
        let inside =
            if is_round { (1.0 - (local / half).length()) * half.y } else { (half - local.abs()).min_element() };
        if inside > 0.0 {
            let shade =
                slope.dot(local / half) + if stripes > 0.0 { stripes * (local.x * frequency).sin() } else { 0.0 };
            let (cover, dark) = (inside.min(1.0), if inside < 2.0 { 1.0 - outline } else { 1.0 });
            for (value, colour) in image[(x, y)].0.iter_mut().zip(colour) {
                *value = (f32::from(*value) * (1.0 - cover) + (colour + shade) * dark * cover) as u8;
            }
        }
    }
}
