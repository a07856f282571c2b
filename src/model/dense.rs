//! What the dense multi-view model of Su et al. stores.

use glam::{Vec2, Vec3};
use serde::{Deserialize, Serialize};

use super::validate::{Checked, check_table, not_negative, positive, sane, within};
use super::{CHANNELS, Common, MAX_PARTS, Shape, Table};
use crate::geometry::{BoundingBox, Camera, MorphedView, ViewMesh, Viewpoint};

/// Codewords, and the numbers that each has: 18 orientations in 2x2 cells.
pub(crate) const WORDS: usize = 128;
pub(crate) const WORD_SIZE: usize = 72;
/// Trees in a part's forest, and splits from a root to a leaf.
pub(crate) const TREES: usize = 8;
pub(crate) const DEPTH: usize = 8;
pub(crate) const LEAVES: usize = 1 << DEPTH;
/// Bins of the spatial pyramid: 1x1, 2x2 and 4x4.
pub(crate) const PYRAMID_BINS: usize = 21;
/// A verifier's weights for a constant, the box's shape and its square.
pub(crate) const VERIFIER_EXTRAS: usize = 3;
/// A part's numbers in one key view, before its word counts: its share, its count, its centre and its covariance.
pub(crate) const PART_FIELDS: usize = 8;
/// The most key views in a dense model.
pub const MAX_KEY_VIEWS: usize = 128;

/// How a dense model's statistics become scores and viewpoints.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct DenseSettings {
    /// A detection's score is the verifier's, plus this much for each unit of vote above a half.
    pub vote_weight: f32,
    /// The viewpoint regression whitens axes down to the variance at this share of their number; weaker ones fade.
    pub whitened_share: f32,
    pub ridge: f32,
    /// The deviation of the Parzen window around each key view.
    pub window_degrees: f32,
    /// The key views within this of the best one refine it.
    pub peak_degrees: f32,
}

impl Default for DenseSettings {
    fn default() -> Self {
        Self { vote_weight: 0.5, whitened_share: 0.4, ridge: 1.5, window_degrees: 12.0, peak_degrees: 31.0 }
    }
}

/// A model that was learnt from a walk-around clip.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DenseModel {
    /// What every kind of model has. Its fields can also be read as this model's own.
    pub common: Common,
    /// The shape of the clip's object.
    pub shape: Shape,
    pub(crate) settings: DenseSettings,
    pub(crate) mesh: ViewMesh,
    /// Of the clip's camera, in object diagonals.
    pub(crate) distance: f32,
    /// The point that moved least in the clip, about which synthesis turns the object.
    pub(crate) pivot: [f32; 3],
    /// Whether views between key views are morphed. Otherwise the nearest key view stands in.
    pub(crate) morph: bool,
    /// Whether a photo's mirror image is learnt from too.
    pub(crate) mirror: bool,
    /// With 0, one forest looks for the whole object.
    pub(crate) parts: usize,
    /// The columns and rows that a box's features are sampled on.
    pub(crate) grid: [usize; 2],
    pub(crate) tables: Tables,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Tables {
    /// The clip's tracks, as `Point`s.
    pub points: Table,
    pub codebook: Table,
    /// For each key view: each part, and then the background.
    pub parts: Table,
    /// For each part, tree and node from 1: two features of the part's window, and a threshold on their difference.
    pub splits: Table,
    /// For each part, tree and leaf: its counts of parts and of other windows.
    pub leaves: Table,
    /// For each key view.
    pub verifiers: Table,
    /// The mean of the objects' sampled features, and then their principal axes.
    pub axes: Table,
    /// For each object with a viewpoint: its direction, and then its place along each axis.
    pub exemplars: Table,
}

/// A track, in the object frame.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub(crate) struct Point {
    pub position: Vec3,
    /// The mean direction of the cameras that saw it.
    pub seen_from: Vec3,
    pub part: f32,
}

pub(crate) const POINT_FIELDS: usize = size_of::<Point>() / 4;

impl Tables {
    pub fn named(&mut self) -> [(&'static str, &mut Table); 8] {
        let Self { points, codebook, parts, splits, leaves, verifiers, axes, exemplars } = self;
        [
            ("points", points),
            ("codebook", codebook),
            ("parts", parts),
            ("splits", splits),
            ("leaves", leaves),
            ("verifiers", verifiers),
            ("axes", axes),
            ("exemplars", exemplars),
        ]
    }
}

impl DenseModel {
    /// The viewpoints between which all others are morphed.
    pub fn key_views(&self) -> &[Viewpoint] {
        &self.mesh.views
    }

