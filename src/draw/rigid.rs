//! A picture of a rigid model: its mesh, as its views stand it up.

use glam::{Vec2, Vec3};
use image::RgbImage;
use plotters::prelude::*;

use super::canvas::{FONT, paint_new};
use super::detections::draw_pose;
use super::marks::Pen;
use crate::Result;
use crate::geometry::{Camera, Intrinsics, Viewpoint};
use crate::model::RigidModel;

/// In pixels.
const PANEL: u32 = 320;
/// In diagonals.
const DISTANCE: f32 = 4.0;
/// Triangles are painted from the farthest on, which orders only small ones well.
const LONGEST_SIDE: f32 = 0.02;
const MOST_TRIANGLES: usize = 400_000;
const VIEWS: [(f32, f32); 4] = [(0.0, 15.0), (60.0, 30.0), (180.0, 15.0), (300.0, 65.0)];

pub(super) fn draw_rigid(RigidModel { body, .. }: &RigidModel) -> Result<RgbImage> {
    let corners = |triangle: &[u32; 3]| triangle.map(|vertex| Vec3::from(body.vertices[vertex as usize]));
    let mut triangles = split(body.triangles.iter().map(corners).collect());
    paint_new([PANEL * VIEWS.len() as u32, PANEL], |canvas| {
        for (panel, (azimuth, elevation)) in canvas.split_evenly((1, VIEWS.len())).iter().zip(VIEWS) {
            let intrinsics = Intrinsics::square(0.85 * DISTANCE * PANEL as f32, Vec2::splat(PANEL as f32 / 2.0));
            let camera = Camera::orbit(Viewpoint::new(azimuth, elevation), DISTANCE);
            let (eye, camera) = (camera.position(), Camera::new(camera.rotation(), camera.translation(), intrinsics));
            triangles.sort_by(|a, b| a.iter().sum::<Vec3>().dot(eye).total_cmp(&b.iter().sum::<Vec3>().dot(eye)));
            for &corners @ [a, b, c] in &triangles {
                let grey = (70.0 + 150.0 * (b - a).cross(c - a).normalize_or_zero().dot(eye / DISTANCE).abs()) as u8;
                let pixels = corners.map(|corner| camera.project(corner).clamp_length_max(1e4).as_ivec2().into());
                panel.draw(&Polygon::new(pixels, RGBColor(grey, grey, grey)))?;
            }
            draw_pose(panel, (&[], BLACK), body.frame.axes(0.5).map(|point| camera.project(point).into()), Pen::THIN)?;
            panel.draw_text(
                &format!("azimuth {azimuth}°, elevation {elevation}°"),
                &(FONT, 17).into_font().into(),
                (8, 6),
            )?;
        }
        Ok(())
    })
}

fn split(mut triangles: Vec<[Vec3; 3]>) -> Vec<[Vec3; 3]> {
    let mut at = 0;
    while let Some(&[a, b, c]) = triangles.get(at).filter(|_| triangles.len() < MOST_TRIANGLES) {
        let turns = [[a, b, c], [b, c, a], [c, a, b]].into_iter();
        let [a, b, c] = turns.max_by(|x, y| x[0].distance(x[1]).total_cmp(&y[0].distance(y[1]))).unwrap_or_default();
        if a.distance(b) > LONGEST_SIDE {
            triangles[at] = [a, a.midpoint(b), c];
            triangles.push([a.midpoint(b), b, c]);
        } else {
            at += 1;
        }
    }
    triangles
}
