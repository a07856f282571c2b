//! A window that answered a query, with its parts.

use std::cmp::Ordering;

use glam::IVec2;

use super::{PLACES, REACH};
use crate::features::Pyramid;
use crate::geometry::BoundingBox;
use crate::model::Model;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Hit {
    /// Indices of the search's target, and of the query within it.
    pub target: usize,
    pub query: usize,
    pub component: usize,
    pub level: i32,
    /// The root's top left cell in its level's grid.
    pub position: IVec2,
    /// For each part, its anchor minus its placement.
    pub offsets: Vec<IVec2>,
    /// If the target asked for them: each part's response less its cost, at every offset in turn.
    pub part_maps: Vec<f32>,
    pub score: f32,
    /// The score with the query's adjustment.
    pub value: f32,
    /// Indices of the sheet, in the order of the search, and of the scan within it.
    pub sheet: usize,
    pub scan: usize,
}

impl Hit {
    /// A window on the first sheet that no search found, for gathering its root's cells.
    pub fn root(component: usize, level: i32, position: IVec2, scan: usize) -> Self {
        Self { component, level, position, scan, ..Self::default() }
    }

    /// A part's response less its cost, were it placed at `offset`. The hit must have its maps.
    pub fn part_value(&self, part: usize, offset: IVec2) -> f32 {
        let place = REACH - offset;
        self.part_maps[part * PLACES + (place.y * (2 * REACH + 1) + place.x) as usize]
    }

    /// The root's box in pixels, unclipped.
    pub fn window(&self, model: &Model) -> BoundingBox {
        cell_box(model, self.level, self.position, model.size_of(model.components[self.component].root))
    }

    /// Each part's top left cell, on the level an octave finer, and its size.
    pub fn part_cells<'a>(&'a self, model: &'a Model) -> impl Iterator<Item = (IVec2, IVec2)> + 'a {
        let parts = model.components[self.component].parts.iter().zip(&self.offsets);
        parts.map(|(part, offset)| (2 * self.position + IVec2::from(part.anchor) - offset, model.size_of(part.filter)))
    }

    pub fn part_boxes<'a>(&'a self, model: &'a Model) -> impl Iterator<Item = BoundingBox> + 'a {
        self.part_cells(model).map(|(corner, size)| cell_box(model, self.level - model.interval as i32, corner, size))
    }

    /// By target and query, then best first. It is total, so the order in which the GPU listed hits does not show.
    pub(super) fn rank(&self, other: &Self) -> Ordering {
        let place = |hit: &Self| (hit.component, hit.level, hit.position.to_array());
        (self.target, self.query)
            .cmp(&(other.target, other.query))
            .then(other.value.total_cmp(&self.value))
            .then_with(|| place(self).cmp(&place(other)))
    }
}

fn cell_box(model: &Model, level: i32, corner: IVec2, size: IVec2) -> BoundingBox {
    let pixels = Pyramid::cell_pixels(level, model.interval);
    let (low, high) = (corner.as_vec2() * pixels, (corner + size).as_vec2() * pixels);
    BoundingBox::new(low.x, low.y, high.x, high.y)
}
