//! PASCAL3D+'s MAT labels.

use std::path::{Path, PathBuf};

use crate::data::{LabelledImage, Object};
use crate::files::mat::{self, Value};
use crate::geometry::{BoundingBox, wrap_azimuth};
use crate::{Error, Result, files};

const MAX_FILE_BYTES: u64 = 64 << 20;

pub(super) fn read_file(path: &Path, image: PathBuf) -> Result<LabelledImage> {
    parse(&files::read(path, MAX_FILE_BYTES)?, image).map_err(|reason| Error::content(path, reason))
}

fn parse(bytes: &[u8], path: PathBuf) -> Result<LabelledImage, String> {
    let file = mat::parse(bytes)?;
    let record = file.field("record")?;
    let objects = record.field("objects")?.items().iter().zip(1..);
    let objects = objects.map(|(item, number)| object(item).map_err(|reason| format!("object {number}: {reason}")));
    let side = |name| number(record.field("size").ok()?, name).map(|side| side as u32).filter(|&side| side > 0);
    Ok(LabelledImage {
        path,
        size: side("width").zip(side("height")).map(Into::into),
        objects: objects.collect::<Result<_, _>>()?,
    })
}

fn number(value: &Value, name: &str) -> Option<f32> {
    value.field(name).ok()?.numbers().first().map(|&number| number as f32).filter(|number| number.is_finite())
}

fn object(item: &Value) -> Result<Object, String> {
    let edges = <[f64; 4]>::try_from(item.field("bbox")?.numbers()).ok().map(|edges| edges.map(|edge| edge as f32));
    let edges =
        edges.filter(|edges| edges.iter().all(|edge| edge.is_finite())).ok_or("\"bbox\" is not four numbers")?;
    let mut object = Object::new(item.field("class")?.text(), BoundingBox::from(edges));
    object.bounding_box.x1 -= 1.0;
    object.bounding_box.y1 -= 1.0;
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
