//! A picture of a rigid model: its mesh, as its views stand it up.

use glam::{Vec2, Vec3};
use image::RgbImage;
use plotters::prelude::*;

use super::canvas::{FONT, paint_new};
use super::detections::draw_pose;
use crate::Result;
use crate::geometry::{Camera, Intrinsics, Viewpoint};
use crate::model::RigidModel;

/// In pixels.
const PANEL: u32 = 320;
/// In diagonals.
const DISTANCE: f32 = 4.0;
const VIEWS: [(f32, f32); 4] = [(0.0, 15.0), (60.0, 30.0), (180.0, 15.0), (300.0, 65.0)];

pub(super) fn draw_rigid(RigidModel { body, .. }: &RigidModel) -> Result<RgbImage> {
    paint_new([PANEL * VIEWS.len() as u32, PANEL], |canvas| {
        for (panel, (azimuth, elevation)) in canvas.split_evenly((1, VIEWS.len())).iter().zip(VIEWS) {
            let intrinsics = Intrinsics::square(0.85 * DISTANCE * PANEL as f32, Vec2::splat(PANEL as f32 / 2.0));
            let camera = Camera::orbit(Viewpoint::new(azimuth, elevation), DISTANCE);
            let (eye, camera) = (camera.position(), Camera::new(camera.rotation(), camera.translation(), intrinsics));
            let corners = |triangle: &[u32; 3]| triangle.map(|vertex| Vec3::from(body.vertices[vertex as usize]));
            let mut triangles: Vec<[Vec3; 3]> = body.triangles.iter().map(corners).collect();
            triangles.sort_by(|a, b| a.iter().sum::<Vec3>().dot(eye).total_cmp(&b.iter().sum::<Vec3>().dot(eye)));
            for corners @ [a, b, c] in triangles {
                let grey = (70.0 + 150.0 * (b - a).cross(c - a).normalize_or_zero().dot(eye / DISTANCE).abs()) as u8;
                let pixels = corners.map(|corner| camera.project(corner).clamp_length_max(1e4).as_ivec2().into());
                panel.draw(&Polygon::new(pixels, RGBColor(grey, grey, grey)))?;
            }
            draw_pose(panel, &[], body.frame.axes(0.5).map(|point| camera.project(point).into()), 1)?;
            panel.draw_text(
                &format!("azimuth {azimuth}°, elevation {elevation}°"),
                &(FONT, 17).into_font().into(),
                (8, 6),
            )?;
        }
        Ok(())
    })
}
