//! One example: a ground truth and its constraints, which share a slack.

use serde::{Deserialize, Serialize};

use super::{Block, Vector};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Alternative {
    /// `None` is the zero vector: nothing is detected.
    pub vector: Option<Vector>,
    pub loss: f32,
    pub(super) mass: f32,
    /// The loss plus the score, as last computed.
    pub(super) value: f32,
    pub(super) squared_norm: f32,
}

impl Alternative {
    pub fn new(vector: Option<Vector>, loss: f32) -> Self {
        let squared_norm = vector.as_ref().map_or(0.0, |vector| vector.dot(vector));
        Self { vector, loss, mass: 0.0, value: 0.0, squared_norm }
    }

    pub(super) fn block(&self) -> Option<usize> {
        self.vector.as_ref().map(|vector| vector.block)
    }

    /// `weights` starts at block number `first_block`.
    pub(super) fn rescore(&mut self, weights: &[Block], first_block: usize) {
        self.value =
            self.loss + self.vector.as_ref().map_or(0.0, |vector| weights[vector.block - first_block].score(vector));
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Example {
    /// The first is the ground truth. The masses add up to the example's cost.
    pub(super) alternatives: Vec<Alternative>,
}

impl Example {
    pub fn new(truth: Option<Vector>, cost: f32) -> Self {
        Self { alternatives: vec![Alternative { mass: cost, ..Alternative::new(truth, 0.0) }] }
    }

    /// Replaces the ground truth. The masses stay, as a warm start.
    pub fn relabel(&mut self, truth: Vector) {
        self.alternatives[0] = Alternative { mass: self.alternatives[0].mass, ..Alternative::new(Some(truth), 0.0) };
    }

    /// Adds a constraint, unless it is there.
    pub fn add(&mut self, constraint: Alternative) {
        if self
            .alternatives
            .iter()
            .all(|known| known.squared_norm != constraint.squared_norm || known.vector != constraint.vector)
        {
            self.alternatives.push(constraint);
        }
    }

    /// What its constraints hold: how much it weighs in the solution.
    pub fn moved_mass(&self) -> f32 {
        self.alternatives[1..].iter().map(|constraint| constraint.mass).sum()
    }

    pub fn has_constraints(&self) -> bool {
        self.alternatives.len() > 1
    }

    pub fn bytes(&self) -> usize {
        self.alternatives.iter().flat_map(|alternative| &alternative.vector).map(Vector::bytes).sum()
    }

    /// After a solve: drops the constraints that have no mass and are more than `slack` below the best alternative.
    /// Those without a vector cost nothing, and stay.
    pub fn prune(&mut self, slack: f32) {
        let (floor, mut is_truth) = (self.best_value() - slack, true);
        self.alternatives
            .retain(|a| std::mem::take(&mut is_truth) || a.mass > 0.0 || a.value >= floor || a.vector.is_none());
    }

    pub(super) fn best_value(&self) -> f32 {
        self.alternatives.iter().map(|alternative| alternative.value).fold(f32::MIN, f32::max)
    }

    /// The example's share of the objective, and of the duality gap.
    pub(super) fn loss_and_gap(&self) -> [f64; 2] {
        let best = self.best_value();
        let cost: f32 = self.alternatives.iter().map(|alternative| alternative.mass).sum();
        let gap: f32 = self.alternatives.iter().map(|alternative| alternative.mass * (best - alternative.value)).sum();
        [cost * (best - self.alternatives[0].value), gap].map(f64::from)
    }
}
