//! Learns the box classifier from boxes on and around the objects, and from the hard negatives.

use fastrand::Rng;
use glam::{BVec2, FloatExt};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::labelled_boxes::{LabelledBox, NEAR_OVERLAP, box_settings, jittered};
use crate::engine::Engine;
use crate::geometry::BoundingBox;
use crate::model::box_classifier::{BOX_FEATURES, BoxClassifier, EDGES};
use crate::model::{Table, rounded, table_of};
use crate::solver::rough_axes;
use crate::train::mining::boxes::read_boxes;
use crate::train::scenes::scene::Scene;
use crate::{Error, Result};

/// As in `BoxSettings`.
const DENSITY: f32 = 24.0;
/// The wanted response rises from 0 to 1 between these IoUs.
const RESPONSE_OVERLAPS: [f32; 2] = [0.35, 0.7];
/// The photos' objects share so many boxes, and their turned copies so many, within these bounds for each.
const OBJECT_BOXES: usize = 3500;
const TURNED_BOXES: usize = 2000;
const BOXES_AN_OBJECT: [usize; 2] = [2, 40];
const MOST_NEGATIVES: usize = 2000;
/// It bounds time and memory.
const MOST_SAMPLES: usize = 10_000;
/// The shares of the variance that each of `BOX_FEATURES` gets.
const FEATURE_SHARES: [f32; 4] = [0.2, 0.32, 0.32, 0.16];
/// One sample in so many is a centre, up to the second number, and so many centres give one axis.
const SAMPLES_A_CENTRE: usize = 3;
const MOST_CENTRES: usize = 1280;
const CENTRES_AN_AXIS: usize = 4;
/// Only the axes' span matters, and it need not be exact.
const AXIS_ITERATIONS: usize = 2;
/// The mean squared distance between two boxes' places.
const SPREAD: f32 = 0.9;
const CLASS_RIDGE: f64 = 0.06;
const SHIFT_RIDGE: f64 = 0.15;
/// One photo in so many is left out of a first fit, which tells how far the classifier is to be trusted.
const VALIDATION_STRIDE: u64 = 3;
/// Where it explains none of the left-out responses and where it explains all: its share in the score, and the share
/// of its shifts that is made.
const SCORE_SHARES: [f32; 2] = [0.18, 0.95];
const SHIFT_SHARES: [f32; 2] = [0.4, 1.2];
/// It keeps the equations solvable where centres coincide.
const JITTER: f64 = 1e-4;

pub(crate) struct BoxLearner<'a> {
    pub scenes: &'a [Scene],
    pub classes: &'a [String],
    /// Whether the objects look alike in a mirror, and upside down.
    pub flips: BVec2,
}

