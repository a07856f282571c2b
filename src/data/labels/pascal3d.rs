//! PASCAL3D+'s MAT labels.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{one_based, placed, stated_size, stem_of};
use crate::data::{LabelledImage, Object};
use crate::files::mat::{self, Value};
use crate::geometry::wrap_azimuth;
use crate::{Error, Result, files};

const MAX_FILE_BYTES: u64 = 64 << 20;

pub(super) fn read_file(labels: &Path, path: PathBuf) -> Result<LabelledImage> {
    let damaged = |reason: String| Error::content(labels, reason);
    let file = mat::parse(&files::read(labels, MAX_FILE_BYTES)?).map_err(damaged)?;
    let record = file.field("record").map_err(damaged)?;
    let objects = record.field("objects").map_err(damaged)?.items().iter().zip(1..);
    let objects = objects.map(|(item, number)| placed(object(item), labels, "object", number));
    let side = |name| number(record.field("size").ok()?, name);
    let size = stated_size(side("width"), side("height"));
    Ok(LabelledImage { size, ..LabelledImage::new(path, objects.collect::<Result<_>>()?) })
}

/// The release holds all of VOC2012 too, of which only the lists of splits are wanted.
pub(super) fn is_voc_copy(root: &Path, path: &Path) -> bool {
    let inner = path.strip_prefix(root).unwrap_or(path);
    inner.starts_with("PASCAL/VOCdevkit") && !files::folder_of(inner).ends_with("ImageSets/Main")
}

/// A photo is repeated in the folder of each class that it shows, and only that class has its viewpoints there.
pub(super) fn merge_class_folders(images: &mut Vec<LabelledImage>) {
    let (mut merged, mut firsts) = (Vec::<LabelledImage>::new(), HashMap::new());
    for image in images.drain(..) {
        let folder = files::folder_of(&image.path);
        let class = folder.file_name().and_then(|name| name.to_str()?.strip_suffix("_pascal"));
        let first = class.map(|_| {
            *firsts.entry((folder.parent().map(Path::to_owned), stem_of(&image.path))).or_insert(merged.len())
        });
        match class.zip(first.and_then(|index| merged.get_mut(index))) {
            Some((class, first)) if image.objects.iter().any(|object| object.is(class)) => {
                first.objects.retain(|object| !object.is(class));
                first.objects.extend(image.objects.into_iter().filter(|object| object.is(class)));
            }
            Some(_) => {}
            None => merged.push(image),
        }
    }
    *images = merged;
}

fn number(value: &Value, name: &str) -> Option<f32> {
    value.field(name).ok()?.numbers().first().map(|&number| number as f32).filter(|number| number.is_finite())
}

fn object(item: &Value) -> Result<Object, String> {
    let edges = <[f64; 4]>::try_from(item.field("bbox")?.numbers()).ok().map(|edges| edges.map(|edge| edge as f32));
    let edges =
        edges.filter(|edges| edges.iter().all(|edge| edge.is_finite())).ok_or("\"bbox\" is not four numbers")?;
    let mut object = one_based(item.field("class")?.text(), edges);
    let is_set = |name: &str| number(item, name).is_some_and(|flag| flag != 0.0);
    (object.difficult, object.truncated) = (is_set("difficult"), is_set("truncated"));
    if let Ok(viewpoint) = item.field("viewpoint") {
        // A distance of 0 marks an object that has only the coarse angles.
        let suffix = if number(viewpoint, "distance").is_some_and(|distance| distance != 0.0) { "" } else { "_coarse" };
        object.azimuth = number(viewpoint, &format!("azimuth{suffix}")).map(wrap_azimuth);
        object.elevation = number(viewpoint, &format!("elevation{suffix}")).filter(|elevation| elevation.abs() <= 90.0);
    }
    Ok(object)
}
