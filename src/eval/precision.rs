//! Precision-recall curves and their averages. Results are in percent.

use super::matching::Outcome;

/// `[recall, precision]` after each detection, as fractions.
pub(super) struct Curve(Vec<[f64; 2]>);

impl Curve {
    /// Each outcome says whether the detection adds to recall, and whether it adds to precision.
    pub fn new(outcomes: impl Iterator<Item = (bool, bool)>, objects: usize) -> Self {
        let (mut found, mut right) = (0u32, 0u32);
        let points = outcomes.zip(1u32..).map(|((is_found, is_right), count)| {
            found += u32::from(is_found);
            right += u32::from(is_right);
            [f64::from(found) / objects as f64, f64::from(right) / f64::from(count)]
        });
        Self(points.collect())
    }

    pub fn of_detections(outcomes: &[Outcome], objects: usize) -> Self {
        Self::new(outcomes.iter().map(|outcome| (outcome.found.is_some(), outcome.found.is_some())), objects)
    }

    pub fn eleven_point_ap(&self) -> f64 {
        self.mean_precision((0..=10).map(|step| f64::from(step) / 10.0))
    }

    /// The mean, over the recalls, of the best precision at or past each.
    pub fn mean_precision(&self, recalls: impl Iterator<Item = f64>) -> f64 {
        let mut best_from = vec![0.0; self.0.len() + 1];
        for (index, [_, precision]) in self.0.iter().enumerate().rev() {
            best_from[index] = precision.max(best_from[index + 1]);
        }
        let best: Vec<f64> = recalls.map(|least| best_from[self.0.partition_point(|point| point[0] < least)]).collect();
        100.0 * best.iter().sum::<f64>() / best.len() as f64
    }

    pub fn all_point_ap(&self) -> f64 {
        let (mut area, mut best) = (0.0, 0.0f64);
        for (index, [recall, precision]) in self.0.iter().enumerate().rev() {
            best = best.max(*precision);
            area += best * (recall - index.checked_sub(1).map_or(0.0, |previous| self.0[previous][0]));
        }
        100.0 * area
    }

    /// The highest recall at which precision is at least this fraction.
    pub fn recall_at(&self, precision: f64) -> f64 {
        100.0 * self.0.iter().filter(|point| point[1] >= precision).map(|point| point[0]).fold(0.0, f64::max)
    }

    pub fn percentages(&self) -> Vec<[f64; 2]> {
        self.0.iter().map(|point| point.map(|fraction| 100.0 * fraction)).collect()
    }
}
