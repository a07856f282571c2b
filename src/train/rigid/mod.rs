//! Makes a rigid model from one mesh and unrelated backgrounds.

mod appearance;
mod body;
mod colours;
mod coverage;
mod lighting;
mod points;
mod whitening;

use fastrand::Rng;
use image::RgbImage;
use rayon::prelude::*;

use super::finish::calibration::{FalseAlarms, PHOTO_PIXELS};
use super::scenes::clutter::{CLUTTER_SIZE, vivid_clutter};
use super::{Event, Poses, Settings};
use crate::data::{Dataset, LabelledImage, Mesh, read_image};
use crate::geometry::Viewpoint;
use crate::gpu::{Gpu, Recorder};
use crate::model::body::Body;
use crate::model::rigid::TemplateBank;
use crate::model::{Common, Model, Nms, RigidModel, Shape, table_of};
use crate::render::SurfaceRenderer;
use crate::{Error, Result};
use appearance::{Appearance, Framing, Studio};
use coverage::Covered;
use whitening::Whitening;

/// Scales in an octave of the search.
const INTERVAL: u32 = 4;
/// With fewer photos, generated clutter fills up to the first number. Searching them is most of the time.
const FEWEST_BACKGROUNDS: usize = 32;
const MOST_BACKGROUNDS: usize = 100;
/// In degrees: the elevations of `upright` where none are given, and how far the views reach past given ones.
const UPRIGHT: [f32; 2] = [0.0, 30.0];
const ELEVATION_MARGIN: f32 = 10.0;
/// In decades of false alarms.
const THRESHOLD: f32 = 1.3;
const RECALL_THRESHOLD: f32 = -5.0;
/// In the uncalibrated score: the least that false alarms are taken to reach, and to rise for each decade. Blank
/// backgrounds, or frames of one still scene, show neither. Varied photos give over 16, and from 1.4 to 3.
const LEAST_LEVEL: f32 = 12.0;
const LEAST_DECADE: f32 = 1.3;
/// A second pose of the same object, or of a piece of it, is dropped.
const NMS: Nms = Nms { max_covered: 0.5, max_iou: 0.7 };
/// The shares of the work that are done once there is a body, and once there are templates.
const PROGRESS: [f64; 2] = [0.1, 0.3];

pub(super) fn train(
    gpu: &Gpu,
    dataset: &Dataset,
    settings: &Settings,
    report: &mut impl FnMut(Event),
) -> Result<Model> {
    let mesh = only_mesh(dataset, settings)?;
    let (rng, recorder) = (&mut Rng::with_seed(settings.seed), &mut Recorder::new(gpu));
    let (backgrounds, photos) = backgrounds(dataset, &settings.class, rng, report);
    let renderer = SurfaceRenderer::new(recorder, mesh)?;
    renderer.colourless.iter().for_each(|reason| report(Event::Note(format!("learning the shape alone: {reason}"))));
    let body = body::sample(recorder, &renderer, &backgrounds, rng.u64(..))?;
    report(Event::Progress(PROGRESS[0]));

    let (symmetry, (elevations, roll)) = (renderer.mesh.rotations(&renderer.textures), angles(settings));
    let covered = coverage::cover(elevations, roll, &symmetry);
    let studio = Studio { renderer: &renderer, backgrounds: &backgrounds, likeness: &recorder.filled(&body.colours)? };
    let bank = bank(recorder, &studio, &covered, (elevations, roll), rng)?;
    report(Event::Note(format!(
        "{} templates for elevations of {} to {} degrees and {roll} degrees of roll; symmetry: {symmetry}",
        bank.templates.len(),
        elevations[0],
        elevations[1]
    )));
    let data = format!(
        "1 mesh {} colours, {photos} background photos",
        if renderer.has_colours() { "with" } else { "without" }
    );
    let common = Common {
        interval: INTERVAL,
        threshold: THRESHOLD,
        recall_threshold: RECALL_THRESHOLD,
        nms: NMS,
        symmetry,
        provenance: super::provenance(gpu, format!("rigid, seed {}", settings.seed), data),
        ..Common::new(&settings.class)
    };
    let mut model = RigidModel { common, shape: Shape::around(&mesh.outline), body, bank };

    let searched = backgrounds.iter().zip(0..).map(|(image, done)| {
        report(Event::Progress(PROGRESS[1] + (1.0 - PROGRESS[1]) * f64::from(done) / backgrounds.len() as f64));
        Ok(image)
    });
    let (FalseAlarms { level, decade }, scoring) =
        (FalseAlarms::of(gpu, model.clone().into(), f32::MIN, searched)?, &mut model.body.scoring);
    scoring.bias = (scoring.bias - level).min(-LEAST_LEVEL);
    let weights =
        scoring.weights.iter_mut().chain([&mut scoring.template_weight, &mut scoring.size_weight, &mut scoring.bias]);
    weights.for_each(|weight| *weight /= decade.max(LEAST_DECADE));
    report(Event::Progress(1.0));
    model.validate().map(|()| model.into())
}

