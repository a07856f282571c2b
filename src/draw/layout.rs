//! 3D boxes, and the layout of a model's 3D parts.

use glam::{IVec2, Vec2, Vec3};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::canvas::{Canvas, Drawn, FONT, colour};
use crate::geometry::{Area, Camera, Viewpoint};
use crate::model::{Part, Shape};

/// The twelve edges between corners in the order of `Detection::box3d`, and a cross on the front face.
pub(super) fn draw_box_3d(canvas: &Canvas, corners: [[f32; 2]; 8], style: ShapeStyle) -> Drawn {
    let edges = (0..8).flat_map(|corner| [1, 2, 4].map(|axis| [corner, corner | axis])).filter(|[from, to]| from != to);
    for edge in edges.chain([[0, 5], [1, 4]]) {
        let ends =
            edge.map(|corner: usize| Vec2::from(corners[corner]).clamp_length_max(1e5).round().as_ivec2().into());
        canvas.draw(&PathElement::new(ends, style))?;
    }
    Ok(())
}

/// The object's box and the parts' centres with their ids, seen from an azimuth and elevation, to fill `panel`.
pub(super) fn draw_layout<'a>(
    canvas: &Canvas,
    shape: &Shape,
    parts: impl Iterator<Item = &'a Part>,
    view: Viewpoint,
    panel: Area,
) -> Drawn {
    let (camera, room) = (Camera::orbit(view, Camera::USUAL_DISTANCE), panel.size().as_vec2());
    let bounds = camera.bounds(shape.corners());
    let scale = (room / Vec2::new(bounds.width(), bounds.height()).max(Vec2::splat(0.01))).min_element();
    let camera = camera.zoomed(scale, panel.min.as_vec2() + room / 2.0 - Vec2::from(bounds.centre()) * scale);
    draw_box_3d(canvas, shape.corners().map(|corner| camera.project(corner).into()), BLACK.mix(0.5).into())?;

    let mut points: Vec<(u32, Vec3)> = parts.filter_map(|part| Some((part.id, part.position?.into()))).collect();
    points.sort_by(|a, b| b.1.distance(camera.position()).total_cmp(&a.1.distance(camera.position())));
    for (id, point) in points {
        let pixel =
            |point: Vec3| -> (i32, i32) { camera.project(point).as_ivec2().clamp(IVec2::ZERO, panel.max + 20).into() };
        canvas.draw(&PathElement::new([pixel(point), pixel(point.with_z(-shape.extent[2] / 2.0))], colour(id)))?;
        canvas.draw(&Circle::new(pixel(point), 10, colour(id).filled()))?;
        let style = (FONT, 14).into_font().color(&BLACK).pos(Pos::new(HPos::Center, VPos::Center));
        canvas.draw_text(&id.to_string(), &style, pixel(point))?;
    }
    Ok(())
}
