//! COCO's JSON labels.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::{check_elevation, parse_flag, placed};
use crate::data::{LabelledImage, Object};
use crate::geometry::{BoundingBox, wrap_azimuth};
use crate::{Error, Result, files};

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
    bbox: [f32; 4],
    #[serde(default)]
    iscrowd: Value,
    azimuth: Option<f32>,
    elevation: Option<f32>,
}

#[derive(Deserialize)]
struct Category {
    id: Value,
    name: String,
}

impl Annotation {
    fn object(&self, class: &str) -> Result<Object, String> {
        let [x, y, width, height] = self.bbox;
        if [x + width, y + height].into_iter().chain(self.azimuth).any(|number| !number.is_finite()) {
            return Err("a number is too large".into());
        }
        Ok(Object {
            azimuth: self.azimuth.map(wrap_azimuth),
            elevation: check_elevation(self.elevation)?,
            difficult: parse_flag("iscrowd", self.iscrowd.to_string().trim_matches('"'))?,
            ..Object::new(class, BoundingBox::new(x, y, x + width, y + height))
        })
    }
}

impl File {
    fn read(path: &Path) -> Result<Self> {
        serde_json::from_str(&files::read_text(path)?).map_err(|error| Error::content(path, error))
    }
}

/// The ids that a COCO file gives to its images and categories.
pub struct CocoIds {
    images: HashMap<PathBuf, Value>,
    categories: HashMap<String, Value>,
}

impl CocoIds {
    /// Reads them from a file of labels.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let File { images, categories, .. } = File::read(path.as_ref())?;
        let name = |image: &Image| image.file_name.replace('\\', "/").trim_start_matches("./").into();
        Ok(Self {
            images: images.into_iter().map(|image| (name(&image), image.id)).collect(),
            categories: categories.into_iter().map(|category| (category.name, category.id)).collect(),
        })
    }

    /// The id of the image whose name is the longest ending of this path.
    pub fn image(&self, path: &Path) -> Option<&Value> {
        (0..path.iter().count()).find_map(|skipped| self.images.get(&path.iter().skip(skipped).collect::<PathBuf>()))
    }

    /// The id of a class.
    pub fn category(&self, class: &str) -> Option<&Value> {
        self.categories.get(class)
    }
}

pub(super) fn read(path: &Path) -> Result<Vec<LabelledImage>> {
    let file = File::read(path)?;
    let classes: HashMap<&Value, &str> = file.categories.iter().map(|c| (&c.id, c.name.as_str())).collect();
    let indices: HashMap<&Value, usize> = file.images.iter().map(|image| &image.id).zip(0..).collect();
    if indices.len() < file.images.len() {
        return Err(Error::content(path, "two images have the same id"));
    }
    let folder = image_folder(path, &file.images);
    let labelled = |image: &Image| LabelledImage {
        path: folder.join(image.file_name.replace('\\', "/")),
        size: image.width.zip(image.height).map(|(w, h)| [w as u32, h as u32]).filter(|size| !size.contains(&0)),
        objects: Vec::new(),
    };
    let mut images: Vec<LabelledImage> = file.images.iter().map(labelled).collect();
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

/// COCO files do not say where their images are. `annotations/instances_val.json` usually goes with `val/`.
fn image_folder(path: &Path, images: &[Image]) -> PathBuf {
    let here = path.parent().unwrap_or(Path::new(""));
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let split = stem.rsplit('_').next().unwrap_or_default();
    let places = [here.to_owned(), here.join("..")].into_iter().flat_map(|base| {
        [base.clone(), base.join(split), base.join("images"), base.join("images").join(split), base.join("data")]
    });
    let holds_images = |place: &PathBuf| images.iter().take(8).any(|image| place.join(&image.file_name).is_file());
    places.into_iter().find(holds_images).unwrap_or_else(|| here.to_owned())
}
