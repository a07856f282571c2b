//! Trains the dense multi-view model of Su et al.: from a clip, and from photos that have only boxes.

mod backgrounds;
mod forests;
mod instances;
mod labels;
mod stages;
pub(crate) mod start;
mod verification;

use fastrand::Rng;
use rayon::prelude::*;

use super::scenes::scene::Scene;
use super::{Event, Settings};
use crate::data::{Clip, Dataset, Object};
use crate::dense::generative::{Observation, Parts};
use crate::dense::sorting::{self, Sorted};
use crate::dense::walk::{Stop, Walk};
use crate::dense::{Quantiser, codebook, em, read_level};
use crate::engine::Engine;
use crate::gpu::Gpu;
use crate::model::dense::TREES;
use crate::model::{DenseModel, Model, Table};
use crate::{Error, Result};
use backgrounds::{backdrops, backgrounds, search};
use instances::{Crop, Instance, Origin};
use labels::{frame_object, labelled_photos, widest_gap};
use stages::Stage;

/// Objects that the codebook is learnt from.
const CODEBOOK_OBJECTS: usize = 300;

/// What a dense model grows from.
#[derive(Clone, Copy)]
pub enum Seed<'a> {
    /// A walk around one object of the class.
    Clip(&'a Clip),
    /// A dense model, which keeps its views, parts and codebook.
    Model(&'a Model),
}

/// A dense model, and the viewpoints that it found in its training data.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DenseTraining {
    /// The model.
    pub model: Model,
    /// The readable photos with their objects of the class. Those whose viewpoint is clear have an
    /// azimuth, if the clip went all the way round.
    pub photos: Dataset,
    /// The index of each of the clip's frames that was tracked, and the object in it, at the clip's full size.
    pub frames: Vec<(usize, Object)>,
}

/// Trains or updates a dense model. The photos' angles are not read, and a clip needs no photos.
pub fn train_dense(
    gpu: &Gpu,
    seed: Seed,
    dataset: &Dataset,
    settings: &Settings,
    mut report: impl FnMut(Event),
) -> Result<DenseTraining> {
    settings.validate()?;
    if matches!(seed, Seed::Model(_)) || !dataset.classes().is_empty() {
        dataset.require_class(&settings.class)?;
    }
    let mut rng = Rng::with_seed(settings.seed);
    let scenes = Scene::read_all(dataset, std::slice::from_ref(&settings.class), &mut report);
    instances::report_unusable(&scenes, &mut report);
    let backgrounds = backgrounds(&scenes, &mut rng);
    let backdrops = backdrops(&backgrounds)?;
    let mut crops = instances::photo_crops(&scenes, &backdrops, &mut rng)?;
    let (photo_objects, mut frames) = (crops.len(), Vec::new());

    let engine = &mut Engine::new(gpu);
    let mut dense = match seed {
        Seed::Model(model) => resumed(model, settings, photo_objects)?,
        Seed::Clip(clip) => {
            if let Some(damage) = &clip.damage {
                report(Event::Note(format!("{damage}; the frames that could be read are used")));
            }
            Stage::Walk.begin(&mut report);
            let walk = Walk::recover(engine, clip, |share| report(Stage::Walk.progress(share)))?;
            let mut dense = start::model(&walk, settings, settings.mirror && clip.azimuth.is_some(), &mut rng);
            describe_walk(clip, &walk, &dense, &mut report);
            let crop = |stop: &Stop| {
                Crop::new(
                    &clip.frames[stop.frame].pixels,
                    stop.bounding_box,
                    Some(stop.direction()),
                    Origin::Frame,
                    &backdrops[0],
                )
            };
            crops.splice(..0, walk.stops.iter().map(crop));
            frames = walk.stops.iter().map(|stop| (stop.frame, frame_object(clip, stop, &settings.class))).collect();
            let sample =
                instances::read(engine, rng.choose_multiple(&crops, CODEBOOK_OBJECTS).into_iter(), dense.mirror, None)?;
            dense.tables.codebook =
                codebook::learn(&sample.into_iter().map(|one| one.grid).collect::<Vec<_>>(), &mut rng);
            dense
        }
    };

    Stage::Features.begin(&mut report);
    let quantiser = Quantiser::new(engine.recorder(), &dense.tables.codebook)?;
    let instances = instances::read(engine, crops.iter(), dense.mirror, Some(&quantiser))?;
    drop(crops);
    Stage::Parts.begin(&mut report);
    let (estimates, observations) = learn_parts(&mut dense, &instances, &mut rng);
    Stage::Forests.begin(&mut report);
    let grids = read_level(engine, &backdrops, 0, Some(&quantiser))?;
    let regrown = (TREES as f32 * instances.len() as f32 / dense.tables.exemplars.ncols() as f32).round() as usize;
    forests::train(&mut dense, (&instances, &observations), &grids, regrown, &mut rng);

    Stage::Backgrounds.begin(&mut report);
    let searched = search(engine, &dense, &backgrounds, |share| report(Stage::Backgrounds.progress(share)))?;
    Stage::Verifiers.begin(&mut report);
    let progress = |round: usize| report(Stage::Verifiers.progress(round as f64 / verification::ROUNDS as f64));
    dense.tables.verifiers = verification::train(&dense, (&instances, &observations), &searched, &mut rng, progress);
    report(Event::Progress(1.0));

    let gap = widest_gap(&dense);
    let photos = labelled_photos(&scenes, &instances, if gap.is_none() { &estimates } else { &[] });
    let sorted =
        photos.images.iter().flat_map(|image| &image.objects).filter(|object| object.azimuth.is_some()).count();
    if let Some([from, to]) = gap.filter(|_| photo_objects > 0) {
        report(Event::Note(format!(
            "the clip has no view between azimuths {from:.0} and {to:.0}, so the photos get no azimuths: \
             one from there would be taken for a view that the clip has"
        )));
    } else if photo_objects > 0 {
        report(Event::Note(format!("{sorted} of the photos' {photo_objects} whole objects have a clear viewpoint")));
    }
    let objects = dense.tables.exemplars.ncols() >> usize::from(dense.mirror);
    let mut model = Model::from(dense);
    model.provenance = super::provenance(
        gpu,
        format!("dense, seed {}", settings.seed),
        format!("{objects} objects, with the clip's frames"),
    );
    model.validate()?;
    Ok(DenseTraining { model, photos, frames })
}

