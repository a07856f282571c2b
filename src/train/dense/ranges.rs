//! Gives the objects that have no azimuth a range of views, by sorting them among those that have one. Left to choose
//! freely, they would all go to whichever of two opposite views is ahead, and put it further ahead.

use fastrand::Rng;

use super::backgrounds::{backdrops, backgrounds};
use super::instances::{self, Origin};
use super::labels::LEAST_LEAD;
use super::{sort_instances, start};
use crate::Result;
use crate::data::ViewRange;
use crate::dense::Reader;
use crate::geometry::{ViewMesh, azimuth_distance, view_angles, view_direction};
use crate::gpu::Gpu;
use crate::model::DenseModel;
use crate::train::scene::Scene;

/// Sorting needs this many objects with an azimuth.
const FEWEST_KNOWN: usize = 300;
const KEY_VIEWS: u8 = 24;
/// Half the width of a range, in degrees.
const TOLERANCE: f32 = 15.0;

/// Gives the number of objects that got a range. A range that an object has already is only narrowed.
pub(in crate::train) fn narrow(gpu: &Gpu, scenes: &mut [Scene], mirror: bool, seed: u64) -> Result<usize> {
    let objects = || scenes.iter().flat_map(|scene| &scene.objects).filter(|object| !object.truncated);
    let known = objects().filter(|object| object.azimuth.is_some()).count();
    if known < FEWEST_KNOWN || known == objects().count() {
        return Ok(0);
    }
    let rng = &mut Rng::with_seed(seed);
    let mut model = DenseModel {
        mesh: ViewMesh::new((0..KEY_VIEWS).map(|view| [360.0 * f32::from(view) / f32::from(KEY_VIEWS), 0.0]).collect()),
        grid: start::grid(objects().map(|object| object.bounding_box)),
        mirror,
        ..Default::default()
    };
    let mut crops = instances::photo_crops(scenes, &backdrops(&backgrounds(scenes, rng))?, rng)?;
    for crop in &mut crops {
        if let Origin::Photo(scene, object) = crop.origin {
            crop.direction = scenes[scene].objects[object].azimuth.map(|azimuth| view_direction([azimuth, 0.0]));
        }
    }
    let instances = instances::read(&mut Reader::new(gpu, None)?, crops.iter(), mirror)?;
    let mut narrowed = 0;
    for (instance, estimate) in instances.iter().zip(sort_instances(&mut model, &instances, rng)) {
        let Origin::Photo(scene, object) = instance.origin else { continue };
        let (object, centre) = (&mut scenes[scene].objects[object], view_angles(estimate.direction)[0]);
        let agrees = object.view_range.is_none_or(|range| azimuth_distance(range.centre, centre) <= range.tolerance);
        if object.azimuth.is_none() && agrees && estimate.lead >= LEAST_LEAD / 2.0 {
            object.view_range = Some(ViewRange { centre, tolerance: TOLERANCE });
            narrowed += 1;
        }
    }
    Ok(narrowed)
}
