//! Which boxes a verifier learns from, and their features.

use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;
use glam::{BVec2, Vec2};
use rayon::prelude::*;

use crate::data::{Dataset, Object};
use crate::detect::{DetectOptions, Detector, Threshold};
use crate::geometry::BoundingBox;
use crate::model::{Model, StarModel, Table, table_of};
use crate::pixels::{Crop, resized};
use crate::train::finish::labelled_boxes::{LabelledBox, close_to, jittered};
use crate::train::finish::viewpoint_classifier::coarse_pixels;
use crate::train::scenes::scene::Scene;
use crate::train::scenes::sizing::usual_scale;
use crate::{AsImageView, Gpu, Network, Result};

/// So many boxes go on and around each object, within these bounds on their total.
const BOXES_AN_OBJECT: usize = 6;
const OBJECT_BOXES: [usize; 2] = [1200, 3000];
const MOST_AN_OBJECT: usize = 40;
/// Objects with an azimuth share so many more, and none gets over the second number.
const VIEW_BOXES: usize = 2200;
const MOST_VIEWS_AN_OBJECT: usize = 16;
const FEWEST_VIEW_OBJECTS: usize = 40;
/// The model searches so many photos with objects, and as many without.
const SEARCHED_PHOTOS: usize = 250;
/// It has learnt those photos, so their false alarms lie this much lower than a new photo's.
const SCORE_RELIEF: f32 = 0.3;
/// Its best so many boxes count: in each photo, and in all.
const PROPOSALS_A_PHOTO: usize = 10;
const MOST_PROPOSALS: usize = 2000;
const MOST_OTHER_OBJECTS: usize = 800;
/// A smaller object shows too little.
const LEAST_PIXELS: f32 = 16.0;
/// The search's share of the time.
const SEARCH_SHARE: f64 = 0.25;
const DECODED_TOGETHER: usize = 32;

pub(super) struct Example {
    pub labelled: LabelledBox,
    /// The pixels that it is made coarse to.
    coarse: Option<f32>,
    /// It teaches only the view.
    pub is_for_view: bool,
}

/// A scene's index, and a box in it.
type Placed = (usize, BoundingBox);

/// The scenes have the photos' own sizes.
pub(super) struct Sampler<'a> {
    pub dataset: &'a Dataset,
    pub scenes: &'a [Scene],
    pub classes: &'a [String],
    pub model: &'a StarModel,
}

