//! The mean shape of a model that knows its object in 3D.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use crate::geometry::PosePriors;

/// A shape in the object frame: +Z up, front towards -Y, origin at the centre of its box, diagonal 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    /// The size of its box.
    pub extent: [f32; 3],
    /// Points on its convex hull, which give its 2D box in any view.
    pub outline: Vec<[f32; 3]>,
    /// What a camera that is fitted to it may assume.
    pub priors: PosePriors,
}

impl Shape {
    /// The outermost of some centred points in 98 directions, and their box.
    pub(crate) fn around(points: &[Vec3]) -> Self {
        let steps = (0..125).map(|index| glam::IVec3::new(index % 5, index / 5 % 5, index / 25) - 2);
        let directions = steps.filter(|step| step.abs().max_element() == 2).map(|step| step.as_vec3());
        let outermost = |way: Vec3| points.iter().copied().max_by(|a, b| a.dot(way).total_cmp(&b.dot(way)));
        let outline = directions.map(|way| outermost(way).unwrap_or_default().into()).collect();
        Self {
            extent: (2.0 * points.iter().fold(Vec3::ZERO, |most, point| most.max(point.abs()))).into(),
            outline,
            priors: PosePriors::default(),
        }
    }

    /// The corners of its box. Bits 0, 1 and 2 of the index are set on the side of positive X, Y and Z.
    pub(crate) fn corners(&self) -> [Vec3; 8] {
        std::array::from_fn(|index| {
            Vec3::from([0, 1, 2].map(|axis| (index >> axis & 1) as f32 - 0.5)) * Vec3::from(self.extent)
        })
    }
}
