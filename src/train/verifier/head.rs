//! Fits a verifier's linear head to its examples.

use nalgebra::RowDVector;

use super::examples::Example;
use crate::model::box_classifier::EDGES;
use crate::model::verifier::{NETWORK, Verifier, VerifierSettings};
use crate::model::{StarModel, Table, VIEWS, rounded};
use crate::solver::ridge_regression;
use crate::train::finish::labelled_boxes::box_settings;
use crate::train::finish::viewpoint_classifier::view_target;
use crate::{Error, Result};

/// As in `BoxSettings` and `VerifierSettings`.
const DENSITY: f32 = 16.0;
const SCORE_SHARE: f32 = 0.7;
const THRESHOLD: f32 = -0.35;
/// 3D parts give a more exact box than the verifier does, unless it is far off.
const STEADY_OVERLAP: f32 = 0.7;
/// The wanted response rises from 0 to 1 between these IoUs.
const RESPONSE_OVERLAPS: [f32; 2] = [0.25, 0.65];
/// A box with more IoU learns to move onto its object, and this share of the move is made.
const SHIFT_OVERLAP: f32 = 0.2;
const SHIFT_SHARE: f32 = 0.85;
/// A box with more IoU learns its object's view, if that is known to so many degrees.
const VIEW_OVERLAP: f32 = 0.6;
const VIEW_TOLERANCE: f32 = 25.0;
/// The weight of its views with many objects, and the number of objects that give it half of that.
const VIEW_WEIGHT: f32 = 10.0;
const HALF_WEIGHT_OBJECTS: f32 = 200.0;
/// For shifts, classes and views, as multiples of the features' variance.
const RIDGES: [f32; 3] = [2.0, 4.0, 2.0];

/// `features` has a column for each example.
pub(super) fn fit(
    examples: &[Example],
    mut features: Table,
    model: &StarModel,
    view_objects: usize,
) -> Result<Verifier> {
    let classes = model.box_classes().unwrap_or(1);
    let outputs = EDGES + classes + if view_objects > 0 { VIEWS } else { 0 };
    let kind = |output: usize| usize::from(output >= EDGES) + usize::from(output >= EDGES + classes);
    let target = |at: usize, output: usize| {
        let Example { labelled: own, is_for_view, .. } = &examples[at];
        match kind(output) {
            0 => (!is_for_view && own.overlap > SHIFT_OVERLAP).then(|| SHIFT_SHARE * own.shifts[output]),
            1 => (!is_for_view).then(|| own.response(output - EDGES, RESPONSE_OVERLAPS)),
            _ => own
                .view
                .filter(|view| own.overlap > VIEW_OVERLAP && view.tolerance <= VIEW_TOLERANCE)
                .map(|view| view_target(view.centre, output - EDGES - classes)),
        }
    };
    let importance = Table::from_fn(examples.len(), outputs, |at, output| f32::from(target(at, output).is_some()));
    let mut targets = Table::from_fn(examples.len(), outputs, |at, output| target(at, output).unwrap_or(0.0));
    let means = targets.row_sum().component_div(&importance.row_sum().map(|count| count.max(1.0)));
    if means.columns(EDGES, classes).min() <= 0.0 {
        return Err(Error::UnusableData("no verifier fits: a class has no readable object of 16 pixels".into()));
    }
    targets.row_iter_mut().for_each(|mut row| row -= &means);
    let centre = features.column_mean();
    features.column_iter_mut().for_each(|mut column| column -= &centre);
    let variance = features.norm_squared() / examples.len() as f32;
    let ridges = RowDVector::from_fn(outputs, |_, output| RIDGES[kind(output)] * variance);
    let weights = rounded(&ridge_regression(&features, &targets, &importance, &ridges));

    let share = view_objects as f32 / (view_objects as f32 + HALF_WEIGHT_OBJECTS);
    let settings = VerifierSettings {
        network: NETWORK.into(),
        boxes: box_settings(DENSITY, SCORE_SHARE),
        threshold: THRESHOLD,
        steady_overlap: if model.shape.is_some() { STEADY_OVERLAP } else { 1.0 },
        view_weight: (view_objects > 0).then_some(VIEW_WEIGHT * share),
    };
    Ok(Verifier { settings, biases: Table::from_rows(&[means - centre.transpose() * &weights]), weights })
}
