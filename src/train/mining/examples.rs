//! The examples that have been found so far, for delayed constraint generation.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::box_sample::BoxSample;
use crate::dpm::Hit;
use crate::geometry::BoundingBox;
use crate::model::StarModel;
use crate::solver::{self, Alternative, Block, Example, Solution, Vector};
use crate::train::scenes::scene::ObjectId;

/// Constraints that are this far from mattering are dropped. If they come back, mining finds them again.
const PRUNING_SLACK: f32 = 0.1;
/// Past this size, only the support vectors are kept.
const MAX_BYTES: usize = 1 << 30;

/// The SVM's C for an object, and for a background window.
#[derive(Clone, Copy)]
pub(crate) struct Costs {
    pub object: f32,
    pub background: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct PositiveKey {
    pub object: ObjectId,
    /// The component of a neighbouring view that learns from it too.
    pub borrower: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct WindowKey {
    scene: usize,
    component: usize,
    level: i32,
    position: [i32; 2],
}

impl WindowKey {
    pub fn new(scene: usize, hit: &Hit) -> Self {
        Self { scene, component: hit.component, level: hit.level, position: hit.position.into() }
    }
}

/// What mining found.
pub(crate) enum Finding {
    Positive(PositiveKey, Vector, Option<Placement>),
    /// With its loss.
    Constraint(ObjectId, Vector, f32),
    Background(WindowKey, Vector),
}

/// Which component took an object, and how its window and parts lay.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Placement {
    pub component: usize,
    pub sample: BoxSample,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Examples {
    positives: BTreeMap<PositiveKey, Example>,
    /// A window is one example, whatever placements its parts have had.
    background: BTreeMap<WindowKey, Example>,
    pub placements: BTreeMap<ObjectId, Placement>,
}

impl Examples {
    pub fn add(&mut self, finding: Finding, costs: Costs) {
        match finding {
            Finding::Positive(key, vector, placement) => {
                self.placements.extend(placement.map(|placement| (key.object, placement)));
                let example = self.positives.entry(key).or_insert_with(|| Example::new(None, costs.object));
                example.relabel(vector);
                example.add(Alternative::new(None, 1.0));
            }
            Finding::Constraint(object, vector, loss) => {
                if let Some(example) = self.positives.get_mut(&PositiveKey { object, borrower: None }) {
                    example.add(Alternative::new(Some(vector), loss));
                }
            }
            Finding::Background(key, vector) => {
                let example = self.background.entry(key).or_insert_with(|| Example::new(None, costs.background));
                example.add(Alternative::new(Some(vector), 1.0));
            }
        }
    }

    /// Optimises the weights, and then drops what no longer matters.
    pub fn solve(&mut self, weights: &mut [Block], tolerance: f64) -> Solution {
        let mut all: Vec<&mut Example> = self.positives.values_mut().chain(self.background.values_mut()).collect();
        let solution = solver::solve(weights, &mut all, tolerance);
        let slack =
            if all.iter().map(|example| example.bytes()).sum::<usize>() > MAX_BYTES { 0.0 } else { PRUNING_SLACK };
        all.iter_mut().for_each(|example| example.prune(slack));
        self.background.retain(|_, example| example.has_constraints());
        solution
    }

    /// The scenes and the windows of the background's examples, from the one that weighs most in the solution.
    pub fn hardest_negatives(&self, model: &StarModel) -> Vec<(usize, BoundingBox)> {
        let mut all: Vec<_> = self.background.iter().map(|(key, example)| (key, example.moved_mass())).collect();
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        let window =
            |key: &WindowKey| Hit::root(model, key.component, (0, key.level), key.position.into()).window(model);
        all.into_iter().map(|(key, _)| (key.scene, window(key))).collect()
    }

    /// Keeps only the placements.
    pub fn forget_features(&mut self) {
        (self.positives, self.background) = Default::default();
    }

    pub fn negatives(&self) -> usize {
        self.background.len()
    }
}
