//! Which rotations get a template.

use std::f32::consts::TAU;

use glam::{Quat, Vec3};

use crate::geometry::{SymmetryGroup, Viewpoint};

/// Between neighbouring views, and between rolls, in degrees.
pub(super) const STEP: f32 = 15.0;
/// A rotation needs no template where a symmetry takes it to within this many steps of one.
const SERVED: f32 = 0.62;
/// The turns that stand for all of those about an axis of revolution.
const REVOLUTION_TURNS: u32 = 90;

/// A view, and the rolls at which it has templates.
pub(super) struct Covered {
    pub view: Viewpoint,
    /// In degrees: each roll, and the least range of roll that needs it.
    pub rolls: Vec<[f32; 2]>,
}

pub(super) fn cover([low, high]: [f32; 2], roll: f32, symmetry: &SymmetryGroup) -> Vec<Covered> {
    let rows = ((high - low) / STEP).ceil().max(1.0);
    let row = |row: u32| {
        let elevation = low + (high - low) * (row as f32 + 0.5) / rows;
        let count = (360.0 / STEP * elevation.to_radians().cos()).ceil().max(1.0);
        (0..count as u32)
            .map(move |step| Viewpoint::new(360.0 * (step as f32 + 0.5 * (row % 2) as f32) / count, elevation))
    };
    let mut covered: Vec<Covered> =
        (0..rows as u32).flat_map(row).map(|view| Covered { view, rolls: Vec::new() }).collect();

    let (turns, mut candidates) = ((360.0 / STEP) as i32, Vec::new());
    for (index, Covered { view, .. }) in covered.iter().enumerate() {
        // Near a pole, an upright view's neighbours are rolled against it.
        let slack = STEP / 2.0 * (1.0 + view.elevation.to_radians().tan().abs());
        let rolls = (1 - turns / 2..=turns / 2).map(|turn| turn as f32 * STEP);
        candidates
            .extend(rolls.map(|own| (index, own, (own.abs() - slack).max(0.0))).filter(|&(.., least)| least <= roll));
    }
    candidates.sort_by(|a, b| a.2.total_cmp(&b.2));
    let (twins, nearness, mut served) = (twins(symmetry), (SERVED * STEP / 2.0).to_radians().cos(), Vec::<Quat>::new());
    for (index, own, least) in candidates {
        let rotation = Quat::from_rotation_z(own.to_radians()) * covered[index].view.upright();
        if served.iter().all(|other| other.dot(rotation).abs() < nearness) {
            served.extend(twins.iter().map(|&twin| rotation * twin));
            covered[index].rolls.push([own, least]);
        }
    }
    covered.retain(|one| !one.rolls.is_empty());
    covered
}

/// The group's rotations, which are none for an object without symmetry.
fn twins(symmetry: &SymmetryGroup) -> Vec<Quat> {
    let finite = symmetry.rotations().unwrap_or_default().into_iter();
    let mut twins: Vec<Quat> =
        finite.map(|turn| Quat::from_mat3(&glam::Mat3::from_cols_slice(turn.matrix().as_slice()))).collect();
    for axis in symmetry.axes.iter().filter(|axis| axis.order == 0).take(2) {
        let turn =
            |step: u32| Quat::from_axis_angle(Vec3::from(axis.direction), TAU * step as f32 / REVOLUTION_TURNS as f32);
        twins = twins.iter().flat_map(|&twin| (0..REVOLUTION_TURNS).map(move |step| twin * turn(step))).collect();
    }
    twins.retain(|_| !symmetry.axes.is_empty());
    twins
}
