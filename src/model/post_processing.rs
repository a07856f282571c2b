//! The settings by which windows become detections. A model stores its own, so new defaults do not change it.

use serde::{Deserialize, Serialize};

use crate::geometry::BoundingBox;

/// Non-maximum suppression drops a box where a better one exceeds either limit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Nms {
    /// The share of the box that the better one covers. In a rigid model, it is that of the silhouette's points within
    /// the better one's convex hull.
    pub max_covered: f32,
    /// Their IoU.
    pub max_iou: f32,
}

/// Classes that were learnt together. An object has only one of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rivals {
    /// Their names.
    pub classes: Vec<String>,
    /// A detection is dropped if it has more IoU with a better one of these classes.
    pub max_iou: f32,
}

/// The windows that have a say in a detection's score, box, viewpoint and parts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Support {
    /// They score at most this much below the best.
    pub score_range: f32,
    /// They have this IoU with it, which is a half or more.
    pub min_iou: f32,
    /// Views further apart are competing answers, and not neighbours to interpolate between.
    pub view_degrees: f32,
}

/// A detection's score is the soft maximum of its supporting windows, and its box their weighted mean.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pooling {
    /// Of the soft maximum.
    pub temperature: f32,
    /// The most that it adds to the best window's score.
    pub max_gain: f32,
    /// It is taken off again, so that scores keep their usual range.
    pub offset: f32,
    /// The size bias stretches what a score has above this, so doubtful detections keep their order.
    pub size_bias_from: f32,
}

impl Nms {
    pub(crate) fn suppresses(self, better: &BoundingBox, other: &BoundingBox) -> bool {
        better.intersection(other).area() > self.max_covered * other.area() || better.iou(other) > self.max_iou
    }
}

impl Default for Nms {
    /// voc-release5's rule.
    fn default() -> Self {
        Self { max_covered: 0.5, max_iou: 1.0 }
    }
}

impl Default for Support {
    fn default() -> Self {
        Self { score_range: 0.5, min_iou: 0.5, view_degrees: 50.0 }
    }
}

impl Default for Pooling {
    fn default() -> Self {
        Self { temperature: 0.1, max_gain: 0.3, offset: 0.1, size_bias_from: -0.3 }
    }
}
