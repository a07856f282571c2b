//! Meshes from known sides, so that a person can check how they stand.

use image::{RgbImage, imageops};
use plotters::prelude::*;

use super::canvas::{FONT, paint, paint_new};
use crate::Result;
use crate::data::Mesh;
use crate::gpu::Gpu;
use crate::render::{Renderer, Style, View};

const VIEWS: [(&str, f32, f32); 4] =
    [("front", 0.0, 0.0), ("facing left", 90.0, 0.0), ("rear", 180.0, 0.0), ("front, from above", 35.0, 30.0)];
const TILE: [u32; 2] = [200, 140];
const CAPTION: u32 = 22;
/// Meshes in a column, past which the sheet gets another.
const ROWS: usize = 12;

/// One row for each named mesh: its front, its side with the front to the left, its rear, and a view from above.
pub fn draw_contact_sheet(gpu: &Gpu, meshes: &[(String, Mesh)], style: Style) -> Result<RgbImage> {
    let rows = meshes.len().clamp(1, ROWS.max(2 * meshes.len().isqrt()));
    let (width, height) = (TILE[0] * VIEWS.len() as u32, TILE[1] + CAPTION);
    let mut sheet =
        paint_new([width * meshes.len().div_ceil(rows).max(1) as u32, CAPTION + height * rows as u32], |_| Ok(()))?;
    let mut captions = Vec::new();
    for (index, (name, mesh)) in meshes.iter().enumerate() {
        let (left, top) = (width * (index / rows) as u32, CAPTION + height * (index % rows) as u32);
        captions.push((name.as_str(), left, top));
        let mut renderer = Renderer::new(gpu, mesh)?;
        for ((title, azimuth, elevation), x) in VIEWS.into_iter().zip((left..).step_by(TILE[0] as usize)) {
            let picture = renderer.render(&View::new(azimuth, elevation), style, TILE)?;
            imageops::replace(&mut sheet, &picture, x.into(), (top + CAPTION).into());
            captions.extend((index % rows == 0).then_some((title, x, 0)));
        }
    }
    paint(&mut sheet, |canvas| {
        let style = (FONT, 17).into_font().into();
        Ok(captions
            .iter()
            .try_for_each(|&(text, x, y)| canvas.draw_text(text, &style, (x as i32 + 12, y as i32 + 4)))?)
    })?;
    Ok(sheet)
}
