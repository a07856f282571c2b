//! Sorts photos into views: the surest join the exemplars first and help to sort the rest, and none votes for itself.

use fastrand::Rng;
use glam::Vec3;

use super::viewpoints::{Estimate, ViewpointRegression, solver};
use crate::geometry::{Viewpoint, azimuth_bin, quantile};
use crate::model::{DenseModel, Table};
use crate::solver::principal_axes;

const AXES: usize = 256;
/// Rounds of sorting, and those after which every photo takes part.
const ROUNDS: usize = 20;
const ADMISSION_ROUNDS: f32 = 14.0;
/// A viewpoint is clear if its key view leads by this, once all views are equally strong.
const CLEAR_LEAD: f32 = 0.7;
/// Unless the photos can vouch for each other, it must also lead by this in the responses of the earlier exemplars
/// alone.
const CLEAR_RAW_LEAD: f32 = 0.06;
/// They can if there are so many, with this share in each quarter of a half turn. Front and rear are taken together,
/// since the clip alone confuses them.
const FEWEST_TO_VOUCH: usize = 100;
const LEAST_SHARE: f32 = 0.08;

/// Where an object was sorted to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sorted {
    pub direction: Vec3,
    /// It is sure enough to be a label.
    pub is_clear: bool,
}

/// Finds the viewpoints of the new objects that have none, and adds them all to the model's exemplars. With mirroring,
/// each is followed by its mirror image.
pub(crate) fn sort(model: &mut DenseModel, features: &Table, known: &[Option<Vec3>], rng: &mut Rng) -> Vec<Sorted> {
    let (old_axes, old) = (&model.tables.axes, &model.tables.exemplars);
    let (first, mut all) = (old.ncols(), features.clone().insert_columns(0, old.ncols(), 0.0));
    if first > 0 {
        // The row of ones adds the mean.
        all.columns_mut(0, first).copy_from(&(old_axes * old.rows(3, old.nrows() - 3).insert_row(0, 1.0)));
    }
    let fixed: Vec<Option<Vec3>> =
        old.column_iter().map(|c| Some(Vec3::from_slice(c.as_slice()))).chain(known.iter().copied()).collect();
    let (axes, places) = principal_axes(all, AXES, rng);
    let regression = ViewpointRegression::untrained(model, &axes, &places);
    let inputs = regression.whitened(places.clone());
    let solver = solver(&inputs, model.settings.ridge);
    let leverages: Vec<f32> =
        (0..fixed.len()).map(|object| solver.row(object).tr_dot(&inputs.column(object))).collect();
    let mirrors: Vec<_> = regression.directions.iter().map(|to| model.mesh.locate(to.with_x(-to.x))).collect();
    let open: Vec<usize> = (0..fixed.len()).filter(|&object| fixed[object].is_none()).collect();

    let twin_of = |object: usize| (object ^ 1).min(fixed.len() - 1);
    // A few new photos say little about how strong each view is, so the earlier objects count too.
    let judged: Vec<usize> = open.iter().copied().chain(0..first).collect();

    let (mut directions, mut estimates, mut unaided) = (fixed.clone(), Vec::<Estimate>::new(), None);
    for round in 1..=ROUNDS {
        let targets = regression.targets(&directions);
        let fitted = &targets * &solver * &inputs;
        let left_out = |view: usize, object: usize| {
            (fitted[(view, object)] - leverages[object] * targets[(view, object)]) / (1.0 - leverages[object])
        };
        let mut responses = Table::from_fn(mirrors.len(), judged.len(), |view, place| {
            let (object, mirror) = (judged[place], &mirrors[view]);
            let twin = mirror
                .corners
                .iter()
                .zip(mirror.weights)
                .map(|(&view, weight)| weight * left_out(view, twin_of(object)));
            left_out(view, object) + if model.mirror { twin.sum() } else { 0.0 }
        });
        unaided.get_or_insert_with(|| responses.columns(0, open.len()) / if model.mirror { 2.0 } else { 1.0 });
        // Without this, a few key views would draw in more and more of the photos.
        for mut row in responses.row_iter_mut() {
            let strength = row.map(|value| value.max(0.0)).norm() / (judged.len() as f32).sqrt();
            row /= strength + 1e-3;
        }
        estimates =
            responses.as_slice().chunks(mirrors.len()).take(open.len()).map(|column| regression.peak(column)).collect();
        let least_lead = |view: usize| {
            let leads = estimates.iter().filter(|other| other.view == view).map(|other| other.lead);
            quantile(leads, (1.0 - round as f32 / ADMISSION_ROUNDS).max(0.0))
        };
        let least: Vec<f32> = (0..mirrors.len()).map(least_lead).collect();
        for (&object, estimate) in open.iter().zip(&estimates) {
            directions[object] = (estimate.lead >= least[estimate.view]).then_some(estimate.direction);
        }
    }

    model.tables.axes = axes;
    model.tables.exemplars = places.insert_rows(0, 3, 0.0);
    for (mut column, direction) in model.tables.exemplars.column_iter_mut().zip(&directions) {
        column.as_mut_slice()[..3].copy_from_slice(&direction.unwrap_or(Vec3::Z).to_array());
    }
    let unaided = unaided.unwrap_or_default();
    let unaided = unaided.as_slice().chunks(mirrors.len());
    let can_vouch = first == 0
        && open.len() >> usize::from(model.mirror) >= FEWEST_TO_VOUCH
        && are_spread(unaided.clone().map(|column| regression.peak(column).direction));
    let mut sorted = estimates.iter().zip(unaided).map(|(&Estimate { direction, lead, view }, unaided)| Sorted {
        direction,
        is_clear: lead >= CLEAR_LEAD && (can_vouch || regression.lead(unaided, view) >= CLEAR_RAW_LEAD),
    });
    let given = |direction: Vec3| Sorted { direction, is_clear: true };
    known.iter().filter_map(|direction| direction.map(given).or_else(|| sorted.next())).collect()
}

/// Sorting makes all views equally strong, which scatters photos that are all from one side.
fn are_spread(directions: impl ExactSizeIterator<Item = Vec3>) -> bool {
    let (mut counts, least) = ([0; 4], LEAST_SHARE * directions.len() as f32);
    directions.for_each(|direction| counts[azimuth_bin(2.0 * Viewpoint::of(direction).azimuth, counts.len())] += 1);
    counts.iter().all(|&count| count as f32 >= least)
}
