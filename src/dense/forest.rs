//! Section 4: a random forest for each part, over the cells of a window.

use fastrand::Rng;
use glam::IVec2;

use crate::features::CellGrid;
use crate::model::CHANNELS;
use crate::model::dense::{DEPTH, LEAVES};

/// Splits that are tried at a node, each on at most this many windows of each kind.
const TRIES: usize = 160;
const TRIAL_WINDOWS: usize = 300;
/// A leaf's probability is drawn towards a half by this many windows of each kind.
const SMOOTHING: f32 = 1.0;

/// The features of a window, cell by cell.
pub(crate) type Window = Vec<u16>;

pub(crate) fn window(grid: &CellGrid, centre: IVec2, side: i32) -> Window {
    crate::geometry::Area::new(centre - side / 2, centre + side / 2 + 1)
        .positions()
        .flat_map(|at| *grid.cell(at))
        .collect()
}

/// Where a feature of a window is: its cell's offset from the centre, and its channel.
pub(super) fn feature_place(feature: usize, side: i32) -> (IVec2, usize) {
    let cell = (feature / CHANNELS) as i32;
    (IVec2::new(cell % side, cell / side) - side / 2, feature % CHANNELS)
}

/// One tree's share of the model's tables.
pub(crate) struct Tree<'a> {
    pub splits: &'a mut [[f32; 3]],
    pub leaves: &'a mut [[f32; 2]],
}

fn difference(window: &[u16], [a, b, _]: [f32; 3]) -> f32 {
    f32::from(window[a as usize]) - f32::from(window[b as usize])
}

/// The leaf that a window ends in.
pub(crate) fn leaf(splits: &[[f32; 3]], window: &[u16]) -> usize {
    (0..DEPTH).fold(1, |node, _| 2 * node + usize::from(difference(window, splits[node]) > splits[node][2])) - LEAVES
}

/// The probability of the part in each leaf of a tree, were parts as common as other windows.
pub(crate) fn probabilities(leaves: &[[f32; 2]]) -> impl Iterator<Item = f32> {
    let [parts, others] = [0, 1].map(|kind| leaves.iter().map(|leaf| leaf[kind].max(0.0)).sum::<f32>().max(1.0));
    let probability = move |&[part, other]: &[f32; 2]| {
        let [part, other] = [part * others / parts, other].map(|count| count.max(0.0) + SMOOTHING);
        part / (part + other)
    };
    leaves.iter().map(probability)
}

impl Tree<'_> {
    /// Chooses new splits, and forgets the counts. `windows` are those of the part, and the others.
    pub fn grow(&mut self, windows: [&[Window]; 2], rng: &mut Rng) {
        self.leaves.fill([0.0; 2]);
        let Some(features) = windows[0].first().map(Vec::len) else { return };
        let bagged = windows.map(|all| (0..all.len()).map(|_| &all[rng.usize(..all.len())]).collect::<Vec<_>>());
        let mut nodes = vec![bagged];
        for node in 1..LEAVES {
            let here = std::mem::take(&mut nodes[node - 1]);
            let masses = [0, 1].map(|kind| here[kind].len() as f32 / windows[kind].len().max(1) as f32);
            self.splits[node] = best_split(&here, masses, features, rng);
            let split = self.splits[node];
            let side = |goes_right: bool| {
                here.each_ref().map(|all| {
                    all.iter().copied().filter(|w| (difference(w, split) > split[2]) == goes_right).collect()
                })
            };
            nodes.extend([false, true].map(side));
        }
    }

    pub fn count(&mut self, windows: [&[Window]; 2]) {
        for (kind, windows) in windows.into_iter().enumerate() {
            windows.iter().for_each(|window| self.leaves[leaf(self.splits, window)][kind] += 1.0);
        }
    }
}

/// The random split with the least Gini impurity. Its threshold lies between the two kinds' means.
fn best_split(windows: &[Vec<&Window>; 2], masses: [f32; 2], features: usize, rng: &mut Rng) -> [f32; 3] {
    let trial = windows.each_ref().map(|all| &all[..all.len().min(TRIAL_WINDOWS)]);
    let mut values = trial.map(|all| vec![0.0; all.len()]);
    let mut best = (f32::MAX, [0.0; 3]);
    for _ in (0..TRIES).filter(|_| trial.iter().all(|all| all.len() > 2)) {
        // Channel 31 is 0 in every cell, so half of the splits test one feature alone.
        let mut split =
            [rng.usize(..features), if rng.bool() { rng.usize(..features) } else { CHANNELS - 1 }, 0].map(|f| f as f32);
        for (values, all) in values.iter_mut().zip(trial) {
            values.iter_mut().zip(all).for_each(|(value, window)| *value = difference(window, split));
        }
        split[2] = values.iter().map(|values| values.iter().sum::<f32>() / values.len() as f32).sum::<f32>() / 2.0;
        let right = [0, 1].map(|kind| {
            masses[kind] * values[kind].iter().filter(|&&value| value > split[2]).count() as f32
                / values[kind].len() as f32
        });
        let impurity = |[part, other]: [f32; 2]| part * other / (part + other).max(1e-9);
        let total = impurity(right) + impurity([masses[0] - right[0], masses[1] - right[1]]);
        if total < best.0 {
            best = (total, split);
        }
    }
    best.1
}
