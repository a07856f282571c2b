//! Writes images and their objects as a data set that labelling tools import.

use std::path::Path;

use image::RgbImage;
use quick_xml::escape::escape;
use serde_json::{Value, json};

use super::image_file::portable_extension;
use super::{Object, write_image};
use crate::geometry::BoundingBox;
use crate::outputs::{NewFolder, UniqueNames};
use crate::{Error, Result};

/// The layout of an exported data set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum ExportFormat {
    /// `images/`, `labels/`, `data.yaml` and `classes.txt`.
    Yolo,
    /// `images/` and `annotations/instances_default.json`.
    Coco,
    /// `JPEGImages/` and `Annotations/`. Boxes are rounded to whole pixels.
    Voc,
}

/// Collects a data set in a folder, which appears when `finish` succeeds.
pub struct Exporter {
    format: ExportFormat,
    folder: NewFolder,
    classes: Vec<String>,
    stems: UniqueNames,
    /// COCO's entries.
    images: Vec<Value>,
    annotations: Vec<Value>,
}

impl ExportFormat {
    /// For images and for labels.
    fn folders(self) -> [&'static str; 2] {
        match self {
            Self::Yolo => ["images", "labels"],
            Self::Coco => ["images", "annotations"],
            Self::Voc => ["JPEGImages", "Annotations"],
        }
    }
}

impl Exporter {
    /// The folder must be new or empty, since labels may have been corrected. Classes are numbered in this order.
    pub fn create(folder: impl AsRef<Path>, format: ExportFormat, classes: &[String]) -> Result<Self> {
        let path = folder.as_ref();
        let is_current = std::env::current_dir().is_ok_and(|own| path.canonicalize().is_ok_and(|path| path == own));
        if is_current {
            return Err(Error::InvalidSetting("an export cannot replace the current folder; name a new one".into()));
        } else if path.exists() && !path.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
            let path = path.display();
            return Err(Error::InvalidSetting(format!(
                "{path} exists, and may hold corrected labels; name a new folder"
            )));
        }
        let folder = NewFolder::start(path)?;
        for name in format.folders() {
            std::fs::create_dir(folder.draft.join(name)).map_err(Error::io(path))?;
        }
        let classes =
            (0..classes.len()).filter(|&at| !classes[..at].contains(&classes[at])).map(|at| classes[at].clone());
        let (stems, images, annotations) = Default::default();
        Ok(Self { format, folder, classes: classes.collect(), stems, images, annotations })
    }

    /// Adds an image under its file's name, with a video's `frame` number. A JPEG or PNG file that needs no rotation is
    /// copied, and of any other the pixels are saved, since tools differ in what they make of it.
    pub fn add(&mut self, file: &Path, frame: Option<u32>, pixels: &RgbImage, objects: &[Object]) -> Result<()> {
        let mut stem = file.file_stem().unwrap_or_default().to_string_lossy().replace(['\\', ':', '\n', '\r'], "_");
        // Such files would be hidden, or taken for an option or for a list of classes.
        if stem == "-" {
            stem = "stdin".into();
        } else if stem.starts_with(['.', '-']) || ["", "classes", "labels"].contains(&&*stem.to_lowercase()) {
            stem.insert(0, '_');
        }
        stem.extend(frame.map(|frame| format!("_{frame:06}")));
        let (stem, copied) = (self.stems.take(&stem, ""), portable_extension(file).filter(|_| frame.is_none()));
        let (name, [images, labels]) = (format!("{stem}.{}", copied.unwrap_or("jpg")), self.format.folders());
        match copied {
            Some(_) => self.write(&format!("{images}/{name}"), std::fs::read(file).map_err(Error::io(file))?)?,
            None => write_image(self.folder.draft.join(images).join(&name), pixels)?,
        }
        let number = |object: &Object| {
            let unknown = || Error::InvalidSetting(format!("{:?} is not among the exported classes", object.class));
            self.classes.iter().position(|class| object.is(class)).ok_or_else(unknown)
        };
        let (numbers, size) = (objects.iter().map(number).collect::<Result<Vec<_>>>()?, pixels.dimensions().into());
        match self.format {
            ExportFormat::Yolo => self.write(&format!("{labels}/{stem}.txt"), yolo(objects, &numbers, size)),
            ExportFormat::Voc => self.write(&format!("{labels}/{stem}.xml"), voc(&name, objects, size)),
            ExportFormat::Coco => {
                self.add_coco(&name, objects, &numbers, size);
                Ok(())
            }
        }
    }

    fn add_coco(&mut self, name: &str, objects: &[Object], numbers: &[usize], [width, height]: [u32; 2]) {
        let image = self.images.len() + 1;
        self.images.push(json!({"id": image, "file_name": name, "width": width, "height": height}));
        for (Object { bounding_box: own, azimuth, elevation, .. }, class) in objects.iter().zip(numbers) {
            let mut annotation = json!({
                "id": self.annotations.len() + 1, "image_id": image, "category_id": class + 1, "iscrowd": 0,
                "bbox": [own.x1, own.y1, own.width(), own.height()], "area": own.area(), "segmentation": [],
            });
            for (key, angle) in [("azimuth", azimuth), ("elevation", elevation)] {
                angle.iter().for_each(|&angle| annotation[key] = angle.into());
            }
            self.annotations.push(annotation);
        }
    }

    /// Writes what holds for all images, and gives the folder its name.
    pub fn finish(self) -> Result<()> {
        match self.format {
            ExportFormat::Yolo => {
                // A JSON list is YAML too, and keeps any name as text.
                self.write("data.yaml", format!("train: images\nval: images\nnames: {}\n", json!(self.classes)))?;
                let lines = self.classes.iter().map(|class| class.replace(['\n', '\r'], " ") + "\n");
                self.write("classes.txt", lines.collect::<String>())?;
            }
            ExportFormat::Coco => {
                let category = |(name, id): (&String, usize)| json!({"id": id, "name": name, "supercategory": ""});
                let file = json!({
                    "info": {"description": "model-labelled by dpm3d"}, "licenses": [], "images": self.images,
                    "annotations": self.annotations, "categories": Vec::from_iter(self.classes.iter().zip(1..).map(category)),
                });
                self.write("annotations/instances_default.json", file.to_string())?;
            }
            ExportFormat::Voc => {}
        }
        self.folder.finish()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        let path = self.folder.draft.join(name);
        std::fs::write(&path, content).map_err(Error::io(&path))
    }
}

