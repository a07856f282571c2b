//! A picture of a dense model: its view mesh, and its parts in each key view.

use glam::{IVec2, Vec2};
use image::RgbImage;
use plotters::prelude::*;

use super::canvas::{Canvas, Drawn, FONT, colour, paint_new};
use crate::Result;
use crate::dense::VISIBLE_DEGREES;
use crate::dense::generative::{PartView, Parts};
use crate::geometry::{Viewpoint, degrees_between};
use crate::model::DenseModel;

const PANEL: IVec2 = IVec2::new(240, 210);
const COLUMNS: i32 = 6;
const MESH_SIDE: i32 = 520;

pub(super) fn draw_dense(model: &DenseModel) -> Result<RgbImage> {
    let (parts, mut order) = (Parts::of(model), Vec::from_iter(0..model.mesh.views.len()));
    order.sort_by(|&a, &b| model.mesh.views[a].azimuth.total_cmp(&model.mesh.views[b].azimuth));
    let rows = (order.len() as i32 + COLUMNS - 1) / COLUMNS;
    paint_new([(COLUMNS * PANEL.x) as u32, (MESH_SIDE + rows * PANEL.y) as u32], |canvas| {
        draw_mesh(canvas, model)?;
        for (view, place) in order.into_iter().zip(0..) {
            let corner = IVec2::new(place % COLUMNS, place / COLUMNS) * PANEL + IVec2::Y * MESH_SIDE;
            draw_view(
                &canvas.clone().shrink(<(i32, i32)>::from(corner), <(i32, i32)>::from(PANEL)),
                model,
                view,
                &parts.0[view],
            )?;
        }
        Ok(())
    })
}

/// The sphere from above: the centre looks straight down, the grey circle is level, and the front is at the bottom.
fn draw_mesh(canvas: &Canvas, model: &DenseModel) -> Drawn {
    let (centre, level) = (Vec2::new((COLUMNS * PANEL.x) as f32, MESH_SIDE as f32) / 2.0, 0.4 * MESH_SIDE as f32);
    let place = |Viewpoint { azimuth, elevation }| -> (i32, i32) {
        let outward = Vec2::from_angle((90.0 - azimuth).to_radians());
        (centre + outward * level * (1.0 - elevation.clamp(-90.0, 90.0) / 90.0)).as_ivec2().into()
    };
    let style = TextStyle::from((FONT, 15).into_font());
    canvas.draw_text("Key views from above: the circle is level, and azimuth 0 is at the bottom", &style, (10, 8))?;
    canvas.draw(&Circle::new(centre.as_ivec2().into(), level as i32, BLACK.mix(0.25)))?;
    for edge in model.mesh.edges() {
        canvas.draw(&PathElement::new(edge.map(|view| place(model.mesh.views[view])), BLUE.mix(0.7)))?;
    }
    for (view, &angles) in model.mesh.views.iter().enumerate() {
        canvas.draw(&Circle::new(place(angles), 4, RED.filled()))?;
        canvas.draw_text(
            &view.to_string(),
            &style,
            place(Viewpoint { elevation: angles.elevation - 8.0, ..angles }),
        )?;
    }
    Ok(())
}

/// The tracks that the view sees, and each visible part's Gaussian.
fn draw_view(canvas: &Canvas, model: &DenseModel, view: usize, parts: &[PartView]) -> Drawn {
    let angles @ Viewpoint { azimuth, elevation } = model.mesh.views[view];
    let pixel =
        |at: Vec2| -> (i32, i32) { (PANEL / 2 + (at.clamp_length_max(2.0) * 190.0).as_ivec2() + IVec2::Y * 8).into() };
    let style = TextStyle::from((FONT, 13).into_font());
    canvas.draw_text(&format!("view {view}: {azimuth:.0}°, {elevation:.0}°"), &style, (8, 4))?;
    let seen =
        model.points().iter().filter(|point| degrees_between(point.seen_from, angles.direction()) < VISIBLE_DEGREES);
    for point in seen {
        canvas.draw(&Circle::new(
            pixel(model.camera(angles).project(point.position)),
            1,
            colour(point.part as u32).filled(),
        ))?;
    }
    for (part, id) in parts[..model.parts].iter().zip(0..).filter(|(part, _)| part.share > 0.0) {
        let rim = (0..=32u8).map(|step| Vec2::from_angle(f32::from(step) / 32.0 * std::f32::consts::TAU));
        let rim = rim.map(|way| pixel(part.centre + way / way.dot(part.covariance().inverse() * way).sqrt()));
        canvas.draw(&PathElement::new(rim.collect::<Vec<_>>(), colour(id).stroke_width(2)))?;
        canvas.draw_text(&id.to_string(), &style, pixel(part.centre - 0.03))?;
    }
    Ok(())
}
