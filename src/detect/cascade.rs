//! The cascade. Its first stage scores the whole model on a few levels of each octave. Its second scores the levels
//! between them, only around the windows that came near the threshold. It prunes every pass, the pyramid's too.

use glam::IVec2;

use crate::dpm::Hit;
use crate::features::{Pyramid, Request, Selection};
use crate::geometry::{Area, BoundingBox};
use crate::model::Model;

/// The first stage has this many of every ten levels.
const FIRST_LEVELS: u32 = 3;
/// A window is followed up if it scores within the margin of what a detection needs, and clears the recall threshold.
const MARGIN: f32 = 0.3;
const CLEARANCE: f32 = 0.1;
/// It is followed up to this many levels away, and this many cells.
const LEVELS: i32 = 2;
const CELLS: i32 = 2;
/// A window with more IoU with a better one is not followed up.
const ALIKE: f32 = 0.5;

pub(crate) fn first_stage(interval: u32) -> Selection {
    Selection::Chains((interval * FIRST_LEVELS).div_ceil(10))
}

/// The score from which a window is followed up, where a detection needs `needed`.
pub(super) fn threshold(model: &Model, needed: f32) -> f32 {
    (needed - MARGIN).max(model.recall_threshold + CLEARANCE)
}

/// What the first stage's hits, best first, leave to be searched. `whole` is the request of an exact search.
pub(super) fn second_stage(model: &Model, hits: &[Hit], threshold: f32, whole: Request) -> Option<Request> {
    let (first, mut windows, mut areas) =
        (first_stage(model.interval), Vec::<BoundingBox>::new(), Vec::<(i32, Area)>::new());
    let cost = |area: Area| whole.cells_for(area).count();
    for hit in hits.iter().take_while(|hit| hit.score > threshold) {
        let (window, size) = (hit.window(model), model.size_of(model.components[hit.component].root));
        if windows.iter().any(|better| better.iou(&window) > ALIKE) {
            continue;
        }
        windows.push(window);
        let near = hit.level - LEVELS..=hit.level + LEVELS;
        for level in near.filter(|level| whole.levels.contains(level) && !first.has_level(*level, model.interval)) {
            let centre = glam::Vec2::from(window.centre()) / Pyramid::cell_pixels(level, model.interval);
            let corner: IVec2 = (centre - size.as_vec2() / 2.0).round().as_ivec2();
            let mut area = Area::new(corner, corner + 1).grown(CELLS);
            // No position may be in two areas, and near ones cost less as one.
            let joins = |area: Area, (other_level, other): &(i32, Area)| {
                *other_level == level
                    && (!area.intersection(*other).is_empty() || cost(area.hull(*other)) < cost(area) + cost(*other))
            };
            while let Some(index) = areas.iter().position(|other| joins(area, other)) {
                area = area.hull(areas.swap_remove(index).1);
            }
            areas.push((level, area));
        }
    }
    (!areas.is_empty()).then_some(Request { selection: Selection::Areas(areas), ..whole })
}
