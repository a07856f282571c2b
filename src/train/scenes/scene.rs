//! One training image, which is brought to a useful size whenever its pixels are needed.

use std::path::PathBuf;
use std::sync::Arc;

use glam::{UVec2, Vec2};
use image::RgbImage;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::clutter::clutter;
use crate::Result;
use crate::data::{Dataset, LabelledImage, Object, read_image};
use crate::geometry::{BoundingBox, Camera, quantile};
use crate::pixels::{cut_out, resized};
use crate::train::Event;

/// A tight crop gets this share of its size as a margin on each side.
const CROP_MARGIN: f32 = 0.15;

#[derive(Clone, Debug)]
pub(crate) enum Source {
    Photo(PathBuf),
    /// A piece of a photo with this top left corner, for objects that are too small in the whole.
    Tile(PathBuf, UVec2),
    /// One object of the scene with the same hash, turned in the image's plane.
    Turned(Arc<RgbImage>),
    Clutter,
    Rendering(Rendering),
}

/// One view of one mesh.
#[derive(Clone, Debug)]
pub(crate) struct Rendering {
    pub mesh: usize,
    /// Renderings of one subject show the same mesh from every view, and their parts are placed together.
    pub subject: usize,
    pub camera: Camera,
}

/// A scene's index, and an object's index in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct ObjectId {
    pub scene: usize,
    pub object: usize,
}