impl Sampler<'_> {
    /// In the order of their scenes. `models` are those of the classes.
    pub fn examples(
        &self,
        gpu: &Gpu,
        models: Vec<Model>,
        rng: &mut Rng,
        progress: &mut impl FnMut(f64),
    ) -> Result<Vec<Example>> {
        // Around a tight crop there is nothing real, so crops stand in only where photos are lacking.
        let (mut objects, mut crops): (Vec<Placed>, Vec<Placed>) =
            self.objects(|_| true).into_iter().partition(|(scene, _)| !self.scenes[*scene].is_tight());
        crops.truncate(if objects.len() < OBJECT_BOXES[0] / MOST_AN_OBJECT { crops.len() } else { 0 });
        objects.extend(crops);
        let total = (BOXES_AN_OBJECT * objects.len()).clamp(OBJECT_BOXES[0], OBJECT_BOXES[1]);
        let mut boxes: Vec<Placed> = repeated(objects, total, MOST_AN_OBJECT, rng)
            .into_iter()
            .map(|(scene, own)| (scene, jittered(own, rng)))
            .collect();
        boxes.extend(self.proposals(gpu, models, rng, progress)?);
        boxes.extend(self.other_objects(rng));
        let first_view = boxes.len();
        let views = repeated(self.view_objects(), VIEW_BOXES, MOST_VIEWS_AN_OBJECT, rng);
        boxes.extend(views.into_iter().map(|(scene, own)| (scene, close_to(own, rng))));

        let has_mirror = self.model.components.iter().any(|component| component.mirror_of.is_some());
        let example = |(at, (scene, own)): (usize, Placed)| {
            let (flips, is_for_view) = (BVec2::new(has_mirror && rng.bool(), false), at >= first_view);
            let coarse = (is_for_view && rng.bool()).then(|| coarse_pixels(rng));
            Some(Example {
                labelled: LabelledBox::new(self.scenes, scene, own, flips, self.classes)?,
                coarse,
                is_for_view,
            })
        };
        let mut examples: Vec<Example> = boxes.into_iter().enumerate().filter_map(example).collect();
        examples.sort_by_key(|example| example.labelled.scene);
        Ok(examples)
    }

    /// A column for each example.
    pub fn features(
        &self,
        gpu: &Gpu,
        network: &Network,
        examples: &[Example],
        progress: &mut impl FnMut(f64),
    ) -> Result<Table> {
        let read = |own: &&[Example]| {
            let pixels = self.scenes[own[0].labelled.scene].pixels()?;
            let read = |Example { labelled, coarse, .. }: &Example| {
                gpu.check_interrupt()?;
                let side = coarse.unwrap_or(f32::INFINITY);
                Crop::coarse(pixels.as_view(), &labelled.bounding_box, side, |image, own| network.features(image, own))
            };
            own.par_iter().map(read).collect::<Result<Vec<_>>>()
        };
        let (by_scene, mut all) = (examples.chunk_by(|a, b| a.labelled.scene == b.labelled.scene), Vec::new());
        let by_scene: Vec<&[Example]> = by_scene.collect();
        for some in by_scene.chunks(DECODED_TOGETHER.min(2 * rayon::current_num_threads())) {
            all.extend(some.par_iter().map(read).collect::<Result<Vec<_>>>()?.into_iter().flatten());
            progress(SEARCH_SHARE + (1.0 - SEARCH_SHARE) * all.len() as f64 / examples.len() as f64);
        }
        Ok(table_of(all.iter().map(Vec::as_slice)))
    }

    /// The whole objects with an azimuth, if they are enough and the model has views that no symmetry makes alike.
    pub fn view_objects(&self) -> Vec<Placed> {
        let known = self.objects(|object| object.azimuth.is_some() && !object.truncated);
        let tells_views = self.model.has_viewpoints() && self.model.symmetry.azimuth_period().is_none();
        if tells_views && known.len() >= FEWEST_VIEW_OBJECTS { known } else { Vec::new() }
    }

    fn objects(&self, is_wanted: impl Fn(&Object) -> bool) -> Vec<Placed> {
        let all = self.scenes.iter().enumerate().flat_map(|(at, scene)| scene.objects.iter().map(move |own| (at, own)));
        let wanted = all.filter(|(_, own)| is_wanted(own) && own.bounding_box.longer_side() >= LEAST_PIXELS);
        wanted.map(|(at, own)| (at, own.bounding_box)).collect()
    }

    /// The models' best boxes, right or wrong.
    fn proposals(
        &self,
        gpu: &Gpu,
        models: Vec<Model>,
        rng: &mut Rng,
        progress: &mut impl FnMut(f64),
    ) -> Result<Vec<Placed>> {
        let photos = (0..self.scenes.len()).filter(|&at| !self.scenes[at].is_tight());
        let (with, without): (Vec<usize>, Vec<usize>) = photos.partition(|&at| !self.scenes[at].objects.is_empty());
        let searched = [with, without].map(|photos| rng.choose_multiple(photos, SEARCHED_PHOTOS)).concat();
        let mut options = DetectOptions::with_threshold(Threshold::Score(self.model.recall_threshold - SCORE_RELIEF));
        options.fast = true;
        let pixels = |&at: &usize| {
            let scene = &self.scenes[at];
            Ok(resized(scene.pixels()?, (scene.size().as_vec2() * usual_scale(scene)).ceil().as_uvec2()))
        };
        let (mut detector, mut all) = (Detector::new(gpu, models, options)?, Vec::new());
        for (done, (result, &at)) in detector.detect_stream(searched.iter().map(pixels)).zip(&searched).enumerate() {
            let (image, found) = result?;
            let scale = self.scenes[at].size().as_vec2() / Vec2::new(image.width() as f32, image.height() as f32);
            let best = found.iter().take(PROPOSALS_A_PHOTO);
            all.extend(best.map(|one| (one.score, (at, one.bounding_box.scaled(scale.into())))));
            progress(SEARCH_SHARE * done as f64 / searched.len() as f64);
        }
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(all.into_iter().take(MOST_PROPOSALS).map(|(_, placed)| placed).collect())
    }

    /// Objects of other classes, in equal shares.
    fn other_objects(&self, rng: &mut Rng) -> Vec<Placed> {
        let scenes: HashMap<_, _> =
            self.scenes.iter().enumerate().filter_map(|(at, own)| Some((own.path()?, at))).collect();
        let mut by_class: BTreeMap<&str, Vec<Placed>> = BTreeMap::new();
        for (image, &at) in self.dataset.images.iter().filter_map(|image| Some((image, scenes.get(&*image.path)?))) {
            for object in image.objects.iter().filter(|object| !self.classes.iter().any(|class| object.is(class))) {
                by_class.entry(&object.class).or_default().push((at, object.bounding_box));
            }
        }
        let each = MOST_OTHER_OBJECTS.div_ceil(by_class.len().max(1));
        by_class.into_values().flat_map(|objects| rng.choose_multiple(objects, each)).collect()
    }
}

/// Up to `total` boxes, with each object about equally often, and none over `most` times.
fn repeated(mut objects: Vec<Placed>, total: usize, most: usize, rng: &mut Rng) -> Vec<Placed> {
    rng.shuffle(&mut objects);
    objects.iter().copied().cycle().take(total.min(most * objects.len())).collect()
}
