//! Finds the object among a clip's points, from its box in the first frame, and with it the object frame.

use glam::{Mat3, Vec3, Vec3Swizzles};
use rayon::prelude::*;

use super::Sighted;
use super::bundle::Bundle;
use super::tracks::Track;
use crate::geometry::{BoundingBox, Camera, Intrinsics, Viewpoint, quantile};

/// A point is trusted if its cameras lie this many degrees apart, and it reprojects within this many pixels.
const LEAST_PARALLAX: f32 = 6.0;
const MOST_ERROR: f64 = 1.2;
/// The object stays in view in at least this share of the frames.
const IN_VIEW: f32 = 0.85;
/// Points in the lowest share of the object's height may be the ground.
const GROUND_BAND: f32 = 0.2;
/// A point is stray if its fifth neighbour is this many times further than is usual.
const STRAY: f32 = 3.0;
const FEWEST_POINTS: usize = 24;

/// Cameras and points in the object frame.
pub(super) struct Found {
    pub cameras: Vec<Camera>,
    pub points: Vec<Sighted>,
    /// The points, and the places on the ground under the lowest of them.
    pub hull: Vec<Vec3>,
}

/// `None` if too few points lie on the object.
pub(super) fn find(bundle: &Bundle, tracks: &[Track], first_box: BoundingBox, azimuth: f32) -> Option<Found> {
    let intrinsics = Intrinsics::square(bundle.focal as f32, bundle.principal.as_vec2());
    let camera = |pose: &super::bundle::Station| {
        Camera::new(pose.rotation.as_mat3(), (pose.rotation * -pose.centre).as_vec3(), intrinsics)
    };
    let cameras: Vec<Camera> = bundle.poses.iter().map(camera).collect();
    let points = (0..tracks.len()).filter_map(|index| trusted_point(bundle, tracks, index, &cameras)).collect();
    let mut found = Found { cameras, points, hull: Vec::new() };
    found.transform(upright(&found.cameras), Vec3::ZERO, 1.0);
    found.keep_object(first_box)?;
    // The centre and the axes depend a little on each other.
    for _ in 0..3 {
        let turn = azimuth - Viewpoint::of(found.cameras[0].position() - found.extent().0).azimuth;
        found.transform(Mat3::from_rotation_z(turn.to_radians()), Vec3::ZERO, 1.0);
    }
    let (centre, size) = found.extent();
    found.transform(Mat3::IDENTITY, centre, 1.0 / size.length());
    size.length().is_normal().then_some(found)
}

fn trusted_point(bundle: &Bundle, tracks: &[Track], index: usize, cameras: &[Camera]) -> Option<Sighted> {
    let track = &tracks[index];
    let position = cameras[track[0].0].unproject(track[0].1, (1.0 / bundle.inverse_depths[index]) as f32);
    let directions = || track.iter().map(|&(frame, _)| (cameras[frame].position() - position).normalize());
    let parallax = crate::geometry::degrees_between(directions().next()?, directions().next_back()?);
    // Two sightings agree even on a wrong depth.
    let least = LEAST_PARALLAX * if track.len() == 2 { 2.0 } else { 1.0 };
    let error = bundle.errors(tracks, index).sum::<f64>() / (track.len() - 1) as f64;
    (parallax > least && error < MOST_ERROR)
        .then(|| Sighted { position, frames: track.iter().map(|&(frame, _)| frame).collect() })
}

/// A rotation that makes Z the direction that is square to the cameras' horizontals and, loosely, to their path.
fn upright(cameras: &[Camera]) -> Mat3 {
    let middle = cameras.iter().map(Camera::position).sum::<Vec3>() / cameras.len() as f32;
    let level = cameras.iter().flat_map(|c| [c.rotation().row(0), 0.7 * (c.position() - middle).normalize_or_zero()]);
    let moments = level.map(|way| nalgebra::Vector3::from(way.to_array())).map(|way| way * way.transpose());
    let eigen = moments.sum::<nalgebra::Matrix3<f32>>().symmetric_eigen();
    let axis = Vec3::from_slice(eigen.eigenvectors.column(eigen.eigenvalues.imin()).as_slice());
    let down: Vec3 = cameras.iter().map(|camera| camera.rotation().row(1)).sum();
    Mat3::from_quat(glam::Quat::from_rotation_arc(axis * -axis.dot(down).signum(), Vec3::Z))
}