impl ObjectId {
    pub fn of(self, scenes: &[Scene]) -> &Object {
        &scenes[self.scene].objects[self.object]
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Scene {
    source: Source,
    /// A photo's is that of its pixels, so that a checkpoint notices a change. A generated scene's is its seed.
    pub hash: u64,
    /// The source's own size, the size that it is brought to, and the margin that is then added on each side.
    original: UVec2,
    resized: UVec2,
    margin: UVec2,
    /// The objects to learn, in the scene's pixels.
    pub objects: Vec<Object>,
    /// Objects and crowds of the class that are neither learnt nor taken for background.
    pub ignored: Vec<Object>,
    /// Objects without labels may be anywhere in it.
    pub partly_labelled: bool,
}

impl Scene {
    pub fn generated(source: Source, seed: u64, size: UVec2, objects: Vec<Object>) -> Self {
        let (original, resized, margin) = (size, size, UVec2::ZERO);
        Self { source, hash: seed, original, resized, margin, objects, ignored: Vec::new(), partly_labelled: false }
    }

    /// The photos at their own sizes, each once. Those that cannot be used are reported and left out.
    pub fn read_all(dataset: &Dataset, classes: &[String], report: &mut impl FnMut(Event)) -> Vec<Self> {
        let read = |image: &LabelledImage| {
            let pixels = read_image(&image.path)?;
            image.check_size(pixels.dimensions().into())?;
            Ok((pixels.dimensions().into(), xxhash_rust::xxh3::xxh3_64(&pixels)))
        };
        let (images, mut all) = (dataset.without_copies(), Vec::new());
        for (image, facts) in images.iter().zip(images.par_iter().map(read).collect::<Vec<Result<_>>>()) {
            match facts {
                Ok((size, hash)) => all.push(Scene::new(image, classes, size, hash, report)),
                Err(error) => report(Event::SkippedImage(error.to_string())),
            }
        }
        all
    }

    pub fn new(
        image: &LabelledImage,
        classes: &[String],
        size: [u32; 2],
        hash: u64,
        report: &mut impl FnMut(Event),
    ) -> Self {
        let mut scene = Self::generated(Source::Photo(image.path.clone()), hash, size.into(), Vec::new());
        scene.partly_labelled = image.partly_labelled;
        for object in classes.iter().flat_map(|class| image.objects_for(class)) {
            let (whole, visible) = (object.bounding_box, object.bounding_box.intersection(&scene.frame()));
            let defect = image.defect(&object, size).filter(|_| !object.crowd);
            defect.iter().for_each(|reason| report(Event::SkippedObject(reason.clone())));
            let truncated = object.truncated || visible.area() < 0.9 * whole.area();
            let object = Object { bounding_box: visible, truncated, ..object };
            if defect.is_none() && !object.difficult && !object.crowd {
                scene.objects.push(object);
            } else if visible.area() > 0.0 {
                scene.ignore([object]);
            }
        }
        scene
    }

    pub fn ignore(&mut self, objects: impl IntoIterator<Item = Object>) {
        self.ignored.extend(objects.into_iter().map(|object| Object { difficult: true, ..object }));
    }

    /// Before `resize`: whether the image is one whole object and little else.
    pub fn is_tight(&self) -> bool {
        matches!(&self.objects[..], [only] if !only.truncated && only.bounding_box.area() > 0.9 * self.frame().area())
    }

    /// Before `resize`: the piece of a photo in `window`, which has whole pixels. It ignores the photo's objects,
    /// and `others`.
    pub fn tile(&self, window: BoundingBox, others: &[Object]) -> Self {
        let source = Source::Tile(self.path().unwrap_or("".as_ref()).into(), window.corner().as_uvec2());
        let mut tile = Self::generated(source, self.hash, window.size().as_uvec2(), Vec::new());
        tile.partly_labelled = self.partly_labelled;
        let within = self.labels().chain(others).map(|object| Object {
            bounding_box: object.bounding_box.intersection(&window).shifted((-window.corner()).into()),
            ..object.clone()
        });
        tile.ignore(within.filter(|object| object.bounding_box.area() > 0.0));
        tile
    }

    /// Scales the scene and its boxes, once.
    pub fn resize(&mut self, scale: f32) {
        let is_crop = self.is_tight();
        self.resized = (self.original.as_vec2() * scale).round().max(Vec2::ONE).as_uvec2();
        if is_crop {
            self.margin = (self.resized.as_vec2() * CROP_MARGIN).as_uvec2();
        }
        let (scale, shift) = ((self.resized.as_vec2() / self.original.as_vec2()).into(), self.margin.as_vec2().into());
        for object in self.objects.iter_mut().chain(&mut self.ignored) {
            object.bounding_box = object.bounding_box.scaled(scale).shifted(shift);
        }
    }

    /// Names one of a photo's objects as its label does, with the reason for not learning it.
    pub fn complaint(&self, object: &Object, problem: &str) -> Option<Event> {
        let corner = if let Source::Tile(_, corner) = self.source { corner } else { UVec2::ZERO };
        let (shift, scale) = (-self.margin.as_vec2(), self.original.as_vec2() / self.resized.as_vec2());
        let labelled = object.bounding_box.shifted(shift.into()).scaled(scale.into()).shifted(corner.as_vec2().into());
        let bounding_box = <[f32; 4]>::from(labelled).map(|edge| (10.0 * edge).round() / 10.0).into();
        Some(Event::SkippedObject(Object { bounding_box, ..object.clone() }.complaint(self.path()?, problem)))
    }

    pub fn size(&self) -> UVec2 {
        self.resized + 2 * self.margin
    }

    pub fn frame(&self) -> BoundingBox {
        BoundingBox::of_image(self.size().into())
    }

    /// Whether what lies around its objects is real, and known not to be of the class. That of a tight crop or a
    /// rendering is made up.
    pub fn gives_background(&self) -> bool {
        self.margin == UVec2::ZERO && self.rendering().is_none() && !self.partly_labelled
    }

    /// Nothing of the class is in it.
    pub fn is_background(&self) -> bool {
        self.objects.is_empty() && self.ignored.is_empty() && !self.partly_labelled
    }

    /// The objects to learn, and then the ignored ones.
    pub fn labels(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().chain(&self.ignored)
    }

    pub fn is_whole_photo(&self) -> bool {
        matches!(self.source, Source::Photo(_))
    }

    pub fn is_turned(&self) -> bool {
        matches!(self.source, Source::Turned(_))
    }

    pub fn path(&self) -> Option<&std::path::Path> {
        if let Source::Photo(path) | Source::Tile(path, _) = &self.source { Some(path) } else { None }
    }

    pub fn rendering(&self) -> Option<&Rendering> {
        if let Source::Rendering(rendering) = &self.source { Some(rendering) } else { None }
    }

    pub fn shares_subject(&self, other: &Self) -> bool {
        self.rendering().zip(other.rendering()).is_some_and(|(a, b)| a.subject == b.subject)
    }

    /// A rendering's pixels come from `SceneRenderer` instead.
    pub fn pixels(&self) -> Result<RgbImage> {
        let original = match &self.source {
            Source::Photo(path) => read_image(path)?,
            Source::Tile(path, at) => cut_out(&read_image(path)?, at.as_ivec2(), self.original),
            Source::Turned(pixels) => RgbImage::clone(pixels),
            Source::Clutter | Source::Rendering(_) => return Ok(clutter(self.hash, self.size())),
        };
        let photo = resized(original, self.resized);
        Ok(if self.margin == UVec2::ZERO { photo } else { cut_out(&photo, -self.margin.as_ivec2(), self.size()) })
    }
}

/// About so many cells, as columns and rows in the boxes' usual shape.
pub(crate) fn usual_grid(boxes: impl Iterator<Item = BoundingBox>, cells: f32) -> UVec2 {
    let aspect = quantile(boxes.map(|object| object.width() / object.height()), 0.5);
    [aspect, 1.0 / aspect].map(|aspect| ((cells * aspect).sqrt().round() as u32).clamp(4, 30)).into()
}
