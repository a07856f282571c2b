//! Searches scenes for latent positives, violated constraints and hard negatives, with the detector's passes.

use std::collections::BTreeMap;

use glam::Vec3;
use rayon::prelude::*;

use super::box_sample::BoxSample;
use super::examples::{Finding, Placement, PositiveKey, WindowKey};
use super::loss::Loss;
use super::pyramids::Pyramids;
use crate::Result;
use crate::dpm::{Hit, LoadedModel, Query, Scope, Spot, SpotPlanner, Target};
use crate::engine::Engine;
use crate::features::{Chains, Input, KeptPyramid, Pyramid};
use crate::geometry::BoundingBox;
use crate::model::StarModel;
use crate::train::cad::placement::{PartResponses, place_jointly};
use crate::train::mixture::{INTERVAL, Mixture};
use crate::train::scenes::scene::{ObjectId, Scene};

/// The most new constraints for an object, and the most new negatives from a scene, in one visit.
const CONSTRAINTS: usize = 3;
const NEGATIVES: usize = 24;
/// Windows of one component with more IoU are too alike to take both.
const ALIKE: f32 = 0.6;

/// What a query is for. `object` is an index in its scene.
#[derive(Clone, Copy)]
enum Role {
    /// With the component that borrows the object, if any.
    Positive {
        object: usize,
        borrower: Option<usize>,
    },
    Constraints {
        object: usize,
    },
    Background,
}

/// One scene of a batch, with the hits that were chosen in it.
struct Visit<'a> {
    scene: usize,
    pyramid: &'a KeptPyramid,
    /// For each query.
    roles: Vec<Role>,
    hits: Vec<Hit>,
}

pub(crate) struct Miner<'a> {
    pub scenes: &'a [Scene],
    pub loss: Loss<'a>,
    /// For each mesh, its size relative to the mean shape. It is empty unless parts are placed in 3D.
    pub stretches: Vec<Vec3>,
    /// Objects that also train a neighbouring view.
    pub loans: Vec<PositiveKey>,
    /// Leaves truncated objects out. Weak filters would give them a component of their own, with half of it unused.
    pub whole_only: bool,
    /// The component that took an object in the last round. Only that one looks at it on every level.
    pub takers: BTreeMap<ObjectId, usize>,
    pub pyramids: Pyramids,
    pub engine: Engine,
}

