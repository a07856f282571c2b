//! Where a track's box will be, and which way its object travels.

use std::collections::VecDeque;
use std::sync::Arc;

use glam::{Mat2, Vec2, Vec4, Vec4Swizzles};

use super::thumbnail::Thumbnail;
use crate::geometry::{BoundingBox, Calibration, wrap_azimuth};

/// Standard deviations in box sizes: of a detection, of a new track's speed a second, and of how much that changes in one.
const DETECTION_NOISE: f32 = 0.06;
const FIRST_SPEED: f32 = 3.0;
const SPEED_CHANGE: f32 = 1.5;
/// A box is expected to keep at least this share of its size.
const LEAST_SIZE: f32 = 0.5;
/// A course is taken over up to so many seconds and places.
const PATH_SECONDS: f64 = 1.0;
const PATH_PLACES: usize = 120;
const YOUNG_SECONDS: f64 = 0.3;
/// A course starts to count after a way of so many box sizes across the picture, and counts in full after the second.
const WAYS: [f32; 2] = [0.1, 0.4];
/// A box's height also changes as its object turns, by about this share.
const HEIGHT_NOISE: f32 = 0.15;
/// In degrees, for models that tell none.
const USUAL_ELEVATION: f32 = 15.0;

/// A Kalman filter with constant speeds, for a box's centre and size. All four have one covariance.
pub(super) struct BoxFilter {
    state: Vec4,
    /// In pixels a second.
    speed: Vec4,
    /// Of a coordinate and its speed, in box sizes.
    covariance: Mat2,
}

fn coordinates(own: BoundingBox) -> Vec4 {
    (Vec2::from(own.centre()), own.size()).into()
}

impl BoxFilter {
    pub fn new(first: BoundingBox) -> Self {
        let covariance = Mat2::from_diagonal(Vec2::new(1.0, FIRST_SPEED.powi(2)));
        Self { state: coordinates(first), speed: Vec4::ZERO, covariance }
    }

    /// So many seconds after the last update.
    pub fn expected(&self, seconds: f32) -> BoundingBox {
        let state = self.state + self.speed * seconds;
        BoundingBox::around(state.xy(), state.zw().max(LEAST_SIZE * self.state.zw()))
    }

    pub fn update(&mut self, seen: BoundingBox, seconds: f32) {
        let step = Mat2::from_cols(Vec2::X, Vec2::new(seconds, 1.0));
        let drift = Mat2::from_cols_array(&[seconds.powi(2) / 3.0, seconds / 2.0, seconds / 2.0, 1.0]) * seconds;
        let prior = step * self.covariance * step.transpose() + drift * SPEED_CHANGE.powi(2);
        let (gain, expected) =
            (prior.x_axis / (prior.x_axis.x + DETECTION_NOISE.powi(2)), coordinates(self.expected(seconds)));
        let surprise = coordinates(seen) - expected;
        (self.state, self.speed) = (expected + gain.x * surprise, self.speed + gain.y * surprise);
        self.covariance = prior - Mat2::from_cols(gain * prior.x_axis.x, gain * prior.y_axis.x);
    }
}

/// The azimuth of an object that faces the way that it travels.
#[derive(Clone, Copy)]
pub(super) struct Course {
    pub azimuth: f32,
    /// From 0 to 1.
    pub certainty: f32,
}

/// A track's latest boxes, with their times and frames.
#[derive(Default)]
pub(super) struct Path(VecDeque<(f64, BoundingBox, Arc<Thumbnail>)>);

impl Path {
    pub fn push(&mut self, time: f64, own: BoundingBox, frame: &Arc<Thumbnail>) {
        while self.0.len() >= PATH_PLACES || self.0.get(1).is_some_and(|(then, ..)| time - then >= PATH_SECONDS) {
            self.0.pop_front();
        }
        self.0.push_back((time, own, frame.clone()));
    }

    /// `None` unless the object has moved and the camera has not. `previous` is the frame before the last box's.
    pub fn course(&self, elevation: Option<f32>, previous: &Thumbnail) -> Option<Course> {
        let ((start, from, first), (now, to, last)) = (self.0.front()?, self.0.back()?);
        let size = (from.area() * to.area()).powf(0.25);
        let [low, high] = [0, 1].map(|corner| to.corners()[corner] - from.corners()[corner]);
        // Both edges must move one way: an object that turns, or is cut off, moves one or moves them apart.
        let shift = Vec2::select((low * high).cmpgt(Vec2::ZERO), low.midpoint(high), Vec2::ZERO) / size;
        let growth = (to.height() / from.height()).ln();
        let certainty = (shift.length().max(growth.abs() - HEIGHT_NOISE) - WAYS[0]) / (WAYS[1] - WAYS[0]);
        let course = |shift: Vec2, growth: f32, certainty: f32| {
            let nearness = size / Calibration::guessed(last.size).intrinsics.focal.x;
            Course { azimuth: azimuth_of_step(shift, growth, nearness, elevation), certainty: certainty.min(1.0) }
        };
        // A young track's boxes have not come far yet, but its pixels show where it came from.
        if certainty < 1.0
            && now - start < YOUNG_SECONDS
            && previous.size == last.size
            && let Some(shift) = last.shift_since(previous, *to)
            && last.is_still_since(previous, [*to, to.shifted((-shift).into())])
        {
            return Some(course(shift / size, 0.0, 1.0));
        }
        (certainty > 0.0 && last.is_still_since(first, [*from, *to])).then(|| course(shift, growth, certainty))
    }
}

/// Of an object on level ground whose box shifts by so many of its sizes, and whose height grows by this logarithm.
/// `nearness` is its size over its distance.
fn azimuth_of_step(shift: Vec2, growth: f32, nearness: f32, elevation: Option<f32>) -> f32 {
    // A step away from the camera raises the box and shrinks it. This is the least-squares step for both.
    let (rise, run) = elevation.unwrap_or(USUAL_ELEVATION).to_radians().sin_cos();
    let noise = Vec2::new(DETECTION_NOISE, HEIGHT_NOISE);
    let (effect, seen) = (Vec2::new(rise, run * nearness) / noise, -Vec2::new(shift.y, growth) / noise);
    wrap_azimuth((-shift.x).atan2(-effect.dot(seen) / effect.length_squared()).to_degrees())
}
