//! The rotations after which an object looks the same.

use std::f32::consts::TAU;

use nalgebra::{Rotation3, Unit, UnitQuaternion, Vector3};
use serde::{Deserialize, Serialize};

use super::Period;

/// The most rotations in a group: a gear of 360 teeth that can be turned over.
const MAX_ROTATIONS: usize = 720;
/// Quaternions, and unit vectors, closer than this are one.
const SAME: f32 = 1e-3;

/// A rotation group, given by its generators. By default, the object has no symmetry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SymmetryGroup {
    /// The generators.
    pub axes: Vec<SymmetryAxis>,
}

/// An axis of rotational symmetry.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SymmetryAxis {
    /// A unit vector in the object frame.
    pub direction: [f32; 3],
    /// How often the object looks the same in a full turn. It is 0 if it does at every angle.
    pub order: u32,
}

impl std::fmt::Display for SymmetryGroup {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let describe = |&SymmetryAxis { direction, order }: &SymmetryAxis| {
            let [x, y, z] = direction.map(|own| (100.0 * own).round() / 100.0 + 0.0);
            format!("{} about ({x}, {y}, {z})", if order == 0 { "round".into() } else { format!("{order}-fold") })
        };
        let axes: Vec<String> = self.axes.iter().map(describe).collect();
        f.write_str(&if axes.is_empty() { "none".into() } else { axes.join(", ") })
    }
}

impl SymmetryGroup {
    /// The symmetry of an object that looks the same `order` times in a turn about +Z.
    pub fn about_vertical(order: u32) -> Self {
        Self { axes: Vec::from_iter((order != 1).then_some(SymmetryAxis { direction: [0.0, 0.0, 1.0], order })) }
    }

    /// The turn about the vertical, in degrees, after which the object looks the same. It is 0 for a round one.
    pub fn azimuth_period(&self) -> Option<f32> {
        self.period().degrees()
    }

    pub(crate) fn period(&self) -> Period {
        let vertical = self.axes.iter().find(|axis| Vector3::from(axis.direction).xy().norm() < SAME);
        Period { order: vertical.map_or(1, |axis| axis.order) }
    }

    /// All rotations that the axes of finite order generate, from the identity on. `None` if they are no finite group
    /// of up to 720.
    pub fn rotations(&self) -> Option<Vec<Rotation3<f32>>> {
        let step = |axis: &SymmetryAxis| {
            let direction = Unit::try_new(Vector3::from(axis.direction), SAME)?;
            Some(UnitQuaternion::from_axis_angle(&direction, TAU / axis.order.max(1) as f32))
        };
        let steps: Vec<UnitQuaternion<f32>> = self.axes.iter().map(step).collect::<Option<_>>()?;
        let (mut group, mut visited) = (vec![UnitQuaternion::identity()], 0);
        while let Some(&known) = group.get(visited) {
            for product in steps.iter().map(|step| step * known) {
                if group.iter().all(|other| other.rotation_to(&product).imag().norm() > SAME) {
                    group.push(product);
                }
            }
            visited += 1;
            (group.len() <= MAX_ROTATIONS).then_some(())?;
        }
        Some(group.into_iter().map(UnitQuaternion::to_rotation_matrix).collect())
    }
}
