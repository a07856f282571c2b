//! Boxes, labels and parts on a photo.

use glam::Vec2;
use image::RgbImage;
use plotters::prelude::*;

use super::canvas::{Canvas, Drawn, FONT, colour, outline, paint};
use super::layout::draw_box_3d;
use crate::Result;
use crate::data::Object;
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

/// Draws each object's box and class, and an arrow for the way that it faces: down is towards the camera.
pub fn draw_labels(image: &mut RgbImage, objects: &[Object]) -> Result<()> {
    let (unit, frame) = (unit(image), BoundingBox::of_image(image.dimensions().into()));
    paint(image, |canvas| {
        for Object { class, bounding_box, azimuth, difficult, truncated, .. } in objects {
            let remark = if *difficult {
                " (difficult)"
            } else if *truncated {
                " (truncated)"
            } else {
                ""
            };
            draw_box(canvas, *bounding_box, &format!("{class}{remark}"), *azimuth, unit)?;
            let visible = bounding_box.intersection(&frame);
            if let Some(azimuth) = azimuth.filter(|_| visible.area() > 0.0) {
                let way = Vec2::from_angle((azimuth + 90.0).to_radians()) * 0.45 * visible.size().min_element();
                let [left, right] = [0.4, -0.4].map(|turn| way - Vec2::from_angle(turn).rotate(way) * 0.35);
                let points =
                    [Vec2::ZERO, way, left, way, right].map(|at| (at + Vec2::from(visible.centre())).as_ivec2().into());
                points.windows(2).try_for_each(|ends: &[(i32, i32)]| {
                    canvas.draw(&PathElement::new(ends, RED.stroke_width(3 * unit as u32)))
                })?;
            }
        }
        Ok(())
    })
}

fn unit(image: &RgbImage) -> i32 {
    image.width().max(image.height()).div_ceil(BASE_SIDE) as i32
}

fn pixels(edges: BoundingBox) -> [i32; 4] {
    <[f32; 4]>::from(edges).map(|edge| edge.round().clamp(-1e6, 1e6) as i32)
}

fn draw_box(canvas: &Canvas, object: BoundingBox, name: &str, azimuth: Option<f32>, unit: i32) -> Drawn {
    let edges = pixels(object);
    outline(canvas, edges, 2 * unit, BOX_COLOUR)?;
    let label = azimuth.map_or(name.into(), |azimuth| format!("{name}  {azimuth:.0}°"));
    let style = TextStyle::from((FONT, 14 * unit).into_font());
    let (width, height) = (canvas.estimate_text_size(&label, &style)?.0 as i32 + 6 * unit, 16 * unit);
    let (x, y) = (edges[0].min(canvas.dim_in_pixel().0 as i32 - width).max(0), (edges[1] - height).max(0));
    canvas.draw(&Rectangle::new([(x, y), (x + width, y + height)], BOX_COLOUR.filled()))?;
    Ok(canvas.draw_text(&label, &style, (x + 3 * unit, y + 2 * unit))?)
}
