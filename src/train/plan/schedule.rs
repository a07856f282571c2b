//! Which scenes each round visits. It is fixed before training starts, so a resumed run follows the same one.

use std::ops::Range;

use fastrand::Rng;

use super::recipe::Recipe;
use crate::features::Chains;
use crate::train::mixture::INTERVAL;
use crate::train::scenes::scene::Scene;

const ROOT_ROUNDS: usize = 3;
const PART_ROUNDS: usize = 5;
/// The last rounds, in which the scenes that were kept back for calibration take part too.
const FINAL_ROUNDS: usize = 2;
/// Scenes without objects in one round. The last round visits them all.
const BACKGROUND_SCENES: usize = 200;
/// One scene in this many is kept back for calibration.
const CALIBRATION_STRIDE: usize = 8;
const MOST_KEPT_BACK: usize = 100;
/// Scenes' worth of pixels between two updates of the weights.
const BATCH_PIXELS: u64 = 24 * 500 * 375;
/// A round searches only so many chains of each pyramid as make up about this many pixels of whole ones. Another photo
/// gives fresher negatives than the next level of the same one.
const ROUND_PIXELS: u64 = 50 * 500 * 375;
/// The fewest chains in a round and in the last: for most scenes, and for photos with objects, whose neighbours on every
/// level teach where a box belongs.
const FEWEST_CHAINS: [[u32; 2]; 2] = [[1, 2], [2, INTERVAL]];

pub(crate) struct Round {
    pub has_parts: bool,
    /// The first round of a stage has no examples to start from. It searches everything before it updates.
    pub starts_stage: bool,
    /// Truncated objects wait until the parts have had a round.
    pub whole_only: bool,
    pub batches: Vec<Vec<usize>>,
    /// For each kind of scene, as in `FEWEST_CHAINS`: its turns to search a chain whole, counted over all rounds.
    turns: [Range<u32>; 2],
}

pub(crate) struct Schedule {
    pub rounds: Vec<Round>,
    /// Scenes that are not learnt from before round `calibration_round`.
    pub kept_back: Vec<usize>,
    pub calibration_round: usize,
}

impl Schedule {
    pub fn new(scenes: &[Scene], recipe: &Recipe, rng: &mut Rng) -> Self {
        let with_parts = recipe.parts > 0;
        let photos = (0..scenes.len()).filter(|&index| scenes[index].gives_background() && !scenes[index].is_turned());
        let (with, without): (Vec<usize>, Vec<usize>) = photos.partition(|&index| !scenes[index].objects.is_empty());
        let mut kept_back = Vec::new();
        // A box classifier's scores need no calibration.
        for group in [with, without].into_iter().filter(|_| !recipe.classifies_boxes) {
            let count = (group.len() / CALIBRATION_STRIDE).min(MOST_KEPT_BACK / 2);
            kept_back.extend(rng.choose_multiple(group, count));
        }
        let hashes: Vec<u64> = kept_back.iter().map(|&index| scenes[index].hash).collect();
        kept_back.extend((0..scenes.len()).filter(|&at| scenes[at].is_turned() && hashes.contains(&scenes[at].hash)));
        let count = ROOT_ROUNDS + if with_parts { PART_ROUNDS } else { FINAL_ROUNDS };
        let calibration_round = count - FINAL_ROUNDS;
        let mut turns = [0..0, 0..0];
        let round = |number: usize| {
            let usable = (0..scenes.len()).filter(|index| number >= calibration_round || !kept_back.contains(index));
            let (mut visited, background): (Vec<usize>, Vec<usize>) =
                usable.partition(|&index| !scenes[index].objects.is_empty());
            let (has_parts, is_last) = (with_parts && number >= ROOT_ROUNDS, number + 1 == count);
            let starts_stage = number == 0 || (has_parts && number == ROOT_ROUNDS);
            let wanted = if is_last { background.len() } else { BACKGROUND_SCENES / if starts_stage { 4 } else { 1 } };
            // Crops hold no background to mine, so every second round is enough for them.
            visited.retain(|&index| scenes[index].gives_background() || starts_stage || (count - number) % 2 == 1);
            visited.extend(rng.choose_multiple(background, wanted));
            let mut units: Vec<&[usize]> = visited.chunk_by(|&a, &b| scenes[a].shares_subject(&scenes[b])).collect();
            rng.shuffle(&mut units);
            let whole_only = number <= ROOT_ROUNDS;
            let pixels: u64 = visited.iter().map(|&index| effort(&scenes[index])).sum();
            let fitting = (u64::from(INTERVAL) * ROUND_PIXELS).div_ceil(pixels.max(1)).min(INTERVAL.into()) as u32;
            for (own, fewest) in turns.iter_mut().zip(FEWEST_CHAINS) {
                *own = own.end..own.end + fitting.max(fewest[usize::from(is_last)]);
            }
            Round { has_parts, starts_stage, whole_only, batches: batches(scenes, &units), turns: turns.clone() }
        };
        Self { rounds: (0..count).map(round).collect(), kept_back, calibration_round }
    }
}

impl Round {
    /// Those that a scene is searched whole on. They take turns, two apart.
    pub fn chains(&self, scenes: &[Scene], index: usize) -> Chains {
        let turns = self.turns_of(&scenes[index]);
        turns.map(|turn| Chains::of((index as u32 + 2 * turn) as i32, INTERVAL)).fold(Chains::NONE, Chains::union)
    }

    fn turns_of(&self, scene: &Scene) -> Range<u32> {
        self.turns[usize::from(scene.gives_background() && !scene.objects.is_empty())].clone()
    }

    /// Roughly proportional to a batch's time.
    pub fn work(&self, scenes: &[Scene], batch: &[usize]) -> f64 {
        let own = |&index: &usize| effort(&scenes[index]) * (self.turns_of(&scenes[index]).len() as u64 + 1);
        batch.iter().map(own).sum::<u64>() as f64 * if self.has_parts { 3.0 } else { 1.0 }
    }
}

/// In pixels, with a share for the fixed cost of a search.
fn effort(scene: &Scene) -> u64 {
    scene.size().as_u64vec2().element_product() + 20_000
}

/// A unit is a scene, or the renderings of one subject, and is never split.
fn batches(scenes: &[Scene], units: &[&[usize]]) -> Vec<Vec<usize>> {
    let total = |indices: &[usize]| indices.iter().map(|&index| effort(&scenes[index])).sum::<u64>();
    // Even a small data set gets several updates in a round.
    let size = (total(&units.concat()) / 6).min(BATCH_PIXELS);
    let mut batches = Vec::<Vec<usize>>::new();
    for unit in units {
        match batches.last_mut().filter(|batch| total(batch) < size) {
            Some(batch) => batch.extend(*unit),
            None => batches.push(unit.to_vec()),
        }
    }
    batches
}