impl Found {
    /// Takes `x` to `scale * turn * (x - origin)`.
    fn transform(&mut self, turn: Mat3, origin: Vec3, scale: f32) {
        let points = self.points.iter_mut().map(|point| &mut point.position).chain(&mut self.hull);
        points.for_each(|point| *point = turn * (*point - origin) * scale);
        for camera in &mut self.cameras {
            let translation = (camera.translation() + camera.rotation() * origin) * scale;
            *camera = Camera::new(camera.rotation() * turn.transpose(), translation, camera.intrinsics);
        }
    }

    /// The centre and the size of the hull's box.
    fn extent(&self) -> (Vec3, Vec3) {
        let (low, high) = self.hull.iter().fold((Vec3::MAX, Vec3::MIN), |(low, high), p| (low.min(*p), high.max(*p)));
        ((low + high) / 2.0, high - low)
    }

    fn keep_object(&mut self, first_box: BoundingBox) -> Option<()> {
        let (cameras, first) = (&self.cameras, self.cameras[0]);
        let frame = BoundingBox::new(
            0.0,
            0.0,
            2.0 * first.intrinsics.principal_point.x,
            2.0 * first.intrinsics.principal_point.y,
        );
        self.points.retain(|point| {
            let views = cameras.iter().filter(|camera| frame.contains(camera.project(point.position))).count();
            first_box.contains(first.project(point.position)) && views as f32 >= IN_VIEW * cameras.len() as f32
        });
        let [ground, top] = [0.02, 0.99].map(|share| quantile(self.points.iter().map(|point| point.position.z), share));
        let clear = ground + GROUND_BAND * (top - ground);
        let (low, points): (Vec<Sighted>, _) = self.points.drain(..).partition(|point| point.position.z < clear);
        self.points = points;
        for _ in 0..2 {
            self.drop_strays()?;
        }

        // The object reaches down from its lower points as far as the first box shows.
        let positions = || self.points.iter().map(|point| point.position);
        let hull = |floor: f32| {
            positions().chain(positions().filter(move |p| p.z < (ground + top) / 2.0).map(move |p| p.with_z(floor)))
        };
        let miss = |floor: &f32| (first.bounds(hull(*floor)).y2 - first_box.y2).abs();
        let floors = (0..=20u8).map(|step| clear - (clear - ground) * f32::from(step) / 10.0);
        self.hull = hull(floors.min_by(|a, b| miss(a).total_cmp(&miss(b)))?).collect();
        let reach = 0.1 * (top - ground);
        let is_under = |point: &Sighted| positions().any(|above| above.xy().distance(point.position.xy()) < reach);
        let under: Vec<Sighted> = low.into_iter().filter(is_under).collect();
        self.points.extend(under);
        Some(())
    }

    fn drop_strays(&mut self) -> Option<()> {
        (self.points.len() >= FEWEST_POINTS).then_some(())?;
        let fifth = |point: &Sighted| {
            let mut distances: Vec<f32> =
                self.points.iter().map(|other| other.position.distance(point.position)).collect();
            *distances.select_nth_unstable_by(5, f32::total_cmp).1
        };
        let distances: Vec<f32> = self.points.par_iter().map(fifth).collect();
        let (most, mut distances) = (STRAY * quantile(distances.iter().copied(), 0.5), distances.into_iter());
        self.points.retain(|_| distances.next().is_some_and(|distance| distance <= most));
        Some(())
    }
}
