//! Learns the box classifier from boxes on and around the objects, and from the hard negatives.

use fastrand::Rng;
use glam::{BVec2, FloatExt, Vec2, Vec2Swizzles, Vec4};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use crate::engine::Engine;
use crate::geometry::BoundingBox;
use crate::model::box_classifier::{BOX_FEATURES, BoxClassifier, BoxSettings, EDGES};
use crate::model::{Table, rounded, table_of};
use crate::solver::rough_axes;
use crate::train::mining::boxes::read_boxes;
use crate::train::mining::loss::avoided;
use crate::train::scenes::scene::Scene;
use crate::{Error, Result};

/// As in `BoxSettings`.
const DENSITY: f32 = 24.0;
const SURE_SCORE: f32 = -0.7;
/// The photos' objects share so many boxes, and their turned copies so many, within these bounds for each.
const OBJECT_BOXES: usize = 3500;
const TURNED_BOXES: usize = 2000;
const BOXES_AN_OBJECT: [usize; 2] = [2, 40];
const MOST_NEGATIVES: usize = 2000;
/// It bounds time and memory.
const MOST_SAMPLES: usize = 10_000;
/// This share of an object's boxes is close. As shares of its sides, each edge of those deviates by the second number.
const CLOSE_SHARE: f32 = 0.4;
const CLOSE_DEVIATION: f32 = 0.06;
/// The others deviate in their place, and in the logarithms of their size and of each side.
const FAR_DEVIATIONS: [f32; 3] = [0.25, 0.45, 0.2];
/// The wanted response rises from 0 to 1 between these IoUs.
const RESPONSE_OVERLAPS: [f32; 2] = [0.35, 0.7];
/// A box with more IoU learns to move onto its object, and is known to be on no other.
const NEAR_OVERLAP: f32 = 0.3;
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
/// The scores that responses of 0 and of 1 stand for.
const RESPONSE_SCORES: [f32; 2] = [-1.2, 0.8];
/// It keeps the equations solvable where centres coincide.
const JITTER: f64 = 1e-4;

/// A box whose edges are swapped on each axis that is flipped, and what it should give.
struct Sample {
    scene: usize,
    bounding_box: BoundingBox,
    label: usize,
    overlap: f32,
    shifts: Vec4,
}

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
        let samples: Vec<Sample> = boxes.into_iter().filter_map(|(scene, own)| self.sample(scene, own, rng)).collect();
        let boxes: Vec<_> = samples.iter().map(|one| (one.scene, one.bounding_box)).collect();
        let features = table_of(read_boxes(engine, self.scenes, &boxes)?.iter().map(Vec::as_slice));
        let fitted = (!samples.is_empty()).then(|| self.fit(&samples, &features, rng)).flatten();
        fitted.ok_or_else(|| Error::UnusableData("no box classifier fits the objects; try the method voc".into()))
    }

    /// `None` where the labels do not tell what is in the box.
    fn sample(&self, index: usize, unclipped: BoundingBox, rng: &mut Rng) -> Option<Sample> {
        let (scene, flips) = (&self.scenes[index], self.flips & BVec2::new(rng.bool(), rng.bool()));
        let own = unclipped.intersection(&scene.frame());
        let overlaps = scene.objects.iter().map(|object| (object.bounding_box.iou(&own), object));
        let (overlap, object) = overlaps.max_by(|a, b| a.0.total_cmp(&b.0)).unzip();
        let overlap = overlap.unwrap_or(0.0);
        let is_clear = scene.ignored.iter().all(|other| avoided(other, overlap.max(NEAR_OVERLAP)).admits(&own));
        let flipped = |own: BoundingBox| {
            let [low, high] = own.corners();
            Vec4::from((Vec2::select(flips, high, low), Vec2::select(flips, low, high)))
        };
        let (from, to) = (flipped(own), flipped(object.map_or(own, |object| object.bounding_box)));
        let bounding_box = BoundingBox::from(from.to_array());
        (own.area() >= 1.0 && is_clear && (overlap > NEAR_OVERLAP || scene.gives_background())).then(|| Sample {
            scene: index,
            bounding_box,
            label: self.classes.iter().position(|class| object.is_some_and(|object| object.is(class))).unwrap_or(0),
            overlap,
            shifts: (to - from) / bounding_box.size().xyxy(),
        })
    }

    /// Nyström's method: some of the samples are the kernel's centres, and all fit their weights.
    fn fit(&self, samples: &[Sample], features: &Table, rng: &mut Rng) -> Option<BoxClassifier> {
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
            let (Sample { label, overlap, .. }, [low, high]) = (&samples[at], RESPONSE_OVERLAPS);
            if *label == class { ((overlap - low) / (high - low)).clamp(0.0, 1.0).into() } else { 0.0 }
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
        let settings = BoxSettings {
            density: DENSITY,
            sure_score: SURE_SCORE,
            score_weight: 1.0 - score_share,
            response_weight: score_share * (RESPONSE_SCORES[1] - RESPONSE_SCORES[0]),
            bias: score_share * RESPONSE_SCORES[0],
        };
        let weights = side_by_side(&(shifts?.cast() * shift_share), &responses?.cast()).transpose();
        Some(BoxClassifier { settings, axes, centres: side_by_side(&mean, &centres), weights })
    }
}

fn side_by_side(left: &Table, right: &Table) -> Table {
    Table::from_columns(&left.column_iter().chain(right.column_iter()).collect::<Vec<_>>())
}

fn jittered(object: BoundingBox, rng: &mut Rng) -> BoundingBox {
    let (is_close, size) = (rng.f32() < CLOSE_SHARE, object.size());
    // The sum of three uniform numbers is near enough to a normal one.
    let mut normal = || Vec2::from([(); 2].map(|()| 2.0 * (rng.f32() + rng.f32() + rng.f32()) - 3.0));
    if is_close {
        let [low, high] = object.corners().map(|corner| corner + CLOSE_DEVIATION * normal() * size);
        return BoundingBox::new(low.x, low.y, high.x, high.y);
    }
    let [place, scale, side] = FAR_DEVIATIONS.map(|deviation| deviation * normal());
    BoundingBox::around(Vec2::from(object.centre()) + place * size, size * (scale.x + side).exp())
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
