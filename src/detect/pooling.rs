//! Pools the windows on one object: its score is their soft maximum, and its box their weighted mean.

use glam::Vec4;

use crate::dpm::Hit;
use crate::geometry::BoundingBox;
use crate::model::{Pooling, StarModel};

/// The score that a window needs for its detection to have a chance of exceeding `threshold`.
pub(super) fn least_raw_score(model: &StarModel, threshold: f32) -> f32 {
    let Some(Pooling { max_gain, offset, size_bias_from, .. }) = model.pooling else { return threshold };
    let stretched = (threshold - size_bias_from).max(0.0);
    threshold.min(size_bias_from) + stretched / (1.0 + model.size_bias.max(0.0)) - (max_gain - offset)
}

/// Likewise for a window that pooling adds no more to than it takes off. It does not rise with thresholds for sure
/// detections, whose support would be lost.
pub(super) fn lone_raw_score(model: &StarModel, threshold: f32) -> f32 {
    let Some(Pooling { max_gain, offset, .. }) = model.pooling else { return threshold };
    least_raw_score(model, threshold.min(model.threshold)) + max_gain - offset
}

/// The score above which windows may support one of this score. Below the model's recall threshold there is only clutter.
pub(super) fn support_floor(model: &StarModel, score: f32) -> f32 {
    let has_support = model.pooling.is_some() || model.has_viewpoints();
    if has_support { (score - model.support.score_range).max(model.recall_threshold).min(score) } else { score }
}

/// The windows on the object that `leader` found, from its score down to `floor`. `hits` are best first.
pub(super) fn on_object<'a>(
    model: &StarModel,
    leader: &Hit,
    hits: &'a [Hit],
    floor: f32,
) -> impl Iterator<Item = &'a Hit> {
    let (window, weaker) = (leader.window(model), &hits[hits.partition_point(|hit| hit.score > leader.score)..]);
    let close = weaker[..weaker.partition_point(|hit| hit.score > floor)].iter();
    close.filter(move |hit| hit.may_match(&window) && hit.window(model).iou(&window) >= model.support.min_iou)
}

/// The score and the box of the detection that `hit` leads. `members` are all windows' scores and boxes, best first.
pub(super) fn pool(
    model: &StarModel,
    hit: &Hit,
    own: BoundingBox,
    members: &[(f32, BoundingBox)],
) -> (f32, BoundingBox) {
    let Some(Pooling { temperature, max_gain, offset, size_bias_from }) = model.pooling else {
        return (hit.score, own);
    };
    let edges = |b: BoundingBox| Vec4::from(<[f32; 4]>::from(b));
    let (floor, mut sum, mut total) = (support_floor(model, hit.score), edges(own), 1.0);
    let weaker = &members[members.partition_point(|member| member.0 >= hit.score)..];
    for &(score, other) in
        weaker.iter().take_while(|member| member.0 > floor).filter(|m| m.1.iou(&own) > model.support.min_iou)
    {
        let weight = ((score - hit.score) / temperature).exp();
        (sum, total) = (sum + edges(other) * weight, total + weight);
    }
    let score = hit.score + (temperature * total.ln()).min(max_gain) - offset;
    (
        score + (score - size_bias_from).max(0.0) * model.size_bias * model.size_share(hit.level),
        (sum / total).to_array().into(),
    )
}
