//! The training images: checked once, and brought to a useful size whenever their pixels are needed.

use std::path::PathBuf;

use glam::{UVec2, Vec2};
use image::RgbImage;
use rayon::prelude::*;

use super::Event;
use super::clutter::clutter;
use super::studio::Rendering;
use crate::data::{Dataset, LabelledImage, Object, cut_out, read_image, resized};
use crate::geometry::{BoundingBox, quantile};
use crate::{Error, Result};

/// The bounds on a root filter's area in pixels, as in the original DPM.
pub(super) const ROOT_AREAS: [f32; 2] = [3000.0, 5000.0];
/// An object below this share of the root's area fits no window.
const SMALLEST_SHARE: f32 = 0.65;
/// Photos are shrunk to the first number of pixels, or to the second where small objects need it.
const SCENE_PIXELS: [f32; 2] = [320e3, 2e6];
/// A tight crop gets this share of its size as a margin on each side.
const CROP_MARGIN: f32 = 0.15;
const FEWEST_OBJECTS: usize = 4;

#[derive(Clone, Debug)]
pub(super) enum Source {
    Photo(PathBuf),
    Clutter,
    Rendering(Rendering),
}

#[derive(Clone, Debug)]
pub(super) struct Scene {
    source: Source,
    /// A photo's is that of its pixels, so that a checkpoint notices a change. A generated scene's is its seed.
    pub hash: u64,
    /// The size that the photo is brought to, and the margin that is then added on each side.
    resized: UVec2,
    margin: UVec2,
    /// The objects to learn, in the scene's pixels.
    pub objects: Vec<Object>,
    /// Objects of the class that are neither learnt nor taken for background.
    pub ignored: Vec<BoundingBox>,
}

pub(super) struct Scenes {
    pub all: Vec<Scene>,
    /// In pixels.
    pub root_area: f32,
    /// The objects are so small that the scenes are enlarged twofold, and the model searches an extra octave.
    pub enlarged: bool,
}

impl Scenes {
    /// Reads every image once. What cannot be used is reported and left out.
    pub fn check(dataset: &Dataset, class: &str, report: &mut impl FnMut(Event)) -> Result<Self> {
        // With CAD models, photos may be there only as background, but then none of them has labels.
        if dataset.meshes.is_empty() || !dataset.classes().is_empty() {
            dataset.require_class(class)?;
        }
        let mut all = Scene::read_all(dataset, class, report);
        let labelled: usize = all.iter().map(|scene| scene.objects.len()).sum();
        // A crop says nothing about how small objects are in photos.
        let photos = all.iter().filter(|scene| !scene.is_tight()).flat_map(|scene| &scene.objects);
        let mut in_photos: Vec<f32> = photos.map(|object| object.bounding_box.area()).collect();
        in_photos.sort_by(f32::total_cmp);
        let percentile = |share: usize| in_photos.get(in_photos.len() * share / 100).copied().unwrap_or(ROOT_AREAS[0]);
        let enlarged = percentile(50) < ROOT_AREAS[0] * SMALLEST_SHARE;
        let zoom = if enlarged { 2.0 } else { 1.0 };
        let root_area = (percentile(20) * zoom * zoom).clamp(ROOT_AREAS[0], ROOT_AREAS[1]);
        all.iter_mut().for_each(|scene| scene.fit(root_area, zoom));

        let usable: usize = all.iter().map(|scene| scene.objects.len()).sum();
        let smallest = format!("under about {:.0} pixels a side", (root_area * SMALLEST_SHARE).sqrt() / zoom);
        let too_small = labelled - usable;
        if usable < FEWEST_OBJECTS && dataset.meshes.is_empty() {
            return Err(Error::UnusableData(format!(
                "training needs at least {FEWEST_OBJECTS} usable objects of \"{class}\", and the data has {usable} \
                 ({too_small} more are {smallest}; difficult ones and skipped images do not count)"
            )));
        } else if too_small > 0 {
            report(Event::Note(format!("{too_small} of {labelled} objects are {smallest}, and are not learnt")));
        }
        Ok(Self { all, root_area, enlarged })
    }

    pub fn summary(&self) -> String {
        let photos = || self.all.iter().filter(|scene| matches!(scene.source, Source::Photo(_)));
        let objects = || photos().flat_map(|scene| &scene.objects);
        let labelled = objects().filter(|object| object.azimuth.is_some()).count();
        let real = format!("{} objects ({labelled} with an azimuth) in {} photos", objects().count(), photos().count());
        match self.all.iter().filter_map(Scene::rendering).count() {
            0 => real,
            renderings => format!("{real}, and {renderings} renderings"),
        }
    }
}

impl Scene {
    pub fn generated(source: Source, seed: u64, size: UVec2, objects: Vec<Object>) -> Self {
        Self { source, hash: seed, resized: size, margin: UVec2::ZERO, objects, ignored: Vec::new() }
    }

    /// The images at their own sizes. Those that cannot be used are reported and left out.
    pub fn read_all(dataset: &Dataset, class: &str, report: &mut impl FnMut(Event)) -> Vec<Self> {
        let read = |image: &LabelledImage| {
            read_image(&image.path).map(|pixels| (pixels.dimensions().into(), xxhash_rust::xxh3::xxh3_64(&pixels)))
        };
        let facts: Vec<Result<([u32; 2], u64)>> = dataset.images.par_iter().map(read).collect();
        let mut all = Vec::new();
        for (image, facts) in dataset.images.iter().zip(facts) {
            match facts.and_then(|(size, hash)| Scene::new(image, class, size, hash, report)) {
                Ok(scene) => all.push(scene),
                Err(error) => report(Event::SkippedImage(error.to_string())),
            }
        }
        all
    }

