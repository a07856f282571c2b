//! Tells a box's class, how well it fits the object, and how to move it, by kernel ridge regression.

use glam::Vec4;
use nalgebra::{DVector, DVectorView};
use serde::{Deserialize, Serialize};

use super::validate::{Checked, check_table, not_negative, sane, within};
use super::{CHANNELS, Table, VIEWS};

/// A box and its surroundings are stretched to a square of so many cells. The box takes this share of its side.
pub(crate) const BOX_CELLS: u32 = 10;
pub(crate) const BOX_SHARE: f32 = 0.7;
/// The numbers that describe it: HOG, colours, textures and each cell's contrast.
pub(crate) const BOX_FEATURES: [usize; 4] = [BOX_CELLS.pow(2) as usize * CHANNELS, 300, 147, BOX_CELLS.pow(2) as usize];
/// A shift for each of `x1`, `y1`, `x2` and `y2`.
pub(crate) const EDGES: usize = 4;
const MAX_AXES: usize = 1024;
const MAX_CLASSES: usize = 16;

/// Which boxes are classified, and what the answer counts for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct BoxSettings {
    /// The best so many for each megapixel, counting at least half of one; and all above the score.
    pub density: f32,
    pub sure_score: f32,
    /// A detection's score is the bias, with the components' score and the class's response so weighted.
    pub score_weight: f32,
    pub response_weight: f32,
    pub bias: f32,
}

/// A second stage for the boxes that the components propose. It sees colour, and may serve several classes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BoxClassifier {
    pub settings: BoxSettings,
    /// The principal axes of the features. The kernel is `exp(-d²)` for a distance `d` along them.
    pub axes: Table,
    /// The mean of the training boxes' places along the axes, and then some of those places less the mean.
    pub centres: Table,
    /// For each centre, its weight for each edge and then for each class.
    pub weights: Table,
}

/// What a box classifier or a verifier says of a box.
pub(crate) struct BoxPrediction {
    /// The index of its likeliest class.
    pub label: usize,
    /// About 1 for a close box on such an object, and 0 for a poor box or for background.
    pub response: f32,
    /// For its edges, as shares of its width and height.
    pub shifts: Vec4,
    /// What each view adds to the score of a window that has it.
    pub views: Option<[f32; VIEWS]>,
}

impl BoxPrediction {
    /// From a number for each edge, and then for each class.
    pub(super) fn new(outputs: &[f32]) -> Self {
        let (label, response) = DVectorView::from(&outputs[EDGES..]).argmax();
        Self { label, response, shifts: Vec4::from_slice(outputs), views: None }
    }
}

impl BoxSettings {
    pub(super) fn check(self) -> Checked {
        not_negative([self.density, self.score_weight, self.response_weight])?;
        sane([self.sure_score, self.bias])
    }
}

impl BoxClassifier {
    pub fn classes(&self) -> usize {
        self.weights.nrows() - EDGES
    }

    /// One box at a time, so that a result does not depend on the others by its rounding.
    pub fn predict(&self, features: &[f32]) -> BoxPrediction {
        let place = self.axes.tr_mul(&DVectorView::from(features)) - self.centres.column(0);
        let mut away = place.clone();
        let kernel = self.centres.column_iter().skip(1).map(|centre| {
            place.sub_to(&centre, &mut away);
            (-away.dot(&away)).exp()
        });
        BoxPrediction::new((&self.weights * DVector::from_iterator(self.weights.ncols(), kernel)).as_slice())
    }

    pub(super) fn check(&self, label: usize) -> Checked {
        self.settings.check()?;
        check_table("box.axes", &self.axes, BOX_FEATURES.iter().sum(), [1, MAX_AXES])?;
        check_table("box.centres", &self.centres, self.axes.ncols(), [2, 1 << 16])?;
        within("the width of \"box.weights\"", self.weights.nrows(), EDGES + 1, EDGES + MAX_CLASSES)?;
        check_table("box.weights", &self.weights, self.weights.nrows(), [self.centres.ncols() - 1; 2])?;
        within("its place among the box classifier's classes", label, 0, self.classes() - 1)
    }
}
