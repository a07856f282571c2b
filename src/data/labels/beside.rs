//! A label file for each image: VOC XML, PASCAL3D+ MAT, YOLO or KITTI text, or LabelMe JSON.

use std::path::{Path, PathBuf};

use super::class_list::ClassLists;
use super::pairing::{Labels, Pair};
use super::{kitti, labelme, pascal3d, placed, read_each, voc, yolo};
use crate::data::image_list::has_extension;
use crate::data::{LabelledImage, Protocol, image_size};
use crate::{Result, files};

/// In order of preference.
pub(super) const EXTENSIONS: &[&str] = &["xml", "mat", "txt", "json"];

/// Images of which nothing is known are left out.
pub(super) fn read(mut pairs: Vec<Pair>, lists: &ClassLists) -> Result<Vec<LabelledImage>> {
    pairs.retain(|pair| !matches!(pair.labels, Labels::Unknown));
    let mut images = read_each(pairs, |pair| match pair.file() {
        Some(file) => read_file(file, pair.image.clone(), lists),
        None => Ok(LabelledImage::new(pair.image, Vec::new())),
    })?;
    pascal3d::merge_class_folders(&mut images);
    kitti::complete(&mut images)?;
    Ok(images)
}

/// `None` for a file that holds no labels.
pub(super) fn count_objects(file: &Path) -> Option<usize> {
    let objects = read_file(file, PathBuf::new(), &ClassLists::default()).ok()?.objects.len();
    (objects > 0 || !has_extension(file, &["txt"])).then_some(objects)
}

pub(super) fn read_file(file: &Path, image: PathBuf, lists: &ClassLists) -> Result<LabelledImage> {
    match file.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "xml" => voc::read_file(file, image),
        "mat" => pascal3d::read_file(file, image),
        "json" => labelme::read_file(file, image),
        _ => read_lines(file, image, lists),
    }
}

/// A YOLO line starts with a number, and a KITTI line with a name.
fn read_lines(path: &Path, image: PathBuf, lists: &ClassLists) -> Result<LabelledImage> {
    let (text, mut size, mut image) = (files::read_text(path)?, None, LabelledImage::new(image, Vec::new()));
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let words: Vec<&str> = line.split_whitespace().collect();
        let object = if words[0].starts_with(|first: char| first.is_ascii_digit()) {
            // An unreadable image is reported when its pixels are needed.
            let size = *size.get_or_insert_with(|| image_size(&image.path).unwrap_or([1, 1]));
            yolo::object(&words, lists.of(path)?, size)
        } else {
            image.protocol = Protocol::Kitti;
            kitti::object(&words)
        };
        image.objects.push(placed(object, path, "line", number)?);
    }
    Ok(image)
}
