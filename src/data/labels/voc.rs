//! PASCAL VOC's XML labels and its folder layout.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::xml::Element;
use super::{one_based, parse_flag, parse_number, placed, read_each};
use crate::data::image_list::files_in;
use crate::data::{LabelledImage, Object, ViewRange, images_in};
use crate::{Error, Result, files};

/// `Annotations`, `JPEGImages` and, if there are splits, `ImageSets/Main`.
pub(super) fn read_layout(root: &Path, split: &str) -> Result<Vec<LabelledImage>> {
    let (annotations, pictures, splits) =
        (root.join("Annotations"), root.join("JPEGImages"), root.join("ImageSets/Main"));
    let key =
        |path: &Path, folder: &Path| path.strip_prefix(folder).unwrap_or(path).with_extension("").into_os_string();
    let names: Vec<OsString> = if splits.is_dir() {
        read_split(&splits, split)?
    } else {
        files_in(&annotations, &["xml"])?.iter().map(|path| key(path, &annotations)).collect()
    };
    let images: HashMap<OsString, PathBuf> =
        images_in(&pictures)?.into_iter().map(|path| (key(&path, &pictures), path)).collect();
    // The file's name decides which image it labels: `<filename>` and `<path>` go stale when files move.
    let pairs = names.iter().map(|name| {
        let image = images.get(name).cloned().unwrap_or_else(|| pictures.join(name).with_added_extension("jpg"));
        (annotations.join(name).with_added_extension("xml"), image)
    });
    read_each(pairs.collect(), |(labels, image)| read_file(&labels, image))
}

fn read_split(folder: &Path, split: &str) -> Result<Vec<OsString>> {
    let path = folder.join(split).with_added_extension("txt");
    if !path.is_file() {
        let lists = files_in(folder, &["txt"])?;
        let names = lists.iter().filter_map(|path| path.file_stem()?.to_str());
        // VOC also has a list for each class and split, such as car_train.
        let names: Vec<&str> = names.filter(|name| !name.contains('_')).collect();
        return Err(Error::content(folder, format!("there is no split \"{split}\"; there are: {}", names.join(", "))));
    }
    let text = files::read_text(&path)?;
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    // A class's list marks each name with -1, 0 or 1.
    let name = |line: &str| match line.rsplit_once(' ') {
        Some((name, "-1" | "0" | "1")) if split.contains('_') => name.trim_end().into(),
        _ => line.into(),
    };
    Ok(lines.map(name).collect())
}

pub(super) fn read_file(labels: &Path, path: PathBuf) -> Result<LabelledImage> {
    let root = Element::parse(&files::read_text(labels)?).map_err(|reason| Error::content(labels, reason))?;
    if !root.name.eq_ignore_ascii_case("annotation") {
        return Err(Error::content(labels, "not a VOC label file: it has no <annotation>"));
    }
    let side =
        |name| parse_number(name, root.child("size")?.text_of(name)).ok().map(|side| side as u32).filter(|&s| s > 0);
    let objects = root.children.iter().filter(|node| node.name.eq_ignore_ascii_case("object"));
    let objects = objects.map(|node| placed(object(node), labels, "line", node.line));
    let size = side("width").zip(side("height")).map(Into::into);
    Ok(LabelledImage { path, size, objects: objects.collect::<Result<_>>()? })
}

fn object(node: &Element) -> Result<Object, String> {
    let corners = node.child("bndbox").ok_or("the object has no <bndbox>")?;
    let edge = |name| parse_number(name, corners.text_of(name));
    let class = Some(node.text_of("name")).filter(|name| !name.is_empty()).ok_or("the object has no <name>")?;
    let mut object = one_based(class, [edge("xmin")?, edge("ymin")?, edge("xmax")?, edge("ymax")?]);
    object.difficult = parse_flag("difficult", node.text_of("difficult"))?;
    object.truncated = parse_flag("truncated", node.text_of("truncated"))?;
    // VOC's Left and Right include most three-quarter views.
    object.view_range = match node.text_of("pose").to_lowercase().as_str() {
        "frontal" => Some(ViewRange { centre: 0.0, tolerance: 22.5 }),
        "left" => Some(ViewRange { centre: 90.0, tolerance: 67.5 }),
        "rear" => Some(ViewRange { centre: 180.0, tolerance: 22.5 }),
        "right" => Some(ViewRange { centre: 270.0, tolerance: 67.5 }),
        _ => None,
    };
    Ok(object)
}
