//! PASCAL VOC's XML labels and its folder layout.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use glam::Vec2;

use super::xml::Element;
use super::{EXPORT_ADVICE, one_based, parse_flag, parse_number, placed, read_each, splits, stated_size, stem_of};
use crate::data::image_list::{IMAGE_EXTENSIONS, files_in, has_extension};
use crate::data::path_index::composed;
use crate::data::{Dataset, LabelledImage, Object, ViewRange, images_in};
use crate::geometry::BoundingBox;
use crate::{Error, Result, files};

pub(super) fn is_layout(root: &Path) -> bool {
    root.join("Annotations").is_dir() && root.join("JPEGImages").is_dir()
}

/// `Annotations`, `JPEGImages` and, if there are splits, `ImageSets/Main`.
pub(super) fn read_layout(root: &Path, split: &str) -> Result<Vec<LabelledImage>> {
    let (annotations, pictures, lists) =
        (root.join("Annotations"), root.join("JPEGImages"), root.join("ImageSets/Main"));
    let named = |path: PathBuf, folder: &Path| {
        (composed(path.strip_prefix(folder).unwrap_or(&path).with_extension("").as_os_str()), path)
    };
    let labels: Vec<_> = files_in(&annotations, &["xml"])?.into_iter().map(|path| named(path, &annotations)).collect();
    let images: HashMap<_, _> = images_in(&pictures)?.into_iter().map(|path| named(path, &pictures)).collect();
    let names = read_split(&lists, split)?.unwrap_or_else(|| labels.iter().map(|(name, _)| name.clone()).collect());
    let (labels, mut seen): (HashMap<_, _>, _) = (labels.into_iter().collect(), HashSet::new());
    // The file's name decides which image it labels: `<filename>` and `<path>` go stale when files move.
    let pairs = names.iter().filter(|name| seen.insert(*name)).map(|name| {
        let missing = |folder: &Path, extension| folder.join(name).with_added_extension(extension);
        let image = images.get(name).cloned().unwrap_or_else(|| missing(&pictures, "jpg"));
        (labels.get(name).cloned().unwrap_or_else(|| missing(&annotations, "xml")), image)
    });
    read_each(pairs.collect(), |(labels, image)| read_file(&labels, image))
}

/// `None` where all images are meant.
fn read_split(folder: &Path, split: &str) -> Result<Option<Vec<String>>> {
    let lists = if folder.is_dir() { files_in(folder, &["txt"])? } else { Vec::new() };
    let lists: BTreeMap<String, PathBuf> = lists.into_iter().map(|path| (stem_of(&path), path)).collect();
    if lists.is_empty() || (split == Dataset::ALL_SPLITS && !lists.contains_key(split)) {
        return Ok(None);
    }
    // VoTT writes only each class's lists, such as `car_val`, and names the images with their extensions.
    let by_class = lists.keys().all(|name| name.contains('_') && name != split);
    let split_of = |name: &str| if by_class { name.rsplit('_').next().unwrap_or(name) } else { name }.to_owned();
    let known: BTreeSet<String> = lists.keys().map(|name| split_of(name)).collect();
    let (chosen, mut names) = (splits::choose(folder, &known.iter().map(String::as_str).collect(), split)?, Vec::new());
    for (_, list) in lists.iter().filter(|(name, _)| chosen.contains(&split_of(name).as_str())) {
        let plain =
            |name: &Path| if has_extension(name, IMAGE_EXTENSIONS) { name.with_extension("") } else { name.into() };
        names.extend(splits::read_list(list)?.iter().map(|name| composed(plain(name.as_ref()).as_os_str())));
    }
    Ok(Some(names))
}

pub(super) fn read_file(labels: &Path, path: PathBuf) -> Result<LabelledImage> {
    let root = Element::parse(&files::read_text(labels)?).map_err(|reason| Error::content(labels, reason))?;
    if !root.name.eq_ignore_ascii_case("annotation") {
        let reason =
            format!("not a VOC label file: it has <{:.40}> in place of <annotation>{EXPORT_ADVICE}", root.name);
        return Err(Error::content(labels, reason));
    }
    let side = |name| parse_number(name, root.child("size")?.text_of(name)).ok();
    let objects = root.children.iter().filter(|node| node.name.eq_ignore_ascii_case("object"));
    let objects = objects.map(|node| placed(object(node), labels, "line", node.line));
    let size = stated_size(side("width"), side("height"));
    Ok(LabelledImage { size, ..LabelledImage::new(path, objects.collect::<Result<_>>()?) })
}

/// The object with its box alone. That of a rotated box is the upright one around it.
fn boxed(node: &Element, class: &str) -> Result<Object, String> {
    let numbers = |parent: &Element, names: [&str; 4]| {
        let [a, b, c, d] = names.map(|name| parse_number(name, parent.text_of(name)));
        Ok::<_, String>([a?, b?, c?, d?])
    };
    if let (None, Some(rotated)) = (node.child("bndbox"), node.child("robndbox")) {
        let [x, y, width, height] = numbers(rotated, ["cx", "cy", "w", "h"])?;
        let degrees = parse_number("angle", rotated.text_of("angle"))?.to_degrees();
        return Ok(Object::new(class, BoundingBox::around(Vec2::new(x, y), Vec2::new(width, height)).rotated(degrees)));
    }
    let corners = node.child("bndbox").ok_or("the object has no <bndbox>")?;
    let mut object = one_based(class, numbers(corners, ["xmin", "ymin", "xmax", "ymax"])?);
    // CVAT writes the box as it was before its rotation.
    let mut attributes = node.child("attributes").into_iter().flat_map(|list| &list.children);
    let rotation = attributes.find(|attribute| attribute.text_of("name") == "rotation");
    if let Some(degrees) = rotation.and_then(|rotation| parse_number("", rotation.text_of("value")).ok()) {
        object.bounding_box = object.bounding_box.rotated(degrees);
    }
    Ok(object)
}

fn object(node: &Element) -> Result<Object, String> {
    let class = Some(node.text_of("name")).filter(|name| !name.is_empty()).ok_or("the object has no <name>")?;
    let mut object = boxed(node, class)?;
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
