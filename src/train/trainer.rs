//! The one trainer behind all methods: a warm start, rounds with roots alone, and rounds with parts.

use std::collections::BTreeMap;

use fastrand::Rng;
use glam::BVec2;

use super::cad::parts_3d;
use super::cad::scene_renderer::SceneRenderer;
use super::cad::synthetic::add_synthetic_scenes;
use super::checkpoint::{State, fingerprint};
use super::finish::box_classifier::BoxLearner;
use super::finish::priors::pose_priors;
use super::finish::viewpoint_classifier::ViewLearner;
use super::finish::{calibration, regression};
use super::mining::boxes::lie_at_any_angle;
use super::mining::examples::{Costs, Examples, PositiveKey};
use super::mining::loss::Loss;
use super::mining::miner::Miner;
use super::mining::pyramids::Pyramids;
use super::mining::warm_start::WarmStart;
use super::mixture::template::Transform;
use super::mixture::{INTERVAL, parts};
use super::plan::recipe::Recipe;
use super::plan::schedule::{Round, Schedule};
use super::plan::views::Design;
use super::scenes::scene::{ObjectId, Scene};
use super::scenes::sizing::Scenes;
use super::scenes::turned::{QUARTER_TURNS, turns_within};
use super::{Event, Method, Settings};
use crate::data::{Dataset, Mesh};
use crate::engine::Engine;
use crate::geometry::SymmetryGroup;
use crate::gpu::Gpu;
use crate::model::{Common, Model, Nms, Pooling, Shape, StarModel, ViewpointClassifier};
use crate::solver::Solution;
use crate::{Error, Result, dpm};

/// The relative duality gaps at which the solver stops: between batches or for roots that are only a start, after any
/// other round, and at the very end.
const BATCH_GAP: f64 = 0.05;
const ROUND_GAP: f64 = 0.01;
const FINAL_GAP: f64 = 0.001;
/// Among sure detections, a large one is more likely the subject of the photo.
const SIZE_BIAS: f32 = 1.0;
const RECALL_THRESHOLD: f32 = -1.2;
/// voc-release5's rule also drops an object that stands half behind another.
const NMS: Nms = Nms { max_covered: 0.8, max_iou: 0.35 };
/// Where a larger share of the objects is too small, the extra octave is searched in images of up to so many pixels.
/// They then take as long as four times that.
const MANY_SMALL: f32 = 0.05;
const SMALL_IMAGE_PIXELS: u32 = 110_000;
/// Past this many objects a template, each keeps its cost. Many easy crops would otherwise make the photos' objects
/// cheaper to give up than to fit.
const MOST_SHARERS: f32 = 220.0;
/// A background window's cost relative to an object's, without parts and with them.
const BACKGROUND_SHARE_WITHOUT_PARTS: f32 = 0.05;
const BACKGROUND_SHARE_WITH_PARTS: f32 = 0.5;

/// Trains a model for `settings.class`. Every object of that class in the images must be labelled, since the rest is
/// learnt as background. `report` hears of choices, skipped data and progress.
///
/// A checkpoint is left in place: remove it once the model is saved.
pub fn train(gpu: &Gpu, dataset: &Dataset, settings: &Settings, report: impl FnMut(Event)) -> Result<Model> {
    Ok(train_together(gpu, dataset, std::slice::from_ref(&settings.class), settings, report)?.swap_remove(0))
}

