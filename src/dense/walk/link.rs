//! Links the points of one frame to another frame. Descriptors bridge the jump, and Lucas-Kanade makes it exact.

use glam::{UVec2, Vec2};
use image::RgbImage;
use nalgebra::DMatrix;
use rayon::prelude::*;

use super::flow::{Attempt, BORDER, GreyPyramid};
use crate::Result;
use crate::dense::read_level;
use crate::engine::Engine;
use crate::features::CellGrid;
use crate::geometry::{BoundingBox, Correspondence, Epipolar, quantile};

/// A descriptor is 4x4 samples of 18 orientations, this many pixels apart.
const SAMPLE_SPACING: f32 = 6.0;
const DESCRIPTOR: usize = 16 * 18;
/// A match must be this much nearer than any other that is not next to it.
const DISTANCE_RATIO: f32 = 0.92;
const NEIGHBOURS: usize = 6;
const LEAST_LIKENESS: f32 = 0.72;
/// From the epipolar line, in pixels.
const TOLERANCE: f32 = 1.2;
/// Points that move fewer pixels stand still.
const STILL: f32 = 0.7;

pub(super) struct Frame {
    grey: GreyPyramid,
    cells: CellGrid,
    pub corners: Vec<Vec2>,
    size: Vec2,
}

impl Frame {
    pub fn new(engine: &mut Engine, pixels: &RgbImage) -> Result<Self> {
        let grey = GreyPyramid::new(engine.recorder(), pixels)?;
        let corners = grey.corners(engine.recorder())?;
        let cells = read_level(engine, &[pixels], -1, None)?.swap_remove(0);
        Ok(Self { grey, cells, corners, size: UVec2::from(pixels.dimensions()).as_vec2() })
    }

    /// A column of unit length for each point.
    fn descriptors(&self, points: &[Vec2]) -> DMatrix<f32> {
        let mut table = DMatrix::zeros(DESCRIPTOR, points.len());
        table.as_mut_slice().par_chunks_mut(DESCRIPTOR).zip(points).for_each(|(column, point)| {
            for (sample, index) in column.chunks_mut(18).zip(0..) {
                let offset = (UVec2::new(index % 4, index / 4).as_vec2() - 1.5) * SAMPLE_SPACING;
                sample.copy_from_slice(&self.cells.sample(point + offset)[..18]);
            }
            let mut column = nalgebra::DVectorViewMut::from_slice(column, DESCRIPTOR);
            column.add_scalar_mut(-column.mean());
            column.try_normalize_mut(0.0);
        });
        table
    }

    /// For each point, the corner of `next` that looks like it and like no other point.
    fn matches(&self, points: &[Vec2], next: &Self) -> Vec<Option<Vec2>> {
        let likeness = next.descriptors(&next.corners).transpose() * self.descriptors(points);
        let mut best_of_corner = vec![f32::MIN; next.corners.len()];
        for column in likeness.column_iter() {
            best_of_corner.iter_mut().zip(&column).for_each(|(best, value)| *best = best.max(*value));
        }
        let pick = |column: &[f32]| {
            let (corner, best) = column.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1))?;
            let elsewhere = |other: &Vec2| other.distance_squared(next.corners[corner]) > 4.0 * SAMPLE_SPACING.powi(2);
            let rivals = column.iter().zip(&next.corners).filter(|(_, other)| elsewhere(other));
            let second = rivals.fold(-1.0f32, |second, (value, _)| second.max(*value));
            let is_clear = 1.0 - best < DISTANCE_RATIO.powi(2) * (1.0 - second);
            (is_clear && *best >= best_of_corner[corner] - 0.02).then_some(next.corners[corner])
        };
        let mut found: Vec<_> = likeness.as_slice().par_chunks(next.corners.len().max(1)).map(pick).collect();
        found.resize(points.len(), None);
        found
    }

    /// Where each point is in `next`, if it can be followed and moves as the rigid scene does. `object` is where the
    /// object would be, had the camera not moved.
    pub fn link(
        &self,
        engine: &mut Engine,
        points: &[Vec2],
        next: &Self,
        object: BoundingBox,
    ) -> Result<Vec<Option<Vec2>>> {
        let matches = points.iter().zip(self.matches(points, next));
        let matches: Vec<Correspondence> = matches.filter_map(|(start, end)| Some([*start, end?])).collect();
        let guides: Vec<Correspondence> =
            matches.par_iter().filter(|pair| has_company(pair, &matches)).copied().collect();
        // One attempt trusts the nearest guide, and the other the neighbourhood.
        let attempts = points.par_iter().flat_map_iter(|&start| {
            let flows: Vec<Vec2> = nearest(start, &guides).map(|[from, to]| to - from).collect();
            let usual = [0, 1].map(|axis| quantile(flows.iter().map(|flow| flow[axis]), 0.5));
            [(flows.first().copied().unwrap_or_default(), 1), (usual.into(), 2)].map(|(flow, coarsest)| Attempt {
                start,
                end: start + flow,
                coarsest,
                likeness: 0.0,
            })
        });
        let attempts = self.grey.follow(engine.recorder(), &next.grey, &attempts.collect::<Vec<_>>())?;
        let border = Vec2::splat(BORDER as f32);
        let best = attempts.chunks(2).map(|both| {
            let best = both.iter().max_by(|a, b| a.likeness.total_cmp(&b.likeness))?;
            let is_inside = best.end.cmpgt(border).all() && best.end.cmplt(self.size - border).all();
            (is_inside && best.likeness > LEAST_LIKENESS).then_some([best.start, best.end])
        });
        let mut pairs: Vec<Option<Correspondence>> = best.collect();

        // An object that turns before a fixed camera is not rigid with its backdrop.
        let motion = |[start, end]: &Correspondence| start.distance(*end);
        let on_object = pairs.iter().flatten().filter(|[start, _]| object.contains(*start));
        if quantile(on_object.map(motion), 0.8) > 2.0 * STILL {
            pairs.iter_mut().for_each(|pair| *pair = pair.filter(|pair| motion(pair) >= STILL));
        }
        let followed: Vec<Correspondence> = pairs.iter().flatten().copied().collect();
        pairs.par_iter_mut().for_each(|pair| *pair = pair.filter(|pair| has_company(pair, &followed)));
        let rigid = Epipolar::find(&pairs.iter().flatten().copied().collect::<Vec<_>>(), TOLERANCE);
        let is_rigid = |pair: &Correspondence| rigid.is_some_and(|rigid| rigid.distance(pair) < TOLERANCE);
        Ok(pairs.into_iter().map(|pair| pair.filter(is_rigid).map(|[_, end]| end)).collect())
    }
}

/// The pairs that start nearest to a point, nearest first.
fn nearest(point: Vec2, pairs: &[Correspondence]) -> impl Iterator<Item = Correspondence> {
    let mut best: Vec<(f32, Correspondence)> = Vec::with_capacity(NEIGHBOURS + 1);
    for pair in pairs {
        let distance = pair[0].distance_squared(point);
        if best.get(NEIGHBOURS - 1).is_none_or(|(worst, _)| distance < *worst) {
            best.insert(best.partition_point(|(other, _)| *other <= distance), (distance, *pair));
            best.truncate(NEIGHBOURS);
        }
    }
    best.into_iter().map(|(_, pair)| pair)
}

/// Whether two of its neighbours move much as it does. It is among `all` itself.
fn has_company([start, end]: &Correspondence, all: &[Correspondence]) -> bool {
    let agrees = |[from, to]: &Correspondence| (to - from).distance(end - start) < 3.0 + 0.4 * from.distance(*start);
    nearest(*start, all).filter(agrees).count() >= 3
}
