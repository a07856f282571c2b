//! PASCAL3D+'s MAT labels.

use std::path::{Path, PathBuf};

use super::{one_based, placed};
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
    let side = |name| number(record.field("size").ok()?, name).map(|side| side as u32).filter(|&side| side > 0);
    let size = side("width").zip(side("height")).map(Into::into);
    Ok(LabelledImage { path, size, objects: objects.collect::<Result<_>>()? })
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
