//! The one trainer behind all methods: a warm start, rounds with roots alone, and rounds with parts.

use fastrand::Rng;

use super::checkpoint::{State, fingerprint};
use super::examples::{Costs, Examples};
use super::loss::Loss;
use super::miner::Miner;
use super::mixture::INTERVAL;
use super::pyramids::Pyramids;
use super::scene::Scenes;
use super::schedule::{Round, Schedule};
use super::views::{Design, Seed};
use super::warm_start::WarmStart;
use super::{Event, Settings, calibration, parts, regression};
use crate::data::Dataset;
use crate::gpu::{Gpu, Recorder};
use crate::model::Model;
use crate::solver::Solution;
use crate::{Error, Result, dpm};

/// The relative duality gaps at which the solver stops: between batches, after a round, and at the very end.
const BATCH_GAP: f64 = 0.05;
const ROUND_GAP: f64 = 0.01;
const FINAL_GAP: f64 = 0.001;

/// Trains a model for `settings.class`. Every object of that class in the images must be labelled, since the rest is
/// learnt as background. `report` hears of choices, skipped data and progress.
///
/// A checkpoint is left in place: remove it once the model is saved.
pub fn train(gpu: &Gpu, dataset: &Dataset, settings: &Settings, mut report: impl FnMut(Event)) -> Result<Model> {
    settings.validate()?;
    let scenes = Scenes::check(dataset, &settings.class, &mut report)?;
    if scenes.all.iter().all(|scene| scene.is_crop()) {
        let reason =
            "every image is a tight crop, so there is no background to learn from; add photos without the class";
        return Err(Error::UnusableData(reason.into()));
    }
    let mut rng = Rng::with_seed(settings.seed);
    let schedule = Schedule::new(&scenes.all, settings.parts > 0, &mut rng);
    let design = Design::new(&scenes, |index| !schedule.kept_back.contains(&index), settings, &mut report)?;
    let mut trainer = Trainer::new(gpu, settings, &scenes, &schedule, &design, report);
    let fingerprint = fingerprint(gpu, settings, &scenes.all);
    let mut state = match trainer.resume(fingerprint)? {
        Some(state) => state,
        None => trainer.warm_start(&mut rng)?,
    };
    while state.rounds_done < schedule.rounds.len() {
        if let Some(path) = &settings.checkpoint {
            state.save(path, fingerprint)?;
        }
        trainer.round(&mut state)?;
    }
    trainer.finish(&state)
}

struct Trainer<'a, R> {
    settings: &'a Settings,
    scenes: &'a Scenes,
    schedule: &'a Schedule,
    design: &'a Design,
    miner: Miner<'a>,
    report: R,
}

impl<'a, R: FnMut(Event)> Trainer<'a, R> {
    fn new(
        gpu: &Gpu,
        settings: &'a Settings,
        scenes: &'a Scenes,
        schedule: &'a Schedule,
        design: &'a Design,
        report: R,
    ) -> Self {
        let loans = design.seeds.iter().enumerate().flat_map(|(template, seeds)| {
            let component = move |seed: &Seed| {
                (template << usize::from(settings.mirror)) + usize::from(seed.mirrored == Some(true))
            };
            seeds.iter().filter(|seed| seed.borrowed).map(move |seed| (seed.object, component(seed)))
        });
        let request = dpm::request_for_any(INTERVAL, design.mixture.largest_root().max(parts::PART_SIZE));
        let miner = Miner {
            scenes: &scenes.all,
            loss: Loss { method: design.method, bin_width: design.bin_width },
            loans: loans.collect(),
            whole_only: false,
            pyramids: Pyramids::new(request, settings.cache_bytes),
            recorder: Recorder::new(gpu),
            searcher: Default::default(),
            gatherer: Default::default(),
        };
        Self { settings, scenes, schedule, design, miner, report }
    }

    /// Each template's objects share a fixed amount, so that few photos are fitted as firmly as many. Roots alone
    /// cannot separate objects from hard negatives, and would give up on the objects if negatives cost as much.
    fn costs(&self, has_parts: bool) -> Costs {
        let objects: usize = self.scenes.all.iter().map(|scene| scene.objects.len()).sum();
        let object = self.settings.cost * self.design.mixture.templates.len() as f32 / objects as f32;
        let share = if has_parts { super::tune("NP", 0.5) } else { super::tune("NR", 0.05) };
        Costs { object, background: object * share }
    }

