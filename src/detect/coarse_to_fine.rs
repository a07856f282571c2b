//! Coarse-to-fine search. The coarse stage scores the whole model on a few levels of each octave. The fine one scores
//! the levels between them, only around the windows that came near the threshold. It prunes every pass, the pyramid's
//! too.

use glam::IVec2;

use super::pooling;
use crate::dpm::Hit;
use crate::features::{Pyramid, Request, Selection};
use crate::geometry::{Area, BoundingBox};
use crate::model::StarModel;

/// The coarse stage has this many of every ten levels.
const COARSE_LEVELS: u32 = 3;
/// A window is followed up if it scores within the margin of what a detection needs, and clears the recall threshold.
const MARGIN: f32 = 0.3;
const CLEARANCE: f32 = 0.1;
/// It is followed up to this many levels away, and this many cells.
const LEVELS: i32 = 2;
const CELLS: i32 = 2;
/// A window with more IoU with a better one is not followed up.
const ALIKE: f32 = 0.5;
/// The fine stage takes at most this share of the work of searching its levels whole.
const MOST_WORK: f32 = 0.7;
/// Each stage's share of the windows that an exact search keeps.
pub(super) const COARSE_WINDOW_SHARE: f32 = 0.3;
pub(super) const FINE_WINDOW_SHARE: f32 = 0.5;
/// A tile's features take as long as convolving it with this many patches. So does resizing its pixels, where its cells
/// have 8 of them a side.
const FEATURE_PATCHES: f32 = 24.0;

/// What a model's fine stage may spend on an image.
pub(super) struct Budget {
    pub image_size: [u32; 2],
    /// The model's filter patches.
    pub patches: u32,
    /// The models that would share the pyramid of an exact search.
    pub sharers: usize,
}

pub(crate) fn coarse_stage(interval: u32) -> Selection {
    Selection::Chains((interval * COARSE_LEVELS).div_ceil(10))
}

/// The score from which a window is followed up, for detections above `wanted`.
pub(super) fn threshold(model: &StarModel, wanted: f32) -> f32 {
    (pooling::doubtful_raw_score(model, wanted) - MARGIN).max(model.recall_threshold + CLEARANCE)
}

/// What the coarse stage's hits, best first, leave to be searched, as far as the budget goes. `whole` is the request of
/// an exact search.
pub(super) fn fine_stage(model: &StarModel, hits: &[Hit], threshold: f32, whole: &Request, budget: Budget) -> Request {
    let (first, pyramid) = (coarse_stage(model.interval), Pyramid::new(budget.image_size, model.interval));
    let is_left = |level: &i32| {
        (whole.levels.start..whole.levels.end.min(pyramid.end_level())).contains(level)
            && !first.has_level(*level, model.interval)
    };
    // An area has features of its own for its roots too, and resizes its own pixels.
    let work = |&(level, area): &(i32, Area)| {
        let resizing = 4f32.powi(level.div_euclid(pyramid.interval) - 1);
        whole.tiles(&pyramid, level, area) as f32 * (budget.patches as f32 + FEATURE_PATCHES * (1.25 + resizing))
    };
    let levels = (whole.levels.start..pyramid.end_level()).filter(is_left);
    let tiles: u64 = levels.map(|level| whole.tiles(&pyramid, level, Area::EVERYWHERE)).sum();
    let mut room = MOST_WORK * tiles as f32 * (budget.patches as f32 + 1.25 * FEATURE_PATCHES / budget.sharers as f32);
    let (mut windows, mut areas) = (Vec::<BoundingBox>::new(), Vec::<(i32, Area)>::new());
    let cost = |area: Area| whole.cells_for(area).count();
    for hit in hits.iter().take_while(|hit| hit.score > threshold) {
        let (window, size) = (hit.window(model), model.size_of(model.components[hit.component].root));
        if windows.iter().any(|better| better.iou(&window) > ALIKE) {
            continue;
        }
        windows.push(window);
        let mut wider = areas.clone();
        for level in (hit.level - LEVELS..=hit.level + LEVELS).filter(is_left) {
            let centre = glam::Vec2::from(window.centre()) / Pyramid::cell_pixels(level, model.interval);
            let corner: IVec2 = (centre - size.as_vec2() / 2.0).round().as_ivec2();
            let mut area = Area::new(corner, corner + 1).grown(CELLS);
            // No position may be in two areas, and near ones cost less as one.
            let joins = |area: Area, (other_level, other): &(i32, Area)| {
                *other_level == level
                    && (!area.intersection(*other).is_empty() || cost(area.hull(*other)) < cost(area) + cost(*other))
            };
            while let Some(index) = wider.iter().position(|other| joins(area, other)) {
                room += work(&wider[index]);
                area = area.hull(wider.swap_remove(index).1);
            }
            room -= work(&(level, area));
            wider.push((level, area));
        }
        if room < 0.0 && !areas.is_empty() {
            break;
        }
        areas = wider;
    }
    Request { selection: Selection::Areas(areas), ..whole.clone() }
}
