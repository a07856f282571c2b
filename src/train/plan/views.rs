//! Chooses the templates, and which objects start each of them off.

use glam::{IVec2, Vec2};

use super::grid::ViewGrid;
use super::recipe::Recipe;
use crate::data::Object;
use crate::geometry::Viewpoint;
use crate::model::CELL_SIZE;
use crate::train::mixture::Mixture;
use crate::train::mixture::template::Template;
use crate::train::scenes::scene::ObjectId;
use crate::train::scenes::sizing::{LEAST_ROOT_SIDE, MOST_ROOT_SIDE, Scenes};
use crate::train::{Event, Settings};
use crate::{Error, Result};

/// By default, a component found by aspect ratio has at least this many objects.
const OBJECTS_A_TEMPLATE: usize = 20;
/// A view with fewer objects borrows the nearest ones, from at most `BORROWING_DEGREES` past its bin.
const FEWEST_IN_VIEW: usize = 12;
const BORROWING_DEGREES: f32 = 25.0;
/// An object fits a root poorly if their aspect ratios differ by more than this factor. By default, groups are split
/// until at most `POOR_SHARE` of the objects do, or there are `MOST_SHAPES`.
const POOR_FIT: f32 = 1.45;
const POOR_SHARE: f32 = 0.05;
const MOST_SHAPES: usize = 8;

/// An object that starts a template off.
#[derive(Clone, Copy, Debug)]
pub(crate) struct InitialPositive {
    pub object: ObjectId,
    /// Whether it fits the template in a mirror. `None` leaves that to its appearance.
    pub mirrored: Option<bool>,
    /// It belongs to a neighbouring view.
    pub borrowed: bool,
}

pub(crate) struct Design {
    pub mixture: Mixture,
    /// For each template.
    pub initial: Vec<Vec<InitialPositive>>,
    /// There are enough whole objects to start without the truncated ones.
    pub whole_first: bool,
}

impl Design {
    /// Does not look at the scenes that are `kept_back`.
    pub fn new(
        scenes: &Scenes,
        kept_back: &[usize],
        Recipe { method, grid, .. }: &Recipe,
        settings: &Settings,
        report: &mut impl FnMut(Event),
    ) -> Result<Self> {
        let chosen = scenes.all.iter().enumerate().filter(|(index, _)| !kept_back.contains(index));
        let mut objects: Vec<Member> = chosen
            .flat_map(|(s, scene)| {
                scene.objects.iter().enumerate().map(move |(o, object)| (ObjectId { scene: s, object: o }, object))
            })
            .collect();
        let whole_first = 3 * objects.iter().filter(|(_, object)| !object.truncated).count() >= objects.len();
        let count = objects.len();
        objects.retain(|(_, object)| !(whole_first && object.truncated));
        let groups = if method.has_views() {
            by_view(&objects, grid, report)
        } else {
            let (usual, sides) = ((count / OBJECTS_A_TEMPLATE).clamp(1, 3), 1 + usize::from(grid.mirror));
            let mut groups = by_aspect(&objects, settings.views.map_or(usual, |views| views.div_ceil(sides)));
            while settings.views.is_none() && groups.len() < MOST_SHAPES && split_worst(&mut groups) {}
            let positive = |(object, _): Member| InitialPositive {
                object,
                mirrored: (!grid.mirror).then_some(false),
                borrowed: false,
            };
            groups.into_iter().map(|group| (None, group.into_iter().map(positive).collect())).collect()
        };
        if groups.is_empty() {
            let reason = format!("the method {method} needs azimuth labels, and no usable object has one; try voc");
            return Err(Error::UnusableData(reason));
        }
        let template = |(view, initial): &Group| {
            let objects = initial.iter().map(|positive| positive.object.of(&scenes.all));
            Template { root: root_size(objects.collect(), scenes.root_area), parts: Vec::new(), view: *view }
        };
        let mixture = Mixture::new(groups.iter().map(template).collect(), grid.mirror);
        report(Event::Note(format!(
            "method {method} with {} components, on {}",
            mixture.components.len(),
            scenes.summary()
        )));
        Ok(Self { mixture, initial: groups.into_iter().map(|(_, initial)| initial).collect(), whole_first })
    }
}

