//! Section 3.3: the generative model of an object's descriptors, and what it infers about one object.

use glam::{Mat2, Vec2};
use special::Gamma;

use super::VISIBLE_DEGREES;
use crate::features::CellGrid;
use crate::geometry::{BoundingBox, MorphedView, Viewpoint, degrees_between, outer};
use crate::model::dense::{PART_FIELDS, WORDS};
use crate::model::{DenseModel, Table};

/// The sum of a key view's Dirichlet parameters. The higher, the less an object's proportions may differ.
const CONCENTRATION: f32 = 60.0;
/// A candidate part counts as this many descriptors.
const CANDIDATE_COUNT: f32 = 100.0;
/// A key view has the parts of which it sees this share of the tracks, and always the few that it sees best.
const LEAST_SEEN: f32 = 0.2;
const FEWEST_VISIBLE: usize = 4;
/// Added to a candidate's spread, in diagonals.
const LEAST_SPREAD: f32 = 0.03;
const BACKGROUND_SHARE: f32 = 0.25;
const INFERENCE_STEPS: usize = 5;

/// One part, or the background, in one key view.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub(crate) struct PartView {
    /// Its expected share of the descriptors. It is 0 for a hidden part.
    pub share: f32,
    /// The descriptors that it has been learnt from.
    pub count: f32,
    /// In the view plane.
    pub centre: Vec2,
    pub spread: [f32; 4],
    /// How often each word has occurred.
    pub words: [f32; WORDS],
}

impl PartView {
    /// The background lies evenly over the box, and has no spread.
    pub fn is_background(&self) -> bool {
        self.spread == [0.0; 4]
    }

    pub fn covariance(&self) -> Mat2 {
        Mat2::from_cols_array(&self.spread)
    }

    pub fn log_density(&self, offset: Vec2) -> f32 {
        let covariance = self.covariance();
        -0.5 * (offset.dot(covariance.inverse() * offset) + covariance.determinant().ln()) - std::f32::consts::TAU.ln()
    }
}

/// For each key view: each part, and then the background.
#[derive(Clone, Debug)]
pub(crate) struct Parts(pub Vec<Vec<PartView>>);

/// One object, as the model sees it.
pub(crate) struct Observation {
    pub viewpoint: MorphedView,
    /// The object's box in the view plane. The paper's post-warp A takes it to its box in the image.
    pub bounds: BoundingBox,
    /// Each descriptor's place in the view plane, and its word.
    pub descriptors: Vec<(Vec2, usize)>,
}

impl Observation {
    pub fn new(model: &DenseModel, viewpoint: MorphedView, grid: &CellGrid, object: &BoundingBox) -> Self {
        let bounds = model.bounds(viewpoint.angles);
        let descriptors = grid.descriptors(object).map(|(place, word)| (bounds.corner() + place * bounds.size(), word));
        Self { viewpoint, bounds, descriptors: descriptors.collect() }
    }
}

/// The variational posterior of one object.
#[derive(Clone, Default)]
pub(crate) struct Posterior {
    /// The visible parts, and then the background.
    pub members: Vec<usize>,
    /// The Dirichlet parameters of their proportions.
    pub proportions: Vec<f64>,
    /// For each descriptor, each member's probability.
    pub assignments: Vec<f32>,
    /// The lower bound on the descriptors' log likelihood.
    pub bound: f64,
}

impl Parts {
    pub fn of(model: &DenseModel) -> Self {
        let all: &[PartView] = bytemuck::cast_slice(model.tables.parts.as_slice());
        Self(all.chunks(model.forests() + 1).map(<[PartView]>::to_vec).collect())
    }

    pub fn table(&self) -> Table {
        let all = self.0.concat();
        Table::from_column_slice(PART_FIELDS + WORDS, all.len(), bytemuck::cast_slice(&all))
    }

