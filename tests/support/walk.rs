//! A rendered walk around a patterned crate, before a plain backdrop.

use dpm3d::BoundingBox;
use dpm3d::image::{Rgb, RgbImage};
use glam::{Vec2, Vec3};

const SIZE: [u32; 2] = [256, 192];
const HALF: Vec3 = Vec3::new(0.25, 0.4, 0.2);
const FOCAL: f32 = 340.0;

/// The crate from an azimuth, 12 degrees above, and its box.
pub fn crate_photo(azimuth: f32, distance: f32) -> (RgbImage, BoundingBox) {
    let ((sin, cos), (rise, run)) = (azimuth.to_radians().sin_cos(), 12f32.to_radians().sin_cos());
    let (ahead, right) = (-Vec3::new(sin * run, -cos * run, rise), Vec3::new(cos, sin, 0.0));
    let (eye, centre) = (-ahead * distance, glam::UVec2::from(SIZE).as_vec2() / 2.0);
    let (mut low, mut high) = (Vec2::MAX, Vec2::MIN);
    let mut shade = |pixel: Vec2| {
        let ray = ahead + (right * (pixel.x - centre.x) + ahead.cross(right) * (pixel.y - centre.y)) / FOCAL;
        let [a, b] = [-HALF, HALF].map(|corner| (corner - eye) / ray);
        if a.min(b).max_element() > a.max(b).min_element() {
            return 120.0;
        }
        (low, high) = (low.min(pixel), high.max(pixel));
        let point = eye + ray * a.min(b).max_element();
        let blocks = |side: f32| {
            let cell = (point / side + 100.37).as_uvec3();
            fastrand::Rng::with_seed(u64::from(cell.x + 1000 * cell.y) * 1000 + u64::from(cell.z)).f32()
        };
        150.0 * blocks(0.13) + 100.0 * blocks(0.045)
    };
    let image = RgbImage::from_fn(SIZE[0], SIZE[1], |x, y| {
        let samples = [[0.25, 0.25], [0.75, 0.25], [0.25, 0.75], [0.75, 0.75]].map(Vec2::from);
        Rgb([(samples.map(|at| shade(Vec2::new(x as f32, y as f32) + at)).iter().sum::<f32>() / 4.0) as u8; 3])
    });
    (image, BoundingBox::new(low.x, low.y, high.x, high.y))
}
