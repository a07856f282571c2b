//! Detections on a photo.

use image::RgbImage;
use plotters::prelude::*;

use super::canvas::{Canvas, Drawn, FONT, colour, outline, paint};
use super::layout::draw_box_3d;
use crate::Result;
use crate::detect::Detection;
use crate::geometry::BoundingBox;

const BOX_COLOUR: RGBColor = RGBColor(255, 214, 0);
/// Lines and text grow with photos that are larger than this.
const BASE_SIDE: u32 = 800;

/// Draws each detection's box, its label, its 3D box with a cross on the front, and its parts, coloured by id.
pub fn draw_detections(image: &mut RgbImage, detections: &[Detection]) -> Result<()> {
    let unit = unit(image);
    paint(image, |canvas| {
        for part in detections.iter().rev().flat_map(|detection| &detection.parts) {
            outline(canvas, pixels(part.bounding_box), unit, colour(part.id))?;
        }
        for Detection { class, score, bounding_box, azimuth, box3d, .. } in detections.iter().rev() {
            if let Some(corners) = box3d {
                draw_box_3d(canvas, *corners, WHITE.stroke_width(unit as u32))?;
            }
            draw_box(canvas, *bounding_box, &format!("{class} {score:.2}"), *azimuth, unit)?;
        }
        Ok(())
    })
}

pub(super) fn unit(image: &RgbImage) -> i32 {
    image.width().max(image.height()).div_ceil(BASE_SIDE) as i32
}

fn pixels(edges: BoundingBox) -> [i32; 4] {
    <[f32; 4]>::from(edges).map(|edge| edge.round().clamp(-1e6, 1e6) as i32)
}

pub(super) fn draw_box(canvas: &Canvas, object: BoundingBox, name: &str, azimuth: Option<f32>, unit: i32) -> Drawn {
    let edges = pixels(object);
    outline(canvas, edges, 2 * unit, BOX_COLOUR)?;
    let label = azimuth.map_or(name.into(), |azimuth| format!("{name}  {azimuth:.0}°"));
    let style = TextStyle::from((FONT, 14 * unit).into_font());
    let (width, height) = (canvas.estimate_text_size(&label, &style)?.0 as i32 + 6 * unit, 16 * unit);
    let (x, y) = (edges[0].min(canvas.dim_in_pixel().0 as i32 - width).max(0), (edges[1] - height).max(0));
    canvas.draw(&Rectangle::new([(x, y), (x + width, y + height)], BOX_COLOUR.filled()))?;
    Ok(canvas.draw_text(&label, &style, (x + 3 * unit, y + 2 * unit))?)
}
