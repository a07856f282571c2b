//! Learns the viewpoint classifier, and sorts the objects without an azimuth into views with it.

use fastrand::Rng;
use glam::{UVec2, Vec2};
use rayon::prelude::*;

use crate::data::ViewRange;
use crate::detect::Responses;
use crate::engine::Engine;
use crate::features::{Crop, CropFeatures, crop};
use crate::geometry::{azimuth_distance, bell, mirror_azimuth};
use crate::model::{Support, Table, ViewpointClassifier, table_of};
use crate::solver::principal_axes;
use crate::train::cad::scene_renderer::SceneRenderer;
use crate::train::scenes::scene::{ObjectId, Scene, usual_grid};
use crate::{AsImageView, Result};

/// Renderings help, but a classifier needs this many whole objects in photos that have an azimuth.
const FEWEST_OBJECTS: usize = 300;
/// The time to fit grows with the cube of this.
const MOST_OBJECTS: usize = 2000;
const VIEWS: usize = 24;
const CELLS: f32 = 160.0;
const AXES: usize = 128;
/// The target is a bell curve around an object's azimuth, with this deviation in degrees.
const WINDOW: f32 = 12.0;
const RIDGE: f32 = 0.1;
/// As a multiple of the hues' mean squared length.
const HUE_RIDGE: f32 = 30.0;
/// An object is sorted if its best view's response leads the competing views' by this much.
const LEAST_LEAD: f32 = 0.1;
/// Half the width of a sorted object's range, in degrees.
const TOLERANCE: f32 = 15.0;
const DECODED_TOGETHER: usize = 32;

struct Sample {
    features: CropFeatures,
    azimuth: f32,
    is_photo: bool,
}

pub(crate) struct ViewLearner<'a> {
    pub engine: &'a mut Engine,
    pub renderer: &'a SceneRenderer,
    pub scenes: &'a mut [Scene],
}

impl ViewLearner<'_> {
    /// `None` where too few objects have an azimuth.
    pub fn learn(&mut self, mirror: bool, seed: u64) -> Result<Option<ViewpointClassifier>> {
        let (rng, known) = (&mut Rng::with_seed(seed), whole_objects(self.scenes, true));
        if known.iter().filter(|id| self.scenes[id.scene].rendering().is_none()).count() < FEWEST_OBJECTS {
            return Ok(None);
        }
        let mut known = rng.choose_multiple(known, MOST_OBJECTS);
        known.sort_unstable();
        let objects = known.iter().map(|id| id.of(self.scenes));
        let grid = usual_grid(objects.clone().map(|object| object.bounding_box), CELLS);
        let azimuths: Vec<f32> = objects.filter_map(|object| object.azimuth).collect();
        let samples =
            self.read(&known, grid)?.into_iter().zip(azimuths).zip(&known).map(|((features, azimuth), id)| Sample {
                features,
                azimuth,
                is_photo: self.scenes[id.scene].rendering().is_none(),
            });
        let mut samples: Vec<Sample> = samples.collect();
        if mirror {
            let twin = |one: &Sample| Sample {
                features: one.features.mirrored(),
                azimuth: mirror_azimuth(one.azimuth),
                ..*one
            };
            samples.extend(samples.iter().map(twin).collect::<Vec<_>>());
        }
        Ok(fit(&samples, rng))
    }

    /// Gives whole objects without an azimuth a narrow range of views, within the range that they have, and counts
    /// them. Left to choose freely, they would all go to whichever of two opposite views is ahead.
    pub fn sort(&mut self, classifier: &ViewpointClassifier) -> Result<usize> {
        let mut sorted = 0;
        for unknown in whole_objects(self.scenes, false).chunks(MOST_OBJECTS) {
            let features = self.read(unknown, classifier.grid.into())?;
            for (&ObjectId { scene, object }, responses) in unknown.iter().zip(Responses::of(classifier, &features)) {
                let range = &mut self.scenes[scene].objects[object].view_range;
                if let Some(centre) = clear_view(&responses, *range) {
                    *range = Some(ViewRange { centre, tolerance: TOLERANCE });
                    sorted += 1;
                }
            }
        }
        Ok(sorted)
    }

    /// `objects` are in order.
    fn read(&mut self, objects: &[ObjectId], grid: UVec2) -> Result<Vec<CropFeatures>> {
        let (scenes, mut crops) = (&*self.scenes, Vec::<Crop>::new());
        for groups in objects.chunk_by(|a, b| a.scene == b.scene).collect::<Vec<_>>().chunks(DECODED_TOGETHER) {
            let indices: Vec<usize> = groups.iter().map(|group| group[0].scene).collect();
            let images = self.renderer.pixels(self.engine.recorder(), scenes, &indices)?;
            crops.par_extend(groups.par_iter().zip(&images).flat_map_iter(|(group, image)| {
                group.iter().map(|id| crop(image.as_view(), &id.of(scenes).bounding_box, grid))
            }));
        }
        pollster::block_on(self.engine.read_crops(&crops))
    }
}