/// What a star model needs to give the poses of its mesh.
pub(super) fn body_of(gpu: &Gpu, mesh: &Mesh, dataset: &Dataset, settings: &Settings) -> Result<Body> {
    let (rng, recorder) = (&mut Rng::with_seed(settings.seed), &mut Recorder::new(gpu));
    let (renderer, backgrounds) =
        (SurfaceRenderer::new(recorder, mesh)?, backgrounds(dataset, &settings.class, rng, &mut drop).0);
    body::sample(recorder, &renderer, &backgrounds, rng.u64(..))
}

fn only_mesh<'a>(dataset: &'a Dataset, settings: &Settings) -> Result<&'a Mesh> {
    let problem = match &dataset.meshes[..] {
        [_] if settings.method.is_some() || settings.views.is_some() || settings.parts.is_some() => {
            "take no method, views or parts".into()
        }
        [_] if dataset.objects().any(|object| object.is(&settings.class)) => {
            "learn from the mesh alone; leave out the labelled photos, or give photos without the object as negatives"
                .into()
        }
        [mesh] => return Ok(mesh),
        meshes => format!("need exactly one mesh, and there are {}; train a model for each object", meshes.len()),
    };
    Err(Error::InvalidSetting(format!("a mesh's roll, and the poses hemisphere and sphere, {problem}")))
}

/// The range of elevations, and the roll.
fn angles(settings: &Settings) -> ([f32; 2], f32) {
    let (usual, roll) = match settings.poses {
        Poses::Upright => (UPRIGHT, 0.0),
        Poses::Hemisphere => ([0.0, 90.0], 45.0),
        Poses::Sphere => ([-90.0, 90.0], 180.0),
    };
    let [low, high] = [f32::min, f32::max].map(|side| settings.elevations.iter().copied().reduce(side));
    let given = low
        .zip(high)
        .map(|(low, high)| [low - ELEVATION_MARGIN, high + ELEVATION_MARGIN].map(|own| own.clamp(-90.0, 90.0)));
    (given.unwrap_or(usual), settings.roll.unwrap_or(roll))
}

/// Photos in random order, then any clutter; and the number of photos.
fn backgrounds(
    dataset: &Dataset,
    class: &str,
    rng: &mut Rng,
    report: &mut impl FnMut(Event),
) -> (Vec<RgbImage>, usize) {
    let mut chosen: Vec<&LabelledImage> = dataset.images.iter().filter(|image| !image.may_show(class)).collect();
    rng.shuffle(&mut chosen);
    let read = |labelled: &&LabelledImage| {
        let image = read_image(&labelled.path)?;
        let size = glam::UVec2::from(image.dimensions()).as_vec2();
        let scale = (PHOTO_PIXELS / size.element_product()).sqrt();
        Result::Ok(if scale < 1.0 { crate::pixels::resized(image, (size * scale).ceil().as_uvec2()) } else { image })
    };
    let photos: Vec<Result<RgbImage>> = chosen.par_iter().take(MOST_BACKGROUNDS).map(read).collect();
    let sound = photos
        .into_iter()
        .filter_map(|photo| photo.map_err(|error| report(Event::SkippedImage(error.to_string()))).ok());
    let mut images: Vec<RgbImage> = sound.collect();
    let (count, seeds) = (images.len(), Vec::from_iter((images.len()..FEWEST_BACKGROUNDS).map(|_| rng.u64(..))));
    images.par_extend(seeds.into_par_iter().map(|seed| vivid_clutter(seed, CLUTTER_SIZE)));
    (images, count)
}

fn bank(
    recorder: &mut Recorder,
    studio: &Studio,
    covered: &[Covered],
    (elevations, roll): ([f32; 2], f32),
    rng: &mut Rng,
) -> Result<TemplateBank> {
    let whitening = Whitening::new(recorder, studio.backgrounds, studio.likeness, rng)?;
    let (views, mut rolled): (Vec<Viewpoint>, _) = (covered.iter().map(|one| one.view).collect(), Vec::new());
    for (framing, Covered { rolls, .. }) in
        Framing::of_views(recorder, studio.renderer, &views)?.into_iter().zip(covered)
    {
        let appearance = Appearance::new(recorder, studio, framing, &whitening.mean, INTERVAL, rng.u64(..))?;
        rolled.extend(rolls.iter().map(|&roll| appearance.rolled(roll)));
    }
    let (templates, means): (Vec<_>, Vec<_>) = rolled.into_iter().unzip();
    let (basis, coefficients) = whitening.factorise(table_of(means.iter().map(Vec::as_slice)), rng);
    Ok(TemplateBank { elevations, roll, mean: whitening.mean.into(), basis, coefficients, templates })
}
