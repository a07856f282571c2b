//! Searches scenes for latent positives, rivals and hard negatives, with the detector's passes.

use glam::Vec3;

use super::examples::{Finding, Placement};
use super::loss::Loss;
use super::mixture::Mixture;
use super::placement::place_jointly;
use super::pyramids::Pyramids;
use super::regression::BoxSample;
use super::scene::Scene;
use super::views::ObjectId;
use crate::Result;
use crate::dpm::{Gatherer, Hit, LoadedModel, PendingHits, Query, Searcher, Target};
use crate::features::Sheet;
use crate::geometry::BoundingBox;
use crate::gpu::Recorder;
use crate::model::Model;

/// The most new rivals for an object, and the most new negatives from a scene, in one visit.
const RIVALS: usize = 3;
const NEGATIVES: usize = 24;
/// Windows of one component with more IoU are too alike to take both.
const ALIKE: f32 = 0.6;

/// What a query is for. The number is an object's in its scene.
#[derive(Clone, Copy)]
enum Role {
    /// With the component that borrows the object, if any.
    Truth(usize, Option<usize>),
    Rivals(usize),
    Background,
}

pub(super) struct Miner<'a> {
    pub scenes: &'a [Scene],
    pub loss: Loss<'a>,
    /// For each mesh, its size relative to the mean shape. It is empty unless parts are placed in 3D.
    pub stretches: Vec<Vec3>,
    /// Objects that also train a neighbouring view, with its component.
    pub loans: Vec<(ObjectId, usize)>,
    /// Leaves truncated objects out. Weak filters would give them a component of their own, with half of it unused.
    pub whole_only: bool,
    pub pyramids: Pyramids,
    pub recorder: Recorder,
    pub searcher: Searcher,
    pub gatherer: Gatherer,
}

