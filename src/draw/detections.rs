//! Boxes, labels and parts on a photo.

use image::RgbImage;
use plotters::prelude::*;

use super::canvas::{FONT, colour, outline, paint};
use super::layout::draw_box_3d;
use crate::Result;
use crate::detect::Detection;
use crate::geometry::BoundingBox;

const BOX_COLOUR: RGBColor = RGBColor(255, 214, 0);
/// Lines and text grow with photos that are larger than this.
const BASE_SIDE: u32 = 800;

/// Draws each detection's box, its label, its 3D box with a cross on the front, and its parts, coloured by id.
pub fn draw_detections(image: &mut RgbImage, detections: &[Detection]) -> Result<()> {
    let (image_width, unit) = (image.width() as i32, image.width().max(image.height()).div_ceil(BASE_SIDE) as i32);
    let pixels = |b: BoundingBox| <[f32; 4]>::from(b).map(|edge| edge.round().clamp(-1e6, 1e6) as i32);
    paint(image, |canvas| {
        for part in detections.iter().rev().flat_map(|detection| &detection.parts) {
            outline(canvas, pixels(part.bounding_box), unit, colour(part.id))?;
        }
        for detection in detections.iter().rev() {
            let edges = pixels(detection.bounding_box);
            if let Some(corners) = detection.box3d {
                draw_box_3d(canvas, corners, WHITE.stroke_width(unit as u32))?;
            }
            outline(canvas, edges, 2 * unit, BOX_COLOUR)?;
            let azimuth = detection.azimuth.map(|azimuth| format!("  {azimuth:.0}°")).unwrap_or_default();
            let label = format!("{} {:.2}{azimuth}", detection.class, detection.score);
            let style = TextStyle::from((FONT, 14 * unit).into_font());
            let (width, height) = (canvas.estimate_text_size(&label, &style)?.0 as i32 + 6 * unit, 16 * unit);
            let (x, y) = (edges[0].min(image_width - width).max(0), (edges[1] - height).max(0));
            canvas.draw(&Rectangle::new([(x, y), (x + width, y + height)], BOX_COLOUR.filled()))?;
            canvas.draw_text(&label, &style, (x + 3 * unit, y + 2 * unit))?;
        }
        Ok(())
    })
}