    /// Each part starts where its tracks are, with no liking for any word.
    pub fn from_candidates(model: &DenseModel) -> Self {
        const BLANK: PartView = PartView {
            share: BACKGROUND_SHARE,
            count: CANDIDATE_COUNT,
            centre: Vec2::ZERO,
            spread: [0.0; 4],
            words: [CANDIDATE_COUNT / WORDS as f32; WORDS],
        };
        let in_view = |&angles: &Viewpoint| {
            let (camera, direction) = (model.camera(angles), angles.direction());
            let part = |part: usize| {
                let points = || model.points_of(part);
                let count = points().count().max(1) as f32;
                let centre = points().map(|point| camera.project(point.position)).sum::<Vec2>() / count;
                let offsets = points().map(|point| camera.project(point.position) - centre);
                let spread = offsets.map(|offset| outer(offset, offset)).sum::<Mat2>() / count;
                let seen = points().map(|point| degrees_between(point.seen_from, direction) / VISIBLE_DEGREES);
                let share = seen.map(|far| 1.0 / (1.0 + far.powi(6))).sum::<f32>() / count;
                PartView {
                    share,
                    centre,
                    spread: (spread + Mat2::IDENTITY * LEAST_SPREAD.powi(2)).to_cols_array(),
                    ..BLANK
                }
            };
            let mut parts: Vec<PartView> = (0..model.forests()).map(part).collect();
            let mut shares: Vec<f32> = parts.iter().map(|part| part.share).collect();
            shares.sort_by(|a, b| b.total_cmp(a));
            let least = shares[FEWEST_VISIBLE.min(shares.len()) - 1].min(LEAST_SEEN);
            let each = (1.0 - BACKGROUND_SHARE) / shares.iter().filter(|&&share| share >= least).count() as f32;
            parts.iter_mut().for_each(|part| part.share = if part.share >= least { each } else { 0.0 });
            parts.push(BLANK);
            parts
        };
        Self(model.mesh.views.iter().map(in_view).collect())
    }

    /// The paper's equation 1.
    pub fn centre(&self, viewpoint: &MorphedView, part: usize) -> Vec2 {
        viewpoint.morph(|view| self.0[view][part].centre)
    }

    /// The E-step. It goes on from `earlier`, which may be empty, so that its bound never falls.
    pub fn infer(&self, observation: &Observation, earlier: &Posterior) -> Posterior {
        let view = &self.0[observation.viewpoint.nearest()];
        let members: Vec<usize> =
            (0..view.len()).filter(|&part| view[part].share > 0.0 || part + 1 == view.len()).collect();
        let mut likelihoods = vec![0.0; observation.descriptors.len() * members.len()];
        for (place, &member) in members.iter().enumerate() {
            let (part, centre) = (&view[member], self.centre(&observation.viewpoint, member));
            let total: f32 = part.words.iter().sum();
            for (row, &(at, word)) in likelihoods.chunks_mut(members.len()).zip(&observation.descriptors) {
                let density = if part.is_background() {
                    1.0 / observation.bounds.area()
                } else {
                    part.log_density(at - centre).exp()
                };
                row[place] = f64::from(density) * f64::from(part.words[word] / total);
            }
        }

        let prior: Vec<f64> =
            members.iter().map(|&member| f64::from(CONCENTRATION * view[member].share).max(1e-3)).collect();
        let mut proportions = if earlier.members == members { earlier.proportions.clone() } else { prior.clone() };
        let (mut assignments, mut bound) = (vec![0.0; likelihoods.len()], 0.0);
        for _ in 0..INFERENCE_STEPS {
            let logs: Vec<f64> = proportions.iter().map(|proportion| proportion.digamma()).collect();
            let weights: Vec<f64> = logs.iter().map(|log| log.exp()).collect();
            (bound, proportions) = (0.0, prior.clone());
            for (row, assigned) in likelihoods.chunks(members.len()).zip(assignments.chunks_mut(members.len())) {
                let total: f64 = row.iter().zip(&weights).map(|(likelihood, weight)| likelihood * weight).sum();
                for place in 0..members.len() {
                    let probability = row[place] * weights[place] / total;
                    assigned[place] = probability as f32;
                    proportions[place] += probability;
                }
                bound += total.ln();
            }
            bound -= proportions
                .iter()
                .zip(&prior)
                .zip(&logs)
                .map(|((after, before), log)| (after - before) * log)
                .sum::<f64>();
        }
        Posterior { bound: bound + log_beta(&proportions) - log_beta(&prior), members, proportions, assignments }
    }

    /// Each visible part with its centre in the object's box, from 0 to 1: between its place and its descriptors.
    pub fn locate(&self, observation: &Observation) -> Vec<(usize, Vec2)> {
        let posterior = self.infer(observation, &Posterior::default());
        let count = posterior.members.len();
        let locate = |(place, &part): (usize, &usize)| {
            let shares = posterior.assignments.iter().skip(place).step_by(count).zip(&observation.descriptors);
            let start = self.centre(&observation.viewpoint, part).extend(1.0) * 4.0;
            let sum = shares.fold(start, |sum, (share, (at, _))| sum + at.extend(1.0) * share);
            (part, (sum.truncate() / sum.z - observation.bounds.corner()) / observation.bounds.size())
        };
        posterior.members[..count - 1].iter().enumerate().map(locate).collect()
    }
}

fn log_beta(parameters: &[f64]) -> f64 {
    let log_gamma = |value: f64| Gamma::ln_gamma(value).0;
    parameters.iter().copied().map(log_gamma).sum::<f64>() - log_gamma(parameters.iter().sum())
}
