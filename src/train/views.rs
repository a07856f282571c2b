//! Chooses the templates, and which objects start each of them off.

use glam::{IVec2, Vec2};

use super::grid::{View, ViewGrid};
use super::mixture::Mixture;
use super::recipe::Recipe;
use super::scene::Scenes;
use super::template::Template;
use super::{Event, Settings};
use crate::data::Object;
use crate::model::CELL_SIZE;
use crate::{Error, Result};

/// By default, a component found by aspect ratio has at least this many objects.
const OBJECTS_A_TEMPLATE: usize = 20;
/// A view with fewer objects borrows the nearest ones, from at most `BORROWING_DEGREES` past its bin.
const FEWEST_IN_VIEW: usize = 12;
const BORROWING_DEGREES: f32 = 25.0;
const ROOT_SIDES: [i32; 2] = [3, 24];

/// A scene's number, and an object's number in it.
pub(super) type ObjectId = (usize, usize);

/// An object that starts a template off.
#[derive(Clone, Copy, Debug)]
pub(super) struct Seed {
    pub object: ObjectId,
    /// Whether it fits the template in a mirror. `None` leaves that to its appearance.
    pub mirrored: Option<bool>,
    /// It belongs to a neighbouring view.
    pub borrowed: bool,
}

pub(super) struct Design {
    pub mixture: Mixture,
    /// For each template.
    pub seeds: Vec<Vec<Seed>>,
    /// There are enough whole objects to start without the truncated ones.
    pub whole_first: bool,
}

impl Design {
    /// Looks only at the scenes that `included` lets through.
    pub fn new(
        scenes: &Scenes,
        included: impl Fn(usize) -> bool,
        Recipe { method, grid, .. }: &Recipe,
        settings: &Settings,
        report: &mut impl FnMut(Event),
    ) -> Result<Self> {
        let chosen = scenes.all.iter().enumerate().filter(|&(index, _)| included(index));
        let mut objects: Vec<(ObjectId, &Object)> = chosen
            .flat_map(|(s, scene)| scene.objects.iter().enumerate().map(move |(o, object)| ((s, o), object)))
            .collect();
        let whole_first = 3 * objects.iter().filter(|(_, object)| !object.truncated).count() >= objects.len();
        let count = objects.len();
        objects.retain(|(_, object)| !(whole_first && object.truncated));
        let groups = if method.has_views() {
            by_view(&objects, grid, report)
        } else {
            let (usual, sides) = ((count / OBJECTS_A_TEMPLATE).clamp(1, 3), 1 + usize::from(grid.mirror));
            by_aspect(&objects, settings.views.map_or(usual, |views| views.div_ceil(sides)), grid.mirror)
        };
        if groups.is_empty() {
            let reason = format!("the method {method} needs azimuth labels, and no usable object has one; try voc");
            return Err(Error::UnusableData(reason));
        }
        let template = |(view, seeds): &Group| {
            let objects = seeds.iter().map(|seed| &scenes.all[seed.object.0].objects[seed.object.1]);
            Template { root: root_size(objects.collect(), scenes.root_area), parts: Vec::new(), view: *view }
        };
        let mixture = Mixture::new(groups.iter().map(template).collect(), grid.mirror);
        report(Event::Note(format!(
            "method {method} with {} components, on {}",
            mixture.components(),
            scenes.summary()
        )));
        Ok(Self { mixture, seeds: groups.into_iter().map(|(_, seeds)| seeds).collect(), whole_first })
    }
}

type Group = (Option<View>, Vec<Seed>);

fn aspect(object: &Object) -> f32 {
    object.bounding_box.height() / object.bounding_box.width()
}

/// Equal groups, from wide to tall.
fn by_aspect(objects: &[(ObjectId, &Object)], templates: usize, mirror: bool) -> Vec<Group> {
    let mut sorted = objects.to_vec();
    sorted.sort_by(|a, b| aspect(a.1).total_cmp(&aspect(b.1)));
    let templates = templates.min(sorted.len());
    let seed =
        |&(object, _): &(ObjectId, &Object)| Seed { object, mirrored: (!mirror).then_some(false), borrowed: false };
    let group = |index: usize| &sorted[index * sorted.len() / templates..(index + 1) * sorted.len() / templates];
    (0..templates).map(|index| (None, group(index).iter().map(seed).collect())).collect()
}

/// One group for each of the grid's views that has objects near it.
fn by_view(objects: &[(ObjectId, &Object)], grid: &ViewGrid, report: &mut impl FnMut(Event)) -> Vec<Group> {
    let (mut groups, mut empty, reach) = (Vec::new(), Vec::new(), grid.bin_width() / 2.0);
    for view @ [centre, row] in grid.views() {
        let in_row = objects.iter().filter(|(_, object)| grid.is_nearest_row(row, object.elevation));
        let candidates = in_row.filter_map(|&(id, object)| {
            let [plain, flipped] =
                [object.azimuth?, -object.azimuth?].map(|azimuth| grid.azimuth_distance(azimuth, centre));
            // Seen from straight ahead, both ways fit alike. Objects are then turned to one side.
            let is_tie = (plain - flipped).abs() < 1e-2;
            let mirrored = grid.mirror && if is_tie { object.azimuth? > 180.0 } else { flipped < plain };
            let distance = if mirrored { flipped } else { plain };
            Some((distance, Seed { object: id, mirrored: Some(mirrored), borrowed: distance > reach }))
        });
        let mut nearest: Vec<(f32, Seed)> =
            candidates.filter(|(distance, _)| *distance <= reach + BORROWING_DEGREES).collect();
        nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
        let seeds = nearest.iter().enumerate().filter(|(rank, (_, seed))| !seed.borrowed || *rank < FEWEST_IN_VIEW);
        match seeds.map(|(_, (_, seed))| *seed).collect::<Vec<Seed>>() {
            seeds if seeds.is_empty() => {
                empty.push(if grid.has_rows() { format!("{centre:.0} at {row:.0}") } else { format!("{centre:.0}") })
            }
            seeds => groups.push((Some(view), seeds)),
        }
    }
    if !empty.is_empty() && !groups.is_empty() {
        report(Event::Note(format!(
            "no object is seen from near {} degrees; those views are left out",
            empty.join(", ")
        )));
    }
    groups
}

/// A root of the given area in pixels, with the median shape of the objects.
fn root_size(mut objects: Vec<&Object>, area: f32) -> IVec2 {
    objects.sort_by(|a, b| aspect(a).total_cmp(&aspect(b)));
    let aspect = objects.get(objects.len() / 2).map_or(1.0, |object| aspect(object));
    let cells = Vec2::new((area / aspect).sqrt(), (area * aspect).sqrt()) / CELL_SIZE as f32;
    // The short side is rounded first, since its rounding changes the shape most.
    let exact = cells * cells.min_element().round().max(ROOT_SIDES[0] as f32) / cells.min_element();
    exact.round().as_ivec2().min(IVec2::splat(ROOT_SIDES[1]))
}
