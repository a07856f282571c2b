//! Which views of a shape look alike.

use std::collections::HashMap;
use std::f32::consts::TAU;

use glam::{DVec3, IVec3, Quat, Vec3};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Mesh;
use super::pieces::area;

/// A motion is a symmetry if it takes every point to within this many diagonals of the surface. That is under a
/// pixel at the size that objects are learnt at, and lets a cylinder of 20 faces pass for round.
const TOLERANCE: f32 = 0.008;
/// A mirror nearly holds if it takes this share of the surface to within twice the tolerance.
const NEAR_SHARE: f32 = 0.85;
/// Several meshes are a class, whose members' own details do not count: for each, the second share is enough.
const FEWEST_IN_CLASS: usize = 4;
const CLASS_SHARE: f32 = 0.96;
/// The points that a share is measured on.
const SHARE_SAMPLES: usize = 4000;
/// The side of a voxel, which keeps one point of the surface.
const VOXEL: f32 = TOLERANCE / 2.0;
/// A surface that would give more points than this, at two to a voxel's side, is sampled more coarsely.
const MOST_POINTS: f64 = 8e6;
/// The highest order of rotation that is looked for.
const HIGHEST_ORDER: u32 = 128;
/// Meshes of a class that are looked at.
const MOST_MESHES: usize = 15;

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
        let surfaces: Vec<Surface> = meshes.par_iter().take(MOST_MESHES).map(Surface::new).collect();
        let most =
            |holds: &dyn Fn(&Surface) -> bool| 2 * surfaces.iter().filter(|one| holds(one)).count() > surfaces.len();
        // Each point tries another of the turns, since a small turn moves little.
        let turns_by = |share: &dyn Fn(usize) -> f32| {
            most(&|surface| surface.lands_on_itself(|index, point| Quat::from_rotation_z(TAU * share(index)) * point))
        };
        let has_order = |&order: &u32| turns_by(&|index| (1 + index as u32 % (order - 1)) as f32 / order as f32);
        let period = match turns_by(&|index| (index as f64 * std::f64::consts::SQRT_2).fract() as f32) {
            true => 0.0,
            false => 360.0 / (2..=HIGHEST_ORDER).rev().find(has_order).unwrap_or(1) as f32,
        };
        let is_exact = most(&|surface| surface.lands_on_itself(|_, point| mirrored(point)));
        let is_class = !is_exact && meshes.len() >= FEWEST_IN_CLASS;
        let shares: Vec<f32> = surfaces.par_iter().filter(|_| is_class).map(Surface::mirrored_share).collect();
        let [mirror, nearly_mirror] = [CLASS_SHARE, NEAR_SHARE]
            .map(|least| is_exact || 2 * shares.iter().filter(|&&share| share >= least).count() > surfaces.len());
        Self { mirror, nearly_mirror, period }
    }
}

fn mirrored(point: Vec3) -> Vec3 {
    point.with_x(-point.x)
}

/// Points all over a mesh, around the vertical through its centroid.
struct Surface {
    /// In random order, so that a motion that does not hold fails early.
    points: Vec<Vec3>,
    voxels: HashMap<IVec3, Vec3>,
}

impl Surface {
    fn new(mesh: &Mesh) -> Self {
        let total: f64 = mesh.triangles.iter().map(area).sum();
        let moment: DVec3 = mesh.triangles.iter().map(|t| t.iter().sum::<Vec3>().as_dvec3() * area(t) / 3.0).sum();
        let (axis, spacing) =
            ((moment / total).as_vec3().with_z(0.0), (VOXEL / 2.0).max((total / MOST_POINTS).sqrt() as f32));
        let (mut points, mut voxels) = (Vec::new(), HashMap::new());
        for point in mesh.triangles.iter().flat_map(|triangle| spread(triangle.map(|corner| corner - axis), spacing)) {
            voxels.entry(voxel(point)).or_insert_with(|| {
                points.push(point);
                point
            });
        }
        fastrand::Rng::with_seed(0).shuffle(&mut points);
        Self { points, voxels }
    }

    fn is_near(&self, point: Vec3, distance: f32) -> bool {
        let (centre, is_close) =
            (voxel(point), |at: IVec3| self.voxels.get(&at).is_some_and(|own| own.distance(point) <= distance));
        let cube = |reach: i32| {
            let side = 2 * reach + 1;
            (0..side.pow(3)).map(move |i| centre + IVec3::new(i % side, i / side % side, i / side / side) - reach)
        };
        [0, 1, (distance / VOXEL).ceil() as i32].into_iter().flat_map(cube).any(is_close)
    }

    fn lands_on_itself(&self, motion: impl Fn(usize, Vec3) -> Vec3) -> bool {
        self.points.iter().enumerate().all(|(index, &point)| self.is_near(motion(index, point), TOLERANCE))
    }

    fn mirrored_share(&self) -> f32 {
        let tested = self.points.iter().take(SHARE_SAMPLES);
        tested.clone().filter(|&&point| self.is_near(mirrored(point), 2.0 * TOLERANCE)).count() as f32
            / tested.len() as f32
    }
}

fn voxel(point: Vec3) -> IVec3 {
    (point / VOXEL).floor().as_ivec3()
}

/// Points at most `spacing` apart, on lines parallel to the triangle's shortest side.
fn spread(mut corners: [Vec3; 3], spacing: f32) -> impl Iterator<Item = Vec3> {
    let opposite = |at: &usize| corners[(at + 1) % 3].distance_squared(corners[(at + 2) % 3]);
    let apex = (0..3).min_by(|a, b| opposite(a).total_cmp(&opposite(b))).unwrap_or(0);
    corners.rotate_left(apex);
    let middles = move |length: f32| {
        let count = (length / spacing).ceil().max(1.0);
        (0..count as u32).map(move |step| (step as f32 + 0.5) / count)
    };
    let [apex, b, c] = corners;
    middles(apex.distance(b).max(apex.distance(c))).flat_map(move |along| {
        let (from, to) = (apex.lerp(b, along), apex.lerp(c, along));
        middles(from.distance(to)).map(move |across| from.lerp(to, across))
    })
}
