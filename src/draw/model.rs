//! A picture of a model: for each component its root filter, its part filters and their deformation costs.

use std::collections::BTreeMap;

use glam::{IVec2, Vec2};
use image::RgbImage;
use plotters::prelude::*;

use super::canvas::{Canvas, Drawn, FONT, colour, outline, paint_new};
use super::layout::draw_layout;
use crate::Result;
use crate::geometry::{Area, Viewpoint};
use crate::model::{Component, Filter, Model, Part, StarModel};

/// Pixels on the side of a part's cell.
const CELL: i32 = 16;
const GAP: i32 = 14;
const CAPTION: i32 = 26;
/// The height of the picture of all 3D parts.
const OVERVIEW: i32 = 360;
/// The cost that is drawn white.
const HIGH_COST: f32 = 0.6;

/// One row for each component that does not mirror another. Strokes are the edges that a filter looks for.
/// A model with 3D parts also gets their layout, from two sides and in each view.
/// A dense model gets its view mesh, and its parts in each key view. A rigid one gets its mesh from four sides,
/// with the axes of its file.
pub fn draw_model(model: &Model) -> Result<RgbImage> {
    model.validate()?;
    match model {
        Model::Star(star) => draw_star(star),
        Model::Rigid(rigid) => super::rigid::draw_rigid(rigid),
        #[cfg(feature = "dense")]
        Model::Dense(dense) => super::dense::draw_dense(dense),
    }
}

fn draw_star(model: &StarModel) -> Result<RgbImage> {
    let rows = model.components.iter().enumerate().filter(|(index, c)| c.mirror_of.is_none_or(|twin| twin >= *index));
    let rows: Vec<(usize, &Component, Area)> = rows.map(|(index, c)| (index, c, extent(model, c))).collect();
    let panel = rows.iter().map(|(.., extent)| extent.size().x * CELL + GAP).max().unwrap_or(0).max(200);
    let height: i32 = rows.iter().map(|(.., extent)| extent.size().y * CELL + CAPTION + GAP).sum();
    let (columns, overview) = if model.shape.is_some() { (4, OVERVIEW) } else { (3, 0) };
    paint_new([(columns * panel + GAP) as u32, (overview + height) as u32], |canvas| {
        if let Some(shape) = &model.shape {
            let parts: BTreeMap<u32, &Part> =
                model.components.iter().flat_map(|c| &c.parts).map(|p| (p.id, p)).collect();
            for (view, half) in [40.0, 130.0].map(|azimuth| Viewpoint::new(azimuth, 25.0)).into_iter().zip(0..) {
                let area = Area::new(IVec2::new(2 * half * panel, 0), IVec2::new(2 * (half + 1) * panel, OVERVIEW));
                draw_layout(canvas, shape, parts.values().copied(), view, area.grown(-GAP))?;
            }
        }
        let mut top = overview;
        for &(index, component, extent) in &rows {
            let azimuth = component.azimuth.map(|azimuth| format!(", {azimuth:.0}°")).unwrap_or_default();
            let captions =
                [format!("{} {index}{azimuth}: root", model.class), "parts".into(), "deformation cost".into()];
            let origins = [0, 1, 2].map(|column| IVec2::new(GAP + column * panel, top + CAPTION) - extent.min * CELL);
            for (caption, column) in captions.iter().zip(0..) {
                canvas.draw_text(caption, &(FONT, 17).into_font().into(), (GAP + column * panel, top + 6))?;
            }
            for origin in origins {
                let corners = [extent.min, extent.max].map(|corner| (origin + corner * CELL).into());
                canvas.draw(&Rectangle::new(corners, RGBColor(60, 60, 60).filled()))?;
            }
            draw_filter(canvas, &model.oriented(component.root), origins[0], 2 * CELL)?;
            for part in &component.parts {
                let (offset, size) = (IVec2::from(part.anchor) * CELL, model.size_of(part.filter) * CELL);
                draw_filter(canvas, &model.oriented(part.filter), origins[1] + offset, CELL)?;
                draw_cost(canvas, part, origins[2] + offset, size)?;
                for corner in [origins[1] + offset, origins[2] + offset] {
                    outline(canvas, [corner.x, corner.y, corner.x + size.x, corner.y + size.y], 2, colour(part.id))?;
                }
            }
            if let Some(shape) = &model.shape {
                let corner = IVec2::new(GAP + 3 * panel, top + CAPTION);
                let area = Area::new(corner, corner + IVec2::new(panel - GAP, extent.size().y * CELL));
                let view =
                    Viewpoint::new(component.azimuth.unwrap_or_default(), component.elevation.unwrap_or_default());
                draw_layout(canvas, shape, component.parts.iter(), view, area)?;
            }
            top += extent.size().y * CELL + CAPTION + GAP;
        }
        Ok(())
    })
}

/// In part cells.
fn extent(model: &StarModel, component: &Component) -> Area {
    let parts =
        component.parts.iter().map(|p| Area::new(p.anchor.into(), IVec2::from(p.anchor) + model.size_of(p.filter)));
    parts.fold(Area::new(IVec2::ZERO, 2 * model.size_of(component.root)), Area::hull)
}

fn draw_filter(canvas: &Canvas, filter: &Filter, corner: IVec2, cell_side: i32) -> Drawn {
    let strengths = filter.cells.iter().map(|cell| {
        std::array::from_fn::<f32, 9, _>(|o| cell[o].max(0.0) + cell[o + 9].max(0.0) + cell[o + 18].max(0.0))
    });
    let strengths: Vec<[f32; 9]> = strengths.collect();
    let strongest = strengths.as_flattened().iter().fold(f32::MIN_POSITIVE, |most, &strength| most.max(strength));
    let columns = filter.size[0] as i32;
    for (cell, index) in strengths.iter().zip(0..) {
        let cell_corner = corner + IVec2::new(index % columns, index / columns) * cell_side;
        canvas.draw(&Rectangle::new([cell_corner.into(), (cell_corner + cell_side).into()], BLACK.filled()))?;
        for (strength, bin) in cell.iter().zip(0u8..) {
            // An edge runs across its gradient.
            let along = Vec2::from_angle((20.0 * f32::from(bin)).to_radians()).perp() * (cell_side / 2 - 1) as f32;
            let ends = [along, -along].map(|end| (cell_corner + cell_side / 2 + end.round().as_ivec2()).into());
            canvas.draw(&PathElement::new(ends, WHITE.mix(f64::from(strength / strongest).powf(1.25))))?;
        }
    }
    Ok(())
}

/// The cost of moving the part's centre to each point of its box.
fn draw_cost(canvas: &Canvas, part: &Part, corner: IVec2, size: IVec2) -> Drawn {
    let [xx, x, yy, y] = part.deformation;
    for pixel in (0..size.y).flat_map(|y| (0..size.x).map(move |x| IVec2::new(x, y))) {
        let offset = (size / 2 - pixel).as_vec2() / CELL as f32;
        let grey = (255.0 * (Vec2::new(xx, yy) * offset + Vec2::new(x, y)).dot(offset) / HIGH_COST) as u8;
        canvas.draw_pixel((corner + pixel).into(), &RGBColor(grey, grey, grey))?;
    }
    Ok(())
}
