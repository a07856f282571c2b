//! The size at which each photo is learnt: small, for speed, but with every usable object as large as a root filter.

use glam::Vec2;

use super::scene::Scene;
use crate::data::Object;
use crate::geometry::BoundingBox;
use crate::model::CELL_SIZE;
use crate::train::Event;
use crate::{Error, Result};

/// The bounds on a root filter's area in pixels, as in the original DPM, and on its sides in cells.
pub(crate) const LEAST_ROOT_AREA: f32 = 3000.0;
pub(crate) const MOST_ROOT_AREA: f32 = 5000.0;
pub(crate) const LEAST_ROOT_SIDE: i32 = 3;
pub(crate) const MOST_ROOT_SIDE: i32 = 40;
/// An object below this share of the root's area fits no window. Photos are shrunk no further than to the second.
const SMALLEST_SHARE: f32 = 0.65;
const USUAL_SHARE: f32 = 1.5;
/// Photos are shrunk to this many pixels.
const USUAL_PIXELS: f32 = 320e3;
/// Small objects may keep them larger, up to this.
const MOST_PIXELS: f32 = 2e6;
/// Objects that are still too small get a tile of this size around them.
const TILE_SIZE: Vec2 = Vec2::new(480.0, 360.0);
pub(crate) const FEWEST_OBJECTS: usize = 4;

pub(crate) struct Scenes {
    pub all: Vec<Scene>,
    /// In pixels.
    pub root_area: f32,
    /// The objects are so small that the scenes are enlarged twofold, and the model searches an extra octave.
    pub enlarged: bool,
    /// The share of the objects that are too small to learn.
    pub small_share: f32,
}

/// The scale that brings a photo to the usual size, were its objects of no account.
pub(crate) fn usual_scale(scene: &Scene) -> f32 {
    (USUAL_PIXELS / scene.frame().area()).sqrt().min(1.0)
}

/// For objects with this median area in pixels.
pub(crate) fn need_enlarging(area: f32) -> bool {
    area < LEAST_ROOT_AREA * SMALLEST_SHARE
}

impl Scenes {
    /// Sizes the photos. Objects that are too small in the files themselves are reported and ignored.
    pub fn new(photos: Vec<Scene>, report: &mut impl FnMut(Event)) -> Self {
        // A crop says nothing about how small objects are in photos.
        let objects = photos.iter().filter(|scene| !scene.is_tight()).flat_map(|scene| &scene.objects);
        let mut areas: Vec<f32> = objects.map(|object| object.bounding_box.area()).collect();
        areas.sort_by(f32::total_cmp);
        let percentile = |share: usize| areas.get(areas.len() * share / 100).copied().unwrap_or(LEAST_ROOT_AREA);
        let mut scenes =
            Self { all: Vec::new(), root_area: 0.0, enlarged: need_enlarging(percentile(50)), small_share: 0.0 };
        let area_zoom = scenes.zoom().powi(2);
        scenes.root_area = (percentile(20) * area_zoom).clamp(LEAST_ROOT_AREA, MOST_ROOT_AREA);
        let least_area = LEAST_ROOT_AREA * SMALLEST_SHARE / area_zoom;
        scenes.small_share = areas.partition_point(|&area| area < least_area) as f32 / areas.len().max(1) as f32;
        let problem = format!("is too small: it has fewer pixels than {0:.0}x{0:.0}", least_area.sqrt());
        for mut photo in photos {
            let small: Vec<Object> = photo.objects.extract_if(.., |o| o.bounding_box.area() < least_area).collect();
            small.iter().filter_map(|object| photo.complaint(object, &problem)).for_each(&mut *report);
            photo.ignore(small);
            scenes.add(photo);
        }
        scenes
    }

    fn zoom(&self) -> f32 {
        if self.enlarged { 2.0 } else { 1.0 }
    }