fn yolo(objects: &[Object], numbers: &[usize], size: [u32; 2]) -> String {
    let line = |(object, class): (&Object, &usize)| {
        let own = object.bounding_box.scaled(size.map(|side| (side as f32).recip()));
        let [x, y] = own.centre();
        format!("{class} {x:.6} {y:.6} {:.6} {:.6}\n", own.width().min(1.0), own.height().min(1.0))
    };
    objects.iter().zip(numbers).map(line).collect()
}

/// Its corners are the first and the last pixel, counted from 1. Many tools read only whole numbers.
fn voc(name: &str, objects: &[Object], [width, height]: [u32; 2]) -> String {
    let element = |object: &Object| {
        let BoundingBox { x1, y1, x2, y2 } = object.bounding_box;
        let [left, top, right, bottom] = [x1 + 1.0, y1 + 1.0, x2, y2].map(f32::round);
        format!(
            "  <object>\n    <name>{}</name>\n    <pose>Unspecified</pose>\n    <truncated>{}</truncated>\n    \
             <difficult>{}</difficult>\n    \
             <bndbox><xmin>{left}</xmin><ymin>{top}</ymin><xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox>\n  </object>\n",
            escape(&object.class),
            u8::from(object.truncated),
            u8::from(object.difficult),
        )
    };
    format!(
        "<annotation>\n  <folder>JPEGImages</folder>\n  <filename>{}</filename>\n  \
         <size><width>{width}</width><height>{height}</height><depth>3</depth></size>\n{}</annotation>\n",
        escape(name),
        objects.iter().map(element).collect::<String>()
    )
}
