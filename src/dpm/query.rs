//! What a search looks for. Detection, latent positives, loss-augmented search and mining differ only in this.

use glam::{IVec2, Vec2};

use crate::geometry::{Area, BoundingBox};
use crate::gpu::shader_struct;

/// Far below any real value, and far above the shaders' stand-in for minus infinity.
const LOWEST_THRESHOLD: f32 = -1e20;
/// Keeps the best window within a margin of 0, however the two variants of the pass round.
const ROUNDING: f32 = 1e-4;
/// Tallies start at the threshold, or here if that is higher. They do not tell lower values apart.
const LOWEST_TALLIED: f32 = -8.0;

/// Asks for the windows whose value is above a threshold. A window's value is its score plus the adjustment.
#[derive(Clone, Debug)]
pub(crate) struct Query {
    pub threshold: f32,
    /// Of more windows than about this many, the best are kept. The pieces of the pyramid share it by their size.
    /// Without a margin, the best window at each position is among them if that takes no more than half.
    pub most: u32,
    /// Bounds on a window's longer side, in pixels.
    pub sizes: [f32; 2],
    /// Also drops windows that are further than this below the best.
    pub margin: Option<f32>,
    /// Whether every component may answer at a position. Otherwise the best of each section does.
    pub each_component: bool,
    /// Whether only windows that outscore their four neighbours may answer. Near the edge of a piece, more may.
    pub peaks_only: bool,
    pub adjustment: Option<Adjustment>,
}

/// Changes or forbids a window by where it lies. Boxes are in pixels.
#[derive(Clone, Debug, Default)]
pub(crate) struct Adjustment {
    /// Added for each component. Minus infinity forbids one.
    pub offsets: Vec<f32>,
    /// Windows are clipped to this box before any overlap is measured.
    pub frame: BoundingBox,
    /// The least share of a window that must lie in the frame.
    pub min_visible: f32,
    pub object: BoundingBox,
    /// The least IoU with `object`.
    pub min_overlap: f32,
    /// Added for each unit of IoU with `object`.
    pub overlap_weight: f32,
    pub avoided: Vec<Avoided>,
}

/// A box that windows keep away from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Avoided {
    pub bounding_box: BoundingBox,
    pub max_iou: f32,
    /// The most of a window that may lie in the box.
    pub max_share: f32,
}

impl Avoided {
    pub fn admits(&self, window: &BoundingBox) -> bool {
        window.iou(&self.bounding_box) <= self.max_iou && window.share_in(&self.bounding_box) <= self.max_share
    }
}

shader_struct! {
    struct QueryEntry {
        frame: [f32; 4],
        object: [f32; 4],
        threshold: f32,
        tally_base: f32,
        min_size: f32,
        max_size: f32,
        each_component: u32,
        adjusts: u32,
        min_visible: f32,
        min_overlap: f32,
        overlap_weight: f32,
        first_offset: i32,
        first_avoided: i32,
        end_avoided: i32,
        /// The most that the adjustment can add.
        most_gain: f32,
        peaks_only: u32,
        unused: Vec2,
    }
}

impl Query {
    /// The best component at each position, in windows of any size.
    pub fn new(threshold: f32, most: u32) -> Self {
        let sizes = [0.0, f32::INFINITY];
        Self { threshold, most, sizes, margin: None, each_component: false, peaks_only: false, adjustment: None }
    }

    /// The positions on a level at which a window of one of these sizes, in cells, can have the least overlap.
    pub fn positions(&self, sizes: impl Iterator<Item = IVec2>, cell_pixels: f32) -> Area {
        let Some(Adjustment { object, min_overlap, min_visible, .. }) =
            self.adjustment.as_ref().filter(|a| a.min_overlap > 0.0)
        else {
            return Area::EVERYWHERE;
        };
        let object = object.scaled([1.0 / cell_pixels; 2]);
        let can_match = |size: &IVec2| {
            let ratio = size.element_product() as f32 / object.area();
            ratio >= min_overlap - ROUNDING && ratio * min_visible * min_overlap <= 1.0 + ROUNDING
        };
        // The window covers at least that share of the object on each axis.
        let ([low, high], shared) = (object.corners(), object.size() * (min_overlap - ROUNDING));
        let places =
            |size: IVec2| Area::new((low + shared).ceil().as_ivec2() - size, (high - shared).floor().as_ivec2() + 1);
        sizes.filter(can_match).map(places).filter(|area| !area.is_empty()).reduce(Area::hull).unwrap_or(Area::NOWHERE)
    }

    pub fn allows(&self, component: usize) -> bool {
        self.adjustment.as_ref().is_none_or(|adjustment| adjustment.offsets[component].is_finite())
    }

    pub(super) fn shader_margin(&self) -> f32 {
        self.margin.map_or(-LOWEST_THRESHOLD, |margin| margin + ROUNDING)
    }

    /// The query as `select.wgsl` reads it. Its lists are appended to `numbers`.
    pub(super) fn encode(&self, numbers: &mut Vec<f32>) -> QueryEntry {
        let plain = QueryEntry {
            threshold: self.threshold.clamp(LOWEST_THRESHOLD, -LOWEST_THRESHOLD),
            tally_base: self.threshold.clamp(LOWEST_TALLIED, -LOWEST_THRESHOLD),
            min_size: self.sizes[0].min(-LOWEST_THRESHOLD),
            max_size: self.sizes[1].min(-LOWEST_THRESHOLD),
            each_component: self.each_component.into(),
            peaks_only: self.peaks_only.into(),
            ..Default::default()
        };
        let Some(adjustment) = &self.adjustment else { return plain };
        let first_offset = numbers.len() as i32;
        numbers.extend(adjustment.offsets.iter().map(|offset| offset.max(2.0 * LOWEST_THRESHOLD)));
        let first_avoided = numbers.len() as i32;
        numbers.extend(
            adjustment.avoided.iter().flat_map(|&Avoided { bounding_box: b, max_iou, max_share }| {
                [b.x1, b.y1, b.x2, b.y2, max_iou, max_share]
            }),
        );
        QueryEntry {
            frame: adjustment.frame.into(),
            object: adjustment.object.into(),
            adjusts: 1,
            min_visible: adjustment.min_visible,
            min_overlap: adjustment.min_overlap,
            overlap_weight: adjustment.overlap_weight,
            first_offset,
            first_avoided,
            end_avoided: numbers.len() as i32,
            most_gain: adjustment.offsets.iter().fold(LOWEST_THRESHOLD, |a, &b| a.max(b))
                + adjustment.overlap_weight.max(0.0),
            ..plain
        }
    }
}