fn fit(samples: &[Sample], rng: &mut Rng) -> Option<ViewpointClassifier> {
    let (axes, mut exemplars) =
        principal_axes(table_of(samples.iter().map(|one| one.features.gradients.cells.as_flattened())), AXES, rng);
    for mut place in exemplars.column_iter_mut() {
        place.try_normalize_mut(0.0);
    }
    let (grid, hues) = (samples.first()?.features.gradients.size, fit_hues(samples)?);
    let classifier = ViewpointClassifier { grid, axes, exemplars, hues, ..Default::default() };
    let mut gram = (classifier.exemplars.transpose() * &classifier.exemplars).map(|cosine| classifier.kernel(cosine));
    gram.set_diagonal(&gram.diagonal().add_scalar(RIDGE));
    let targets = Table::from_fn(samples.len(), VIEWS, |object, view| {
        bell(azimuth_distance(samples[object].azimuth, 360.0 * view as f32 / VIEWS as f32), WINDOW)
    });
    Some(ViewpointClassifier { weights: gram.cholesky()?.solve(&targets).transpose(), ..classifier })
}

/// Renderings are painted at random, so only photos count.
fn fit_hues(samples: &[Sample]) -> Option<Table> {
    let photos: Vec<&Sample> = samples.iter().filter(|one| one.is_photo).collect();
    let mut inputs = table_of(photos.iter().map(|one| bytemuck::cast_slice(&one.features.hues)));
    let mean = inputs.column_mean();
    inputs.column_iter_mut().for_each(|mut column| column -= &mean);
    let mut normal = &inputs * inputs.transpose();
    // Grey photos have no hues at all.
    let ridge = (HUE_RIDGE * normal.trace() / photos.len() as f32).max(1.0);
    normal.set_diagonal(&normal.diagonal().add_scalar(ridge));
    let targets =
        Table::from_fn(photos.len(), 2, |object, axis| Vec2::from_angle(photos[object].azimuth.to_radians())[axis]);
    let mut table = normal.cholesky()?.solve(&(inputs * targets)).insert_column(0, 0.0);
    table.set_column(0, &mean);
    Some(table)
}

fn clear_view(responses: &Responses, range: Option<ViewRange>) -> Option<f32> {
    let is_allowed = |view: f32| range.is_none_or(|range| azimuth_distance(range.centre, view) <= range.tolerance);
    let (best, response) = responses.best(is_allowed)?;
    let competitor =
        responses.best(|view| is_allowed(view) && azimuth_distance(view, best) > Support::default().view_degrees);
    responses.peak(best).filter(|_| response - competitor.map_or(0.0, |competitor| competitor.1) >= LEAST_LEAD)
}

/// Those with an azimuth, or those without, in order.
fn whole_objects(scenes: &[Scene], with_azimuth: bool) -> Vec<ObjectId> {
    let all = scenes
        .iter()
        .enumerate()
        .flat_map(|(scene, own)| (0..own.objects.len()).map(move |object| ObjectId { scene, object }));
    all.filter(|id| !id.of(scenes).truncated && id.of(scenes).azimuth.is_some() == with_azimuth).collect()
}
