//! Which views of a shape look alike.

use glam::{Quat, Vec3};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Mesh;
use super::pieces::area;

const SAMPLES: usize = 60_000;
/// Voxels along the diagonal. A point matches the surface within one to two voxels.
const STEPS: i32 = 96;
/// The share of the surface that must land on itself.
const MATCHING_SHARE: f32 = 0.96;
const NEAR_SHARE: f32 = 0.85;
/// The highest order of rotation that is told apart from round.
const HIGHEST_ORDER: u32 = 12;
/// Meshes of a class that are looked at.
const MOST_MESHES: usize = 15;

/// A shape's symmetries.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Symmetry {
    /// Its left is the mirror image of its right.
    pub mirror: bool,
    /// That holds at least for most of its surface, as for a bicycle with its chain on one side.
    pub nearly_mirror: bool,
    /// Turning it about the vertical by this many degrees changes nothing: 360 for most shapes, and 0 for round ones.
    pub period: f32,
}

impl Symmetry {
    /// The symmetries that most of the meshes have.
    pub fn of(meshes: &[Mesh]) -> Self {
        let surfaces: Vec<Surface> = meshes.par_iter().take(MOST_MESHES).map(Surface::new).collect();
        let holds = |least_share: f32, motion: &dyn Fn(Vec3) -> Vec3| {
            2 * surfaces.iter().filter(|surface| surface.matching_share(motion) >= least_share).count() > surfaces.len()
        };
        // Every multiple must hold, since a small turn moves little.
        let has_order = |order: u32| {
            (1..=order / 2).all(|step| {
                holds(MATCHING_SHARE, &|point| {
                    Quat::from_rotation_z(std::f32::consts::TAU * step as f32 / order as f32) * point
                })
            })
        };
        let period = match (2..=HIGHEST_ORDER + 1).rev().find(|&order| has_order(order)) {
            Some(order) if order > HIGHEST_ORDER => 0.0,
            order => 360.0 / order.unwrap_or(1) as f32,
        };
        let [mirror, nearly_mirror] =
            [MATCHING_SHARE, NEAR_SHARE].map(|share| holds(share, &|point| point.with_x(-point.x)));
        Self { mirror, nearly_mirror, period }
    }
}

/// Points spread over a mesh by area, around the vertical through their mean, and the voxels near them.
struct Surface {
    points: Vec<Vec3>,
    near: Vec<bool>,
}

impl Surface {
    fn new(mesh: &Mesh) -> Self {
        let step = mesh.triangles.iter().map(area).sum::<f64>().max(f64::MIN_POSITIVE) / SAMPLES as f64;
        let (mut rng, mut points, mut due) = (fastrand::Rng::with_seed(0), Vec::new(), 0.0);
        for triangle @ [a, b, c] in &mesh.triangles {
            due += area(triangle) / step;
            points.extend((0..due as usize).map(|_| a.lerp(b.lerp(*c, rng.f32()), rng.f32().sqrt())));
            due = due.fract();
        }
        let axis = (points.iter().sum::<Vec3>() / points.len().max(1) as f32).with_z(0.0);
        points.iter_mut().for_each(|point| *point -= axis);
        let mut near = vec![false; (2 * STEPS as usize).pow(3)];
        for &point in &points {
            let around =
                (0..27).map(|i| point + (glam::IVec3::new(i % 3, i / 3 % 3, i / 9) - 1).as_vec3() / STEPS as f32);
            around.for_each(|point| near[voxel(point)] = true);
        }
        Self { points, near }
    }

    fn matching_share(&self, motion: &dyn Fn(Vec3) -> Vec3) -> f32 {
        let tested = self.points.iter().step_by(8);
        tested.clone().filter(|&&point| self.near[voxel(motion(point))]).count() as f32 / tested.len() as f32
    }
}

fn voxel(point: Vec3) -> usize {
    let at = ((point + 1.0) * STEPS as f32).as_ivec3().clamp(glam::IVec3::ZERO, glam::IVec3::splat(2 * STEPS - 1));
    (at.x + 2 * STEPS * (at.y + 2 * STEPS * at.z)) as usize
}
