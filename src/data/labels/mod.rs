//! The formats that labels come in.

mod beside;
mod bop;
mod class_list;
mod coco;
mod data_yaml;
mod folder;
mod json;
mod kitti;
mod labelme;
mod locate;
mod pairing;
mod pascal3d;
mod place;
mod splits;
mod table;
mod voc;
mod whole_files;
mod xml;
mod yolo;

use std::fmt::Display;
use std::path::Path;

use rayon::prelude::*;

pub use coco::CocoIds;
pub(crate) use kitti::{KITTI_GRADES, kitti_neighbour};
pub(super) use place::Place;
pub(crate) use splits::are_of_other_splits;
pub use table::spreadsheet_text;

use super::image_list::has_extension;
use super::path_index::composed;
use super::{Dataset, LabelledImage, Object};
use crate::{Error, Result};

/// The end of a message about a layout that is not read.
const EXPORT_ADVICE: &str = "; export the labels as COCO JSON, VOC XML or YOLO text";
/// A message names this many things, and counts the rest.
const MOST_NAMED: usize = 10;

pub(super) fn read(path: &Path, split: &str) -> Result<Dataset> {
    if path.metadata().map_err(Error::io(path))?.is_dir() {
        if voc::is_layout(path) {
            voc::read_layout(path, split).map(Dataset::new)
        } else if let Some(scenes) = bop::scenes(path, split)? {
            bop::read(&scenes)
        } else if path.join("labels.csv").is_file() {
            read_whole(&path.join("labels.csv")).map(Dataset::new)
        } else {
            folder::read(path, split)
        }
    } else if has_extension(path, data_yaml::EXTENSIONS) {
        folder::read_yaml(path, split)
    } else {
        read_whole(path).map(Dataset::new)
    }
}

/// One file for many images.
fn read_whole(path: &Path) -> Result<Vec<LabelledImage>> {
    if has_extension(path, &["xml", "xlsx", "xls", "ods", "zip", "tfrecord", "ndjson"]) {
        let reason = "of single files, only COCO JSON, CSV and YOLO's YAML are read; for a file to each image, name their folder";
        return Err(Error::content(path, reason));
    }
    let images = if has_extension(path, &["json"]) { coco::read(path) } else { table::read(path) }?;
    let edges =
        || images.iter().flat_map(|image| &image.objects).flat_map(|object| <[f32; 4]>::from(object.bounding_box));
    if edges().all(|edge| edge.abs() < 1.5) && edges().any(|edge| edge.fract() != 0.0) {
        return Err(Error::content(path, "its boxes are shares of the image's size; give them in pixels"));
    }
    Ok(images)
}

fn stem_of(path: &Path) -> String {
    composed(path.file_stem().unwrap_or_default())
}

/// For a message. `None` if there are no items.
fn listing(items: impl IntoIterator<Item = impl Display>) -> Option<String> {
    let mut items = items.into_iter();
    let named: Vec<String> = items.by_ref().take(MOST_NAMED).map(|item| item.to_string()).collect();
    match items.count() {
        0 => (!named.is_empty()).then(|| named.join(", ")),
        more => Some(format!("{} and {more} more", named.join(", "))),
    }
}

/// Tools write 0 for a size that they do not know.
fn stated_size(width: Option<f32>, height: Option<f32>) -> Option<[u32; 2]> {
    Some([width? as u32, height? as u32]).filter(|size| !size.contains(&0))
}

/// Reads in parallel, and reports the first error in order.
fn read_each<T: Send>(
    items: Vec<T>,
    read: impl Fn(T) -> Result<LabelledImage> + Sync + Send,
) -> Result<Vec<LabelledImage>> {
    items.into_par_iter().map(read).collect::<Vec<_>>().into_iter().collect()
}

/// The object with its place in the file, or the reason against it with that place.
fn placed(parsed: Result<Object, String>, file: &Path, unit: &str, number: usize) -> Result<Object> {
    match parsed {
        Ok(object) if !(object.bounding_box.corner() + object.bounding_box.size()).is_finite() => {
            placed(Err("a number is too large".into()), file, unit, number)
        }
        Ok(object) if object.class.is_empty() => placed(Err("its class has no name".into()), file, unit, number),
        Ok(object) => Ok(Object { place: Place::new(file, unit, number), ..object }),
        Err(reason) => Err(Error::content(file, format!("{unit} {number}: {reason}"))),
    }
}

/// From corners that count pixels from 1, and lie on the object.
fn one_based(class: &str, corners: [f32; 4]) -> Object {
    let mut object = Object::new(class, corners.into());
    object.bounding_box.x1 -= 1.0;
    object.bounding_box.y1 -= 1.0;
    object
}

/// A finite number, as label files spell it.
fn parse_number(name: &str, text: &str) -> Result<f32, String> {
    let number = text.parse().ok().filter(|value: &f32| value.is_finite());
    number.ok_or_else(|| format!("{name} is \"{text}\", not a number"))
}

fn check_elevation(elevation: Option<f32>) -> Result<Option<f32>, String> {
    match elevation {
        Some(elevation) if elevation.abs() > 90.0 => Err(format!("elevation is {elevation}, outside -90 to 90")),
        _ => Ok(elevation),
    }
}

fn parse_flag(name: &str, text: &str) -> Result<bool, String> {
    match text.to_lowercase().as_str() {
        "" | "0" | "0.0" | "false" | "no" | "null" | "unspecified" => Ok(false),
        "1" | "1.0" | "true" | "yes" => Ok(true),
        _ => Err(format!("{name} is \"{text}\", not 0 or 1")),
    }
}
