//! Reads BOP's CSV of poses.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use serde::Deserialize;

use crate::data::{Axes, Dataset, Mesh, bop_class, bop_ids};
use crate::detect::Detection;
use crate::geometry::{BoundingBox, MetricPose};
use crate::{Error, Result, files};

#[derive(Deserialize)]
struct Row {
    scene_id: u64,
    im_id: u64,
    obj_id: u64,
    score: f32,
    #[serde(rename = "R")]
    rotation: String,
    #[serde(rename = "t")]
    translation: String,
}

fn numbers<const N: usize>(text: &str) -> Option<[f64; N]> {
    text.split_whitespace().map(|word| word.parse().ok()).collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// As `read_results`. Every image of a scene that has rows counts as searched. Boxes are those of the posed meshes.
pub(super) fn read(path: &Path, dataset: &Dataset) -> Result<Vec<Option<Vec<Detection>>>> {
    let ids: Vec<[u64; 2]> =
        dataset.images.iter().map(|image| bop_ids(&image.path).map(Option::unwrap_or_default)).collect();
    let (images, text): (HashMap<_, usize>, _) = (ids.iter().zip(0..).collect(), files::read_text(path)?);
    let (mut found, mut scenes, mut outlines) = (vec![Vec::new(); ids.len()], HashSet::new(), BTreeMap::new());
    for (row, line) in
        csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(text.as_bytes()).deserialize().zip(2..)
    {
        let row: Row = row.map_err(|error| Error::content(path, error))?;
        let (rotation, translation) = numbers::<9>(&row.rotation)
            .zip(numbers(&row.translation))
            .ok_or_else(|| Error::content(path, format!("line {line}: R must have 9 numbers, and t 3")))?;
        let (class, pose) = (bop_class(row.obj_id), MetricPose { rotation: bytemuck::cast(rotation), translation });
        let Some((&image, reference)) = images.get(&[row.scene_id, row.im_id]).zip(dataset.references.get(&class))
        else {
            continue;
        };
        if let Entry::Vacant(outline) = outlines.entry(row.obj_id) {
            outline.insert(Mesh::load(&reference.path, Axes::default())?.vertices_in_file());
        }
        let (camera, motion) = (dataset.images[image].camera, pose.affine());
        let pixels = outlines[&row.obj_id]
            .iter()
            .filter_map(|&point| Some(camera?.project(motion.transform_point3(point).as_vec3())));
        found[image]
            .push(Detection { pose: Some(pose), ..Detection::new(&class, row.score, BoundingBox::enclosing(pixels)) });
        scenes.insert(row.scene_id);
    }
    if scenes.is_empty() {
        return Err(Error::content(path, "none of its rows is for an image and an object of the data"));
    }
    Ok(found.into_iter().zip(&ids).map(|(found, [scene, _])| scenes.contains(scene).then_some(found)).collect())
}
