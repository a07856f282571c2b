//! The methods' losses, as queries for the search.

use super::Method;
use super::grid::{View, ViewGrid};
use super::mixture::Mixture;
use super::scene::Scene;
use crate::data::{Object, ViewRange};
use crate::dpm::{Adjustment, Query};
use crate::geometry::BoundingBox;

/// The IoU from which a window may stand for an object.
pub(super) const TRUTH_OVERLAP: f32 = 0.65;
/// Among such windows, a closer fit is worth this much score for each unit of IoU.
const FIT_BONUS: f32 = 0.5;
/// The least share of a truth's window that lies in the image, for whole objects and for truncated ones.
const TRUTH_VISIBLE: [f32; 2] = [0.6, 0.4];
/// A window with more IoU with another object is no rival for this one.
const OTHER_OBJECT_OVERLAP: f32 = 0.3;
/// A window with more IoU with any object is not background.
const BACKGROUND_OVERLAP: f32 = 0.2;
/// The weight of the viewpoint in the loss: the paper's alpha.
const VIEW_WEIGHT: f32 = 0.5;
/// Only windows this close to the worst offender are listed.
const MINING_MARGIN: f32 = 0.3;
const BACKGROUND_MARGIN: f32 = 0.8;
/// Of those, the best so many for an object, and for the background. The miner takes far fewer.
const OBJECT_WINDOWS: u32 = 1024;
const BACKGROUND_WINDOWS: u32 = 4096;

pub(super) struct Loss<'a> {
    pub method: Method,
    pub grid: &'a ViewGrid,
}

impl Loss<'_> {
    /// For each component: 0 if it may take the object, rising to 1 where its view is clearly wrong.
    fn view_errors(&self, mixture: &Mixture, object: &Object) -> Vec<f32> {
        let range = object.azimuth.map(|centre| ViewRange { centre, tolerance: 0.0 }).or(object.view_range);
        let bins_off = |[azimuth, elevation]: View| {
            let degrees =
                range.map_or(0.0, |range| self.grid.azimuth_distance(azimuth, range.centre) - range.tolerance);
            degrees.max(0.0) / self.grid.bin_width() + self.grid.row_distance(elevation, object.elevation)
        };
        let distances: Vec<f32> = (0..mixture.components()).map(|c| mixture.view(c).map_or(0.0, bins_off)).collect();
        let nearest = distances.iter().copied().fold(f32::MAX, f32::min);
        // An object on the edge of its bin is not punished for the neighbouring view.
        distances.iter().map(|distance| (distance - nearest - 1e-4).clamp(0.0, 1.0)).collect()
    }

    /// The latent positive: the best window on the object, by a component of its view or else by `borrower`.
    pub fn truth(&self, mixture: &Mixture, scene: &Scene, object: usize, borrower: Option<usize>) -> Query {
        let object = &scene.objects[object];
        let errors = self.view_errors(mixture, object);
        let allowed = errors
            .iter()
            .enumerate()
            .map(|(component, &error)| borrower.map_or(error == 0.0, |only| only == component));
        let adjustment = Adjustment {
            offsets: allowed.map(|allowed| if allowed { 0.0 } else { f32::NEG_INFINITY }).collect(),
            frame: scene.frame(),
            min_visible: TRUTH_VISIBLE[usize::from(object.truncated)],
            object: object.bounding_box,
            min_overlap: TRUTH_OVERLAP,
            overlap_weight: FIT_BONUS,
            avoided: Vec::new(),
        };
        Query { margin: Some(0.0), adjustment: Some(adjustment), ..Query::new(f32::NEG_INFINITY, OBJECT_WINDOWS) }
    }

    /// Loss-augmented search: all windows by their score plus their loss, were they reported for this object.
    pub fn rivals(&self, mixture: &Mixture, scene: &Scene, object: usize) -> Query {
        let view_weight = if self.method.has_views() { VIEW_WEIGHT } else { 0.0 };
        let errors = self.view_errors(mixture, &scene.objects[object]);
        let others = scene.boxes().enumerate().filter(|&(index, _)| index != object);
        let adjustment = Adjustment {
            offsets: errors.iter().map(|error| 1.0 - view_weight + view_weight * error).collect(),
            frame: scene.frame(),
            object: scene.objects[object].bounding_box,
            overlap_weight: view_weight - 1.0,
            avoided: others.map(|(_, other)| (other, OTHER_OBJECT_OVERLAP)).collect(),
            ..Adjustment::default()
        };
        // Reporting nothing has the value 1, so a rival far below that never matters.
        Query {
            margin: Some(MINING_MARGIN),
            each_component: true,
            adjustment: Some(adjustment),
            ..Query::new(0.8, OBJECT_WINDOWS)
        }
    }

    /// Whether a window that the rivals' query found is as right as the truth.
    pub fn is_right(&self, mixture: &Mixture, object: &Object, component: usize, window: &BoundingBox) -> bool {
        window.iou(&object.bounding_box) >= TRUTH_OVERLAP && self.view_errors(mixture, object)[component] == 0.0
    }

    /// Hard negatives: windows away from all objects that score inside the margin.
    pub fn background(&self, mixture: &Mixture, scene: &Scene) -> Query {
        let adjustment = Adjustment {
            offsets: vec![0.0; mixture.components()],
            frame: scene.frame(),
            avoided: scene.boxes().map(|object| (object, BACKGROUND_OVERLAP)).collect(),
            ..Adjustment::default()
        };
        Query {
            margin: Some(BACKGROUND_MARGIN),
            each_component: true,
            peaks_only: true,
            adjustment: Some(adjustment),
            ..Query::new(-1.02, BACKGROUND_WINDOWS)
        }
    }
}