fn resumed(model: &Model, settings: &Settings, objects: usize) -> Result<DenseModel> {
    model.validate()?;
    let problem = match model.as_dense() {
        None => "only a dense model can be updated".into(),
        Some(_) if model.class != settings.class => format!("the model to update is for \"{}\"", model.class),
        Some(_) if settings.views.is_some() || settings.parts.is_some() => {
            "an update keeps the model's views and parts".into()
        }
        Some(_) if objects == 0 => {
            return Err(Error::UnusableData("the photos have no whole object of 40 pixels or more".into()));
        }
        Some(dense) => return Ok(dense.clone()),
    };
    Err(Error::InvalidSetting(problem))
}

fn describe_walk(clip: &Clip, walk: &Walk, dense: &DenseModel, report: &mut impl FnMut(Event)) {
    if let Some(last) = walk.stops.last().filter(|_| walk.broke) {
        let number = clip.frames[last.frame].number;
        report(Event::Note(format!("the clip cannot be tracked past frame {number}; the rest is left out")));
    }
    report(Event::Note(format!(
        "method dense with {} key views and {} parts, from {} tracks in {} frames; photos are {}",
        dense.mesh.views.len(),
        dense.parts,
        dense.points().len(),
        walk.stops.len(),
        if dense.mirror {
            "mirrored too"
        } else {
            "not mirrored, which needs the clip's azimuth and both sides of the object"
        },
    )));
}

fn sort_instances(dense: &mut DenseModel, instances: &[Instance], rng: &mut Rng) -> Vec<Sorted> {
    let features: Vec<_> =
        instances.par_iter().flat_map_iter(|one| one.grid.resampled(&one.object, dense.grid)).collect();
    let features = features.into_flattened();
    let features = Table::from_vec(dense.grid[0] * dense.grid[1] * crate::model::CHANNELS, instances.len(), features);

    sorting::sort(dense, &features, &instances.iter().map(|one| one.direction).collect::<Vec<_>>(), rng)
}

/// Sorts the photos into views, and then learns the parts: from the clip first, and from the photos after it.
fn learn_parts(dense: &mut DenseModel, instances: &[Instance], rng: &mut Rng) -> (Vec<Sorted>, Vec<Observation>) {
    let estimates = sort_instances(dense, instances, rng);
    let observe = |(one, estimate): (&Instance, &Sorted)| {
        Observation::new(dense, dense.viewpoint(estimate.direction), &one.grid, &one.object)
    };
    let observations: Vec<Observation> = instances.par_iter().zip(&estimates).map(observe).collect();
    let (frames, photos) = observations.split_at(instances.partition_point(|one| one.direction.is_some()));
    let constraints = em::constraints(dense);
    for batch in [frames, photos].into_iter().filter(|batch| !batch.is_empty()) {
        dense.tables.parts = em::learn(&Parts::of(dense), &constraints, batch).0.table();
    }
    (estimates, observations)
}
