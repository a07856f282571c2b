//! Drawing on an image with plotters.

use std::sync::Once;

use image::RgbImage;
use plotters::coord::Shift;
use plotters::prelude::*;

use crate::{Error, Result};

pub(super) type Canvas<'a> = DrawingArea<BitMapBackend<'a>, Shift>;
pub(super) type Drawn = std::result::Result<(), Box<dyn std::error::Error>>;

pub(super) const FONT: &str = "sans-serif";

/// Hues that stay apart for any number of items.
pub(super) fn colour(index: u32) -> HSLColor {
    HSLColor((f64::from(index) * 0.381_966 + 0.58).fract(), 0.9, 0.55)
}

pub(super) fn paint(image: &mut RgbImage, draw: impl FnOnce(&Canvas) -> Drawn) -> Result<()> {
    static REGISTER: Once = Once::new();
    // Were the font refused, drawing text would report it.
    REGISTER.call_once(|| drop(plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular())));
    let size = image.dimensions();
    draw(&BitMapBackend::with_buffer(image, size).into_drawing_area())
        .map_err(|error| Error::Drawing(error.to_string()))
}

pub(super) fn paint_new([width, height]: [u32; 2], draw: impl FnOnce(&Canvas) -> Drawn) -> Result<RgbImage> {
    crate::pixels::check_image_size(width, height)?;
    let mut image = RgbImage::from_pixel(width, height, image::Rgb([255; 3]));
    paint(&mut image, draw)?;
    Ok(image)
}

/// A frame of `thickness` pixels inside the edges `[x1, y1, x2, y2]`.
pub(super) fn outline(canvas: &Canvas, [x1, y1, x2, y2]: [i32; 4], thickness: i32, colour: impl Color) -> Drawn {
    let t = thickness;
    for corners in
        [[(x1, y1), (x2, y1 + t)], [(x1, y2 - t), (x2, y2)], [(x1, y1), (x1 + t, y2)], [(x2 - t, y1), (x2, y2)]]
    {
        canvas.draw(&Rectangle::new(corners, colour.filled()))?;
    }
    Ok(())
}
