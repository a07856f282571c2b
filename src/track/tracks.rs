//! The objects that are being followed, from their first detection until they have been gone for a while.

use std::sync::Arc;

use super::association::{Candidate, associate};
use super::heading::Heading;
use super::motion::{BoxFilter, Path};
use super::thumbnail::Thumbnail;
use crate::detect::Lead;
use crate::rigid::Posed;
use crate::{Detection, ImageView};

/// A track ends once it has been missed both for so many seconds and in so many frames.
const PATIENCE_SECONDS: f64 = 1.5;
const PATIENCE_FRAMES: u32 = 5;
/// Likewise for one that has had only weak detections.
const TENTATIVE_FRAMES: u32 = 2;
/// A pose is no longer followed once it has been weak in so many frames in a row.
const MOST_WEAK_POSES: u32 = 10;
/// Times may go back by this many seconds, as in a damaged stream, and a step counts as at least the second number.
const MOST_REWIND: f64 = 1.0;
const LEAST_STEP: f64 = 1e-3;

pub(crate) struct Tracks {
    all: Vec<Track>,
    last_id: u64,
    top: Option<usize>,
    /// The present frame's, on the caller's clock and on one that never goes back.
    pub time: f64,
    clock: f64,
    /// The frame before, and the present one.
    frames: [Arc<Thumbnail>; 2],
}

struct Track {
    /// Its `track` is set from the first detection that is not weak. Until then, the track only gathers history.
    last: Detection,
    seen_at: f64,
    /// Frames since then.
    missed: u32,
    /// Its latest detections that were all weak.
    weak_run: u32,
    /// The pose before the last, and its time.
    earlier: Option<(Posed, f64)>,
    filter: BoxFilter,
    path: Path,
    heading: Heading,
}

impl Tracks {
    /// A frame gives up to `top` detections.
    pub fn new(top: Option<usize>) -> Self {
        Self { all: Vec::new(), last_id: 0, top, time: 0.0, clock: 0.0, frames: Default::default() }
    }

    pub fn clear(&mut self) {
        (self.all, self.frames) = Default::default();
    }

    /// Goes on to the next frame.
    pub fn advance(&mut self, image: ImageView<'_>, time: f64) {
        if image.size() != self.frames[1].size || time < self.time - MOST_REWIND {
            self.clear();
        }
        self.clock += (time - self.time).clamp(LEAST_STEP, 2.0 * PATIENCE_SECONDS);
        (self.time, self.frames) = (time, [self.frames[1].clone(), Arc::new(Thumbnail::of(image))]);
        self.all.retain(|track| match track.last.track {
            Some(_) => track.missed < PATIENCE_FRAMES || self.clock - track.seen_at < PATIENCE_SECONDS,
            None => track.missed <= TENTATIVE_FRAMES,
        });
    }

    /// The objects that had a pose in the frame before.
    pub fn leads(&self) -> Vec<Lead<'_>> {
        let is_lead = |Track { last, missed, weak_run, .. }: &&Track| {
            *missed == 0 && *weak_run < MOST_WEAK_POSES && last.track.and(last.trace.posed).is_some()
        };
        let leads = self.all.iter().filter(is_lead).map(|Track { last, seen_at, earlier, .. }| {
            let earlier = earlier.map(|(pose, time)| (pose, ((self.clock - seen_at) / (seen_at - time)) as f32));
            Lead { last, earlier }
        });
        leads.collect()
    }

    /// Takes the present frame's detections, best first, and gives those to report.
    pub fn update(&mut self, found: Vec<Detection>) -> Vec<Detection> {
        let candidates = self.all.iter().map(|Track { last, filter, seen_at, missed, .. }| Candidate {
            last,
            expected: filter.expected((self.clock - seen_at) as f32),
            missed: *missed,
        });
        let owners = associate(&candidates.collect::<Vec<_>>(), &found);
        self.all.iter_mut().for_each(|track| track.missed += 1);
        let mut reported = Vec::new();
        for (detection, owner) in found.into_iter().zip(owners) {
            let track = match owner {
                Some(index) => &mut self.all[index],
                None => self.all.push_mut(Track::new(&detection, self.clock)),
            };
            track.see(detection, self.clock, &self.frames);
            if track.last.track.is_none()
                && !track.last.trace.is_weak
                && self.top.is_none_or(|top| reported.len() < top)
            {
                self.last_id += 1;
                track.last.track = Some(self.last_id);
            }
            reported.extend(track.last.track.map(|_| Detection { trace: Default::default(), ..track.last.clone() }));
        }
        reported.truncate(self.top.unwrap_or(usize::MAX));
        reported
    }
}

impl Track {
    fn new(first: &Detection, time: f64) -> Self {
        let (filter, path, heading) = (BoxFilter::new(first.bounding_box), Path::default(), Heading::default());
        Self { last: Detection::default(), seen_at: time, missed: 0, weak_run: 0, earlier: None, filter, path, heading }
    }

    fn see(&mut self, mut detection: Detection, time: f64, [previous, present]: &[Arc<Thumbnail>; 2]) {
        let seconds = (time - self.seen_at) as f32;
        self.filter.update(detection.bounding_box, seconds);
        self.path.push(time, detection.bounding_box, present);
        // A pose is settled by following it, and a symmetric object has no front.
        if detection.trace.posed.is_none() && detection.azimuth_period.is_none() {
            let course = self.path.course(detection.elevation, previous);
            detection = self.heading.settle(detection, seconds, course);
        }
        self.weak_run = if detection.trace.is_weak { self.weak_run.saturating_add(1) } else { 0 };
        self.earlier = self.last.trace.posed.filter(|_| self.missed == 1).map(|pose| (pose, self.seen_at));
        (self.last, self.seen_at, self.missed) = (Detection { track: self.last.track, ..detection }, time, 0);
    }
}
