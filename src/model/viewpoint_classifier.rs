//! Tells an object's azimuth from its box alone, by kernel ridge regression on its gradients and a linear one on its hues.

use glam::{Vec2, Vec4};
use nalgebra::{DVector, DVectorView};
use serde::{Deserialize, Serialize};

use super::validate::{Checked, check_table, not_negative, within};
use super::{CHANNELS, MAX_FILTER_SIDE, Table, rounded};

/// Training gives a response to so many azimuths, evenly spaced from 0.
pub(crate) const VIEWS: usize = 24;
const MAX_AXES: usize = 1024;
const MAX_VIEWS: usize = 360;

/// How a viewpoint classifier answers, and what its answers count for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ClassifierSettings {
    /// The kernel is `exp(sharpness * (cosine - 1))`.
    pub sharpness: f32,
    /// A sure heading from the hues is worth this much of a sure response.
    pub hue_weight: f32,
    /// The views within this many degrees of a peak refine it.
    pub peak_degrees: f32,
    /// Each counts by what its response has above this share of the peak's.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub peak_floor: f32,
    /// The score that a response of 1 is worth when views compete.
    pub score_weight: f32,
    /// The classifier's share in the final azimuth.
    pub azimuth_share: f32,
    /// How far from the components' estimate its peak is looked for.
    pub reach_degrees: f32,
}

fn is_zero(value: &f32) -> bool {
    *value == 0.0
}

impl Default for ClassifierSettings {
    fn default() -> Self {
        Self {
            sharpness: 2.4,
            hue_weight: 0.3,
            peak_degrees: 31.0,
            peak_floor: 0.4,
            score_weight: 6.0,
            azimuth_share: 0.8,
            reach_degrees: 20.0,
        }
    }
}

/// Settles each detection's viewpoint. Unlike the components, it need not tell objects from clutter.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ViewpointClassifier {
    /// How it answers.
    pub settings: ClassifierSettings,
    /// The columns and rows of cells that a box is stretched to.
    pub(crate) grid: [u32; 2],
    /// The mean of the objects' features, and then their principal axes.
    pub(crate) axes: Table,
    /// For each training object: its place along the axes, at unit length.
    pub(crate) exemplars: Table,
    /// For each training object: its weight for each view. The views are evenly spaced from azimuth 0.
    pub(crate) weights: Table,
    /// The mean of the objects' hues, and then their weights for the cosine and the sine of the azimuth.
    pub(crate) hues: Table,
}

impl ViewpointClassifier {
    /// For each view, what a box's features say: about 1 for a sure view, and 0 for a wrong one.
    pub(crate) fn responses(&self, gradients: &[f32]) -> DVector<f32> {
        let centred = DVectorView::from(gradients) - self.axes.column(0);
        let mut place = self.axes.columns(1, self.axes.ncols() - 1).tr_mul(&centred);
        place.try_normalize_mut(0.0);
        &self.weights * self.exemplars.tr_mul(&place).map(|cosine| self.kernel(cosine))
    }

    /// What a box's hues say of the cosine and the sine of its azimuth.
    pub(crate) fn heading(&self, hues: &[Vec4]) -> Vec2 {
        let centred = DVectorView::from(bytemuck::cast_slice::<_, f32>(hues)) - self.hues.column(0);
        [1, 2].map(|column| centred.dot(&self.hues.column(column))).into()
    }

    /// From the cosine of the angle between two places.
    pub(crate) fn kernel(&self, cosine: f32) -> f32 {
        (self.settings.sharpness * (cosine.min(1.0) - 1.0)).exp()
    }

    /// Rounds the tables as a model file stores them.
    pub(crate) fn round(&mut self) {
        self.named().into_iter().for_each(|(_, table)| *table = rounded(table));
    }

    pub(super) fn named(&mut self) -> [(&'static str, &mut Table); 4] {
        [
            ("view.axes", &mut self.axes),
            ("view.exemplars", &mut self.exemplars),
            ("view.weights", &mut self.weights),
            ("view.hues", &mut self.hues),
        ]
    }

    pub(super) fn check(&self) -> Checked {
        let ClassifierSettings {
            sharpness,
            hue_weight,
            peak_degrees,
            peak_floor,
            score_weight,
            azimuth_share,
            reach_degrees,
        } = self.settings;
        not_negative([
            sharpness,
            hue_weight,
            peak_degrees,
            peak_floor,
            score_weight,
            azimuth_share,
            1.0 - azimuth_share,
            reach_degrees,
        ])?;
        for side in self.grid {
            within("a side of the viewpoint classifier's grid", side as usize, 1, MAX_FILTER_SIDE as usize)?;
        }
        within("the viewpoint classifier's number of views", self.weights.nrows(), 1, MAX_VIEWS)?;
        let cells = (self.grid[0] * self.grid[1]) as usize;
        check_table("view.hues", &self.hues, 4 * cells, [3; 2])?;
        check_table("view.axes", &self.axes, cells * CHANNELS, [2, 1 + MAX_AXES])?;
        check_table("view.exemplars", &self.exemplars, self.axes.ncols() - 1, [1, 1 << 16])?;
        check_table("view.weights", &self.weights, self.weights.nrows(), [self.exemplars.ncols(); 2])
    }
}