impl BoxLearner<'_> {
    /// `negatives` are scenes and their windows, hardest first.
    pub fn learn(&self, engine: &Engine, negatives: &[(usize, BoundingBox)], seed: u64) -> Result<BoxClassifier> {
        let rng = &mut Rng::with_seed(seed);
        let mut boxes: Vec<_> = negatives.iter().copied().take(MOST_NEGATIVES).collect();
        for (is_turned, shared) in [(false, OBJECT_BOXES), (true, TURNED_BOXES)] {
            let scenes = self.scenes.iter().enumerate().filter(|(_, scene)| scene.is_turned() == is_turned);
            let objects: Vec<_> = scenes
                .flat_map(|(index, scene)| scene.objects.iter().map(move |own| (index, own.bounding_box)))
                .collect();
            let each = (shared / objects.len().max(1)).clamp(BOXES_AN_OBJECT[0], BOXES_AN_OBJECT[1]);
            boxes.extend(objects.repeat(each).into_iter().map(|(index, own)| (index, jittered(own, rng))));
        }
        if boxes.len() > MOST_SAMPLES {
            boxes = rng.choose_multiple(boxes, MOST_SAMPLES);
        }
        boxes.sort_by_key(|(scene, _)| *scene);
        let label = |(scene, own)| {
            LabelledBox::new(self.scenes, scene, own, self.flips & BVec2::new(rng.bool(), rng.bool()), self.classes)
        };
        let samples: Vec<LabelledBox> = boxes.into_iter().filter_map(label).collect();
        let boxes: Vec<_> = samples.iter().map(|one| (one.scene, one.bounding_box)).collect();
        let features = table_of(read_boxes(engine, self.scenes, &boxes)?.iter().map(Vec::as_slice));
        let fitted = (!samples.is_empty()).then(|| self.fit(&samples, &features, rng)).flatten();
        fitted.ok_or_else(|| Error::UnusableData("no box classifier fits the objects; try the method voc".into()))
    }

    /// Nyström's method: some of the samples are the kernel's centres, and all fit their weights.
    fn fit(&self, samples: &[LabelledBox], features: &Table, rng: &mut Rng) -> Option<BoxClassifier> {
        let chosen = rng.choose_multiple(0..samples.len(), samples.len().div_ceil(SAMPLES_A_CENTRE).min(MOST_CENTRES));
        let axes = rounded(&balanced_axes(features.select_columns(&chosen), rng));
        let mut places = axes.transpose() * features;
        let mean = rounded(&Table::from_columns(&[places.column_mean()]));
        places.column_iter_mut().for_each(|mut place| place -= &mean);
        let centres = rounded(&places.select_columns(&chosen));

        let (design, prior) = (kernel(&centres, &places), kernel(&centres, &centres));
        let near: Vec<usize> = (0..samples.len()).filter(|&at| samples[at].overlap > NEAR_OVERLAP).collect();
        let shifts = DMatrix::from_fn(near.len(), EDGES, |at, edge| samples[near[at]].shifts[edge].into());
        let responses = DMatrix::from_fn(samples.len(), self.classes.len(), |at, class| {
            samples[at].response(class, RESPONSE_OVERLAPS).into()
        });
        let regress = |design: &DMatrix<f64>, targets: &DMatrix<f64>, ridge: f64| {
            let mut normal = design * design.transpose() + &prior * ridge;
            normal.set_diagonal(&normal.diagonal().add_scalar(JITTER));
            Some(normal.cholesky()?.solve(&(design * targets)))
        };
        let (left_out, rest): (Vec<usize>, Vec<usize>) =
            (0..samples.len()).partition(|&at| self.scenes[samples[at].scene].hash.is_multiple_of(VALIDATION_STRIDE));
        let validate = || {
            let weights = regress(&design.select_columns(&rest), &responses.select_rows(&rest), CLASS_RIDGE)?;
            let wanted = responses.select_rows(&left_out).column_sum();
            let errors = design.select_columns(&left_out).tr_mul(&weights.column_sum()) - &wanted;
            let spread = wanted.variance() * wanted.len() as f64;
            Some(
                (1.0 - errors.norm_squared() / spread.max(f64::MIN_POSITIVE)).max(0.0) as f32 * f32::from(spread > 0.0),
            )
        };
        let ((explained, shifts), responses) = rayon::join(
            || rayon::join(validate, || regress(&design.select_columns(&near), &shifts, SHIFT_RIDGE)),
            || regress(&design, &responses, CLASS_RIDGE),
        );
        let [score_share, shift_share] =
            [SCORE_SHARES, SHIFT_SHARES].map(|[none, all]| none.lerp(all, explained.unwrap_or(0.0)).min(1.0));
        let settings = box_settings(DENSITY, score_share);
        let weights = side_by_side(&(shifts?.cast() * shift_share), &responses?.cast()).transpose();
        Some(BoxClassifier { settings, axes, centres: side_by_side(&mean, &centres), weights })
    }
}

fn side_by_side(left: &Table, right: &Table) -> Table {
    Table::from_columns(&left.column_iter().chain(right.column_iter()).collect::<Vec<_>>())
}

/// The principal axes once the features vary by their shares, scaled to give `SPREAD`.
fn balanced_axes(mut features: Table, rng: &mut Rng) -> Table {
    let (mean, mut scales) = (features.column_mean(), Vec::new());
    features.column_iter_mut().for_each(|mut column| column -= &mean);
    for (length, share) in BOX_FEATURES.into_iter().zip(FEATURE_SHARES) {
        // Grey or flat photos do not vary in all of them.
        let deviation = features.rows(scales.len(), length).norm().max(1.0);
        scales.extend(vec![share.sqrt() / deviation; length]);
    }
    let scales = DVector::from_vec(scales);
    features.column_iter_mut().for_each(|mut column| column.component_mul_assign(&scales));
    let mut axes = rough_axes(&features, features.ncols().div_ceil(CENTRES_AN_AXIS), AXIS_ITERATIONS, rng);
    let spread = 2.0 * (axes.transpose() * &features).norm_squared() / features.ncols() as f32;
    axes.column_iter_mut().for_each(|mut axis| axis.component_mul_assign(&scales));
    axes * (SPREAD / spread.max(1e-6)).sqrt()
}

/// A row for each centre, and a column for each place.
fn kernel(centres: &Table, places: &Table) -> DMatrix<f64> {
    let [centres, places] = [centres, places].map(|table| table.clone().cast::<f64>());
    let (mut products, lengths) = (centres.transpose() * &places, centres.map(|value| value * value).row_sum_tr());
    products.as_mut_slice().par_chunks_mut(centres.ncols()).enumerate().for_each(|(at, column)| {
        let own = places.column(at).norm_squared();
        column.iter_mut().zip(&lengths).for_each(|(product, other)| *product = (2.0 * *product - own - other).exp());
    });
    products
}
