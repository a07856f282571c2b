//! How well the azimuths of the found objects were told.

use std::collections::BTreeMap;

use serde::Serialize;

use super::MIN_OVERLAP;
use super::matching::{GroundTruth, Outcome};
use super::precision::Curve;
use crate::geometry::{azimuth_bin, azimuth_distance};

/// Azimuth bins of MPPE and its confusion matrix.
pub const VIEW_BINS: usize = 8;
const AVP_BINS: [usize; 4] = [4, 8, 16, 24];

/// Measures over the objects that were found and have an azimuth. Shares are in percent.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ViewpointScores {
    /// Mean precision in pose estimation: the mean, over the true bins that occur, of the share told right.
    pub mppe: f64,
    /// Counts, as `[true bin][told bin]`.
    pub confusion: [[u32; VIEW_BINS]; VIEW_BINS],
    /// In degrees.
    pub median_error: f64,
    /// The errors under 30 degrees.
    pub within_30: f64,
    /// PASCAL3D+'s average viewpoint precision, by the number of bins.
    pub avp: BTreeMap<usize, f64>,
    /// `[recall, share of detections that are right in box and bin]`, by the number of bins.
    #[serde(skip)]
    pub avp_curves: BTreeMap<usize, Vec<[f64; 2]>>,
    /// All errors in degrees, sorted.
    #[serde(skip)]
    pub errors: Vec<f32>,
}

/// The true azimuth, and the told one.
fn angles(outcome: &Outcome) -> Option<(f32, f32)> {
    let truth = outcome.found?.azimuth?;
    Some((truth, outcome.detection.azimuth_near(truth)?))
}

pub(super) fn score(outcomes: &[Outcome], truth: &GroundTruth) -> Option<ViewpointScores> {
    let (mut confusion, mut errors) = ([[0; VIEW_BINS]; VIEW_BINS], Vec::new());
    for (truth, told) in outcomes.iter().filter_map(angles) {
        confusion[azimuth_bin(truth, VIEW_BINS)][azimuth_bin(told, VIEW_BINS)] += 1;
        errors.push(azimuth_distance(truth, told));
    }
    errors.sort_by(f32::total_cmp);
    let median_error = f64::from(errors.get(errors.len() / 2)? + errors[(errors.len() - 1) / 2]) / 2.0;
    let rows = confusion.iter().enumerate().filter(|(_, row)| row.iter().any(|&count| count > 0));
    let shares: Vec<f64> = rows.map(|(bin, row)| f64::from(row[bin]) / f64::from(row.iter().sum::<u32>())).collect();

    let (strict, objects) = (truth.without_difficult(), truth.count(|object| object.azimuth.is_some()));
    let outcomes = strict.judge(MIN_OVERLAP);
    let curves = AVP_BINS.map(|bins| {
        let judged = outcomes.iter().filter(|outcome| outcome.found.is_none_or(|object| object.azimuth.is_some()));
        let same_bin = |(truth, told)| azimuth_bin(truth, bins) == azimuth_bin(told, bins);
        (
            bins,
            Curve::new(judged.map(|outcome| (outcome.found.is_some(), angles(outcome).is_some_and(same_bin))), objects),
        )
    });
    Some(ViewpointScores {
        mppe: 100.0 * shares.iter().sum::<f64>() / shares.len() as f64,
        confusion,
        median_error,
        within_30: 100.0 * errors.partition_point(|&error| error < 30.0) as f64 / errors.len() as f64,
        avp: curves.iter().map(|(bins, curve)| (*bins, curve.all_point_ap())).collect(),
        avp_curves: curves.iter().map(|(bins, curve)| (*bins, curve.percentages())).collect(),
        errors,
    })
}
