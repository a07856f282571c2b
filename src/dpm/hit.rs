//! A window that answered a query, with its parts.

use std::cmp::Ordering;

use glam::IVec2;
use smallvec::SmallVec;

use super::REACH;
use crate::features::{KeptPyramid, Pyramid, Window};
use crate::geometry::{Area, BoundingBox};
use crate::model::StarModel;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Hit {
    /// The index among its image's queries.
    pub query: usize,
    pub component: usize,
    pub level: i32,
    /// Pixels of the image on the side of that level's cells.
    pub cell_pixels: f32,
    /// The root's top left cell in its level's grid.
    pub position: IVec2,
    /// A byte for each part, as `score.wgsl` names its move. Most hits never need them decoded.
    pub placements: SmallVec<[u8; 24]>,
    pub score: f32,
    /// The score with the query's adjustment.
    pub value: f32,
    /// The index among its image's pieces.
    pub piece: usize,
}

impl Hit {
    /// A window that no search found, for gathering its root's cells.
    pub fn root(model: &StarModel, component: usize, (piece, level): (usize, i32), position: IVec2) -> Self {
        Self {
            component,
            level,
            cell_pixels: Pyramid::cell_pixels(level, model.interval),
            position,
            piece,
            ..Self::default()
        }
    }

    /// For each part, its anchor minus its placement.
    pub fn offsets(&self) -> impl Iterator<Item = IVec2> {
        self.placements.iter().map(|&code| IVec2::new((code >> 4).into(), (code & 15).into()) - REACH)
    }

    /// The offset must be within `REACH`.
    pub fn set_offset(&mut self, part: usize, offset: IVec2) {
        self.placements[part] = ((offset.x + REACH) << 4 | (offset.y + REACH)) as u8;
    }

    /// The root's box in pixels, unclipped.
    pub fn window(&self, model: &StarModel) -> BoundingBox {
        cell_box(self.root_cells(model), self.cell_pixels)
    }

    /// A quick test that every window passes whose IoU with the box is a half or more. Such a window is at most twice as
    /// wide and high as the box, so its corner lies within one box's size of the box's.
    pub fn may_match(&self, other: &BoundingBox) -> bool {
        (self.position.as_vec2() * self.cell_pixels - other.corner()).abs().cmple(other.size() + 1.0).all()
    }

    /// Each part's cells, on the level an octave finer.
    pub fn part_cells<'a>(&'a self, model: &'a StarModel) -> impl Iterator<Item = Area> + 'a {
        model.components[self.component].parts.iter().zip(self.offsets()).map(|(part, offset)| {
            let corner = 2 * self.position + IVec2::from(part.anchor) - offset;
            Area::new(corner, corner + model.size_of(part.filter))
        })
    }

    pub fn part_boxes<'a>(&'a self, model: &'a StarModel) -> impl Iterator<Item = BoundingBox> + 'a {
        self.part_cells(model).map(|cells| cell_box(cells, self.cell_pixels / 2.0))
    }

    /// The root's cells and then each part's, in the pyramid that the hit was found in.
    pub fn windows<'a>(&self, model: &StarModel, pyramid: &'a KeptPyramid) -> Vec<Window<'a>> {
        let root = Window { pyramid, piece: self.piece, level: self.level, cells: self.root_cells(model) };
        let parts =
            self.part_cells(model).map(|cells| Window { level: self.level - model.interval as i32, cells, ..root });
        [root].into_iter().chain(parts).collect()
    }

    /// By query, then best first. It is total, so the order in which the GPU listed hits does not show.
    pub fn rank(&self, other: &Self) -> Ordering {
        let place = |hit: &Self| (hit.component, hit.level, hit.position.to_array());
        self.query
            .cmp(&other.query)
            .then(other.value.total_cmp(&self.value))
            .then_with(|| place(self).cmp(&place(other)))
    }

    fn root_cells(&self, model: &StarModel) -> Area {
        Area::new(self.position, self.position + model.size_of(model.components[self.component].root))
    }
}

fn cell_box(cells: Area, cell_pixels: f32) -> BoundingBox {
    let (low, high) = (cells.min.as_vec2() * cell_pixels, cells.max.as_vec2() * cell_pixels);
    BoundingBox::new(low.x, low.y, high.x, high.y)
}
