//! What a detector is asked for.

use std::ops::Range;

use crate::features::Pyramid;
use crate::geometry::{BoundingBox, Calibration};
use crate::model::{CELL_SIZE, Common, StarModel};
use crate::{Error, Result};

/// Past the coarsest level of any image.
const END_OCTAVE: i32 = 16;
/// The windows on an object may be larger or smaller than its box by this factor.
const WINDOW_SLACK: f32 = 1.25;
/// No object is found whose diagonal has fewer.
const FEWEST_PIXELS: f32 = 30.0;

/// The score that a detection must exceed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Threshold {
    /// Each model's own, which shows a person the objects and not the clutter.
    #[default]
    Default,
    /// Each model's low one, for a whole precision-recall curve.
    HighRecall,
    /// This score, for all models.
    Score(f32),
}

/// Settings of a `Detector`. Start from `default()`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct DetectOptions {
    /// The score that a detection must exceed.
    pub threshold: Threshold,
    /// Skips objects whose box has, on its longer side, fewer pixels. A large size saves a lot of time; for a small one,
    /// see `StarModel::small_image_pixels`.
    pub min_size: Option<f32>,
    /// Skips objects whose box has, on its longer side, more pixels.
    pub max_size: Option<f32>,
    /// Skips more windows, and with any model. It misses a few objects; the windows that it scores have their exact scores.
    pub fast: bool,
    /// Scores every window. Otherwise large models, and many together, skip those that are far from any promising one.
    pub exact: bool,
    /// With it, models that hold a mesh give each object's pose.
    pub camera: Option<Calibration>,
    /// The nearest and the farthest that such an object's centre is from the camera, in its mesh's units.
    pub distance: Option<[f32; 2]>,
    /// Narrows a rigid model's range of roll to this many degrees either way.
    pub roll: Option<f32>,
    /// Searches only this part of each image. Results are still in the whole image's pixels.
    pub region: Option<BoundingBox>,
    /// Keeps only so many of an image's best detections.
    pub top: Option<usize>,
    /// Adds what a tracker needs: weak detections, and each one's other views.
    pub(crate) for_tracking: bool,
}

impl DetectOptions {
    /// The defaults, with another threshold.
    pub fn with_threshold(threshold: Threshold) -> Self {
        Self { threshold, ..Self::default() }
    }

    /// Checks that the numbers make sense.
    pub fn validate(&self) -> Result<()> {
        let problem = if matches!(self.threshold, Threshold::Score(score) if score.is_nan()) {
            "the threshold is not a number"
        } else if self.min_size.into_iter().chain(self.max_size).any(|size| size.is_nan() || size < 0.0) {
            "an object size must be 0 or more"
        } else if self.min_size.zip(self.max_size).is_some_and(|(least, most)| least > most) {
            "the smallest object size is above the largest"
        } else if self.roll.is_some_and(|roll| !(0.0..=180.0).contains(&roll)) {
            "the roll must be from 0 to 180 degrees"
        } else if self.distance.is_some_and(|[near, far]| !(0.0..=far).contains(&near)) {
            "the distance must be NEAR,FAR, with 0 <= NEAR <= FAR"
        } else if self.region.is_some_and(|own| !(own.width() >= 1.0 && own.height() >= 1.0)) {
            "the region must be X1,Y1,X2,Y2 in pixels, not in shares, from its top left corner to its bottom right one"
        } else if self.fast && self.exact {
            "a search cannot be both fast and exact"
        } else if self.top == Some(0) {
            "the number of detections to keep must be 1 or more"
        } else if self.distance.is_some() && self.camera.is_none() {
            "a distance needs a camera, whose focal length turns it into a size in the image"
        } else {
            return self.camera.as_ref().map_or(Ok(()), Calibration::validate);
        };
        Err(Error::InvalidSetting(problem.into()))
    }

    /// Checks that a mesh with this diagonal can be seen at some wanted distance.
    pub(super) fn check_distance(&self, class: &str, diagonal: f32) -> Result<()> {
        let Some((camera, [near, far])) = self.camera.zip(self.distance) else { return Ok(()) };
        let pixels = camera.intrinsics.focal.max() * diagonal / near;
        let problem = if far < diagonal {
            format!("at a distance of {far} it would not fit into the picture")
        } else if pixels < FEWEST_PIXELS {
            format!("at a distance of {near} it would have {pixels:.1} pixels, too few to find it")
        } else {
            return Ok(());
        };
        Err(Error::InvalidSetting(format!(
            "the mesh of \"{class}\" measures {diagonal:.3} across, so {problem}; give the distance in the mesh's own units"
        )))
    }

    /// What is searched for must score above it.
    pub(super) fn threshold_for(&self, model: &Common) -> f32 {
        let wanted = self.sure_threshold(model);
        if self.for_tracking { wanted.min(wanted.midpoint(model.recall_threshold)) } else { wanted }
    }

    /// A detection that does not exceed it is weak, and can only continue a track.
    pub(super) fn sure_threshold(&self, model: &Common) -> f32 {
        match self.threshold {
            Threshold::Default => model.threshold,
            Threshold::HighRecall => model.recall_threshold,
            Threshold::Score(score) => score,
        }
    }

    /// The bounds on a window's longer side.
    pub(super) fn sizes(&self) -> [f32; 2] {
        [self.min_size.unwrap_or(0.0) / WINDOW_SLACK, self.max_size.unwrap_or(f32::INFINITY) * WINDOW_SLACK]
    }

    /// Whether a detection's box has a wanted size.
    pub(super) fn wants(&self, object: &BoundingBox) -> bool {
        self.admits(object.longer_side(), object.longer_side())
    }

    /// Whether a component's window on a level has a wanted size.
    fn allows(&self, model: &StarModel, component: usize, level: i32) -> bool {
        let cells = model.size_of(model.components[component].root).max_element();
        let size = cells as f32 * Pyramid::cell_pixels(level, model.interval);
        self.admits(size / WINDOW_SLACK, size * WINDOW_SLACK)
    }

    /// Whether some size from `smallest` to `largest` is wanted.
    pub(super) fn admits(&self, smallest: f32, largest: f32) -> bool {
        self.min_size.is_none_or(|least| largest >= least) && self.max_size.is_none_or(|most| smallest <= most)
    }

    /// The levels on which some component has a wanted size, in an image of so many pixels.
    pub(super) fn levels_in(&self, model: &StarModel, pixels: u64) -> Range<i32> {
        let is_wanted = |level: i32| (0..model.components.len()).any(|c| self.allows(model, c, level));
        match model.small_image_pixels {
            Some(most)
                if pixels <= most.into() || self.min_size.is_some_and(|least| least < smallest_window(model)) =>
            {
                levels_from(-(model.interval as i32), model.interval, is_wanted)
            }
            _ => self.levels_where(model, is_wanted),
        }
    }

    pub(super) fn levels_where(&self, model: &Common, is_wanted: impl Fn(i32) -> bool) -> Range<i32> {
        levels_from(model.finest_level(), model.interval, is_wanted)
    }
}

/// The longer side, in pixels, of the smallest window without the extra octave.
fn smallest_window(model: &StarModel) -> f32 {
    let sides = model.components.iter().map(|component| model.size_of(component.root).max_element());
    sides.min().unwrap_or(0) as f32 * CELL_SIZE as f32
}

fn levels_from(finest: i32, interval: u32, is_wanted: impl Fn(i32) -> bool) -> Range<i32> {
    let mut wanted = (finest..END_OCTAVE * interval as i32).filter(|&level| is_wanted(level));
    wanted.next().map_or(0..0, |first| first..wanted.next_back().unwrap_or(first) + 1)
}
