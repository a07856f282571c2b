//! Labelled boxes and viewpoints on a photo.

use glam::Vec2;
use image::RgbImage;
use plotters::prelude::*;

use super::canvas::paint;
use super::detections::{draw_box, unit};
use crate::Result;
use crate::data::Object;
use crate::geometry::BoundingBox;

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
