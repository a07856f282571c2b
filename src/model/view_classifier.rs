//! Tells an object's azimuth from its box alone, by kernel ridge regression on its gradients and a linear one on its hues.

use glam::{Vec2, Vec4};
use nalgebra::{DVector, DVectorView};
use serde::{Deserialize, Serialize};

use super::table::Compact;
use super::validate::{Checked, check_table, within};
use super::{CHANNELS, MAX_FILTER_SIDE, Table};

/// How fast two objects' likeness falls with the angle between their places.
const SHARPNESS: f32 = 2.4;
const MAX_AXES: usize = 1024;
const MAX_VIEWS: usize = 360;

/// What a model needs for a second look at each detection's viewpoint.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ViewClassifier {
    /// The columns and rows of cells that a box is stretched to.
    pub(crate) grid: [u32; 2],
    /// The mean of the objects' features, and then their principal axes.
    #[serde(skip)]
    pub(crate) axes: Table,
    /// For each training object: its place along the axes, at unit length.
    #[serde(skip)]
    pub(crate) exemplars: Table,
    /// For each training object: its weight for each view. The views are evenly spaced from azimuth 0.
    #[serde(skip)]
    pub(crate) weights: Table,
    /// The mean of the objects' hues, and then their weights for the cosine and the sine of the azimuth.
    #[serde(skip)]
    pub(crate) hues: Table,
}

impl ViewClassifier {
    /// For each view, what a box's features say: about 1 for a sure view, and 0 for a wrong one.
    pub(crate) fn responses(&self, gradients: &[f32]) -> DVector<f32> {
        let centred = DVectorView::from(gradients) - self.axes.column(0);
        let mut place = self.axes.columns(1, self.axes.ncols() - 1).tr_mul(&centred);
        place.try_normalize_mut(0.0);
        &self.weights * self.exemplars.tr_mul(&place).map(Self::likeness)
    }

    /// What a box's hues say of the cosine and the sine of its azimuth.
    pub(crate) fn heading(&self, hues: &[Vec4]) -> Vec2 {
        let centred = DVectorView::from(bytemuck::cast_slice::<_, f32>(hues)) - self.hues.column(0);
        [1, 2].map(|column| centred.dot(&self.hues.column(column))).into()
    }

    /// The kernel, from the cosine of the angle between two places.
    pub(crate) fn likeness(cosine: f32) -> f32 {
        (SHARPNESS * (cosine.min(1.0) - 1.0)).exp()
    }

    /// Rounds the tables as a model file stores them.
    pub(crate) fn round(&mut self) {
        self.named().into_iter().for_each(|(_, table)| *table = Compact::of(table).table(table.nrows()));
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
        for side in self.grid {
            within("a side of the view classifier's grid", side as usize, 1, MAX_FILTER_SIDE as usize)?;
        }
        within("the view classifier's number of views", self.weights.nrows(), 1, MAX_VIEWS)?;
        let cells = (self.grid[0] * self.grid[1]) as usize;
        check_table("view.hues", &self.hues, 4 * cells, [3; 2])?;
        check_table("view.axes", &self.axes, cells * CHANNELS, [2, 1 + MAX_AXES])?;
        check_table("view.exemplars", &self.exemplars, self.axes.ncols() - 1, [1, 1 << 16])?;
        check_table("view.weights", &self.weights, self.weights.nrows(), [self.exemplars.ncols(); 2])
    }
}
