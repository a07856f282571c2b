//! LabelMe's JSON, which AnyLabeling and other tools write too: one file of shapes for each image.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use glam::Vec2;
use serde::Deserialize;
use serde_json::Value;

use super::{json, placed, stated_size};
use crate::Result;
use crate::data::{LabelledImage, Object};
use crate::geometry::BoundingBox;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    shapes: Vec<Shape>,
    image_width: Option<f32>,
    image_height: Option<f32>,
}

#[derive(Deserialize)]
struct Shape {
    label: String,
    points: Vec<Vec2>,
    shape_type: Option<String>,
    /// Joins the visible pieces of one object.
    #[serde(default)]
    group_id: Value,
    #[serde(default)]
    flags: Value,
    difficult: Option<bool>,
}

impl Shape {
    fn object(&self) -> Result<Object, String> {
        let bounding_box = match (self.shape_type.as_deref(), &self.points[..]) {
            (Some("circle"), &[centre, rim]) => BoundingBox::around(centre, Vec2::splat(2.0 * centre.distance(rim))),
            (_, [_, _, ..]) => BoundingBox::enclosing(self.points.iter().copied()),
            _ => return Err("it has fewer than two points".into()),
        };
        let is_set = |flag: &str| self.flags[flag] == true;
        Ok(Object {
            difficult: self.difficult == Some(true) || is_set("difficult"),
            truncated: is_set("truncated"),
            ..Object::new(&self.label, bounding_box)
        })
    }
}

pub(super) fn read_file(labels: &Path, path: PathBuf) -> Result<LabelledImage> {
    let file: File = json::read(labels, "LabelMe", &["shapes"])?;
    let (mut objects, mut groups) = (Vec::<Object>::new(), HashMap::new());
    // Points are key points, and no objects.
    let is_object = |shape: &Shape| !matches!(shape.shape_type.as_deref(), Some("point" | "points"));
    for (shape, number) in file.shapes.iter().zip(1..).filter(|(shape, _)| is_object(shape)) {
        let object = placed(shape.object(), labels, "shape", number)?;
        let group = (!shape.group_id.is_null())
            .then(|| *groups.entry((&shape.label, &shape.group_id)).or_insert(objects.len()));
        match group.and_then(|index| objects.get_mut(index)) {
            Some(Object { bounding_box: whole, .. }) => {
                let corners = [*whole, object.bounding_box].into_iter().flat_map(|piece| piece.corners());
                *whole = BoundingBox::enclosing(corners);
            }
            None => objects.push(object),
        }
    }
    Ok(LabelledImage { size: stated_size(file.image_width, file.image_height), ..LabelledImage::new(path, objects) })
}
