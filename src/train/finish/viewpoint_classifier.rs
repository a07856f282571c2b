//! Learns the viewpoint classifier, and sorts the objects without an azimuth into views with it.

use fastrand::Rng;
use glam::{FloatExt, UVec2, Vec2};
use rayon::prelude::*;

use crate::data::ViewRange;
use crate::detect::Responses;
use crate::engine::Engine;
use crate::features::{Crop, CropFeatures, crop};
use crate::geometry::{azimuth_distance, bell, mirror_azimuth};
use crate::model::{Support, Table, VIEWS, ViewpointClassifier, table_of};
use crate::solver::principal_axes;
use crate::train::cad::scene_renderer::SceneRenderer;
use crate::train::scenes::scene::{ObjectId, Scene, usual_grid};
use crate::{AsImageView, Result};

/// Renderings help, but a classifier needs this many whole objects in photos that have an azimuth.
const FEWEST_OBJECTS: usize = 300;
/// The time to fit grows with the cube of these.
const MOST_OBJECTS: usize = 1500;
const MOST_RENDERINGS: usize = 1000;
/// Objects are also learnt as they would look with a longer side between these, in pixels.
const COARSE_PIXELS: [f32; 2] = [28.0, 90.0];
const CELLS: f32 = 160.0;
const AXES: usize = 128;
/// The target is the mean of two bell curves around an object's azimuth, with these deviations in degrees. The wide one
/// lets neighbouring views speak against the opposite ones.
const WINDOWS: [f32; 2] = [12.0, 45.0];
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
        let rng = &mut Rng::with_seed(seed);
        let is_photo = |id: &ObjectId| self.scenes[id.scene].rendering().is_none();
        let (photos, renderings): (Vec<_>, Vec<_>) = whole_objects(self.scenes, true).into_iter().partition(is_photo);
        if photos.len() < FEWEST_OBJECTS {
            return Ok(None);
        }
        // An object in a photo is learnt both sharp and coarse, and a rendering one way or the other.
        let photos = rng.choose_multiple(photos, MOST_OBJECTS).into_iter().flat_map(|id| [id; 2]);
        let known = photos.chain(rng.choose_multiple(renderings, MOST_RENDERINGS)).enumerate();
        let mut known: Vec<_> = known.map(|(at, id)| (id, (at % 2 == 1).then(|| coarse_pixels(rng)))).collect();
        known.sort_by_key(|(id, _)| *id);
        let grid = usual_grid(known.iter().map(|(id, _)| id.of(self.scenes).bounding_box), CELLS);
        let samples = self.read(&known, grid)?.into_iter().zip(&known).filter_map(|(features, (id, _))| {
            let is_photo = self.scenes[id.scene].rendering().is_none();
            Some(Sample { features, azimuth: id.of(self.scenes).azimuth?, is_photo })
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
            let sharp: Vec<_> = unknown.iter().map(|&id| (id, None)).collect();
            let features = self.read(&sharp, classifier.grid.into())?;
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

    /// `objects` are in order. Each may have the pixels that it is made coarse to.
    fn read(&mut self, objects: &[(ObjectId, Option<f32>)], grid: UVec2) -> Result<Vec<CropFeatures>> {
        let (scenes, mut crops) = (&*self.scenes, Vec::<Crop>::new());
        for groups in objects.chunk_by(|a, b| a.0.scene == b.0.scene).collect::<Vec<_>>().chunks(DECODED_TOGETHER) {
            let indices: Vec<usize> = groups.iter().map(|group| group[0].0.scene).collect();
            let images = self.renderer.pixels(self.engine.recorder(), scenes, &indices)?;
            crops.par_extend(groups.par_iter().zip(&images).flat_map_iter(|(group, image)| {
                group.iter().map(|(id, pixels)| {
                    let (object, pixels) = (&id.of(scenes).bounding_box, pixels.unwrap_or(f32::INFINITY));
                    Crop::coarse(image.as_view(), object, pixels, |image, object| crop(image, object, grid))
                })
            }));
        }
        pollster::block_on(self.engine.read_crops(&crops))
    }
}

pub(crate) fn coarse_pixels(rng: &mut Rng) -> f32 {
    COARSE_PIXELS[0].lerp(COARSE_PIXELS[1], rng.f32())
}

/// The response that one of `VIEWS` should give to an object.
pub(crate) fn view_target(azimuth: f32, view: usize) -> f32 {
    let [narrow, wide] =
        WINDOWS.map(|window| bell(azimuth_distance(azimuth, 360.0 * view as f32 / VIEWS as f32), window));
    narrow.midpoint(wide)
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
    let targets = Table::from_fn(samples.len(), VIEWS, |object, view| view_target(samples[object].azimuth, view));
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