type Member<'a> = (ObjectId, &'a Object);
type Group = (Option<Viewpoint>, Vec<InitialPositive>);

fn aspect(object: &Object) -> f32 {
    object.bounding_box.height() / object.bounding_box.width()
}

/// Equal groups, from wide to tall.
fn by_aspect<'a>(objects: &[Member<'a>], groups: usize) -> Vec<Vec<Member<'a>>> {
    let mut sorted = objects.to_vec();
    sorted.sort_by(|a, b| aspect(a.1).total_cmp(&aspect(b.1)));
    let groups = groups.min(sorted.len());
    (0..groups)
        .map(|index| sorted[index * sorted.len() / groups..(index + 1) * sorted.len() / groups].to_vec())
        .collect()
}

/// If too many objects fit no group's median shape, halves the range of shapes in the group that has most of them.
fn split_worst(groups: &mut Vec<Vec<Member>>) -> bool {
    let medians: Vec<f32> = groups.iter().map(|group| aspect(group[group.len() / 2].1)).collect();
    let fits_poorly =
        |member: &&Member| medians.iter().all(|median| (aspect(member.1) / median).ln().abs() > POOR_FIT.ln());
    let poor: Vec<usize> = groups.iter().map(|group| group.iter().filter(fits_poorly).count()).collect();
    let is_needed = poor.iter().sum::<usize>() as f32 > POOR_SHARE * groups.iter().map(Vec::len).sum::<usize>() as f32;
    let Some(worst) = (0..groups.len()).max_by_key(|&index| poor[index]).filter(|_| is_needed) else { return false };
    let group = &mut groups[worst];
    let middle = (aspect(group[0].1) * aspect(group[group.len() - 1].1)).sqrt();
    let taller = group.split_off(group.partition_point(|member| aspect(member.1) < middle));
    groups.insert(worst + 1, taller);
    true
}

/// One group for each of the grid's views that has objects near it.
fn by_view(objects: &[Member], grid: &ViewGrid, report: &mut impl FnMut(Event)) -> Vec<Group> {
    let (mut groups, mut empty, reach) = (Vec::new(), Vec::new(), grid.bin_width() / 2.0);
    for view @ Viewpoint { azimuth: centre, elevation: row } in grid.views() {
        let in_row = objects.iter().filter(|(_, object)| grid.is_nearest_row(row, object.elevation));
        let candidates = in_row.filter_map(|&(id, object)| {
            let [plain, flipped] =
                [object.azimuth?, -object.azimuth?].map(|azimuth| grid.period.distance(azimuth, centre));
            // Seen from straight ahead, both ways fit alike. Objects are then turned to one side.
            let is_tie = (plain - flipped).abs() < 1e-2;
            let mirrored = grid.mirror && if is_tie { object.azimuth? > 180.0 } else { flipped < plain };
            let distance = if mirrored { flipped } else { plain };
            Some((distance, InitialPositive { object: id, mirrored: Some(mirrored), borrowed: distance > reach }))
        });
        let mut nearest: Vec<(f32, InitialPositive)> =
            candidates.filter(|(distance, _)| *distance <= reach + BORROWING_DEGREES).collect();
        nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
        let initial =
            nearest.iter().enumerate().filter(|(rank, (_, positive))| !positive.borrowed || *rank < FEWEST_IN_VIEW);
        match initial.map(|(_, (_, positive))| *positive).collect::<Vec<InitialPositive>>() {
            initial if initial.is_empty() => {
                empty.push(if grid.has_rows() { format!("{centre:.0} at {row:.0}") } else { format!("{centre:.0}") })
            }
            initial => groups.push((Some(view), initial)),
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
    let exact = cells * cells.min_element().round().max(LEAST_ROOT_SIDE as f32) / cells.min_element();
    exact.round().as_ivec2().min(IVec2::splat(MOST_ROOT_SIDE))
}
