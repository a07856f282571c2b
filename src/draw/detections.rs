//! Detections on a photo.

use image::RgbImage;
use plotters::prelude::*;

use super::canvas::{Canvas, Drawn, FONT, colour, outline, paint};
use super::layout::draw_box_3d;
use crate::Result;
use crate::detect::Detection;
use crate::geometry::BoundingBox;

const BOX_COLOUR: RGBColor = RGBColor(255, 214, 0);
const OUTLINE_COLOUR: RGBColor = RGBColor(255, 0, 255);
const AXIS_COLOURS: [RGBColor; 3] = [RGBColor(255, 40, 40), RGBColor(0, 230, 0), RGBColor(40, 110, 255)];
/// Lines and text grow with photos that are larger than this.
const BASE_SIDE: u32 = 800;

/// Draws each detection's box, its label, its 3D box with a cross on the front, and its parts, coloured by id.
/// A posed mesh gets its outline in place of the boxes, and its axes: X red, Y green and Z blue.
pub fn draw_detections(image: &mut RgbImage, detections: &[Detection]) -> Result<()> {
    let unit = unit(image);
    paint(image, |canvas| {
        for part in detections.iter().rev().flat_map(|detection| &detection.parts) {
            outline(canvas, pixels(part.bounding_box), unit, colour(part.id))?;
        }
        for detection @ Detection { class, score, bounding_box, azimuth, box3d, .. } in detections.iter().rev() {
            let name = format!("{class} {score:.2}");
            if let Some(axes) = detection.axes {
                draw_pose(canvas, &detection.outline, axes, unit)?;
                draw_label(canvas, bounding_box.shifted([0.0, -3.0 * unit as f32]), &name, unit)?;
                continue;
            }
            if let Some(corners) = box3d {
                draw_box_3d(canvas, *corners, WHITE.stroke_width(unit as u32))?;
            }
            draw_box(canvas, *bounding_box, &name, *azimuth, unit)?;
        }
        Ok(())
    })
}

pub(super) fn draw_pose(
    canvas: &Canvas,
    outline: &[[[f32; 2]; 2]],
    [origin, x, y, z]: [[f32; 2]; 4],
    unit: i32,
) -> Drawn {
    let axes = [x, y, z].into_iter().zip(AXIS_COLOURS).map(|(tip, colour)| ([origin, tip], colour));
    for (ends, colour) in outline.iter().map(|&ends| (ends, OUTLINE_COLOUR)).chain(axes) {
        let ends = ends.map(|end| glam::Vec2::from(end).clamp_length_max(1e5).floor().as_ivec2().into());
        canvas.draw(&PathElement::new(ends, colour.stroke_width(2 * unit as u32)))?;
    }
    Ok(())
}

pub(super) fn unit(image: &RgbImage) -> i32 {
    image.width().max(image.height()).div_ceil(BASE_SIDE) as i32
}

fn pixels(edges: BoundingBox) -> [i32; 4] {
    <[f32; 4]>::from(edges).map(|edge| edge.round().clamp(-1e6, 1e6) as i32)
}

pub(super) fn draw_box(canvas: &Canvas, object: BoundingBox, name: &str, azimuth: Option<f32>, unit: i32) -> Drawn {
    outline(canvas, pixels(object), 2 * unit, BOX_COLOUR)?;
    draw_label(canvas, object, &azimuth.map_or(name.into(), |azimuth| format!("{name}  {azimuth:.0}°")), unit)
}

fn draw_label(canvas: &Canvas, object: BoundingBox, label: &str, unit: i32) -> Drawn {
    let (edges, style) = (pixels(object), TextStyle::from((FONT, 14 * unit).into_font()));
    let (width, height) = (canvas.estimate_text_size(label, &style)?.0 as i32 + 6 * unit, 16 * unit);
    let (x, y) = (edges[0].min(canvas.dim_in_pixel().0 as i32 - width).max(0), (edges[1] - height).max(0));
    canvas.draw(&Rectangle::new([(x, y), (x + width, y + height)], BOX_COLOUR.filled()))?;
    Ok(canvas.draw_text(label, &style, (x + 3 * unit, y + 2 * unit))?)
}
