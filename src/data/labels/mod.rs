//! The formats that labels come in.

mod beside;
mod coco;
mod kitti;
mod pascal3d;
mod place;
mod table;
mod voc;
mod xml;
mod yolo;

use std::path::Path;

use rayon::prelude::*;

pub use coco::CocoIds;
pub(super) use place::Place;
pub use table::spreadsheet_text;

use super::image_list::has_extension;
use super::{LabelledImage, Object};
use crate::{Error, Result, files};

pub(super) fn read(path: &Path, split: &str) -> Result<Vec<LabelledImage>> {
    if path.metadata().map_err(Error::io(path))?.is_dir() {
        if path.join("Annotations").is_dir() && path.join("JPEGImages").is_dir() {
            voc::read_layout(path, split)
        } else if path.join("labels.csv").is_file() {
            table::read(&path.join("labels.csv"))
        } else {
            beside::read(path, split)
        }
    } else if has_extension(path, &["json"]) {
        coco::read(path)
    } else if has_extension(path, &["yaml", "yml"]) {
        beside::read(files::folder_of(path), split)
    } else {
        table::read(path)
    }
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
