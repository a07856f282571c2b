//! Folders with a label file for each image: VOC XML, PASCAL3D+ MAT, YOLO or KITTI text.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::{kitti, pascal3d, placed, read_each, voc, yolo};
use crate::data::image_list::{IMAGE_EXTENSIONS, files_in, has_extension};
use crate::data::{LabelledImage, Object, image_size};
use crate::{Error, Result, files};

/// Labels lie beside their images, or in a parallel folder with the second name.
const PARALLEL: [[&str; 2]; 4] =
    [["images", "labels"], ["images", "annotations"], ["image_2", "label_2"], ["jpegimages", "labels"]];
/// In order of preference.
const EXTENSIONS: [&str; 3] = ["xml", "mat", "txt"];
const SPLITS: [(&str, &[&str]); 4] = [
    ("train", &["train", "training"]),
    ("val", &["val", "valid", "validation"]),
    ("trainval", &["train", "training", "val", "valid", "validation"]),
    ("test", &["test", "testing"]),
];

pub(super) fn read(folder: &Path, split: &str) -> Result<Vec<LabelledImage>> {
    let parts = |path: &Path| -> Vec<String> {
        let inner = path.strip_prefix(folder).unwrap_or(path).with_extension("");
        let last = inner.iter().count().saturating_sub(1);
        let names = inner.iter().map(|name| name.to_string_lossy()).enumerate();
        names.map(|(depth, name)| if depth == last { name.into_owned() } else { name.to_lowercase() }).collect()
    };
    let all = files_in(folder, &[IMAGE_EXTENSIONS, &EXTENSIONS, yolo::NAME_EXTENSIONS].concat())?;
    let with_extensions =
        |wanted: &[&str]| -> Vec<PathBuf> { all.iter().filter(|path| has_extension(path, wanted)).cloned().collect() };
    let mut labels: HashMap<Vec<String>, PathBuf> = HashMap::new();
    for extension in EXTENSIONS.iter().rev() {
        labels.extend(with_extensions(&[extension]).into_iter().map(|path| (parts(&path), path)));
    }
    // In YOLO's layout, an image without a file has no objects. Elsewhere, nobody may have looked at it yet.
    let yolo_folders: HashSet<&[String]> =
        labels.keys().map(|key| &key[..key.len() - 1]).filter(|key| key.contains(&"labels".into())).collect();
    let pair = |image: PathBuf| {
        let own = parts(&image);
        let parallel =
            PARALLEL.map(|[from, to]| own.iter().map(|name| if name == from { to } else { name }.to_owned()).collect());
        let keys: Vec<Vec<String>> = [own].into_iter().chain(parallel).collect();
        let found = keys.iter().find_map(|key| labels.get(key));
        (found.is_some() || keys.iter().any(|key| yolo_folders.contains(&key[..key.len() - 1])))
            .then_some((found, image))
    };
    let mut pairs: Vec<(Option<&PathBuf>, PathBuf)> =
        with_extensions(IMAGE_EXTENSIONS).into_iter().filter_map(pair).collect();

    let is_in =
        |image: &Path, names: &[&str]| parts(image).iter().rev().skip(1).any(|name| names.contains(&name.as_str()));
    let splits: Vec<_> =
        SPLITS.iter().filter(|(_, names)| pairs.iter().any(|(_, image)| is_in(image, names))).collect();
    if !splits.is_empty() {
        let known: Vec<&str> = splits.iter().map(|(name, _)| *name).collect();
        let missing =
            || Error::content(folder, format!("there is no split \"{split}\"; there are: {}", known.join(", ")));
        let (_, names) = splits.iter().find(|(name, _)| *name == split).ok_or_else(missing)?;
        pairs.retain(|(_, image)| is_in(image, names));
    }
    // PASCAL3D+ repeats a photo in the folder of each class that it shows.
    let mut seen = HashSet::new();
    let is_repeated = |image: &Path| image.parent().is_some_and(|class| class.to_string_lossy().ends_with("_pascal"));
    pairs.retain(|(_, image)| !is_repeated(image) || seen.insert(image.file_name().map(ToOwned::to_owned)));

    let has_text = pairs.iter().any(|(labels, _)| labels.is_some_and(|path| has_extension(path, &["txt"])));
    let names = if has_text { yolo::class_names(with_extensions(yolo::NAME_EXTENSIONS))? } else { None };
    let mut images = read_each(pairs, |(labels, image)| match labels {
        None => Ok(LabelledImage::new(image, Vec::new())),
        Some(path) if has_extension(path, &["xml"]) => voc::read_file(path, image),
        Some(path) if has_extension(path, &["mat"]) => pascal3d::read_file(path, image),
        Some(path) => read_lines(path, image, names.as_ref()),
    })?;
    kitti::spread_unlabelled_regions(&mut images)?;
    Ok(images)
}

/// A YOLO line starts with a number, and a KITTI line with a name.
fn read_lines(path: &Path, image: PathBuf, names: Option<&yolo::Names>) -> Result<LabelledImage> {
    let (text, mut size) = (files::read_text(path)?, None);
    let mut objects: Vec<Object> = Vec::new();
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let words: Vec<&str> = line.split_whitespace().collect();
        let object = if words[0].starts_with(|first: char| first.is_ascii_digit()) {
            // An unreadable image is reported when its pixels are needed.
            yolo::object(&words, names, *size.get_or_insert_with(|| image_size(&image).unwrap_or([1, 1])))
        } else {
            kitti::object(&words)
        };
        objects.push(placed(object, path, "line", number)?);
    }
    Ok(LabelledImage::new(image, objects))
}
