//! COCO's JSON labels.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::{check_elevation, json, locate, parse_flag, placed, stated_size};
use crate::data::path_index::composed;
use crate::data::{LabelledImage, Object, Protocol, same_class};
use crate::geometry::{BoundingBox, wrap_azimuth};
use crate::{Error, Result};

#[derive(Deserialize)]
struct File {
    images: Vec<Image>,
    annotations: Option<Vec<Annotation>>,
    categories: Vec<Category>,
}

#[derive(Deserialize)]
struct Image {
    id: Value,
    file_name: String,
    width: Option<f32>,
    height: Option<f32>,
}

#[derive(Deserialize)]
struct Annotation {
    image_id: Value,
    category_id: Value,
    /// Some tools leave it empty for key points and outlines.
    bbox: Option<Vec<f32>>,
    attributes: Option<Attributes>,
    #[serde(default)]
    iscrowd: Value,
    azimuth: Option<f32>,
    elevation: Option<f32>,
}

/// CVAT's. It writes a rotated box as it was before its rotation.
#[derive(Deserialize)]
#[serde(untagged)]
enum Attributes {
    Rotated { rotation: f32 },
    Other(serde::de::IgnoredAny),
}

#[derive(Deserialize)]
struct Category {
    id: Value,
    name: String,
}

impl Annotation {
    fn object(&self, class: &str) -> Result<Object, String> {
        let Some(&[x, y, width, height]) = self.bbox.as_deref() else {
            return Err("its \"bbox\" is not four numbers; export the labels with boxes".into());
        };
        if self.azimuth.is_some_and(|azimuth| !azimuth.is_finite()) {
            return Err("a number is too large".into());
        }
        let mut bounding_box = BoundingBox::new(x, y, x + width, y + height);
        if let Some(Attributes::Rotated { rotation }) = self.attributes {
            bounding_box = bounding_box.rotated(rotation);
        }
        let crowd = parse_flag("iscrowd", self.iscrowd.to_string().trim_matches('"'))?;
        Ok(Object {
            azimuth: self.azimuth.map(wrap_azimuth),
            elevation: check_elevation(self.elevation)?,
            difficult: crowd,
            crowd,
            ..Object::new(class, bounding_box)
        })
    }
}

impl File {
    fn read(path: &Path) -> Result<Self> {
        json::read(path, "COCO", &["images", "categories"])
    }

    fn image_paths(&self, path: &Path) -> Vec<PathBuf> {
        locate::images_of(path, &self.images.iter().map(|image| image.file_name.as_str()).collect::<Vec<_>>())
    }
}

/// The ids that a COCO file gives to its images and categories.
pub struct CocoIds {
    /// By the names in the file, and by the whole paths of the images that were found.
    images: HashMap<PathBuf, Value>,
    categories: Vec<Category>,
}

impl CocoIds {
    /// Reads them from a file of labels.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let file = File::read(path.as_ref())?;
        let mut images = HashMap::new();
        for (image, found) in file.images.iter().zip(file.image_paths(path.as_ref())) {
            let written = composed(image.file_name.replace('\\', "/").trim_start_matches("./").as_ref());
            images
                .extend(found.canonicalize().into_iter().chain([written.into()]).map(|name| (name, image.id.clone())));
        }
        Ok(Self { images, categories: file.categories })
    }

    /// The id of this file, or else of the image whose name is the longest ending of its path.
    pub fn image(&self, path: &Path) -> Option<&Value> {
        let names: Vec<String> = path.iter().map(composed).collect();
        let endings = (0..names.len()).map(|skipped| names[skipped..].iter().collect());
        path.canonicalize().into_iter().chain(endings).find_map(|name| self.images.get(&name))
    }

    /// The id of a class. Roboflow lists an unused category first, which may have the same name.
    pub fn category(&self, class: &str) -> Option<&Value> {
        let alike = self.categories.iter().filter(|category| same_class(&category.name, class));
        alike.max_by_key(|category| category.name == class).map(|category| &category.id)
    }
}

pub(super) fn read(path: &Path) -> Result<Vec<LabelledImage>> {
    let file = File::read(path)?;
    let classes: HashMap<&Value, &str> = file.categories.iter().map(|c| (&c.id, c.name.as_str())).collect();
    let indices: HashMap<&Value, usize> = file.images.iter().map(|image| &image.id).zip(0..).collect();
    if indices.len() < file.images.len() {
        return Err(Error::content(path, "two images have the same id"));
    }
    let labelled = |(image, path): (&Image, PathBuf)| LabelledImage {
        size: stated_size(image.width, image.height),
        protocol: Protocol::Coco,
        ..LabelledImage::new(path, Vec::new())
    };
    let mut images: Vec<LabelledImage> = file.images.iter().zip(file.image_paths(path)).map(labelled).collect();
    // A list of images alone, as for a test server, must not be learnt as background.
    let annotations = file.annotations.as_ref().ok_or_else(|| Error::content(path, "it has no \"annotations\""))?;
    for (number, annotation) in (1..).zip(annotations) {
        let unknown =
            |what: &str, id: &Value| Error::content(path, format!("annotation {number}: no {what} has id {id}"));
        let class = classes.get(&annotation.category_id).ok_or_else(|| unknown("category", &annotation.category_id))?;
        let index = indices.get(&annotation.image_id).ok_or_else(|| unknown("image", &annotation.image_id))?;
        images[*index].objects.push(placed(annotation.object(class), path, "annotation", number)?);
    }
    Ok(images)
}