    fn resume(&mut self, fingerprint: u64) -> Result<Option<State>> {
        let Some(path) = self.settings.checkpoint.as_ref().filter(|path| path.exists()) else { return Ok(None) };
        let state = State::load(path, fingerprint)?;
        (self.report)(Event::Note(match &state {
            Some(state) => format!("resuming from {} after round {}", path.display(), state.rounds_done),
            None => format!("starting afresh: {} is damaged, or of other data, settings or adapter", path.display()),
        }));
        Ok(state)
    }

    fn warm_start(&mut self, rng: &mut Rng) -> Result<State> {
        let (scenes, mut mixture) = (&self.scenes.all, self.design.mixture.clone());
        let usable: Vec<usize> = (0..scenes.len()).filter(|index| !self.schedule.kept_back.contains(index)).collect();
        let costs = self.costs(false);
        let (extractor, gatherer) = Default::default();
        let mut start = WarmStart { scenes, recorder: &mut self.miner.recorder, extractor, gatherer };
        start.run(&mut mixture, &self.design.seeds, &usable, costs, rng)?;
        Ok(State { rounds_done: 0, mixture, examples: Examples::default(), threshold: None })
    }

    fn round(&mut self, state: &mut State) -> Result<()> {
        let (number, rounds) = (state.rounds_done, &self.schedule.rounds);
        let round = &rounds[number];
        if number == self.schedule.calibration_round {
            let unseen: Vec<_> = self.schedule.kept_back.iter().map(|&index| &self.scenes.all[index]).collect();
            state.threshold = Some(calibration::threshold(&self.miner.recorder.gpu, self.model(state), &unseen)?);
        }
        if round.starts_stage {
            state.examples = Examples::default();
            if round.has_parts {
                parts::add_parts(&mut state.mixture, self.settings.parts);
            }
        }
        self.miner.whole_only = self.design.whole_first && (number as f32) < super::tune("WHOLE", 4.0);
        self.mine_round(state, round)?;
        let tolerance = if number + 1 == rounds.len() { FINAL_GAP } else { ROUND_GAP };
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
            positives: state.examples.placements.len(),
            negatives: state.examples.negatives(),
        });
        Ok(())
    }

    /// While the GPU searches a batch, the solver digests the one before. The lag is fixed, so the result is too.
    fn mine_round(&mut self, state: &mut State, round: &Round) -> Result<()> {
        let scenes = &self.scenes.all;
        let work = |rounds: &[Round]| -> f64 { rounds.iter().map(|r| r.work(scenes, &r.batches.concat())).sum() };
        let (mut done, total) = (work(&self.schedule.rounds[..state.rounds_done]), work(&self.schedule.rounds));
        for (index, batch) in round.batches.iter().enumerate() {
            (self.report)(Event::Progress(done / total));
            let searched = state.mixture.clone();
            let findings = rayon::in_place_scope(|scope| {
                if index > 0 && !round.starts_stage {
                    scope.spawn(|_| {
                        state.examples.solve(&mut state.mixture.weights, BATCH_GAP);
                    });
                }
                self.miner.mine(&searched, batch)
            })?;
            findings.into_iter().for_each(|finding| state.examples.add(finding, self.costs(round.has_parts)));
            done += round.work(scenes, batch);
        }
        Ok(())
    }

    /// The model for the scenes as they are, with the detector's interval.
    fn model(&self, state: &State) -> Model {
        let trained = state.mixture.model(&self.settings.class);
        let mut model = Model::new(&trained.class, trained.filters, trained.components);
        regression::describe_components(&mut model, &state.mixture, &state.examples, &self.scenes.all);
        model
    }

    fn finish(&mut self, state: &State) -> Result<Model> {
        let mut model = self.model(state);
        model.extra_octave = self.scenes.enlarged;
        model.threshold = state.threshold.unwrap_or(model.threshold);
        let Settings { cost, seed, .. } = self.settings;
        let facts = [
            ("source", format!("dpm3d {}", env!("CARGO_PKG_VERSION"))),
            ("method", format!("{}, cost {cost}, seed {seed}", self.design.method)),
            ("trained on", format!("{} objects and {} images", state.examples.placements.len(), self.scenes.all.len())),
            ("adapter", self.miner.recorder.gpu.adapter().to_string()),
        ];
        model.provenance = facts.map(|(key, value)| (key.into(), value)).into();
        model.validate()?;
        (self.report)(Event::Progress(1.0));
        Ok(model)
    }
}
