//! Bundle adjustment: cameras, their shared focal length, and each track's inverse depth in its first frame.

use std::ops::Range;

use glam::{DMat3, DQuat, DVec2, DVec3, Vec2};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::tracks::Track;

/// Normal equations are summed in this many shares, whatever the number of threads.
const SHARES: usize = 4;
/// What a point behind a camera counts as, in pixels.
const BEHIND: f64 = 1000.0;

/// A camera station: its pose in the form, and the precision, that the adjustment needs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Station {
    /// From the world to the camera.
    pub rotation: DMat3,
    pub centre: DVec3,
}

#[derive(Clone)]
pub(super) struct Bundle {
    /// Sightings in frames past these are ignored.
    pub poses: Vec<Station>,
    pub focal: f64,
    pub principal: DVec2,
    /// For each track.
    pub inverse_depths: Vec<f64>,
}

/// What an adjustment moves, and how it weighs errors.
#[derive(Clone)]
pub(super) struct Freedom {
    pub poses: Range<usize>,
    pub focal: bool,
    /// The scale of the Cauchy loss, in pixels.
    pub tolerance: f64,
    pub steps: usize,
}

/// One track's share of the normal equations that is needed to solve for its depth afterwards.
struct DepthTerms {
    curvature: f64,
    slope: f64,
    /// With each free parameter that it touches.
    coupling: Vec<(usize, f64)>,
}

impl Bundle {
    pub fn ray(&self, pixel: Vec2) -> DVec3 {
        ((pixel.as_dvec2() - self.principal) / self.focal).extend(1.0)
    }

    /// The track's point in a camera's frame, times its inverse depth.
    fn seen(&self, track: &Track, inverse_depth: f64, frame: usize) -> DVec3 {
        let (first, pose) = (self.poses[track[0].0], self.poses[frame]);
        pose.rotation
            * (first.rotation.transpose() * self.ray(track[0].1) + inverse_depth * (first.centre - pose.centre))
    }

    fn residual(&self, seen: DVec3, pixel: Vec2) -> Option<DVec2> {
        (seen.z > 1e-6).then(|| self.principal + seen.truncate() * (self.focal / seen.z) - pixel.as_dvec2())
    }