/// A model for each class, all with the same components. The first is `settings.class`, and any more need a recipe
/// with a box classifier.
pub(super) fn train_together(
    gpu: &Gpu,
    dataset: &Dataset,
    classes: &[String],
    settings: &Settings,
    mut report: impl FnMut(Event),
) -> Result<Vec<Model>> {
    settings.validate()?;
    if settings.method == Some(Method::Dense) {
        return Err(Error::InvalidSetting("the method dense needs a clip: call train_dense".into()));
    }
    if settings.is_rigid(dataset.meshes.len()) {
        return Ok(vec![super::rigid::train(gpu, dataset, settings, &mut report)?]);
    }
    let (mut rng, meshes) = (Rng::with_seed(settings.seed), &dataset.meshes);
    // With CAD models, photos may be there only as background, but then none of them has labels.
    if meshes.is_empty() || !dataset.classes().is_empty() {
        dataset.require_class(&settings.class)?;
    }
    let mut scenes = Scenes::new(Scene::read_all(dataset, classes, &mut report), &mut report);
    if meshes.is_empty() {
        classes.iter().try_for_each(|class| scenes.require_objects(class))?;
    }
    let recipe = Recipe::new(&scenes, meshes, settings, &mut report)?;
    if !meshes.is_empty() {
        add_synthetic_scenes(&mut scenes, meshes, &recipe.grid, &settings.class, &mut rng);
    } else if !scenes.all.iter().any(Scene::gives_background) {
        let reason = "every image is a tight crop or partly labelled, so there is no background to learn from; \
                      add photos without the class";
        return Err(Error::UnusableData(reason.into()));
    }
    let mut engine = Engine::new(gpu);
    let turns = match settings.roll {
        None if recipe.classifies_boxes && lie_at_any_angle(&engine, &scenes.all, classes)? => {
            report(Event::Note(
                "the objects seem to lie at any angle, so they are also learnt turned; --roll 0 stops this".into(),
            ));
            QUARTER_TURNS.into()
        }
        roll => turns_within(roll.unwrap_or(0.0)),
    };
    if !turns.is_empty() {
        scenes.add_turned(&turns, &mut rng)?;
    }
    let (renderer, mut viewpoint_classifier) = (SceneRenderer::new(engine.recorder(), meshes, &scenes.all)?, None);
    let mut learner = ViewLearner { engine: &mut engine, renderer: &renderer, scenes: &mut scenes.all };
    if recipe.method.has_views() && recipe.grid.period.degrees().is_none() {
        viewpoint_classifier = learner.learn(recipe.grid.mirror, settings.seed)?;
    }
    if let Some(count @ 1..) = viewpoint_classifier.as_ref().map(|classifier| learner.sort(classifier)).transpose()? {
        report(Event::Note(format!("{count} objects without an azimuth were sorted into views by their looks")));
    }
    let schedule = Schedule::new(&scenes.all, &recipe, &mut rng);
    let design = Design::new(&scenes, &schedule.kept_back, &recipe, settings, &mut report)?;
    let priors = || pose_priors(&recipe, meshes, &scenes.all, viewpoint_classifier.is_some());
    let shape = (recipe.method == Method::ThreeD).then(|| parts_3d::mean_shape(meshes, priors()));
    let plan = Plan { settings, meshes, scenes, recipe, schedule, design, shape };
    let mut trainer = Trainer { miner: plan.miner(engine, renderer), plan: &plan, report };
    let misfits = trainer.miner.loss.report_misfits(&plan.design.mixture, &plan.scenes.all, &mut trainer.report);
    let fingerprint = fingerprint(gpu, settings, classes, &plan.scenes.all, meshes);
    let mut state = match trainer.resume(fingerprint)? {
        Some(state) => state,
        None => trainer.warm_start(&mut rng)?,
    };
    let save = |state: &State| settings.checkpoint.iter().try_for_each(|path| state.save(path, fingerprint));
    while state.rounds_done < plan.schedule.rounds.len() {
        save(&state)?;
        trainer.round(&mut state)?;
    }
    // Other classes may follow, and a run that is killed then need not learn these again.
    save(&state)?;
    trainer.report_unplaced(&state, &misfits);
    let mut model = trainer.finish(&state, viewpoint_classifier);
    if let [mesh] = &meshes[..] {
        model.body = Some(Box::new(super::rigid::body_of(gpu, mesh, dataset, settings)?));
    }
    model.provenance.extend((classes.len() > 1).then(|| ("trained together".into(), classes.join(", "))));
    if plan.recipe.classifies_boxes {
        let flips = BVec2::new(plan.recipe.grid.mirror, plan.recipe.grid.mirror && turns.contains(&180.0));
        let learner = BoxLearner { scenes: &plan.scenes.all, classes, flips };
        model.box_classifier = Some(learner.learn(&trainer.miner.engine, &state.negatives, settings.seed)?.into());
    }
    (trainer.report)(Event::Progress(1.0));
    let for_class = |(label, class): (usize, &String)| {
        let own = StarModel { common: Common { class: class.clone(), ..model.common.clone() }, label, ..model.clone() };
        own.validate().map(|()| own.into())
    };
    classes.iter().enumerate().map(for_class).collect()
}

/// All that is fixed before the first round.
struct Plan<'a> {
    settings: &'a Settings,
    meshes: &'a [Mesh],
    scenes: Scenes,
    recipe: Recipe,
    schedule: Schedule,
    design: Design,
    /// The meshes' mean, where parts are placed in 3D.
    shape: Option<Shape>,
}