    fn new(
        image: &LabelledImage,
        class: &str,
        size: [u32; 2],
        hash: u64,
        report: &mut impl FnMut(Event),
    ) -> Result<Self> {
        let path = image.path.clone();
        image.check_size(size)?;
        let (mut objects, mut ignored) = (Vec::new(), Vec::new());
        for object in image.objects.iter().filter(|object| object.class == class) {
            let (whole, visible) =
                (object.bounding_box, object.bounding_box.intersection(&BoundingBox::of_image(size)));
            let defect = image.defect(object, size);
            defect.iter().for_each(|reason| report(Event::SkippedObject(reason.clone())));
            if defect.is_none() && !object.difficult {
                let truncated = object.truncated || visible.area() < 0.9 * whole.area();
                objects.push(Object { bounding_box: visible, truncated, ..object.clone() });
            } else if visible.area() > 0.0 {
                ignored.push(visible);
            }
        }
        Ok(Self { source: Source::Photo(path), hash, resized: size.into(), margin: UVec2::ZERO, objects, ignored })
    }

    /// Before `fit`: whether the image is one whole object and little else.
    pub fn is_tight(&self) -> bool {
        matches!(&self.objects[..], [only] if !only.truncated && only.bounding_box.area() > 0.9 * self.frame().area())
    }

    /// Chooses the scene's size, and sets aside the objects that are too small at it.
    pub fn fit(&mut self, root_area: f32, zoom: f32) {
        let size = self.resized.as_vec2();
        let areas = self.objects.iter().map(|object| object.bounding_box.area());
        let smallest = areas.filter(|area| area * zoom * zoom >= SMALLEST_SHARE * root_area).fold(f32::MAX, f32::min);
        let is_crop = self.is_tight();
        let area_scale = if is_crop {
            // Sizes vary, so that crops do not all meet the pyramid alike.
            (1.5 + 1.5 * (self.hash % 256) as f32 / 256.0) * root_area / smallest
        } else {
            let [usual, most] = SCENE_PIXELS.map(|pixels| pixels / size.element_product());
            (1.5 * root_area / smallest).clamp(usual, most)
        };
        self.resized = (size * area_scale.sqrt().min(zoom)).round().max(Vec2::ONE).as_uvec2();
        if is_crop {
            self.margin = (self.resized.as_vec2() * CROP_MARGIN).as_uvec2();
        }
        let (scale, shift) = ((self.resized.as_vec2() / size).into(), self.margin.as_vec2().into());
        let boxes = self.objects.iter_mut().map(|object| &mut object.bounding_box).chain(&mut self.ignored);
        boxes.for_each(|b| *b = b.scaled(scale).shifted(shift));
        let small = self.objects.extract_if(.., |object| object.bounding_box.area() < SMALLEST_SHARE * root_area);
        self.ignored.extend(small.map(|object| object.bounding_box));
    }

    pub fn size(&self) -> UVec2 {
        self.resized + 2 * self.margin
    }

    pub fn frame(&self) -> BoundingBox {
        BoundingBox::of_image(self.size().into())
    }

    /// A tight crop or a rendering: one object, whose surroundings are made up.
    pub fn is_crop(&self) -> bool {
        self.margin != UVec2::ZERO || self.rendering().is_some()
    }

    /// Nothing of the class is in it.
    pub fn is_background(&self) -> bool {
        self.objects.is_empty() && self.ignored.is_empty()
    }

    /// The objects' boxes, and then the ignored ones.
    pub fn boxes(&self) -> impl Iterator<Item = BoundingBox> {
        self.objects.iter().map(|object| object.bounding_box).chain(self.ignored.iter().copied())
    }

    pub fn path(&self) -> Option<&std::path::Path> {
        if let Source::Photo(path) = &self.source { Some(path) } else { None }
    }

    pub fn rendering(&self) -> Option<&Rendering> {
        if let Source::Rendering(rendering) = &self.source { Some(rendering) } else { None }
    }

    pub fn shares_subject(&self, other: &Self) -> bool {
        self.rendering().zip(other.rendering()).is_some_and(|(a, b)| a.subject == b.subject)
    }

    /// A rendering's pixels come from the studio instead.
    pub fn pixels(&self) -> Result<RgbImage> {
        let Source::Photo(path) = &self.source else { return Ok(clutter(self.hash, self.size())) };
        let photo = resized(read_image(path)?, self.resized);
        Ok(if self.is_crop() { cut_out(&photo, -self.margin.as_ivec2(), self.size()) } else { photo })
    }
}

/// About so many cells, as columns and rows in the boxes' usual shape.
pub(super) fn usual_grid(boxes: impl Iterator<Item = BoundingBox>, cells: f32) -> UVec2 {
    let aspect = quantile(boxes.map(|object| object.width() / object.height()), 0.5);
    [aspect, 1.0 / aspect].map(|aspect| ((cells * aspect).sqrt().round() as u32).clamp(4, 30)).into()
}
