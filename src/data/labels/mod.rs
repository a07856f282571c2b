//! The formats that labels come in.

mod beside;
mod coco;
mod kitti;
mod pascal3d;
mod table;
mod voc;
mod yolo;

use std::path::Path;

use rayon::prelude::*;

pub use coco::CocoIds;
pub use table::spreadsheet_text;

use super::LabelledImage;
use super::image_list::has_extension;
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

/// A finite number, as label files spell it.
fn parse_number(name: &str, text: &str) -> Result<f32, String> {
    let number = text.parse().ok().filter(|value: &f32| value.is_finite());
    number.ok_or_else(|| format!("{name} is \"{text}\", not a number"))
}

fn parse_flag(name: &str, text: &str) -> Result<bool, String> {
    match text.to_lowercase().as_str() {
        "" | "0" | "0.0" | "false" | "no" | "unspecified" => Ok(false),
        "1" | "1.0" | "true" | "yes" => Ok(true),
        _ => Err(format!("{name} is \"{text}\", not 0 or 1")),
    }
}
