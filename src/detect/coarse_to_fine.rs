//! Coarse-to-fine search. The coarse stage scores the whole model on a few levels of each octave. The fine one scores
//! the levels between them, only around the windows that came near the threshold, and only with their components. It
//! prunes every pass, the pyramid's too.

use glam::{IVec2, Vec2};

use super::pooling;
use crate::dpm::{Hit, LoadedModel, Scope, Spot, SpotPlanner};
use crate::features::{Chains, Pyramid, Request};
use crate::geometry::{Area, BoundingBox};
use crate::model::StarModel;

/// So many of every ten levels, each with the factor of `Pruning::careful` on what they can miss.
const CAREFUL: [(u32, f32); 3] = [(2, 1.3), (3, 1.0), (5, 0.7)];
/// On three levels in ten, an object's best window lacks at most this times 1 plus the norm of a component's weights.
const GAP: f32 = 0.25;
/// A careful search must not need windows that clear the recall threshold by less. There is too much clutter.
const CLEARANCE: f32 = 0.1;
/// Where there is room above the clutter, it follows up windows that lack this many times as much.
const SPARE: f32 = 1.3;
/// Those so far above the least go one level further.
const PROMISING: f32 = 0.5;
/// `fast` has so many of every ten levels, on which nine objects in ten lack less than the gap.
const FAST_TENTHS: u32 = 2;
const FAST_GAP: f32 = 0.4;
/// It follows windows up to this far below the recall threshold.
const FAST_DEPTH: f32 = 0.15;
/// A window is sure from so far above the threshold.
const SURE: f32 = 0.4;
/// One is large from this share of the image on.
const LARGE: f32 = 0.1;
/// Doubtful ones take at most this share of the work of searching the fine stage's levels whole.
const DOUBTFUL_WORK: f32 = 0.2;
/// A window is followed up to this many cells away.
const CELLS: i32 = 2;

/// How one model's search is pruned.
#[derive(Clone, Copy)]
pub(super) struct Pruning {
    /// The coarse stage has this many of every ten levels.
    pub tenths: u32,
    /// The score from which a window is followed up, and how far it may be below one that suppresses it.
    pub floor: f32,
    range: f32,
    /// Without them, too many such windows make it search the other levels whole.
    shortcuts: Option<Shortcuts>,
}

/// Scores by which `fast` saves more.
#[derive(Clone, Copy)]
struct Shortcuts {
    /// A window that scores more is followed up on the next levels alone. Its object is found anyway.
    sure: f32,
    /// One that scores less is followed up only while there is little else to do.
    doubtful: f32,
    /// A large one must score more, since most of the image must be resized for each of its levels.
    large_floor: f32,
}

impl Pruning {
    /// For detections above `wanted`, where that is far enough above the clutter to lose next to none.
    pub fn careful(loaded: &LoadedModel, wanted: f32) -> Option<Self> {
        let (model, lone) = (&loaded.model, pooling::lone_raw_score(&loaded.model, wanted));
        let mut gaps = CAREFUL.into_iter().map(|(tenths, factor)| (tenths, factor * GAP * (1.0 + loaded.weight_norm)));
        let lowest = model.recall_threshold + CLEARANCE;
        let (tenths, gap) = gaps.find(|(_, gap)| lone - gap >= lowest)?;
        let (floor, range) = ((lone - SPARE * gap).max(lowest), gap + model.support.score_range);
        Some(Self { tenths, floor, range, shortcuts: None })
    }

    pub fn fast(model: &StarModel, wanted: f32) -> Self {
        let [lone, usual] = [wanted, model.threshold].map(|threshold| pooling::lone_raw_score(model, threshold));
        let large_floor = pooling::least_raw_score(model, wanted).min(lone) - FAST_GAP / 2.0;
        let shortcuts = Shortcuts { sure: usual + SURE, doubtful: usual - FAST_GAP / 2.0, large_floor };
        let floor = (lone - FAST_GAP).max(model.recall_threshold - FAST_DEPTH);
        Self { tenths: FAST_TENTHS, floor, range: FAST_GAP, shortcuts: Some(shortcuts) }
    }

    /// What the coarse stage's hits, best first, leave to be searched. `whole` is the request of an exact search.
    pub fn fine_stage(&self, loaded: &LoadedModel, hits: &[Hit], whole: &Request, pyramid: Pyramid) -> Scope {
        let (model, frame) = (&loaded.model, BoundingBox::of_image(pyramid.size.as_uvec2().into()));
        let mut planner = SpotPlanner::new(loaded, whole, pyramid, coarse_stage(self.tenths, pyramid).others());
        let mut leaders = Vec::<(f32, BoundingBox)>::new();
        for hit in hits.iter().take_while(|hit| hit.score > self.floor) {
            let (window, mut reach) = (hit.window(model), level_reach(self.tenths, pyramid));
            let visible = window.intersection(&frame);
            match self.shortcuts {
                _ if planner.is_full() => break,
                Some(own) if hit.score < own.doubtful && planner.exceeds(DOUBTFUL_WORK) => break,
                Some(own) if hit.score < own.large_floor && visible.area() > LARGE * frame.area() => continue,
                Some(own) if hit.score > own.sure => reach = 1,
                // The best level may be the farther one from this side, and the other side too poor to lead there.
                None if hit.score > self.floor + PROMISING => reach += 1,
                _ => {}
            }
            match leaders.iter().find(|(_, better)| model.nms.suppresses(better, &visible)) {
                Some((best, _)) if hit.score < best - self.range => continue,
                Some(_) => {}
                None => leaders.push((hit.score, visible)),
            }
            let half_size = model.size_of(model.components[hit.component].root).as_vec2() / 2.0;
            for level in hit.level - reach..=hit.level + reach {
                let centre = Vec2::from(window.centre()) / Pyramid::cell_pixels(level, model.interval);
                let corner: IVec2 = (centre - half_size).round().as_ivec2();
                planner.add(Spot { component: hit.component, level, area: Area::new(corner, corner + 1).grown(CELLS) });
            }
        }
        if self.shortcuts.is_some() { planner.spots() } else { planner.quickest() }
    }
}

/// So many of every ten chains. They are evenly spread, and every level of the pyramid is within reach of one of theirs.
pub(super) fn coarse_stage(tenths: u32, pyramid: Pyramid) -> Chains {
    let (count, interval) = (chain_count(tenths, pyramid), pyramid.interval as u32);
    let spread = |shift: i32| {
        let levels = (0..count).map(|nth| (2 * nth + 1) * pyramid.interval / (2 * count) - shift);
        levels.fold(Chains::NONE, |chains, level| chains.union(Chains::of(level, interval)))
    };
    // The further a chain is into the octave, the smaller are its levels.
    let (reach, end) = (level_reach(tenths, pyramid), pyramid.end_level());
    let reaches_end = |chains: &Chains| (end - 1 - reach..end).any(|level| chains.has(level, interval));
    (0..reach).map(spread).find(reaches_end).unwrap_or_else(|| spread(reach))
}

fn chain_count(tenths: u32, pyramid: Pyramid) -> i32 {
    (pyramid.interval as u32 * tenths).div_ceil(10) as i32
}

/// A window is followed up to this many levels away.
fn level_reach(tenths: u32, pyramid: Pyramid) -> i32 {
    let count = chain_count(tenths, pyramid);
    (pyramid.interval + count - 1) / count / 2
}
