//! Points all over a mesh, to tell whether a motion takes it onto itself.

use std::collections::HashMap;

use glam::{DVec3, IVec3, Vec3};
use image::RgbImage;
use nalgebra::{Matrix3, Vector3};

use super::pieces::area;
use super::{Mesh, colour_at};

/// A motion is a symmetry if it takes every point to within this many diagonals of the surface. That is under a
/// pixel at the size that objects are learnt at, and lets a cylinder of 20 faces pass for round.
pub(super) const TOLERANCE: f32 = 0.008;
/// The side of a voxel, which keeps one point of the surface.
const VOXEL: f32 = TOLERANCE / 2.0;
/// A surface that would give more points than this, at two to a voxel's side, is sampled more coarsely.
const MOST_POINTS: f64 = 8e6;
/// Colours are alike within this distance, in grey levels. One point in so many may lack its like.
const COLOUR_TOLERANCE: f32 = 50.0;
const STRAY_COLOURS: usize = 200;

#[derive(Clone, Copy)]
pub(super) struct Point {
    /// From the centroid.
    pub place: Vec3,
    pub colour: Option<[u8; 3]>,
}

pub(super) struct Surface {
    /// In random order, so that a motion that does not hold fails early.
    pub points: Vec<Point>,
    voxels: HashMap<IVec3, Point>,
}

impl Surface {
    /// With the mesh's `textures`, its colours count too.
    pub fn new(mesh: &Mesh, textures: Option<&[RgbImage]>) -> Self {
        let total: f64 = mesh.triangles.iter().map(area).sum();
        let moment: DVec3 = mesh.triangles.iter().map(|t| t.iter().sum::<Vec3>().as_dvec3() * area(t) / 3.0).sum();
        let (centroid, spacing) = ((moment / total).as_vec3(), (VOXEL / 2.0).max((total / MOST_POINTS).sqrt() as f32));
        let (mut points, mut voxels) = (Vec::new(), HashMap::new());
        for (index, &corners @ [a, b, c]) in mesh.triangles.iter().enumerate() {
            let paint = mesh.paint.corners.get(index).zip(textures);
            for shares in spread(corners, spacing) {
                let place = glam::Mat3::from_cols(a, b, c) * shares - centroid;
                voxels.entry(voxel(place)).or_insert_with(|| {
                    let colour = paint
                        .map(|(paint, textures)| colour_at(paint, shares, textures).to_array().map(|own| own as u8));
                    points.push(Point { place, colour });
                    Point { place, colour }
                });
            }
        }
        fastrand::Rng::with_seed(0).shuffle(&mut points);
        Self { points, voxels }
    }

    /// Whether a point of that colour, or of any, lies within `distance`.
    pub fn has(&self, place: Vec3, colour: Option<[u8; 3]>, distance: f32) -> bool {
        let is_alike = |(a, b): ([u8; 3], [u8; 3])| {
            Vec3::from(a.map(f32::from)).distance(b.map(f32::from).into()) <= COLOUR_TOLERANCE
        };
        let fits = |own: &Point| own.place.distance(place) <= distance && own.colour.zip(colour).is_none_or(is_alike);
        let cube = |reach: i32| {
            let (centre, side) = (voxel(place), 2 * reach + 1);
            (0..side.pow(3)).map(move |i| centre + IVec3::new(i % side, i / side % side, i / side / side) - reach)
        };
        [0, 1, (distance / VOXEL).ceil() as i32]
            .into_iter()
            .flat_map(cube)
            .any(|at| self.voxels.get(&at).is_some_and(fits))
    }

    /// `motion` gets each point's number.
    pub fn lands_on_itself(&self, motion: impl Fn(usize, Vec3) -> Vec3) -> bool {
        let mut strays = 0;
        self.points.iter().enumerate().all(|(index, &Point { place, colour })| {
            let moved = motion(index, place);
            self.has(moved, colour, TOLERANCE) || {
                strays += 1;
                colour.is_some() && strays <= 10 + index / STRAY_COLOURS && self.has(moved, None, TOLERANCE)
            }
        })
    }

    pub fn principal_axes(&self) -> [Vec3; 3] {
        let places = self.points.iter().map(|point| Vector3::from(point.place.as_dvec3().to_array()));
        let axes = places.map(|place| place * place.transpose()).sum::<Matrix3<f64>>().symmetric_eigen().eigenvectors;
        axes.data.0.map(|axis| DVec3::from(axis).as_vec3().normalize_or(Vec3::Z))
    }
}

fn voxel(point: Vec3) -> IVec3 {
    (point / VOXEL).floor().as_ivec3()
}

/// The barycentric coordinates of points at most `spacing` apart, on lines parallel to the triangle's shortest side.
fn spread(corners: [Vec3; 3], spacing: f32) -> impl Iterator<Item = Vec3> {
    let opposite = |at: &usize| corners[(at + 1) % 3].distance(corners[(at + 2) % 3]);
    let apex = (0..3).min_by(|a, b| opposite(a).total_cmp(&opposite(b))).unwrap_or(0);
    let middles = move |length: f32| {
        let count = (length / spacing).ceil().max(1.0);
        (0..count as u32).map(move |step| (step as f32 + 0.5) / count)
    };
    let order = [0, 1, 2].map(|step| (apex + step) % 3);
    let ([base, left, right], [top, b, c]) = (order.map(|at| opposite(&at)), order.map(|at| Vec3::AXES[at]));
    middles(left.max(right))
        .flat_map(move |along| middles(along * base).map(move |across| top.lerp(b.lerp(c, across), along)))
}
