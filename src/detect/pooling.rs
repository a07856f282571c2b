//! Pools the windows on one object: its score is their soft maximum, and its box their weighted mean.

use glam::Vec4;

use crate::dpm::Hit;
use crate::geometry::BoundingBox;
use crate::model::Model;

/// A window that scores this much below the best has no say.
pub(super) const SCORE_RANGE: f32 = 0.5;
/// The IoU from which two boxes are taken for one object.
pub(super) const SAME_OBJECT: f32 = 0.5;
const TEMPERATURE: f32 = 0.1;
/// Pooling adds at most this much, and `OFFSET` is taken off again, so that scores keep their usual range.
const MOST_GAIN: f32 = 0.3;
const OFFSET: f32 = 0.1;
/// The size bias stretches what a score has above this. Doubtful detections are not reordered.
const SURE: f32 = -0.3;

/// The score that a window needs for its detection to have a chance of exceeding `threshold`.
pub(super) fn least_raw_score(model: &Model, threshold: f32) -> f32 {
    let unstretched = threshold.min(SURE) + (threshold - SURE).max(0.0) / (1.0 + model.size_bias.max(0.0));
    if model.pooled { unstretched - (MOST_GAIN - OFFSET) } else { threshold }
}

/// A bound on that which does not rise with thresholds for sure detections.
pub(super) fn doubtful_raw_score(model: &Model, threshold: f32) -> f32 {
    least_raw_score(model, if model.pooled { threshold.min(SURE) } else { threshold })
}

/// The score above which windows may support one of this score. Below the model's recall threshold there is only clutter.
pub(super) fn support_floor(model: &Model, score: f32) -> f32 {
    let has_support = model.pooled || model.has_viewpoints();
    if has_support { (score - SCORE_RANGE).max(model.recall_threshold).min(score) } else { score }
}

/// The score and the box of the detection that `hit` leads. `members` are all windows' scores and boxes, best first.
pub(super) fn pool(model: &Model, hit: &Hit, own: BoundingBox, members: &[(f32, BoundingBox)]) -> (f32, BoundingBox) {
    if !model.pooled {
        return (hit.score, own);
    }
    let edges = |b: BoundingBox| Vec4::from(<[f32; 4]>::from(b));
    let (floor, mut sum, mut total) = (support_floor(model, hit.score), edges(own), 1.0);
    let weaker = &members[members.partition_point(|member| member.0 >= hit.score)..];
    for &(score, other) in weaker.iter().take_while(|member| member.0 > floor).filter(|m| m.1.iou(&own) > SAME_OBJECT) {
        let weight = ((score - hit.score) / TEMPERATURE).exp();
        (sum, total) = (sum + edges(other) * weight, total + weight);
    }
    let score = hit.score + (TEMPERATURE * total.ln()).min(MOST_GAIN) - OFFSET;
    (score + (score - SURE).max(0.0) * model.size_bias * model.size_share(hit.level), (sum / total).to_array().into())
}