impl Plan<'_> {
    fn miner(&self, engine: Engine, renderer: SceneRenderer) -> Miner<'_> {
        let mixture = &self.design.mixture;
        let loans = self.design.initial.iter().enumerate().flat_map(|(template, initial)| {
            let borrowed = initial.iter().filter(|positive| positive.borrowed);
            borrowed.map(move |positive| {
                let borrower = mixture.index_of(template, Transform::mirror_if(positive.mirrored == Some(true)));
                PositiveKey { object: positive.object, borrower: Some(borrower) }
            })
        });
        let stretches =
            self.shape.iter().flat_map(|shape| self.meshes.iter().map(|mesh| parts_3d::stretch(mesh, shape)));
        let request = dpm::request_for_any(INTERVAL, mixture.largest_root().max(parts::PART_SIZE));
        Miner {
            scenes: &self.scenes.all,
            loss: Loss { method: self.recipe.method, grid: &self.recipe.grid },
            stretches: stretches.collect(),
            loans: loans.collect(),
            whole_only: false,
            takers: BTreeMap::new(),
            pyramids: Pyramids::new(renderer, request, self.settings.cache_bytes),
            engine,
        }
    }

    /// Each template's objects share a fixed amount, so that few photos are fitted as firmly as many. Roots alone
    /// cannot separate objects from hard negatives, and would give up on the objects if negatives cost as much.
    fn costs(&self, has_parts: bool) -> Costs {
        let objects: usize = self.scenes.all.iter().map(|scene| scene.objects.len()).sum();
        let shared = self.settings.cost * self.design.mixture.templates.len() as f32 / objects as f32;
        let object = shared.max(self.settings.cost / MOST_SHARERS);
        let share = if has_parts { BACKGROUND_SHARE_WITH_PARTS } else { BACKGROUND_SHARE_WITHOUT_PARTS };
        Costs { object, background: object * share }
    }
}

struct Trainer<'a, R> {
    plan: &'a Plan<'a>,
    miner: Miner<'a>,
    report: R,
}

