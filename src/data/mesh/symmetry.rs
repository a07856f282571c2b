//! Which views of a shape look alike.

use std::f32::consts::{PI, TAU};

use glam::{Quat, Vec3};
use image::RgbImage;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Mesh;
use super::surface::{Surface, TOLERANCE};
use crate::geometry::{SymmetryAxis, SymmetryGroup};

/// A mirror nearly holds if it takes this share of the surface to within twice the tolerance.
const NEAR_SHARE: f32 = 0.85;
/// Several meshes are a class, whose members' own details do not count: for each, the second share is enough.
const FEWEST_IN_CLASS: usize = 4;
const CLASS_SHARE: f32 = 0.96;
/// The points that a share is measured on.
const SHARE_SAMPLES: usize = 4000;
/// The highest order of rotation that is looked for.
const HIGHEST_ORDER: u32 = 128;
/// Meshes of a class that are looked at.
const MOST_MESHES: usize = 15;
/// The directions across the main axis in which a second one is looked for.
const CROSS_AXES: u16 = 720;

/// A shape's symmetries.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Symmetry {
    /// Its left is the mirror image of its right.
    pub mirror: bool,
    /// That holds or, in a class of four or more meshes, holds for most of the surface, as for bicycles with their
    /// chains on one side.
    pub nearly_mirror: bool,
    /// Turning it about the vertical by this many degrees changes nothing: 360 for most shapes, and 0 for round ones.
    pub period: f32,
}

impl Symmetry {
    /// The symmetries that most of the meshes have.
    pub fn of(meshes: &[Mesh]) -> Self {
        let surfaces: Vec<Surface> = meshes.par_iter().take(MOST_MESHES).map(|mesh| Surface::new(mesh, None)).collect();
        let most =
            |holds: &dyn Fn(&Surface) -> bool| 2 * surfaces.iter().filter(|one| holds(one)).count() > surfaces.len();
        let period = match order_about(Vec3::Z, |turn| most(&|surface| surface.lands_on_itself(turn))) {
            0 => 0.0,
            order => 360.0 / order as f32,
        };
        let is_exact = most(&|surface| surface.lands_on_itself(|_, point| mirrored(point)));
        let is_class = !is_exact && meshes.len() >= FEWEST_IN_CLASS;
        let shares: Vec<f32> = surfaces.par_iter().filter(|_| is_class).map(mirrored_share).collect();
        let [mirror, nearly_mirror] = [CLASS_SHARE, NEAR_SHARE]
            .map(|least| is_exact || 2 * shares.iter().filter(|&&share| share >= least).count() > surfaces.len());
        Self { mirror, nearly_mirror, period }
    }
}

fn mirrored(point: Vec3) -> Vec3 {
    point.with_x(-point.x)
}

fn mirrored_share(surface: &Surface) -> f32 {
    let tested = surface.points.iter().take(SHARE_SAMPLES);
    tested.clone().filter(|point| surface.has(mirrored(point.place), point.colour, 2.0 * TOLERANCE)).count() as f32
        / tested.len() as f32
}

/// As `SymmetryAxis::order`. `holds` tells whether a motion of numbered points is a symmetry.
fn order_about(axis: Vec3, holds: impl Fn(&dyn Fn(usize, Vec3) -> Vec3) -> bool) -> u32 {
    // Each point tries another of the turns, since a small turn moves little.
    let turns_by =
        |share: &dyn Fn(usize) -> f32| holds(&|index, point| Quat::from_axis_angle(axis, TAU * share(index)) * point);
    let has_order = |&order: &u32| turns_by(&|index| (1 + index as u32 % (order - 1)) as f32 / order as f32);
    match turns_by(&|index| (index as f64 * std::f64::consts::SQRT_2).fract() as f32) {
        true => 0,
        false => (2..=HIGHEST_ORDER).rev().find(has_order).unwrap_or(1),
    }
}

impl Mesh {
    /// The rotations that keep its shape and its colours. The main axis is one of the frame's or of the surface's
    /// principal axes, and a second one may lie across it.
    pub(crate) fn rotations(&self, textures: &[RgbImage]) -> SymmetryGroup {
        let surface = Surface::new(self, Some(textures));
        let tried = |axis: Vec3| SymmetryAxis {
            direction: axis.into(),
            order: order_about(axis, |turn| surface.lands_on_itself(turn)),
        };
        let candidates = [[Vec3::Z, Vec3::X, Vec3::Y], surface.principal_axes()].concat().into_iter().map(tried);
        // An order of 0 is the highest.
        let main = candidates.min_by_key(|axis| std::cmp::Reverse(axis.order.wrapping_sub(1)));
        let Some(main) = main.filter(|axis| axis.order != 1) else { return SymmetryGroup::default() };

        let along = Vec3::from(main.direction);
        let first = Vec3::Z
            .reject_from(along)
            .try_normalize()
            .filter(|_| along.z.abs() < 0.99)
            .unwrap_or(along.any_orthonormal_vector());
        let mut across = (0..CROSS_AXES)
            .map(|step| Quat::from_axis_angle(along, PI * f32::from(step) / f32::from(CROSS_AXES)) * first);
        let flips = |axis: &Vec3| surface.lands_on_itself(|_, point| Quat::from_axis_angle(*axis, PI) * point);
        // Only a cube's and a ball's second axes have an order above 2.
        let second = across.find(flips).map(tried);
        let second = second.map(|axis| SymmetryAxis {
            order: if axis.order == main.order && matches!(axis.order, 0 | 4) { axis.order } else { 2 },
            ..axis
        });
        let group = SymmetryGroup { axes: [main].into_iter().chain(second).collect() };
        if group.rotations().is_some() { group } else { SymmetryGroup { axes: vec![main] } }
    }
}
