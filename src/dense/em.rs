//! Sections 3.3.4 and 3.4: variational EM. The parts so far are the conjugate prior, so one routine learns from the
//! clip, from photos and from later updates.
//!
//! A part has one centre in each key view, which all triangles there share: the across-triangle constraint always holds.

use glam::{Affine2, Mat2, Vec2};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::generative::{Observation, PartView, Parts, Posterior};
use crate::geometry::{fit_affine, outer};
use crate::model::DenseModel;

/// The weight of the within-triangle constraint, for each squared diagonal of disagreement.
const CONSTRAINT_WEIGHT: f32 = 1e6;
pub(crate) const ROUNDS: usize = 8;

/// What a part's tracks say: its centre in the second key view is the map of its centre in the first.
pub(crate) struct Constraint {
    pub part: usize,
    pub views: [usize; 2],
    map: Affine2,
}

impl Constraint {
    /// In diagonals.
    pub fn violation(&self, parts: &Parts) -> Vec2 {
        let [from, to] = self.views.map(|view| parts.0[view][self.part].centre);
        self.map.transform_point2(from) - to
    }
}

pub(crate) fn constraints(model: &DenseModel) -> Vec<Constraint> {
    let of_edge = |views: [usize; 2]| {
        let cameras = views.map(|view| model.camera(model.mesh.views[view]));
        (0..model.forests()).map(move |part| {
            let points = model.points_of(part);
            let pairs: Vec<_> = points.map(|point| cameras.map(|camera| camera.project(point.position))).collect();
            Constraint { part, views, map: fit_affine(&pairs, 1e-3 * pairs.len().max(1) as f32) }
        })
    };
    model.mesh.edges().into_iter().flat_map(of_edge).collect()
}

/// The parts after learning from the objects, and the objective at the start of each round.
pub(crate) fn learn(prior: &Parts, constraints: &[Constraint], objects: &[Observation]) -> (Parts, Vec<f64>) {
    let (mut parts, mut posteriors) = (prior.clone(), vec![Posterior::default(); objects.len()]);
    let (mut objectives, background) = (Vec::new(), prior.0[0].len() - 1);
    for _ in 0..ROUNDS {
        posteriors
            .par_iter_mut()
            .zip(objects)
            .for_each(|(posterior, object)| *posterior = parts.infer(object, posterior));
        let violations =
            constraints.iter().map(|c| f64::from(c.violation(&parts).length_squared() * CONSTRAINT_WEIGHT / 2.0));
        let priors = parts.0.iter().flatten().zip(prior.0.iter().flatten()).map(|(part, prior)| log_prior(part, prior));
        objectives
            .push(posteriors.iter().map(|p| p.bound).sum::<f64>() + priors.sum::<f64>() - violations.sum::<f64>());

        let expectations = Expectations { objects, posteriors: &posteriors };
        let updated = (0..=background).into_par_iter().map(|part| {
            let centres = if part == background {
                vec![Vec2::ZERO; prior.0.len()]
            } else {
                expectations.centres(&parts, prior, constraints, part)
            };
            expectations.refit(prior, part, &centres)
        });
        for (part, views) in updated.collect::<Vec<_>>().into_iter().enumerate() {
            parts.0.iter_mut().zip(views).for_each(|(view, updated)| view[part] = updated);
        }
    }
    for view in &mut parts.0 {
        let total: f32 = view.iter().filter(|part| part.share > 0.0).map(|part| part.count).sum();
        view.iter_mut().filter(|part| part.share > 0.0).for_each(|part| part.share = part.count / total);
    }
    (parts, objectives)
}

/// The log likelihood, under `part`, of the descriptors that `prior` stands for.
fn log_prior(part: &PartView, prior: &PartView) -> f64 {
    let (total, spread) = (part.words.iter().sum::<f32>(), part.covariance().inverse() * prior.covariance());
    let words = part.words.iter().zip(prior.words).map(|(now, before)| f64::from(before) * f64::from(now / total).ln());
    let place = part.log_density(prior.centre - part.centre) - (spread.x_axis.x + spread.y_axis.y) / 2.0;
    words.sum::<f64>() + if prior.is_background() { 0.0 } else { f64::from(prior.count) * f64::from(place) }
}