    /// The scale at which the object has `share` of its root's area. A thin object's root is larger than the others.
    fn scale_for(&self, object: &Object, share: f32) -> f32 {
        let (size, [least, most]) =
            (object.bounding_box.size(), [LEAST_ROOT_SIDE, MOST_ROOT_SIDE].map(|side| side as f32 * CELL_SIZE as f32));
        let thin_root = least * (least * size.max_element() / size.min_element()).min(most);
        (share * self.root_area.max(thin_root) / object.bounding_box.area()).sqrt()
    }

    /// An object is enlarged past the zoom only if it would not fit otherwise.
    fn own_scale(&self, object: &Object, share: f32) -> f32 {
        let fits = self.scale_for(object, SMALLEST_SHARE) <= self.zoom();
        if fits { self.scale_for(object, share).min(self.zoom()) } else { self.scale_for(object, 1.0) }
    }

    fn add(&mut self, mut photo: Scene) {
        let scale = if photo.is_tight() {
            // Sizes vary, so that crops do not all meet the pyramid alike.
            self.own_scale(&photo.objects[0], USUAL_SHARE * (1.0 + (photo.hash % 256) as f32 / 256.0))
        } else {
            let wanted = photo.objects.iter().map(|object| self.scale_for(object, USUAL_SHARE)).fold(0.0, f32::max);
            let [usual, most] = [USUAL_PIXELS, MOST_PIXELS].map(|pixels| (pixels / photo.frame().area()).sqrt());
            wanted.clamp(usual, most).min(self.zoom())
        };
        let fits = |object: &Object, scale: f32| self.scale_for(object, SMALLEST_SHARE) <= scale;
        let mut waiting: Vec<Object> = photo.objects.extract_if(.., |object| !fits(object, scale)).collect();
        let mut tiles = Vec::new();
        while let Some(first) = waiting.pop() {
            let scale = self.own_scale(&first, USUAL_SHARE);
            let window = window_around(&first.bounding_box, TILE_SIZE / scale, &photo.frame());
            let is_within = |object: &Object| object.bounding_box.intersection(&window) == object.bounding_box;
            let own: Vec<_> = waiting.extract_if(.., |o| is_within(o) && fits(o, scale)).chain([first]).collect();
            let mut tile = photo.tile(window, &waiting);
            let shift = (-window.corner()).into();
            tile.objects
                .extend(own.iter().map(|o| Object { bounding_box: o.bounding_box.shifted(shift), ..o.clone() }));
            tile.resize(scale);
            tiles.push(tile);
            photo.ignore(own);
        }
        photo.resize(scale);
        self.all.extend([photo].into_iter().chain(tiles));
    }

    pub fn require_objects(&self, class: &str) -> Result<()> {
        match self.all.iter().flat_map(|scene| &scene.objects).filter(|object| object.is(class)).count() {
            FEWEST_OBJECTS.. => Ok(()),
            usable => Err(Error::UnusableData(format!(
                "training needs at least {FEWEST_OBJECTS} usable objects of \"{class}\", and the data has {usable}; \
                 difficult, skipped and held-out ones do not count"
            ))),
        }
    }

    pub fn summary(&self) -> String {
        let objects = || self.all.iter().filter(|scene| scene.path().is_some()).flat_map(|scene| &scene.objects);
        let labelled = objects().filter(|object| object.azimuth.is_some()).count();
        let photos = self.all.iter().filter(|scene| scene.is_whole_photo()).count();
        let real = format!("{} objects ({labelled} with an azimuth) in {photos} photos", objects().count());
        match self.all.iter().filter_map(Scene::rendering).count() {
            0 => real,
            renderings if photos == 0 => format!("{renderings} renderings"),
            renderings => format!("{real}, and {renderings} renderings"),
        }
    }
}

/// A box of whole pixels in the frame, of about this size and with room for the object.
fn window_around(object: &BoundingBox, size: Vec2, frame: &BoundingBox) -> BoundingBox {
    let size = size.max(1.5 * object.size() + 2.0).ceil().min(frame.size());
    let corner = (Vec2::from(object.centre()) - size / 2.0).round().clamp(Vec2::ZERO, frame.size() - size);
    BoundingBox::around(corner + size / 2.0, size)
}
