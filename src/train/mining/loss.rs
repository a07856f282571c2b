//! The methods' losses, as queries for the search.

use glam::{IVec2, Vec2};

use crate::data::Object;
use crate::dpm::{Adjustment, Avoided, Query};
use crate::features::Pyramid;
use crate::geometry::{BoundingBox, Viewpoint};
use crate::train::mixture::{INTERVAL, Mixture};
use crate::train::plan::grid::ViewGrid;
use crate::train::scenes::scene::{ObjectId, Scene};
use crate::train::{Event, Method};

/// The IoU from which a window may stand for an object.
const POSITIVE_OVERLAP: f32 = 0.65;
/// An object that no root fits so well takes the windows within the slack of the best fit, down to the least overlap.
const FIT_SLACK: f32 = 0.05;
const LEAST_OVERLAP: f32 = 0.35;
/// Among such windows, a closer fit is worth this much score for each unit of IoU.
const FIT_BONUS: f32 = 0.5;
/// The least share of a positive's window that lies in the image, for whole objects and for truncated ones.
const WHOLE_VISIBLE: f32 = 0.6;
const TRUNCATED_VISIBLE: f32 = 0.4;
/// A window with more IoU with another object gives no constraint for this one.
const OTHER_OBJECT_OVERLAP: f32 = 0.3;
/// A window with more IoU with any object is not background.
const BACKGROUND_OVERLAP: f32 = 0.2;
/// Neither is one with more of itself in a crowd.
const CROWD_SHARE: f32 = 0.3;
/// The weight of the viewpoint in the loss: the paper's alpha.
const VIEW_WEIGHT: f32 = 0.5;
/// Only windows this close to the worst offender are listed.
const MINING_MARGIN: f32 = 0.3;
const BACKGROUND_MARGIN: f32 = 0.8;
/// Of those, the best so many for an object, and for the background. The miner takes far fewer.
const OBJECT_WINDOWS: u32 = 1024;
const BACKGROUND_WINDOWS: u32 = 4096;

pub(crate) struct Loss<'a> {
    pub method: Method,
    pub grid: &'a ViewGrid,
}

/// Keeps windows off an object, up to this IoU, and out of a crowd.
pub(crate) fn avoided(object: &Object, max_iou: f32) -> Avoided {
    Avoided { bounding_box: object.bounding_box, max_iou, max_share: if object.crowd { CROWD_SHARE } else { 2.0 } }
}

fn least_visible(object: &Object) -> f32 {
    if object.truncated { TRUNCATED_VISIBLE } else { WHOLE_VISIBLE }
}

/// The object's IoU with a root of this size at its best places on each level of the scene's pyramid.
fn overlaps(root: IVec2, object: &Object, scene: &Scene) -> impl Iterator<Item = f32> {
    let (frame, [low, high]) = (scene.frame(), object.bounding_box.corners());
    let on_level = move |level: i32| {
        let cell = Pyramid::cell_pixels(level, INTERVAL);
        // The best place has an edge on each axis next to one of the object's.
        let [first, last] = [low / cell, high / cell - root.as_vec2()];
        let places = [first.floor(), first.ceil(), last.floor(), last.ceil()];
        let corners = places.into_iter().flat_map(move |across| places.map(|down| Vec2::new(across.x, down.y)));
        corners.map(move |corner| BoundingBox::around((corner + root.as_vec2() / 2.0) * cell, root.as_vec2() * cell))
    };
    let windows = (0..Pyramid::new(scene.size().into(), INTERVAL).end_level()).flat_map(on_level);
    let visible = windows.filter(move |window| window.share_in(&frame) >= least_visible(object));
    visible.map(move |window| window.intersection(&frame).iou(&object.bounding_box))
}