impl<R: FnMut(Event)> Trainer<'_, R> {
    fn resume(&mut self, fingerprint: u64) -> Result<Option<State>> {
        let Some(path) = self.plan.settings.checkpoint.as_ref().filter(|path| path.exists()) else { return Ok(None) };
        let state = State::load(path, fingerprint)?;
        (self.report)(Event::Note(match &state {
            Some(state) => format!("resuming from {} after round {}", path.display(), state.rounds_done),
            None => format!("starting afresh: {} is damaged, or of other data, settings or adapter", path.display()),
        }));
        Ok(state)
    }

    fn warm_start(&mut self, rng: &mut Rng) -> Result<State> {
        let (scenes, mut mixture) = (&self.plan.scenes.all, self.plan.design.mixture.clone());
        let usable: Vec<usize> =
            (0..scenes.len()).filter(|index| !self.plan.schedule.kept_back.contains(index)).collect();
        let costs = self.plan.costs(false);
        let mut start = WarmStart { scenes, engine: &mut self.miner.engine, renderer: &self.miner.pyramids.renderer };
        start.run(&mut mixture, &self.plan.design.initial, &usable, costs, rng)?;
        Ok(State { rounds_done: 0, mixture, examples: Examples::default(), threshold: None, negatives: Vec::new() })
    }

    fn round(&mut self, state: &mut State) -> Result<()> {
        let (number, rounds) = (state.rounds_done, &self.plan.schedule.rounds);
        let round = &rounds[number];
        let scenes = &self.plan.scenes.all;
        if number == self.plan.schedule.calibration_round {
            let kept_back = self.plan.schedule.kept_back.iter().map(|&index| &scenes[index]);
            let unseen: Vec<_> = kept_back.filter(|scene| !scene.is_turned()).collect();
            state.threshold = Some(calibration::threshold(&self.miner.engine.gpu, self.model(state).into(), &unseen)?);
        }
        let takers = state.examples.placements.iter().filter(|_| round.has_parts);
        self.miner.takers = takers.map(|(object, placement)| (*object, placement.component)).collect();
        if round.starts_stage {
            state.examples = Examples::default();
            let (Plan { recipe, meshes, shape, .. }, Miner { pyramids, engine, .. }) = (self.plan, &mut self.miner);
            match shape {
                _ if !round.has_parts => {}
                Some(shape) => parts_3d::add_parts(
                    &mut state.mixture,
                    recipe.parts,
                    (meshes, shape),
                    &pyramids.renderer,
                    engine.recorder(),
                )?,
                None => parts::add_parts(&mut state.mixture, recipe.parts),
            }
        }
        self.miner.whole_only = self.plan.design.whole_first && round.whole_only;
        self.mine_round(state, round)?;
        let is_start = !round.has_parts && self.plan.recipe.parts > 0;
        let tolerance = if number + 1 == rounds.len() {
            FINAL_GAP
        } else if is_start {
            BATCH_GAP
        } else {
            ROUND_GAP
        };
        let Solution { objective, gap } = state.examples.solve(&mut state.mixture.weights, tolerance);
        if state.examples.placements.is_empty() {
            return Err(Error::UnusableData("no window fits any object; their boxes differ too much in shape".into()));
        }
        state.rounds_done += 1;
        (self.report)(Event::Round {
            stage: if round.has_parts { "parts" } else { "roots" },
            round: number + 1,
            rounds: rounds.len(),
            objective,
            gap,
            positives: state.examples.placements.keys().filter(|id| !scenes[id.scene].is_turned()).count(),
            negatives: state.examples.negatives(),
        });
        if state.rounds_done == rounds.len() {
            state.negatives = state.examples.hardest_negatives(&state.mixture.model(""));
            state.examples.forget_features();
        }
        Ok(())
    }

    /// While the GPU searches a batch, the solver digests the one before. The lag is fixed, so the result is too.
    fn mine_round(&mut self, state: &mut State, round: &Round) -> Result<()> {
        let scenes = &self.plan.scenes.all;
        let work = |rounds: &[Round]| -> f64 { rounds.iter().map(|r| r.work(scenes, &r.batches.concat())).sum() };
        let (mut done, total) =
            (work(&self.plan.schedule.rounds[..state.rounds_done]), work(&self.plan.schedule.rounds));
        for (index, batch) in round.batches.iter().enumerate() {
            (self.report)(Event::Progress(done / total));
            let searched = state.mixture.clone();
            let findings = rayon::in_place_scope(|scope| {
                if index > 0 && !round.starts_stage {
                    scope.spawn(|_| {
                        state.examples.solve(&mut state.mixture.weights, BATCH_GAP);
                    });
                }
                self.miner.mine(&searched, batch, |scene| round.chains(scenes, scene))
            })?;
            findings.into_iter().for_each(|finding| state.examples.add(finding, self.plan.costs(round.has_parts)));
            done += round.work(scenes, batch);
        }
        Ok(())
    }

    /// Names the objects that the last round did not learn, other than the `misfits` that are named already.
    fn report_unplaced(&mut self, state: &State, misfits: &[ObjectId]) {
        for (index, scene) in self.plan.scenes.all.iter().enumerate() {
            let is_known = |id: ObjectId| state.examples.placements.contains_key(&id) || misfits.contains(&id);
            let unplaced = scene
                .objects
                .iter()
                .zip(0..)
                .filter(|&(_, number)| !is_known(ObjectId { scene: index, object: number }));
            unplaced
                .filter_map(|(object, _)| scene.complaint(object, "got no window in the search"))
                .for_each(&mut self.report);
        }
    }

    /// The model for the scenes as they are, with the detector's interval.
    fn model(&self, state: &State) -> StarModel {
        let mut model = state.mixture.model(&self.plan.settings.class);
        model.common = Common {
            size_bias: SIZE_BIAS,
            recall_threshold: RECALL_THRESHOLD,
            nms: NMS,
            symmetry: SymmetryGroup::about_vertical(self.plan.recipe.grid.period.order),
            ..Common::new(&model.class)
        };
        (model.pooling, model.shape) = (Some(Pooling::default()), self.plan.shape.clone());
        regression::describe_components(
            &mut model,
            self.plan.recipe.method,
            &state.mixture,
            &state.examples,
            &self.plan.scenes.all,
        );
        model
    }

    fn finish(&self, state: &State, viewpoint_classifier: Option<ViewpointClassifier>) -> StarModel {
        let mut model = self.model(state);
        model.viewpoint_classifier = viewpoint_classifier.map(Box::new);
        model.viewpoint_classifier.iter_mut().for_each(|classifier| classifier.round());
        model.extra_octave = self.plan.scenes.enlarged;
        let has_small_objects = !model.extra_octave && self.plan.scenes.small_share > MANY_SMALL;
        model.small_image_pixels = has_small_objects.then_some(SMALL_IMAGE_PIXELS);
        model.threshold = state.threshold.unwrap_or(model.threshold);
        let Settings { cost, seed, .. } = self.plan.settings;
        let method = format!("{}, cost {cost}, seed {seed}", self.plan.recipe.method);
        model.provenance = super::provenance(&self.miner.engine.gpu, method, self.plan.scenes.summary());
        model
    }
}
