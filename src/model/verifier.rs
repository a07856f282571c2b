//! A linear head on a pretrained network's features. It tells a box's class, how well it fits, how to move it, and its view.

use nalgebra::DVectorView;
use serde::{Deserialize, Serialize};

use super::box_classifier::{BoxPrediction, BoxSettings, EDGES};
use super::validate::{Checked, check_table, not_negative, sane};
use super::{Table, VIEWS};

/// The model hub's name for the network.
pub(crate) const NETWORK: &str = "facebook/dinov2-small";
pub(crate) const TOKEN_WIDTH: usize = 384;
/// The features are the class token, and the others pooled to a square with this side.
pub(crate) const POOLED_SIDE: usize = 4;
const FEATURES: usize = (1 + POOLED_SIDE.pow(2)) * TOKEN_WIDTH;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct VerifierSettings {
    pub network: String,
    pub boxes: BoxSettings,
    /// It takes the place of the model's own.
    pub threshold: f32,
    /// A box that would keep more IoU with itself is not moved.
    pub steady_overlap: f32,
    /// The score that a response of 1 is worth when views compete, if it tells views.
    pub view_weight: Option<f32>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Verifier {
    pub settings: VerifierSettings,
    /// A column for each edge, each class and each view. The biases are one row.
    pub weights: Table,
    pub biases: Table,
}

impl Verifier {
    pub fn predict(&self, features: &[f32]) -> BoxPrediction {
        let outputs = self.weights.tr_mul(&DVectorView::from(features)) + self.biases.transpose();
        let (own, views) = outputs.as_slice().split_at(outputs.len() - self.views());
        let views = self.settings.view_weight.map(|weight| std::array::from_fn(|view| weight * views[view]));
        BoxPrediction { views, ..BoxPrediction::new(own) }
    }

    fn views(&self) -> usize {
        self.settings.view_weight.map_or(0, |_| VIEWS)
    }

    pub(super) fn check(&self, classes: usize) -> Checked {
        let VerifierSettings { network, boxes, threshold, steady_overlap, view_weight } = &self.settings;
        if network != NETWORK {
            return Err(format!("its verifier's network {network:?} needs a newer dpm3d"));
        }
        boxes.check()?;
        sane([*threshold])?;
        not_negative(view_weight.iter().copied().chain([*steady_overlap]))?;
        let outputs = [EDGES + classes + self.views(); 2];
        check_table("verifier.weights", &self.weights, FEATURES, outputs)?;
        check_table("verifier.biases", &self.biases, 1, outputs)
    }
}