impl Loss<'_> {
    /// For each component: 0 if it may take the object, rising to 1 where its view is clearly wrong.
    fn view_errors(&self, mixture: &Mixture, object: &Object) -> Vec<f32> {
        let range = object.known_view();
        let bins_off = |Viewpoint { azimuth, elevation }| {
            let degrees = range.map_or(0.0, |range| self.grid.period.distance(azimuth, range.centre) - range.tolerance);
            degrees.max(0.0) / self.grid.bin_width() + self.grid.row_distance(elevation, object.elevation)
        };
        let distances: Vec<f32> = mixture.components.iter().map(|&c| mixture.view(c).map_or(0.0, bins_off)).collect();
        let nearest = distances.iter().copied().fold(f32::MAX, f32::min);
        // An object on the edge of its bin is not punished for the neighbouring view.
        distances.iter().map(|distance| (distance - nearest - 1e-4).clamp(0.0, 1.0)).collect()
    }

    /// For each component, whether it is of the object's view.
    pub fn own_views(&self, mixture: &Mixture, object: &Object) -> Vec<bool> {
        self.view_errors(mixture, object).into_iter().map(|error| error == 0.0).collect()
    }

    /// The IoUs that the roots of the object's view can reach.
    fn fits(&self, mixture: &Mixture, scene: &Scene, object: &Object) -> impl Iterator<Item = f32> {
        let own = self.own_views(mixture, object).into_iter().enumerate().filter(|&(_, is_own)| is_own);
        let mut roots: Vec<IVec2> =
            own.map(|(component, _)| mixture.templates[mixture.components[component].template].root).collect();
        roots.dedup();
        roots.into_iter().flat_map(move |root| overlaps(root, object, scene))
    }

    /// The IoU from which a window stands for the object.
    pub fn positive_overlap(&self, mixture: &Mixture, scene: &Scene, object: &Object) -> f32 {
        let keep_poor = |best: f32, iou: f32| (iou <= POSITIVE_OVERLAP + 1e-3).then_some(best.max(iou));
        let poor_best = self.fits(mixture, scene, object).try_fold(0.0, keep_poor);
        poor_best.map_or(POSITIVE_OVERLAP, |best| (best - FIT_SLACK).max(LEAST_OVERLAP))
    }

    /// Names the objects that no window can stand for.
    pub fn report_misfits(&self, mixture: &Mixture, scenes: &[Scene], report: &mut impl FnMut(Event)) -> Vec<ObjectId> {
        let mut misfits = Vec::new();
        for (index, scene) in scenes.iter().enumerate() {
            for (object, number) in scene
                .objects
                .iter()
                .zip(0..)
                .filter(|(o, _)| !self.fits(mixture, scene, o).any(|iou| iou >= LEAST_OVERLAP))
            {
                let problem = "has a shape too unlike the other boxes of its class or view for any root filter";
                scene.complaint(object, problem).into_iter().for_each(&mut *report);
                misfits.push(ObjectId { scene: index, object: number });
            }
        }
        misfits
    }

    /// The latent positive: the best window on the object, by a component of its view or else by `borrower`.
    pub fn positive(&self, mixture: &Mixture, scene: &Scene, object: usize, borrower: Option<usize>) -> Query {
        let object = &scene.objects[object];
        let allowed = self.own_views(mixture, object).into_iter().enumerate();
        let allowed = allowed.map(|(component, is_own)| borrower.map_or(is_own, |only| only == component));
        let adjustment = Adjustment {
            offsets: allowed.map(|allowed| if allowed { 0.0 } else { f32::NEG_INFINITY }).collect(),
            frame: scene.frame(),
            min_visible: least_visible(object),
            object: object.bounding_box,
            min_overlap: if borrower.is_some() {
                POSITIVE_OVERLAP
            } else {
                self.positive_overlap(mixture, scene, object)
            },
            overlap_weight: FIT_BONUS,
            avoided: Vec::new(),
        };
        Query { margin: Some(0.0), adjustment: Some(adjustment), ..Query::new(f32::NEG_INFINITY, OBJECT_WINDOWS) }
    }

    /// Loss-augmented search: all windows by their score plus their loss, were they reported for this object.
    pub fn constraints(&self, mixture: &Mixture, scene: &Scene, object: usize) -> Query {
        let view_weight = if self.method.has_views() { VIEW_WEIGHT } else { 0.0 };
        let errors = self.view_errors(mixture, &scene.objects[object]);
        let others = scene.labels().enumerate().filter(|&(index, _)| index != object);
        let adjustment = Adjustment {
            offsets: errors.iter().map(|error| 1.0 - view_weight + view_weight * error).collect(),
            frame: scene.frame(),
            object: scene.objects[object].bounding_box,
            overlap_weight: view_weight - 1.0,
            // Elsewhere, a window may be on an object without a label.
            min_overlap: if scene.partly_labelled { OTHER_OBJECT_OVERLAP } else { 0.0 },
            avoided: others.map(|(_, other)| avoided(other, OTHER_OBJECT_OVERLAP)).collect(),
            ..Adjustment::default()
        };
        // Reporting nothing has the value 1, so a constraint far below that never matters.
        Query {
            margin: Some(MINING_MARGIN),
            each_component: true,
            adjustment: Some(adjustment),
            ..Query::new(0.8, OBJECT_WINDOWS)
        }
    }

    /// Hard negatives: windows away from all objects that score inside the margin.
    pub fn background(&self, mixture: &Mixture, scene: &Scene) -> Query {
        let adjustment = Adjustment {
            offsets: vec![0.0; mixture.components.len()],
            frame: scene.frame(),
            avoided: scene.labels().map(|object| avoided(object, BACKGROUND_OVERLAP)).collect(),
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
