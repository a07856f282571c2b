//! Refines the poses of one frame in the next, which takes far less time than a search.

use futures_util::future::try_join_all;
use glam::{Quat, Vec2};

use super::pose::{Poser, Posing};
use super::{Detection, nms};
use crate::geometry::BoundingBox;
use crate::model::Nms;
use crate::rigid::{Posed, Proposal};
use crate::{ImageView, Result};

/// The cascade's budget for one object.
const BUDGET: usize = 16;
/// An object is also looked for in so many directions from where it is expected, this many diagonals away.
const DIRECTIONS: u8 = 6;
const STEP: f32 = 0.15;
/// A motion is continued for at most this many times its own duration.
const FARTHEST_AHEAD: f32 = 4.0;
/// A star model's pose is lost once its score has fallen by this much.
const MOST_FALL: f32 = 6.0;
/// A rigid model's is searched for again once it has lost this share of its score, and at least so much: a wrong pose
/// that looked alike at first may have been followed.
const DOUBTFUL_FALL: [f32; 2] = [0.2, 1.5];
/// Clutter gives weak poses too, so one must be within so many degrees of what was expected.
const WEAK_DEGREES: f32 = 15.0;
/// Boxes with more IoU show one object, and with more than the second if both were followed.
const SAME_OBJECT: f32 = 0.4;
const SAME_POSE: Nms = Nms { max_covered: 1.0, max_iou: 0.7 };
/// A search's pose replaces a followed one if it scores this much better: for a symmetric object, it is any of several.
const LOYALTY: f32 = 1.0;

/// An object whose pose is known in the last frame.
pub(crate) struct Lead<'a> {
    pub last: &'a Detection,
    /// Its pose before that, and the time since the last one as a multiple of the time between the two.
    pub earlier: Option<(Posed, f32)>,
}

impl Lead<'_> {
    /// Around where it will be if it goes on as before, and where it was.
    fn proposals(&self) -> Vec<Proposal> {
        let Some(last) = self.last.trace.posed.as_ref().map(Posed::proposal) else { return Vec::new() };
        let mut expected = last;
        if let Some((earlier, ahead)) = self.earlier {
            let (turn, ahead) = (last.rotation * earlier.rotation().inverse(), ahead.min(FARTHEST_AHEAD));
            expected.rotation = (Quat::IDENTITY.slerp(turn, ahead) * last.rotation).normalize();
            expected.translation += ahead * (last.translation - earlier.translation());
            expected.cell_pixels *= last.translation.length() / expected.translation.length();
        }
        let beside = (0..DIRECTIONS).map(|direction| {
            let way = Vec2::from_angle(std::f32::consts::TAU * f32::from(direction) / f32::from(DIRECTIONS));
            Proposal { translation: expected.translation + STEP * way.extend(0.0), ..expected }
        });
        beside.chain([expected, last]).collect()
    }
}

/// The leads that are still there, each with its track.
pub(super) async fn refined(posing: &Posing<'_>, image: ImageView<'_>, leads: &[&Lead<'_>]) -> Result<Vec<Detection>> {
    let (Posing { poser, options, .. }, frame) = (posing, BoundingBox::of_image(image.size()));
    let refine = async |lead: &&Lead| {
        let (last, proposals) = (lead.last, lead.proposals());
        let poses = posing.poses(&proposals, BUDGET).await?;
        Result::Ok(poses.first().and_then(|pose| {
            let score = match poser.gain {
                Some(gain) => Some(pose.score + gain).filter(|&score| score > options.threshold_for(poser.model))?,
                None => (pose.score > last.trace.searched_score - MOST_FALL).then_some(last.score)?,
            };
            let own = posing.box_of(pose.rotation(), pose.translation()).intersection(&frame);
            let Detection { azimuth_period, component, track, .. } = *last;
            let plain = Detection { azimuth_period, component, track, ..Detection::new(&last.class, score, own) };
            let mut found = posing.describe(pose, plain);
            found.trace.searched_score = last.trace.searched_score;
            let is_near = |start: &Proposal| start.rotation.angle_between(pose.rotation()).to_degrees() < WEAK_DEGREES;
            let is_believable = !found.trace.is_weak || proposals.iter().any(is_near);
            (is_believable && own.area() > 0.0 && options.wants(&own)).then_some(found)
        }))
    };
    let mut all: Vec<Detection> = try_join_all(leads.iter().map(refine)).await?.into_iter().flatten().collect();
    all.sort_by(|a, b| pose_score(b).total_cmp(&pose_score(a)));
    let boxes = all.iter().map(|found| found.bounding_box).collect::<Vec<_>>();
    let kept = nms::suppress(SAME_POSE, all.into_iter().zip(boxes), frame);
    Ok(kept.into_iter().map(|(found, _)| found).collect())
}

/// Whether a followed pose needs no search to confirm it.
pub(super) fn is_trusted(poser: Poser, found: &Detection) -> bool {
    let (searched, [share, least]) = (found.trace.searched_score, DOUBTFUL_FALL);
    // A star model has `MOST_FALL`.
    !found.trace.is_weak && (poser.gain.is_none() || searched - pose_score(found) < least.max(share * searched))
}

/// One model's followed objects, with what its search adds or does better.
pub(super) fn merged(mut followed: Vec<Detection>, mut searched: Vec<Detection>) -> Vec<Detection> {
    for own in &mut followed {
        own.trace.searched_score = pose_score(own);
        let overlaps = searched.iter().map(|other| other.bounding_box.iou(&own.bounding_box)).enumerate();
        let Some((at, SAME_OBJECT..)) = overlaps.max_by(|a, b| a.1.total_cmp(&b.1)) else { continue };
        let other = searched.remove(at);
        if pose_score(&other) > pose_score(own) + LOYALTY || (own.trace.is_weak && !other.trace.is_weak) {
            *own = Detection { track: own.track, ..other };
        }
    }
    followed.extend(searched);
    followed
}

fn pose_score(detection: &Detection) -> f32 {
    detection.trace.posed.map_or(f32::MIN, |pose| pose.score)
}
