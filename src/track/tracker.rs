//! A detector with a memory.

use super::tracks::Tracks;
use crate::geometry::Calibration;
use crate::{AsImageView, Detection, Detector, Error, ImageView, Result};

/// While poses are followed, every so many frames are searched for new objects.
const SEARCH_INTERVAL: u32 = 20;
/// A live source drops frames meanwhile. So the next search waits this many times the gap that the last one left.
const REST: f64 = 4.0;
const USUAL_STEP: f64 = 0.04;

/// Finds objects in the frames of a video, and gives each its `Detection::track`.
///
/// It reports all that its detector would, and weaker detections that continue a track. A track's azimuth is settled
/// from its history and its motion, and a mesh's pose is refined from that in the frame before.
pub struct Tracker {
    detector: Detector,
    tracks: Tracks,
    frames_since_search: u32,
    /// In seconds.
    rest_left: f64,
}

impl Tracker {
    /// With the detector's models and options.
    pub fn new(mut detector: Detector) -> Self {
        Self { tracks: Tracks::new(detector.start_tracking()), detector, frames_since_search: 0, rest_left: 0.0 }
    }

    /// As `Detector::set_camera`.
    pub fn set_camera(&mut self, camera: Calibration) -> Result<()> {
        self.detector.set_camera(camera)
    }

    /// Ends all tracks, as another video needs. No id is used again.
    pub fn reset(&mut self) {
        self.tracks.clear();
    }

    /// For a frame that has no time of its own: a 25th of a second after the last.
    pub fn next_time(&self) -> f64 {
        self.tracks.time + USUAL_STEP
    }

    /// The objects in the next frame, best first. `time` is in seconds. A frame of another size ends all tracks, and so
    /// does one that is over a second earlier than the last.
    pub fn track(&mut self, image: &impl AsImageView, time: f64) -> Result<Vec<Detection>> {
        let image = image.as_view();
        check_time(time)?;
        let step = (time - self.tracks.time).abs();
        self.rest_left = if self.frames_since_search == 0 { REST * step } else { self.rest_left - step };
        self.tracks.advance(image, time);
        let leads = self.tracks.leads();
        let is_due = leads.is_empty() || (self.frames_since_search + 1 >= SEARCH_INTERVAL && self.rest_left <= 0.0);
        let found = self.detector.follow(image, &leads, is_due)?;
        self.frames_since_search = if is_due { 0 } else { self.frames_since_search + 1 };
        Ok(self.tracks.update(found))
    }

    /// Like `track`, for frames with their times. Unless poses are followed, it reads ahead and keeps the GPU busy, as
    /// `Detector::detect_stream` does.
    pub fn track_stream<'a, I: AsImageView + 'a>(
        &'a mut self,
        frames: impl IntoIterator<Item = Result<(I, f64)>> + 'a,
    ) -> Box<dyn Iterator<Item = Result<(I, Vec<Detection>)>> + 'a> {
        let frames = frames.into_iter().map(|frame| {
            let (image, time) = frame?;
            check_time(time).map(|()| Timed { image, time })
        });
        if self.detector.gives_poses() {
            return Box::new(frames.map(|frame| {
                let Timed { image, time } = frame?;
                self.track(&image, time).map(|found| (image, found))
            }));
        }
        Box::new(self.detector.detect_stream(frames).map(|result| {
            let (Timed { image, time }, found) = result?;
            self.tracks.advance(image.as_view(), time);
            Ok((image, self.tracks.update(found)))
        }))
    }
}

struct Timed<I> {
    image: I,
    time: f64,
}

impl<I: AsImageView> AsImageView for Timed<I> {
    fn as_view(&self) -> ImageView<'_> {
        self.image.as_view()
    }
}

fn check_time(time: f64) -> Result<()> {
    if time.is_finite() { Ok(()) } else { Err(Error::InvalidSetting("a frame's time must be a number".into())) }
}