    /// The number of parts.
    pub fn parts(&self) -> usize {
        self.parts
    }

    pub(crate) fn forests(&self) -> usize {
        self.parts.max(1)
    }

    /// Cells on a side of the window that a forest looks at. It is odd.
    pub(crate) fn window(&self) -> i32 {
        if self.parts == 0 { 11 } else { 5 }
    }

    pub(crate) fn points(&self) -> &[Point] {
        bytemuck::cast_slice(self.tables.points.as_slice())
    }

    pub(crate) fn points_of(&self, part: usize) -> impl Iterator<Item = &Point> {
        self.points().iter().filter(move |point| point.part as usize == part)
    }

    /// Its image is the view plane, whose unit is the object's diagonal.
    pub(crate) fn camera(&self, view: Viewpoint) -> Camera {
        Camera::orbit(view, self.distance)
    }

    /// The object's box in the view plane.
    pub(crate) fn bounds(&self, angles: Viewpoint) -> BoundingBox {
        self.camera(angles).bounds(self.shape.outline.iter().copied().map(Vec3::from)).grown([1e-3; 2])
    }

    /// The view that the model has for a direction.
    pub(crate) fn viewpoint(&self, direction: Vec3) -> MorphedView {
        let between = self.mesh.locate(direction);
        if self.morph { between } else { self.mesh.key_view(between.nearest()) }
    }

    /// Where a point of the object is in the view plane.
    pub(crate) fn morphed(&self, viewpoint: &MorphedView, point: Vec3) -> Vec2 {
        viewpoint.morph(|view| self.camera(self.mesh.views[view]).project(point))
    }

    /// As `Model::validate`.
    pub fn validate(&self) -> crate::Result<()> {
        self.check().map_err(crate::Error::InvalidModel)
    }

    fn check(&self) -> Checked {
        self.common.check()?;
        self.shape.check()?;
        let views = self.mesh.views.len();
        within("the number of key views", views, 1, MAX_KEY_VIEWS)?;
        within("the number of triangles", self.mesh.triangles.len(), 1, 4 * MAX_KEY_VIEWS)?;
        self.mesh.triangles.iter().flatten().try_for_each(|&view| within("a triangle's corner", view, 0, views - 1))?;
        within("the number of parts", self.parts, 0, MAX_PARTS)?;
        self.grid.iter().try_for_each(|&side| within("a side of the grid", side, 1, 64))?;
        let angles = self.mesh.views.iter().flat_map(|view| [view.azimuth, view.elevation]);
        sane(angles.chain([self.distance]).chain(self.pivot))?;
        let DenseSettings { vote_weight, whitened_share, ridge, window_degrees, peak_degrees } = self.settings;
        not_negative([vote_weight, whitened_share, 1.0 - whitened_share])?;
        positive([ridge, window_degrees, peak_degrees])?;

        let Tables { points, codebook, parts, splits, leaves, verifiers, axes, exemplars } = &self.tables;
        let (sampled, nodes) = (self.grid[0] * self.grid[1] * CHANNELS, self.forests() * TREES * LEAVES);
        for (name, table, rows, columns) in [
            ("points", points, POINT_FIELDS, [1, 1 << 14]),
            ("codebook", codebook, WORD_SIZE, [WORDS; 2]),
            ("parts", parts, PART_FIELDS + WORDS, [views * (self.forests() + 1); 2]),
            ("splits", splits, 3, [nodes; 2]),
            ("leaves", leaves, 2, [nodes; 2]),
            ("verifiers", verifiers, sampled + PYRAMID_BINS * WORDS + VERIFIER_EXTRAS, [views; 2]),
            ("axes", axes, sampled, [2, 1 << 10]),
            ("exemplars", exemplars, axes.ncols() + 2, [1, usize::MAX]),
        ] {
            check_table(name, table, rows, columns)?;
        }
        let features = self.window().pow(2) as usize * CHANNELS;
        splits.rows(0, 2).iter().try_for_each(|&feature| within("a split's feature", feature as usize, 0, features - 1))
    }
}
