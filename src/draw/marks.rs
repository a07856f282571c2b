//! Frames, lines and arrows, at a weight that suits the photo.

use glam::Vec2;
use image::RgbImage;
use plotters::prelude::*;

use super::canvas::{Canvas, Drawn, outline};
use crate::geometry::BoundingBox;

/// Lines grow with photos that are larger than this.
const BASE_SIDE: u32 = 800;
/// Text is this share of the photo's longer side high, and at least so many pixels.
const TEXT_SHARE: f32 = 0.022;
const LEAST_TEXT: i32 = 14;
/// An arrow's length as a share of its box's shorter side, and its least and most in units.
const ARROW_SHARE: f32 = 0.45;
const ARROW_LENGTHS: [f32; 2] = [12.0, 60.0];

#[derive(Clone, Copy)]
pub(super) struct Pen {
    /// The thinnest line's pixels.
    pub unit: i32,
    pub text_height: i32,
}

pub(super) fn pixels(edges: BoundingBox) -> [i32; 4] {
    <[f32; 4]>::from(edges).map(|edge| edge.round().clamp(-1e6, 1e6) as i32)
}

impl Pen {
    pub const THIN: Self = Self { unit: 1, text_height: LEAST_TEXT };

    pub fn for_image(image: &RgbImage) -> Self {
        let side = image.width().max(image.height());
        Self { unit: side.div_ceil(BASE_SIDE) as i32, text_height: LEAST_TEXT.max((TEXT_SHARE * side as f32) as i32) }
    }

    pub fn frame(self, canvas: &Canvas, object: BoundingBox, colour: RGBColor) -> Drawn {
        outline(canvas, pixels(object), 2 * self.unit, colour)
    }

    /// `width` is in units.
    pub fn line(self, canvas: &Canvas, ends: [Vec2; 2], width: i32, colour: RGBColor) -> Drawn {
        let ends = ends.map(|end| end.clamp_length_max(1e5).floor().as_ivec2().into());
        Ok(canvas.draw(&PathElement::new(ends, colour.stroke_width((width * self.unit) as u32)))?)
    }

    /// From the middle of what is seen of the box, the way that the object faces: down is towards the camera.
    pub fn arrow(self, canvas: &Canvas, object: BoundingBox, azimuth: f32, colour: RGBColor) -> Drawn {
        let visible = object.intersection(&BoundingBox::of_image(canvas.dim_in_pixel().into()));
        let [least, most] = ARROW_LENGTHS.map(|units| units * self.unit as f32);
        let length = (ARROW_SHARE * visible.size().min_element()).clamp(least, most);
        let way = Vec2::from_angle((azimuth + 90.0).to_radians());
        // Along the arrow and across it, in shares of its length. A dark rim shows it on an object of any colour.
        let half = [[0.0, 0.06], [0.58, 0.06], [0.58, 0.24]].map(Vec2::from);
        let corners =
            half.into_iter().chain([Vec2::X]).chain(half.into_iter().rev().map(|own| own * Vec2::new(1.0, -1.0)));
        let corners: Vec<Vec2> = corners.map(|own| Vec2::from(visible.centre()) + way.rotate(own * length)).collect();
        let rim = [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y].map(|side| (side * self.unit as f32, BLACK));
        for (shift, colour) in
            rim.into_iter().chain([(Vec2::ZERO, colour)]).filter(|_| visible.area() > 0.0 && way.is_finite())
        {
            let corners: Vec<(i32, i32)> = corners.iter().map(|own| (own.round() + shift).as_ivec2().into()).collect();
            canvas.draw(&Polygon::new(corners, colour))?;
        }
        Ok(())
    }
}
