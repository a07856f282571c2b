//! Ultra-wide-baseline matching: the geometry between two photos of one object, from its 3D parts.

use nalgebra::Matrix3;
use serde::Serialize;

use crate::detect::Detection;
use crate::geometry::fit_cameras;
use crate::model::{Model, Shape};
use crate::{Error, Result};

/// A detection twice as large is preferred by this much score.
const SIZE_BONUS: f32 = 0.7;
/// Photos to match are known to show the object, so less evidence will do than in detection.
const THRESHOLD_RELIEF: f32 = 0.4;
/// A photo is doubtful unless its object's view, and the object among others, lead by so much score.
const VIEW_MARGIN: f32 = 0.5;
const RIVAL_MARGIN: f32 = 0.3;

/// What was detected in one photo.
#[derive(Clone, Debug, PartialEq)]
pub struct Photo {
    /// Its `[width, height]`.
    pub size: [u32; 2],
    /// By a model with 3D parts.
    pub detections: Vec<Detection>,
}

/// How two photos relate. Matrices are row by row.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PairGeometry {
    /// F with `x_b' F x_a = 0`, for points `[x, y, 1]` in pixels.
    pub fundamental: Option<[[f32; 3]; 3]>,
    /// From camera A's frame to camera B's. Both have x to the right, y down and z ahead.
    pub rotation: Option<[[f32; 3]; 3]>,
    /// With `rotation`, from `x` in A's frame to `rotation * x + translation` in B's. Its unit is the diagonal of the
    /// object's 3D box. Its direction is the surer part, since the focal lengths are guessed.
    pub translation: Option<[f32; 3]>,
    /// The parts that both photos show.
    pub matches: Vec<PartMatch>,
    /// Why there is no `fundamental`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Why the geometry may well be wrong, if it may.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
}

/// One part's centre in both photos.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PartMatch {
    /// The part.
    pub id: u32,
    /// In photo A.
    pub a: [f32; 2],
    /// In photo B.
    pub b: [f32; 2],
}

impl Photo {
    /// The detection that the photo is taken to be of: a sure and large one.
    pub fn subject(&self) -> Option<&Detection> {
        self.detections.iter().max_by(|a, b| prominence(a).total_cmp(&prominence(b)))
    }

    /// Puts every part back on its anchor, which leaves only what the box and the viewpoint tell.
    pub fn freeze_parts(&mut self) {
        for part in self.detections.iter_mut().flat_map(|detection| &mut detection.parts) {
            let [x, y] = part.bounding_box.centre();
            part.bounding_box = part.bounding_box.shifted([part.anchor[0] - x, part.anchor[1] - y]);
        }
    }
}

/// Matches photos with one model.
pub struct Matcher {
    shape: Shape,
    class: String,
    threshold: f32,
}

impl Matcher {
    /// Fails unless the model has 3D parts.
    pub fn new(model: &Model) -> Result<Self> {
        let missing =
            || Error::InvalidSetting("matching needs a model with 3D parts: train one with the method 3d".into());
        Ok(Self {
            shape: model.shape().ok_or_else(missing)?.clone(),
            class: model.class.clone(),
            threshold: model.threshold - THRESHOLD_RELIEF,
        })
    }

    /// The threshold to detect with.
    pub fn threshold(&self) -> f32 {
        self.threshold
    }

    /// Fits both cameras and the object's shape at once, so it needs no part that both photos show.
    pub fn relate(&self, a: &Photo, b: &Photo) -> PairGeometry {
        let failed = |reason: String| PairGeometry { reason: Some(reason), ..Default::default() };
        let [first, second] =
            [a, b].map(|photo| photo.subject().and_then(|found| Some((found, found.sighting(photo.size)?))));
        let ((in_a, sighting_a), (in_b, sighting_b)) = match (first, second) {
            (Some(first), Some(second)) => (first, second),
            (None, _) => return failed(format!("no {} was found in photo a", self.class)),
            (_, None) => return failed(format!("no {} was found in photo b", self.class)),
        };
        let cameras = fit_cameras(&self.shape.outline, &self.shape.priors, &[sighting_a, sighting_b]).cameras;
        let rows = |matrix: Matrix3<f32>| matrix.transpose().into();
        let matches = in_a.parts.iter().filter_map(|part| {
            let other = in_b.parts.iter().find(|other| other.id == part.id)?;
            Some(PartMatch { id: part.id, a: part.bounding_box.centre(), b: other.bounding_box.centre() })
        });
        let fundamental = cameras[0].fundamental(&cameras[1]).map(rows);
        let motion = cameras[0].relative_pose(&cameras[1]);
        let doubts = [("a", a), ("b", b)].map(|(name, photo)| Some(format!("in photo {name}, {}", self.doubt(photo)?)));
        PairGeometry {
            fundamental,
            rotation: Some(rows(motion.rotation.into())),
            translation: Some(motion.translation.into()),
            doubt: doubts.into_iter().flatten().reduce(|first, second| format!("{first}; {second}")),
            matches: matches.collect(),
            reason: fundamental.is_none().then(|| "both photos were taken from one place".into()),
        }
    }

    fn doubt(&self, photo: &Photo) -> Option<String> {
        let (subject, class) = (photo.subject()?, &self.class);
        let is_rival = |other: &&Detection| {
            prominence(other) > prominence(subject) - RIVAL_MARGIN
                || other.bounding_box.area() > subject.bounding_box.area()
        };
        Some(if subject.score < self.threshold + THRESHOLD_RELIEF {
            format!("the {class} scores low")
        } else if let Some(margin @ ..VIEW_MARGIN) = subject.view_margin {
            format!("another view of the {class} scores only {margin:.1} less")
        } else if photo.detections.iter().filter(is_rival).count() > 1 {
            format!("another {class} is larger, or nearly as prominent")
        } else {
            return None;
        })
    }
}

fn prominence(detection: &Detection) -> f32 {
    detection.score + SIZE_BONUS * detection.bounding_box.longer_side().log2()
}