struct Expectations<'a> {
    objects: &'a [Observation],
    posteriors: &'a [Posterior],
}

impl Expectations<'_> {
    /// The objects that show a part, each with its descriptors and their probabilities of being that part.
    fn sightings(&self, part: usize) -> impl Iterator<Item = (&Observation, impl Iterator<Item = (f32, Vec2, usize)>)> {
        self.objects.iter().zip(self.posteriors).filter_map(move |(object, posterior)| {
            let place = posterior.members.iter().position(|&member| member == part)?;
            let shares = posterior.assignments.iter().skip(place).step_by(posterior.members.len());
            Some((object, shares.zip(&object.descriptors).map(|(&share, &(at, word))| (share, at, word))))
        })
    }

    /// The M-step for a part's centres in all key views at once: weighted linear least squares.
    fn centres(&self, parts: &Parts, prior: &Parts, constraints: &[Constraint], part: usize) -> Vec<Vec2> {
        let size = 2 * parts.0.len();
        let (mut normal, mut pull) = (DMatrix::<f64>::zeros(size, size), DVector::<f64>::zeros(size));
        // Asks that the terms, each a matrix times a key view's centre, add up to `target`.
        let mut ask = |terms: &[(usize, Mat2)], target: Vec2, precision: Mat2| {
            for (&(row, left), axis) in terms.iter().flat_map(|term| [(term, 0), (term, 1)]) {
                let weighted = precision.as_dmat2() * left.col(axis).as_dvec2();
                pull[2 * row + axis] += weighted.dot(target.as_dvec2());
                for (&(column, right), other) in terms.iter().flat_map(|term| [(term, 0), (term, 1)]) {
                    normal[(2 * row + axis, 2 * column + other)] += weighted.dot(right.col(other).as_dvec2());
                }
            }
        };
        let precision = |view: usize| parts.0[view][part].covariance().inverse();
        for (view, before) in prior.0.iter().enumerate() {
            ask(&[(view, Mat2::IDENTITY)], before[part].centre, precision(view) * before[part].count);
        }
        for Constraint { views: [from, to], map, .. } in constraints.iter().filter(|constraint| constraint.part == part)
        {
            ask(&[(*to, Mat2::IDENTITY), (*from, -map.matrix2)], map.translation, Mat2::IDENTITY * CONSTRAINT_WEIGHT);
        }
        for (Observation { viewpoint, .. }, descriptors) in self.sightings(part) {
            let sum = descriptors.map(|(share, at, _)| at.extend(1.0) * share).sum::<glam::Vec3>();
            let terms: Vec<_> = viewpoint.corners.into_iter().zip(viewpoint.warps).collect();
            ask(&terms, sum.truncate() / sum.z.max(1e-20), precision(viewpoint.nearest()) * sum.z);
        }
        match normal.cholesky().map(|normal| normal.solve(&pull)) {
            Some(centres) => {
                centres.as_slice().chunks(2).map(|centre| glam::DVec2::from_slice(centre).as_vec2()).collect()
            }
            None => parts.0.iter().map(|view| view[part].centre).collect(),
        }
    }

    /// The M-step for a part's shape and words in each key view, given its centres.
    fn refit(&self, prior: &Parts, part: usize, centres: &[Vec2]) -> Vec<PartView> {
        let mut views: Vec<PartView> = prior.0.iter().map(|view| view[part]).collect();
        let scatter = |(view, centre): (&PartView, &Vec2)| {
            (view.covariance() + outer(view.centre - centre, view.centre - centre)) * view.count
        };
        let mut scatters: Vec<Mat2> = views.iter().zip(centres).map(scatter).collect();
        for (object, descriptors) in self.sightings(part) {
            let (view, centre) = (object.viewpoint.nearest(), object.viewpoint.morph(|view| centres[view]));
            for (share, at, word) in descriptors {
                views[view].count += share;
                views[view].words[word] += share;
                scatters[view] += outer(at - centre, at - centre) * share;
            }
        }
        for ((view, scatter), centre) in
            views.iter_mut().zip(scatters).zip(centres).filter(|((view, _), _)| !view.is_background())
        {
            (view.centre, view.spread) = (*centre, (scatter / view.count).to_cols_array());
        }
        views
    }
}
