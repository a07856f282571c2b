//! BOP's layout: `models/`, and `SPLIT/SCENE/` with `rgb/` and three JSON files.

use std::collections::{BTreeMap, HashMap};
use std::f64::consts::TAU;
use std::path::{Path, PathBuf};

use glam::{DAffine3, DMat4, DVec3};
use serde::Deserialize;

use super::{json, listing, placed};
use crate::data::{CalibrationFile, Dataset, LabelledImage, Object, ReferenceMesh, bop_class, bop_ids, images_in};
use crate::geometry::{BoundingBox, MetricPose};
use crate::{Error, Result};

const POSES: &str = "scene_gt.json";
/// An object of which less is seen does not count.
const LEAST_VISIBLE: f32 = 0.1;
/// The turns that stand for a continuous symmetry, as in BOP's toolkit.
const TURNS: u32 = 315;
const MAX_SYMMETRIES: usize = 64;

#[derive(Deserialize)]
struct Truth {
    obj_id: u64,
    #[serde(rename = "cam_R_m2c")]
    rotation: [f64; 9],
    #[serde(rename = "cam_t_m2c")]
    translation: [f64; 3],
}

#[derive(Deserialize)]
struct Seen {
    bbox_obj: [f32; 4],
    visib_fract: f32,
}

#[derive(Deserialize)]
struct Facts {
    diameter: f64,
    /// Row by row.
    #[serde(default)]
    symmetries_discrete: Vec<[f64; 16]>,
    #[serde(default)]
    symmetries_continuous: Vec<Revolution>,
}

#[derive(Deserialize)]
struct Revolution {
    axis: DVec3,
    offset: DVec3,
}

fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut folders: Vec<PathBuf> = entries.filter(|path| path.is_dir()).collect();
    folders.sort();
    folders
}

/// Those of a scene, of a split, or of a data set's wanted splits. `None` for a folder of another layout.
pub(super) fn scenes(folder: &Path, wanted: &str) -> Result<Option<Vec<PathBuf>>> {
    let within =
        |split: &Path| Vec::from_iter(subfolders(split).into_iter().filter(|scene| scene.join(POSES).is_file()));
    let own = if folder.join(POSES).is_file() { vec![folder.into()] } else { within(folder) };
    let mut splits = subfolders(folder);
    splits.retain(|split| own.is_empty() && folder.join("models").is_dir() && !within(split).is_empty());
    if splits.is_empty() {
        return Ok(Some(own).filter(|own| !own.is_empty()));
    }
    let name = |split: &PathBuf| split.file_name().unwrap_or_default().to_string_lossy().into_owned();
    // "test" takes "test_primesense", and "trainval" takes "train_pbr" and "val".
    let fits = |name: String| match name.split('_').next() {
        Some("train" | "val") if wanted == "trainval" => true,
        role => role == Some(wanted) || name == wanted || wanted == Dataset::ALL_SPLITS,
    };
    let scenes: Vec<PathBuf> =
        splits.iter().filter(|split| fits(name(split))).flat_map(|split| within(split)).collect();
    let names = listing(splits.iter().map(name)).unwrap_or_default();
    let missing = || Error::content(folder, format!("there is no split \"{wanted}\"; there are: {names}"));
    if scenes.is_empty() { Err(missing()) } else { Ok(Some(scenes)) }
}

pub(super) fn read(scenes: &[PathBuf]) -> Result<Dataset> {
    let mut dataset = Dataset::new(scenes.iter().map(|scene| read_scene(scene)).collect::<Result<Vec<_>>>()?.concat());
    let homes = ["../../models_eval", "../../models", "../models", "models"].map(|home| scenes[0].join(home));
    let Some(home) = homes.iter().find(|home| home.join("models_info.json").is_file()) else {
        dataset
            .warnings
            .push(format!("{}: without models/models_info.json, poses are not scored", scenes[0].display()));
        return Ok(dataset);
    };
    let file = home.join("models_info.json");
    for (number, facts) in json::read::<BTreeMap<u64, Facts>>(&file, "BOP", &[])? {
        Error::check_limit("discrete symmetries", facts.symmetries_discrete.len() as u64, MAX_SYMMETRIES as u64)?;
        let path = home.join(bop_class(number)).with_extension("ply");
        dataset.references.insert(
            bop_class(number),
            ReferenceMesh { path, diameter: facts.diameter, symmetries: facts.symmetries() },
        );
    }
    Ok(dataset)
}

fn read_scene(scene: &Path) -> Result<Vec<LabelledImage>> {
    let (file, cameras) = (scene.join(POSES), CalibrationFile::load(scene.join("scene_camera.json"))?);
    let truths: BTreeMap<u64, Vec<Truth>> = json::read(&file, "BOP", &[])?;
    let seen: HashMap<u64, Vec<Seen>> = json::read(&scene.join("scene_gt_info.json"), "BOP", &[])?;
    let numbered = |path: PathBuf| Some((bop_ids(&path)[1]?, path));
    let folder = scene.join(if scene.join("gray").is_dir() && !scene.join("rgb").is_dir() { "gray" } else { "rgb" });
    let mut paths: HashMap<u64, PathBuf> = images_in(&folder)?.into_iter().filter_map(numbered).collect();
    let image = |(number, truths): (u64, Vec<Truth>)| {
        let lacking = |what: &str| Error::content(&file, format!("image {number} {what}"));
        let path = paths.remove(&number).ok_or_else(|| lacking(&format!("is not in {}", folder.display())))?;
        let seen = seen.get(&number).filter(|seen| seen.len() == truths.len());
        let both = truths.iter().zip(seen.ok_or_else(|| lacking("has other objects in scene_gt_info.json"))?);
        let objects = both.map(|(truth, seen)| placed(Ok(object(truth, seen)), &file, "image", number as usize));
        Ok(LabelledImage {
            camera: Some(cameras.of_image(&path)?),
            ..LabelledImage::new(path, objects.collect::<Result<_>>()?)
        })
    };
    truths.into_iter().map(image).collect()
}

fn object(truth: &Truth, &Seen { bbox_obj: [x, y, width, height], visib_fract }: &Seen) -> Object {
    Object {
        pose: Some(MetricPose { rotation: bytemuck::cast(truth.rotation), translation: truth.translation }),
        visible: Some(visib_fract),
        difficult: visib_fract < LEAST_VISIBLE,
        ..Object::new(&bop_class(truth.obj_id), BoundingBox::new(x, y, x + width, y + height))
    }
}

impl Facts {
    fn symmetries(&self) -> Vec<DAffine3> {
        let listed =
            self.symmetries_discrete.iter().map(|rows| DAffine3::from_mat4(DMat4::from_cols_array(rows).transpose()));
        let discrete: Vec<DAffine3> = [DAffine3::IDENTITY].into_iter().chain(listed).collect();
        let Some(&Revolution { axis, offset }) = self.symmetries_continuous.first() else { return discrete };
        let turn = |step: u32| {
            let turn = DAffine3::from_axis_angle(axis.normalize_or(DVec3::Z), TAU * f64::from(step) / f64::from(TURNS));
            DAffine3::from_translation(offset) * turn * DAffine3::from_translation(-offset)
        };
        (0..TURNS).map(turn).flat_map(|turn| discrete.iter().map(move |motion| turn * motion)).collect()
    }
}
