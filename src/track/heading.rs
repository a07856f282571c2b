//! Settles which way a track faces. Every azimuth stays a hypothesis, with the score of the best history that leads to it.

use super::motion::Course;
use crate::Detection;
use crate::geometry::azimuth_distance;

const BINS: usize = 36;
/// Scores are in the model's units. No frame's looks count against an azimuth by more than this.
const MOST_DOUBT: f32 = 1.0;
/// An azimuth that is so many degrees from a detection's view loses 1.
const VIEW_DEGREES: f32 = 45.0;
/// Likewise for a turn within a step of up to so many seconds.
const TURN_DEGREES: f32 = 22.0;
const STEP_SECONDS: f32 = 0.2;
/// No turn costs more, so a track that started wrongly recovers.
const FLIP_COST: f32 = 12.0;
/// What facing against its course costs an object in each frame, unless its view leads by the second number: it may be
/// reversing, or on a conveyor.
const COURSE_WEIGHT: f32 = 1.5;
const CLEAR_MARGIN: f32 = 1.5;
/// The reported azimuth jumps only to one that scores this much better.
const HYSTERESIS: f32 = 1.0;
/// A view agrees with an azimuth that is within so many degrees.
const AGREEING_DEGREES: f32 = 60.0;

pub(super) struct Heading {
    /// For each bin. The best is 0.
    scores: [f32; BINS],
    reported: Option<f32>,
}

impl Default for Heading {
    fn default() -> Self {
        Self { scores: [0.0; BINS], reported: None }
    }
}

fn azimuth_of(bin: usize) -> f32 {
    bin as f32 * 360.0 / BINS as f32
}

impl Heading {
    /// The detection in that of its views which agrees with the track. If none does, it gets the track's azimuth, and
    /// loses its parts. `seconds` have passed since the last one.
    pub fn settle(&mut self, mut detection: Detection, seconds: f32, course: Option<Course>) -> Detection {
        if detection.azimuth.is_none() {
            return detection;
        }
        let course = course.filter(|_| detection.view_margin < Some(CLEAR_MARGIN));
        let mut views = std::mem::take(&mut detection.trace.other_views);
        views.insert(0, (0.0, detection.clone()));
        let degrees_off = |view: &Detection, azimuth: f32| azimuth_distance(view.azimuth.unwrap_or_default(), azimuth);
        let doubt =
            |(lack, view): &(f32, Detection), azimuth| lack + (degrees_off(view, azimuth) / VIEW_DEGREES).powi(2);
        let azimuth = self.update(seconds, |azimuth| {
            let against = |own: Course| own.certainty * (1.0 - (azimuth - own.azimuth).to_radians().cos()) / 2.0;
            let looks = views.iter().map(|view| doubt(view, azimuth)).fold(MOST_DOUBT, f32::min);
            looks + COURSE_WEIGHT * course.map_or(0.0, against)
        });
        views.retain(|(_, view)| degrees_off(view, azimuth) <= AGREEING_DEGREES);
        match views.into_iter().min_by(|a, b| doubt(a, azimuth).total_cmp(&doubt(b, azimuth))) {
            Some((_, view)) => Detection { trace: detection.trace, ..view },
            None => Detection { azimuth: Some(azimuth), parts: Vec::new(), box3d: None, camera: None, ..detection },
        }
    }

    /// A step of the Viterbi algorithm. It gives the azimuth to report.
    fn update(&mut self, seconds: f32, cost: impl Fn(f32) -> f32) -> f32 {
        let (before, reach) = (self.scores, TURN_DEGREES * (seconds / STEP_SECONDS).max(1.0).sqrt());
        for (bin, score) in self.scores.iter_mut().enumerate() {
            let from =
                |other: usize| before[other] - (azimuth_distance(azimuth_of(other), azimuth_of(bin)) / reach).powi(2);
            *score = (0..BINS).map(from).fold(-FLIP_COST, f32::max) - cost(azimuth_of(bin));
        }
        let best = self.scores.into_iter().fold(f32::MIN, f32::max);
        self.scores = self.scores.map(|score| score - best);
        let merit = |&bin: &usize| {
            let is_jump = self.reported.is_some_and(|last| azimuth_distance(last, azimuth_of(bin)) > AGREEING_DEGREES);
            self.scores[bin] - HYSTERESIS * f32::from(is_jump)
        };
        let bin = (0..BINS).max_by(|a, b| merit(a).total_cmp(&merit(b))).unwrap_or(0);
        *self.reported.insert(azimuth_of(bin))
    }
}
