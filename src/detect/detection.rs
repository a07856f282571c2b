//! What a detector reports.

use serde::{Deserialize, Serialize};

use crate::geometry::{BoundingBox, Camera, MetricPose, Period};
use crate::rigid::Posed;

/// One object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Detection {
    /// The model's class.
    pub class: String,
    /// Higher is surer. Most objects score above -1, and most background below. With a rigid model, one background
    /// photo in 10 to the power of this score has a false alarm as good.
    pub score: f32,
    /// The object's box, clipped to the image.
    #[serde(rename = "box")]
    pub bounding_box: BoundingBox,
    /// The model's component or key view that found it, from 0.
    #[serde(default)]
    pub component: usize,
    /// In degrees, where the model has viewpoints.
    pub azimuth: Option<f32>,
    /// For a symmetric object: its azimuth is known only up to multiples of this. It is 0 for a round one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub azimuth_period: Option<f32>,
    /// In degrees, where the model has elevations.
    pub elevation: Option<f32>,
    /// Its clockwise turn in the image's plane, in degrees from -180 to 180, where its pose was refined against a mesh.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub roll: Option<f32>,
    /// Where the model holds a mesh, and the camera is calibrated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pose: Option<MetricPose>,
    /// From a `Tracker`: the same in every frame that shows this object, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub track: Option<u64>,
    /// Where its parts are.
    #[serde(default)]
    pub parts: Vec<DetectedPart>,
    /// The projected corners of the object's 3D box, where the model has 3D parts or a mesh. Bits 0, 1 and 2 of the index are
    /// set on the side of positive X, Y and Z, so corners 0, 1, 4 and 5 are the front.
    pub box3d: Option<[[f32; 2]; 8]>,
    /// The camera that was fitted to a star model's 3D parts, or to a mesh. Its pose counts in object diagonals. Without
    /// a calibration, its focal length is a guess. It is not serialised.
    #[serde(skip)]
    pub camera: Option<Camera>,
    /// The two ends of each line on a posed mesh's silhouette. It is not serialised.
    #[serde(skip)]
    pub outline: Vec<[[f32; 2]; 2]>,
    /// The pixels of that mesh's origin, or of its centre if the origin is far outside it, and of a point along each of
    /// the file's X, Y and Z. They are not serialised.
    #[serde(skip)]
    pub axes: Option<[[f32; 2]; 4]>,
    /// In a star model with viewpoints: by how much its view scores above the best one that is far from it, or at
    /// least does. Near 0, the front may be the rear. It is not serialised.
    #[serde(skip)]
    pub view_margin: Option<f32>,
    #[serde(skip)]
    pub(crate) trace: Trace,
}

/// What a tracker needs to know of a detection.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Trace {
    /// Its score is too low to start a track.
    pub is_weak: bool,
    /// The object as far views describe it, each with the score that it lacks.
    pub other_views: Vec<(f32, Detection)>,
    pub posed: Option<Posed>,
    /// The detector's search, and the model within it.
    pub model: [usize; 2],
    /// The score of its pose when a full search last found it.
    pub searched_score: f32,
}

/// One component's score at each position on one pyramid level: its bias, its root, and its parts at their best places.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ScoreMap {
    /// The model's class.
    pub class: String,
    /// The index among the model's components.
    pub component: usize,
    /// As `hog::Level::index`.
    pub level: i32,
    /// The window at position `[x, y]` has its top left corner at pixel `[x, y] * cell_pixels`.
    pub cell_pixels: f32,
    /// The first position. Windows may reach past the image.
    pub origin: [i32; 2],
    /// Columns and rows.
    pub size: [u32; 2],
    /// Row by row. It is minus infinity where the window would reach past the model's padding.
    pub scores: Vec<f32>,
}

/// One part of a detection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DetectedPart {
    /// With 3D parts, it names the same physical part in every view. Otherwise it holds within a component.
    pub id: u32,
    /// Its box, which may reach past the image.
    #[serde(rename = "box")]
    pub bounding_box: BoundingBox,
    /// Its place in the object frame, where the model has 3D parts.
    pub position: Option<[f32; 3]>,
    /// Where its centre would be, had it not moved. It is not serialised.
    #[serde(skip)]
    pub anchor: [f32; 2],
}

/// One line of `dpm3d detect --format jsonl`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ImageDetections {
    /// The image's path.
    pub image: String,
    /// Of the upright image.
    #[serde(default)]
    pub width: u32,
    /// Of the upright image.
    #[serde(default)]
    pub height: u32,
    /// In a video, from 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub frame: Option<u32>,
    /// In a video, in seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<f64>,
    /// In a live source: the frames so far that were dropped because the search fell behind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dropped: Option<u32>,
    /// Best first.
    pub detections: Vec<Detection>,
}

impl Detection {
    /// A detection without a viewpoint or parts.
    pub fn new(class: &str, score: f32, bounding_box: BoundingBox) -> Self {
        Self { class: class.into(), score, bounding_box, ..Self::default() }
    }

    /// Of the azimuths that the object's symmetry cannot tell from its own, the one nearest to `other`.
    pub fn azimuth_near(&self, other: f32) -> Option<f32> {
        Some(Period::new(self.azimuth_period).nearest(self.azimuth?, other))
    }
}

impl ImageDetections {
    /// The line for an image of `(width, height)` pixels.
    pub fn new(image: &std::path::Path, (width, height): (u32, u32), detections: Vec<Detection>) -> Self {
        Self {
            image: image.to_string_lossy().into_owned(),
            width,
            height,
            frame: None,
            time: None,
            dropped: None,
            detections,
        }
    }
}
