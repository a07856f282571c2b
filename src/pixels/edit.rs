//! Resizing, cutting and turning images on the host.

use glam::{IVec2, UVec2, Vec2};
use image::RgbImage;
use image::imageops::{self, FilterType};

pub(crate) fn resized(image: RgbImage, size: UVec2) -> RgbImage {
    if size == image.dimensions().into() {
        image
    } else {
        imageops::resize(&image, size.x, size.y, FilterType::Triangle)
    }
}

/// A rectangle of an image, whose edge pixels repeat where it reaches past them.
pub(crate) fn cut_out(image: &RgbImage, corner: IVec2, size: UVec2) -> RgbImage {
    let last = UVec2::from(image.dimensions()).as_ivec2() - 1;
    RgbImage::from_fn(size.x, size.y, |x, y| {
        image[<(u32, u32)>::from((corner + UVec2::new(x, y).as_ivec2()).clamp(IVec2::ZERO, last).as_uvec2())]
    })
}

/// The image, turned clockwise about its middle, within a new size. Its edge pixels repeat.
pub(crate) fn turned(image: &RgbImage, degrees: f32, size: UVec2) -> RgbImage {
    let (back, last) = (Vec2::from_angle(-degrees.to_radians()), UVec2::from(image.dimensions()).as_vec2() - 1.0);
    RgbImage::from_fn(size.x, size.y, |x, y| {
        let from_middle = UVec2::new(x, y).as_vec2() - (size.as_vec2() - 1.0) / 2.0;
        let at = (last / 2.0 + back.rotate(from_middle)).clamp(Vec2::ZERO, last);
        imageops::interpolate_bilinear(image, at.x, at.y).unwrap_or(image::Rgb([0; 3]))
    })
}
