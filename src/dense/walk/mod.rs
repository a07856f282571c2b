//! Section 3.1 of Su et al.: from a clip to the viewpoint and box of each frame, and the object's tracks in 3D.

mod bundle;
mod cameras;
pub(crate) mod flow;
mod link;
mod object;
pub(crate) mod tracks;

use glam::Vec3;

use crate::data::Clip;
use crate::engine::Engine;
use crate::geometry::{BoundingBox, Camera, degrees_between};
use crate::model::Shape;
use crate::{Error, Result};
use tracks::Tracks;

/// A clip must turn at least this many degrees about the object.
const LEAST_TURN: f32 = 20.0;
const FEWEST_FRAMES: usize = 4;

/// A point of the object, and the stops that saw it.
pub(crate) struct Sighted {
    pub position: Vec3,
    pub frames: Vec<usize>,
}

/// One linked frame.
pub(crate) struct Stop {
    /// Among the clip's frames.
    pub frame: usize,
    pub camera: Camera,
    /// It may reach past the frame.
    pub bounding_box: BoundingBox,
}

pub(crate) struct Walk {
    pub stops: Vec<Stop>,
    pub points: Vec<Sighted>,
    pub shape: Shape,
    /// Whether the frames after the last stop could not be linked.
    pub broke: bool,
}

impl Stop {
    pub fn direction(&self) -> Vec3 {
        self.camera.position().normalize_or(Vec3::Z)
    }
}

impl Walk {
    pub fn recover(engine: &mut Engine, clip: &Clip, mut progress: impl FnMut(f64)) -> Result<Self> {
        let unusable = |reason: &str| Error::UnusableData(format!("the clip {reason}"));
        let is_small = |frame: &crate::data::ClipFrame| frame.pixels.width().min(frame.pixels.height()) < 64;
        if clip.frames.len() < FEWEST_FRAMES || is_small(&clip.frames[0]) {
            return Err(unusable(&format!("needs at least {FEWEST_FRAMES} frames of 64 pixels a side")));
        }
        clip.check_box()?;
        let mut tracks = Tracks::follow(engine, clip, |share| progress(0.6 * share))?;
        if tracks.frames.len() < FEWEST_FRAMES {
            return Err(unusable("does not move, or its first frames have too little in common to be tracked"));
        }
        let bundle = cameras::recover(engine, clip, &mut tracks, |share| progress(0.6 + 0.3 * share))?;
        let first_box = clip.first_box.scaled(clip.scale());
        let found = object::find(&bundle, &tracks.tracks, first_box, clip.azimuth.unwrap_or(0.0)).ok_or_else(|| {
            unusable("has too few tracks on the object; check its box, and walk around it in good light")
        })?;

        let shape = Shape::around(&found.hull);
        let stop = |(&frame, camera): (&usize, Camera)| Stop {
            frame,
            camera,
            bounding_box: camera.bounds(found.hull.iter().copied()),
        };
        let stops: Vec<Stop> = tracks.frames.iter().zip(found.cameras).map(stop).collect();
        let side = clip.frames[0].pixels.width().max(clip.frames[0].pixels.height()) as f32;
        let is_plausible =
            |stop: &Stop| stop.bounding_box.size().to_array().iter().all(|length| (4.0..4.0 * side).contains(length));
        if !stops.iter().all(is_plausible) {
            return Err(unusable("gave no plausible cameras; keep the whole object in view, and do not zoom"));
        }
        if stops.iter().all(|stop| degrees_between(stop.direction(), stops[0].direction()) < LEAST_TURN) {
            return Err(unusable(&format!("turns less than {LEAST_TURN} degrees about the object")));
        }
        Ok(Self { stops, points: found.points, shape, broke: tracks.broke })
    }
}