impl Miner<'_> {
    /// The findings in a batch of scenes, in a fixed order. All searches are queued before the first is awaited.
    pub fn mine(&mut self, mixture: &Mixture, batch: &[usize]) -> Result<Vec<Finding>> {
        let loaded = LoadedModel::new(&self.recorder.gpu, mixture.model(""))?;
        let model = &loaded.model;
        let pyramids = self.pyramids.get(&mut self.recorder, self.scenes, batch)?;
        let in_3d = !self.stretches.is_empty() && model.components.iter().any(|component| !component.parts.is_empty());
        let mut searches = Vec::new();
        for (&scene, sheets) in batch.iter().zip(&pyramids) {
            let roles = self.roles(scene);
            let queries = roles.iter().map(|&role| self.query(mixture, scene, role)).collect();
            let with_maps = in_3d && self.scenes[scene].rendering().is_some();
            let target = [Target { model: &loaded, levels: 0..i32::MAX, queries, with_maps }];
            searches.push((self.search(&target, sheets)?, target, roles));
        }

        let mut results = Vec::new();
        for ((&scene, sheets), (mut pending, target, roles)) in batch.iter().zip(&pyramids).zip(searches) {
            let hits = loop {
                match self.searcher.collect(pending)? {
                    Some(hits) => break hits,
                    None => pending = self.search(&target, sheets)?,
                }
            };
            results.push((scene, self.choose(mixture, model, &self.scenes[scene], &roles, &hits), roles));
        }
        if in_3d {
            self.place_subjects(model, &mut results);
        }

        let mut gathers = Vec::new();
        for ((_, hits, _), sheets) in results.iter().zip(&pyramids) {
            gathers.push(self.gatherer.gather(&mut self.recorder, sheets, model, hits)?);
        }
        let mut findings = Vec::new();
        for ((scene, hits, roles), pending) in results.into_iter().zip(gathers) {
            for (hit, cells) in hits.iter().zip(pending.wait()?) {
                let vector = mixture.vector(hit, &cells);
                findings.push(match roles[hit.query] {
                    Role::Truth(object, borrower) => {
                        let sample = BoxSample::new(model, hit, &self.scenes[scene], object);
                        let placement = borrower.is_none().then_some(Placement { component: hit.component, sample });
                        Finding::Truth(((scene, object), borrower), vector, placement)
                    }
                    Role::Rivals(object) => Finding::Rival((scene, object), vector, hit.value - hit.score),
                    Role::Background => {
                        Finding::Background((scene, hit.component, hit.level, hit.position.into()), vector)
                    }
                });
            }
        }
        Ok(findings)
    }

    /// Makes the truths in each subject's renderings agree on where its parts are. Photos keep their own placements.
    fn place_subjects(&self, model: &Model, results: &mut [(usize, Vec<Hit>, Vec<Role>)]) {
        for subject in results.chunk_by_mut(|a, b| self.scenes[a.0].shares_subject(&self.scenes[b.0])) {
            let Some(first) = self.scenes[subject[0].0].rendering() else { continue };
            let truths = subject.iter_mut().filter_map(|(scene, hits, roles)| {
                let truth = hits.iter_mut().find(|hit| matches!(roles[hit.query], Role::Truth(_, None)))?;
                Some((self.scenes[*scene].rendering()?.camera, truth))
            });
            place_jointly(model, self.stretches[first.mesh], &mut truths.collect::<Vec<_>>());
        }
    }

    /// Each truth comes before its rivals.
    fn roles(&self, index: usize) -> Vec<Role> {
        let (scene, mut roles) = (&self.scenes[index], Vec::new());
        for object in (0..scene.objects.len()).filter(|&object| !(self.whole_only && scene.objects[object].truncated)) {
            roles.push(Role::Truth(object, None));
            roles.extend(self.loss.method.is_structured().then_some(Role::Rivals(object)));
        }
        let loans = self.loans.iter().filter(|((scene, _), _)| *scene == index);
        roles.extend(loans.map(|&((_, object), component)| Role::Truth(object, Some(component))));
        roles.extend((!scene.is_crop()).then_some(Role::Background));
        roles
    }

    fn query(&self, mixture: &Mixture, scene: usize, role: Role) -> Query {
        let scene = &self.scenes[scene];
        match role {
            Role::Truth(object, borrower) => self.loss.truth(mixture, scene, object, borrower),
            Role::Rivals(object) => self.loss.rivals(mixture, scene, object),
            Role::Background => self.loss.background(mixture, scene),
        }
    }

    fn search(&mut self, targets: &[Target], sheets: &[Sheet]) -> Result<PendingHits> {
        let mut search = self.searcher.begin(&mut self.recorder, targets)?;
        sheets.iter().try_for_each(|sheet| search.scan(&mut self.recorder, sheet))?;
        search.finish(&mut self.recorder)
    }

    /// The hits whose features are worth fetching.
    fn choose(&self, mixture: &Mixture, model: &Model, scene: &Scene, roles: &[Role], hits: &[Hit]) -> Vec<Hit> {
        let mut chosen = Vec::new();
        for hits in hits.chunk_by(|a, b| a.query == b.query) {
            match roles[hits[0].query] {
                Role::Truth(..) => chosen.push(hits[0].clone()),
                Role::Rivals(object) => {
                    let is_wrong = |hit: &&Hit| {
                        let window = hit.window(model).intersection(&scene.frame());
                        !self.loss.is_right(mixture, &scene.objects[object], hit.component, &window)
                    };
                    chosen.extend(varied(model, hits.iter().filter(is_wrong)).take(RIVALS));
                }
                Role::Background => chosen.extend(varied(model, hits.iter()).take(NEGATIVES)),
            }
        }
        chosen
    }
}

/// Leaves out the hits that are much like an earlier one.
fn varied<'a>(model: &Model, hits: impl Iterator<Item = &'a Hit>) -> impl Iterator<Item = Hit> {
    let mut taken: Vec<(usize, BoundingBox)> = Vec::new();
    let is_new = move |hit: &&Hit| {
        let window = hit.window(model);
        let is_new = taken.iter().all(|(component, other)| *component != hit.component || other.iou(&window) <= ALIKE);
        taken.extend(is_new.then_some((hit.component, window)));
        is_new
    };
    hits.filter(is_new).cloned()
}
