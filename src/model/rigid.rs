//! A model of one rigid object, which gives its 6-DoF pose.

use glam::{IVec2, Quat, Vec2};

use super::body::Body;
use super::validate::{Checked, check_table, positive, sane, within};
use super::{Common, Shape, Table};
use crate::{Error, Result};

/// Numbers that describe a cell: three harmonics of the edges' orientation, their energy, and the object's colours.
pub(crate) const CELL_CHANNELS: usize = 8;
/// A window holds the cells within this many of its middle.
pub(crate) const WINDOW_RADIUS: f32 = 6.2;
/// The basis comes in blocks of this many filters.
pub(crate) const BASIS_BLOCK: usize = 16;
const MAX_BASIS: usize = 128;
const MAX_TEMPLATES: usize = 1 << 15;

/// Whitened templates of a mesh from many rotations, and the surface that their matches are refined against.
#[derive(Clone, Debug, PartialEq)]
pub struct RigidModel {
    /// What every kind of model has.
    pub common: Common,
    pub(crate) shape: Shape,
    pub(crate) body: Body,
    pub(crate) bank: TemplateBank,
}

/// Each template is a sum of shared filters.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TemplateBank {
    /// The lowest and the highest elevation that the templates cover, in degrees.
    pub elevations: [f32; 2],
    /// They cover so many degrees of roll either way.
    pub roll: f32,
    /// A cell's channels, on average over backgrounds.
    pub mean: [f32; CELL_CHANNELS],
    /// A column for each filter, with the channels of each of `window_cells`. On backgrounds, their responses have a
    /// variance of 1, and no covariance.
    pub basis: Table,
    /// A unit column for each template.
    pub coefficients: Table,
    pub templates: Vec<Template>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
pub(crate) struct Template {
    /// From the object frame to that of a camera that looks at the object: a quaternion's x, y, z and w.
    pub rotation: [f32; 4],
    /// From the window's middle to the object's centre, in diagonals.
    pub offset: Vec2,
    /// A cell's side, in diagonals.
    pub cell: f32,
    /// A search needs it from this many degrees of roll on.
    pub least_roll: f32,
}

impl Template {
    pub fn rotation(&self) -> Quat {
        Quat::from_array(self.rotation).normalize()
    }
}

/// Row by row, from the window's middle.
pub(crate) fn window_cells() -> impl Iterator<Item = IVec2> {
    let reach = WINDOW_RADIUS as i32;
    let square = (-reach..=reach).flat_map(move |y| (-reach..=reach).map(move |x| IVec2::new(x, y)));
    square.filter(|cell| cell.as_vec2().length() <= WINDOW_RADIUS)
}

impl RigidModel {
    /// The number of rotations that have a template.
    pub fn templates(&self) -> usize {
        self.bank.templates.len()
    }

    /// The lowest and the highest elevation that they cover, in degrees.
    pub fn elevations(&self) -> [f32; 2] {
        self.bank.elevations
    }

    /// They cover so many degrees of roll either way.
    pub fn roll(&self) -> f32 {
        self.bank.roll
    }

    /// As `Model::validate`.
    pub fn validate(&self) -> Result<()> {
        let checked = self.common.check().and(self.shape.check()).and(self.body.check()).and(self.bank.check());
        checked.map_err(Error::InvalidModel)
    }
}

impl TemplateBank {
    fn check(&self) -> Checked {
        let (filters, count) = (self.basis.ncols(), self.templates.len());
        within("the number of templates", count, 1, MAX_TEMPLATES)?;
        let whole_blocks = filters.next_multiple_of(BASIS_BLOCK).clamp(BASIS_BLOCK, MAX_BASIS);
        check_table("basis", &self.basis, window_cells().count() * CELL_CHANNELS, [whole_blocks; 2])?;
        check_table("coefficients", &self.coefficients, filters, [count; 2])?;
        sane(
            bytemuck::cast_slice(&self.templates)
                .iter()
                .chain(&self.mean)
                .chain(&self.elevations)
                .chain([&self.roll])
                .copied(),
        )?;
        positive(self.templates.iter().flat_map(|one| [one.cell, Quat::from_array(one.rotation).length()]))
    }
}