    fn sightings<'a>(&self, track: &'a Track) -> impl Iterator<Item = (usize, Vec2)> + use<'a> {
        let frames = self.poses.len();
        track[1..].iter().copied().take_while(move |&(frame, _)| frame < frames)
    }

    /// In pixels, for each sighting after the first.
    pub fn errors<'a>(&'a self, tracks: &'a [Track], index: usize) -> impl Iterator<Item = f64> + 'a {
        self.sightings(&tracks[index]).map(move |(frame, pixel)| {
            self.residual(self.seen(&tracks[index], self.inverse_depths[index], frame), pixel)
                .map_or(BEHIND, DVec2::length)
        })
    }

    /// Levenberg-Marquardt on the tracks that the free poses see. It gives their remaining loss.
    pub fn adjust(&mut self, tracks: &[Track], freedom: &Freedom) -> f64 {
        let is_involved =
            |&index: &usize| self.sightings(&tracks[index]).any(|(frame, _)| freedom.poses.contains(&frame));
        let involved: Vec<usize> = (0..tracks.len()).filter(is_involved).collect();
        let loss = |bundle: &Self| -> f64 {
            let own =
                |&index: &usize| bundle.errors(tracks, index).map(|e| (e / freedom.tolerance).powi(2).ln_1p()).sum();
            involved.par_iter().map(own).collect::<Vec<f64>>().iter().sum()
        };
        let (mut damping, mut best) = (1e-4, loss(self));
        for _ in 0..freedom.steps {
            match self.stepped(tracks, &involved, freedom, damping).map(|next| (loss(&next), next)) {
                Some((lower, next)) if lower < best => {
                    let has_settled = lower > best * 0.9995;
                    (*self, best, damping) = (next, lower, damping / 10.0);
                    if has_settled {
                        break;
                    }
                }
                _ => damping = damping * 30.0 + 1e-5,
            }
        }
        best
    }

    /// Parameters are the log of the focal length, and then each free pose's turn and shift.
    fn stepped(&self, tracks: &[Track], involved: &[usize], freedom: &Freedom, damping: f64) -> Option<Self> {
        let size = 1 + 6 * freedom.poses.len();
        let shares = involved.par_chunks(involved.len().div_ceil(SHARES).max(1)).map(|share| {
            let (mut normal, mut slope) = (DMatrix::zeros(size, size), DVector::zeros(size));
            let add = |&index: &usize| self.add_track(&tracks[index], index, freedom, damping, &mut normal, &mut slope);
            let terms: Vec<DepthTerms> = share.iter().map(add).collect();
            (normal, slope, terms)
        });
        let (mut normal, mut slope, mut terms) =
            (DMatrix::identity(size, size) * 1e-3, DVector::zeros(size), Vec::new());
        for share in shares.collect::<Vec<_>>() {
            (normal, slope) = (normal + share.0, slope + share.1);
            terms.extend(share.2);
        }
        let step = -normal.cholesky()?.solve(&slope);

        let mut next = self.clone();
        next.focal *= step[0].clamp(-0.3, 0.3).exp();
        for (pose, step) in next.poses[freedom.poses.clone()].iter_mut().zip(step.as_slice()[1..].chunks(6)) {
            pose.rotation = DMat3::from_quat(DQuat::from_scaled_axis(DVec3::from_slice(step))) * pose.rotation;
            pose.centre += DVec3::from_slice(&step[3..]);
        }
        for (&index, DepthTerms { curvature, slope, coupling }) in involved.iter().zip(terms) {
            let coupled: f64 = coupling.iter().map(|&(parameter, value)| value * step[parameter]).sum();
            next.inverse_depths[index] = (self.inverse_depths[index] - (slope + coupled) / curvature).max(0.0);
        }
        Some(next)
    }

    /// Adds a track to the lower triangle of the normal equations, with its depth eliminated.
    fn add_track(
        &self,
        track: &Track,
        index: usize,
        freedom: &Freedom,
        damping: f64,
        normal: &mut DMatrix<f64>,
        slope: &mut DVector<f64>,
    ) -> DepthTerms {
        let (first, ray, inverse_depth) = (self.poses[track[0].0], self.ray(track[0].1), self.inverse_depths[index]);
        let slot = |frame: usize| freedom.poses.contains(&frame).then(|| 1 + 6 * (frame - freedom.poses.start));
        let mut depth = DepthTerms { curvature: 0.1, slope: 0.0, coupling: Vec::new() };
        let mut columns: Vec<(usize, DVec2)> = Vec::with_capacity(13);
        for (frame, pixel) in self.sightings(track) {
            let (pose, seen) = (self.poses[frame], self.seen(track, inverse_depth, frame));
            let Some(residual) = self.residual(seen, pixel) else { continue };
            let (flat, turn) = (seen.truncate() / seen.z, pose.rotation * first.rotation.transpose());
            let moved = |change: DVec3| (change.truncate() - flat * change.z) * (self.focal / seen.z);
            let shifts = DVec3::AXES.map(|axis| moved(pose.rotation * axis * inverse_depth));
            // Those that every sighting of the track shares come first.
            columns.clear();
            columns.extend(freedom.focal.then(|| (0, flat * self.focal - moved(turn * ray.with_z(0.0)))));
            let first_turns = DVec3::AXES.map(|axis| moved(turn * ray.cross(axis)));
            columns
                .extend(slot(track[0].0).into_iter().flat_map(|at| (at..).zip(first_turns.into_iter().chain(shifts))));
            let shared = columns.len();
            let own = DVec3::AXES.map(|axis| moved(axis.cross(seen))).into_iter().chain(shifts.map(|shift| -shift));
            columns.extend(slot(frame).into_iter().flat_map(|at| (at..).zip(own.clone())));

            let by_depth = moved(pose.rotation * (first.centre - pose.centre));
            let weight = 1.0 / (1.0 + residual.length_squared() / freedom.tolerance.powi(2));
            depth.curvature += weight * by_depth.length_squared() * (1.0 + damping);
            depth.slope += weight * by_depth.dot(residual);
            let is_first = depth.coupling.is_empty();
            for (place, &(column, change)) in columns.iter().enumerate() {
                let change = change * weight;
                columns[place..].iter().for_each(|&(row, other)| normal[(row, column)] += change.dot(other));
                normal[(column, column)] += damping * change.dot(columns[place].1);
                slope[column] += change.dot(residual);
                match place < shared && !is_first {
                    true => depth.coupling[place].1 += change.dot(by_depth),
                    false => depth.coupling.push((column, change.dot(by_depth))),
                }
            }
        }
        for (place, &(column, value)) in depth.coupling.iter().enumerate() {
            let share = value / depth.curvature;
            depth.coupling[place..].iter().for_each(|&(row, other)| normal[(row, column)] -= share * other);
            slope[column] -= share * depth.slope;
        }
        depth
    }
}
