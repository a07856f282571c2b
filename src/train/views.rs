//! Chooses the method and the templates, and which objects start each template off.

use glam::{IVec2, Vec2};

use super::mixture::Mixture;
use super::scene::Scenes;
use super::template::Template;
use super::{Event, Method, Settings};
use crate::data::Object;
use crate::geometry::{azimuth_bin, azimuth_distance, mirror_azimuth};
use crate::model::CELL_SIZE;
use crate::{Error, Result};

/// The fewest azimuth labels for which a method with views is the default, and the number from which it has 16 views.
const LABELS_FOR_VIEWS: [usize; 2] = [40, 300];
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
    pub method: Method,
    pub mixture: Mixture,
    /// For each template.
    pub seeds: Vec<Vec<Seed>>,
    /// The width of an azimuth bin, in degrees.
    pub bin_width: f32,
    /// There are enough whole objects to start without the truncated ones.
    pub whole_first: bool,
}

impl Design {
    /// Looks only at the scenes that `included` lets through.
    pub fn new(
        scenes: &Scenes,
        included: impl Fn(usize) -> bool,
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
        let labelled = scenes.all.iter().flat_map(|scene| &scene.objects).filter(|o| o.azimuth.is_some()).count();
        let method =
            settings.method.unwrap_or(if labelled >= LABELS_FOR_VIEWS[0] { Method::VocVp } else { Method::Voc });
        let sides = 1 + usize::from(settings.mirror);

        let (groups, bin_width) = if method.has_views() {
            let views = settings.views.unwrap_or(if labelled >= LABELS_FOR_VIEWS[1] { 16 } else { 8 });
            (by_view(&objects, views, settings.mirror, report), 360.0 / views as f32)
        } else {
            let usual = (count / OBJECTS_A_TEMPLATE).clamp(1, 3);
            (by_aspect(&objects, settings.views.map_or(usual, |views| views.div_ceil(sides)), settings.mirror), 360.0)
        };
        if groups.is_empty() {
            let reason = format!("the method {method} needs azimuth labels, and no usable object has one; try voc");
            return Err(Error::UnusableData(reason));
        }
        let template = |(azimuth, seeds): &Group| {
            let objects = seeds.iter().map(|seed| &scenes.all[seed.object.0].objects[seed.object.1]);
            Template { root: root_size(objects.collect(), scenes.root_area), parts: Vec::new(), azimuth: *azimuth }
        };
        let mixture = Mixture::new(groups.iter().map(template).collect(), settings.mirror);
        let usable: usize = scenes.all.iter().map(|scene| scene.objects.len()).sum();
        report(Event::Note(format!(
            "method {method} with {} components, on {usable} objects ({labelled} with an azimuth) and {} images",
            mixture.components(),
            scenes.all.len()
        )));
        Ok(Self {
            method,
            mixture,
            seeds: groups.into_iter().map(|(_, seeds)| seeds).collect(),
            bin_width,
            whole_first,
        })
    }
}

type Group = (Option<f32>, Vec<Seed>);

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

/// One group for each azimuth bin or, with mirroring, for each bin from 0 to 180 degrees.
fn by_view(objects: &[(ObjectId, &Object)], views: usize, mirror: bool, report: &mut impl FnMut(Event)) -> Vec<Group> {
    let width = 360.0 / views as f32;
    let (mut groups, mut empty) = (Vec::new(), Vec::new());
    for bin in 0..if mirror { views / 2 + 1 } else { views } {
        let centre = bin as f32 * width;
        let candidates = objects.iter().filter_map(|&(id, object)| {
            let mirrored = mirror && object.azimuth? > 180.0;
            let azimuth = if mirrored { mirror_azimuth(object.azimuth?) } else { object.azimuth? };
            let seed = Seed { object: id, mirrored: Some(mirrored), borrowed: azimuth_bin(azimuth, views) != bin };
            Some((azimuth_distance(azimuth, centre), seed))
        });
        let mut nearest: Vec<(f32, Seed)> =
            candidates.filter(|(distance, _)| *distance <= width / 2.0 + BORROWING_DEGREES).collect();
        nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
        let seeds = nearest.iter().enumerate().filter(|(rank, (_, seed))| !seed.borrowed || *rank < FEWEST_IN_VIEW);
        match seeds.map(|(_, (_, seed))| *seed).collect::<Vec<Seed>>() {
            seeds if seeds.is_empty() => empty.push(format!("{centre:.0}")),
            seeds => groups.push((Some(centre), seeds)),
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