impl Miner<'_> {
    /// The findings in a batch of scenes, in a fixed order. Each scene is searched whole on its `chains`.
    pub fn mine(
        &mut self,
        mixture: &Mixture,
        batch: &[usize],
        chains: impl Fn(usize) -> Chains + Sync,
    ) -> Result<Vec<Finding>> {
        let loaded = LoadedModel::new(self.engine.recorder(), mixture.model(""))?;
        let plan = |&scene: &usize| {
            let roles = self.roles(scene);
            let queries: Vec<Query> = roles.iter().map(|&role| self.query(mixture, scene, role)).collect();
            let scope = self.scope(&loaded, scene, (&roles, &queries), chains(scene));
            (roles, (queries, scope))
        };
        let (roles, (queries, scopes)): (Vec<_>, (Vec<_>, Vec<_>)) = batch.par_iter().map(plan).unzip();
        let pyramids = self.pyramids.get(&mut self.engine, self.scenes, batch, &scopes)?;
        let visit = |((&scene, pyramid), roles)| Visit { scene, pyramid, roles, hits: Vec::new() };
        let visits = batch.iter().zip(&pyramids).zip(roles).map(visit).collect();
        pollster::block_on(self.findings(mixture, Target { model: &loaded, scopes, queries }, visits))
    }

    /// The chains whole, and on the others the windows that may be positives.
    fn scope(
        &self,
        loaded: &LoadedModel,
        scene: usize,
        (roles, queries): (&[Role], &[Query]),
        chains: Chains,
    ) -> Scope {
        let (model, pyramid) = (&loaded.model, Pyramid::new(self.scenes[scene].size().into(), INTERVAL));
        let mut planner = SpotPlanner::new(loaded, &self.pyramids.request, pyramid, chains.others());
        for (&role, query) in roles.iter().zip(queries) {
            let Role::Positive { object, borrower } = role else { continue };
            let taker = borrower.or(self.takers.get(&ObjectId { scene, object }).copied());
            let components =
                (0..model.components.len()).filter(|&own| taker.map_or(query.allows(own), |only| only == own));
            for (component, level) in components.flat_map(|own| (0..pyramid.end_level()).map(move |level| (own, level)))
            {
                let size = [model.size_of(model.components[component].root)];
                planner.add(Spot {
                    component,
                    level,
                    area: query.positions(size.into_iter(), Pyramid::cell_pixels(level, INTERVAL)),
                });
            }
        }
        let rest = planner.quickest();
        Scope { chains: chains.union(rest.chains), ..rest }
    }

    async fn findings(
        &self,
        mixture: &Mixture,
        target: Target<'_>,
        mut visits: Vec<Visit<'_>>,
    ) -> Result<Vec<Finding>> {
        let (model, inputs) =
            (&target.model.model, visits.iter().map(|visit| Input::Kept(visit.pyramid)).collect::<Vec<_>>());
        let found = self.engine.search(&inputs, &[target]).await?;
        visits.par_iter_mut().zip(&found[0]).for_each(|(visit, hits)| {
            visit.hits = self.choose(mixture, model, &self.scenes[visit.scene], &visit.roles, hits);
        });
        if !self.stretches.is_empty() && model.components.iter().any(|component| !component.parts.is_empty()) {
            self.place_subjects(model, &mut visits).await?;
        }

        let chosen: Vec<_> = visits.iter().flat_map(|visit| visit.hits.iter().map(move |hit| (visit, hit))).collect();
        let windows: Vec<_> = chosen.iter().map(|(visit, hit)| hit.windows(model, visit.pyramid)).collect();
        let cells = self.engine.gather(&windows).await?;
        let findings = chosen.into_par_iter().zip(cells).map(|((&Visit { scene, ref roles, .. }, hit), cells)| {
            let vector = mixture.vector(hit, &cells);
            match roles[hit.query] {
                Role::Positive { object, borrower } => {
                    let sample = BoxSample::new(model, hit, &self.scenes[scene], object);
                    let placement = borrower.is_none().then_some(Placement { component: hit.component, sample });
                    Finding::Positive(PositiveKey { object: ObjectId { scene, object }, borrower }, vector, placement)
                }
                Role::Constraints { object } => {
                    Finding::Constraint(ObjectId { scene, object }, vector, hit.value - hit.score)
                }
                Role::Background => Finding::Background(WindowKey::new(scene, hit), vector),
            }
        });
        Ok(findings.collect())
    }

    /// Makes the positives in each subject's renderings agree on where its parts are. Photos keep their own placements.
    async fn place_subjects(&self, model: &StarModel, visits: &mut [Visit<'_>]) -> Result<()> {
        let mut positives = Vec::new();
        for Visit { scene, pyramid, roles, hits } in visits {
            let positive =
                hits.iter_mut().find(|hit| matches!(roles[hit.query], Role::Positive { borrower: None, .. }));
            positives.extend(
                self.scenes[*scene].rendering().zip(positive).map(|(rendering, hit)| (rendering, *pyramid, hit)),
            );
        }
        let windows: Vec<_> =
            positives.iter().map(|(_, pyramid, hit)| PartResponses::windows(model, hit, pyramid)).collect();
        let cells = self.engine.gather(&windows).await?;
        let responses = positives.into_par_iter().zip(cells).map(|((rendering, pyramid, hit), cells)| {
            let grid = pyramid.grid(hit.level - model.interval as i32);
            (rendering, PartResponses::new(model, rendering.camera, hit, &cells, grid))
        });
        let (renderings, mut responses): (Vec<_>, Vec<_>) = responses.unzip();
        for subject in renderings.chunk_by(|a, b| a.subject == b.subject) {
            place_jointly(
                model,
                self.stretches[subject[0].mesh],
                &mut responses.drain(..subject.len()).collect::<Vec<_>>(),
            );
        }
        Ok(())
    }

    /// Each positive comes before its constraints.
    fn roles(&self, index: usize) -> Vec<Role> {
        let (scene, mut roles) = (&self.scenes[index], Vec::new());
        for object in (0..scene.objects.len()).filter(|&object| !(self.whole_only && scene.objects[object].truncated)) {
            roles.push(Role::Positive { object, borrower: None });
            roles.extend(self.loss.method.is_structured().then_some(Role::Constraints { object }));
        }
        let loans = self.loans.iter().filter(|loan| loan.object.scene == index);
        roles.extend(loans.map(|loan| Role::Positive { object: loan.object.object, borrower: loan.borrower }));
        roles.extend(scene.gives_background().then_some(Role::Background));
        roles
    }

    fn query(&self, mixture: &Mixture, scene: usize, role: Role) -> Query {
        let scene = &self.scenes[scene];
        match role {
            Role::Positive { object, borrower } => self.loss.positive(mixture, scene, object, borrower),
            Role::Constraints { object } => self.loss.constraints(mixture, scene, object),
            Role::Background => self.loss.background(mixture, scene),
        }
    }

    /// The hits whose features are worth fetching.
    fn choose(&self, mixture: &Mixture, model: &StarModel, scene: &Scene, roles: &[Role], hits: &[Hit]) -> Vec<Hit> {
        let mut chosen = Vec::new();
        for hits in hits.chunk_by(|a, b| a.query == b.query) {
            match roles[hits[0].query] {
                Role::Positive { .. } => chosen.push(hits[0].clone()),
                Role::Constraints { object } => {
                    let least_overlap = self.loss.positive_overlap(mixture, scene, &scene.objects[object]);
                    let own_views = self.loss.own_views(mixture, &scene.objects[object]);
                    let is_wrong = |hit: &&Hit| {
                        let window = hit.window(model).intersection(&scene.frame());
                        window.iou(&scene.objects[object].bounding_box) < least_overlap || !own_views[hit.component]
                    };
                    chosen.extend(varied(model, hits.iter().filter(is_wrong)).take(CONSTRAINTS));
                }
                Role::Background => chosen.extend(varied(model, hits.iter()).take(NEGATIVES)),
            }
        }
        chosen
    }
}

/// Leaves out the hits that are much like an earlier one.
fn varied<'a>(model: &StarModel, hits: impl Iterator<Item = &'a Hit>) -> impl Iterator<Item = Hit> {
    let mut taken: Vec<(usize, BoundingBox)> = Vec::new();
    let is_new = move |hit: &&Hit| {
        let window = hit.window(model);
        let is_new = taken.iter().all(|(component, other)| *component != hit.component || other.iou(&window) <= ALIKE);
        taken.extend(is_new.then_some((hit.component, window)));
        is_new
    };
    hits.filter(is_new).cloned()
}
