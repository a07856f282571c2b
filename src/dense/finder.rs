//! Section 4: detection. The Hough transform's peaks are candidates, which the verifier scores and fits.

use std::ops::Range;

use glam::{IVec2, Vec2};
use image::RgbImage;
use rayon::prelude::*;

use super::generative::{Observation, Parts};
use super::reader::{PendingGrids, Quantiser};
use super::verifier::Verifier;
use super::viewpoints::Matcher;
use super::voting::{self, Voting};
use super::{CellGrid, INTERVAL};
use crate::Result;
use crate::features::{Extractor, Lifetime, Request, Source};
use crate::geometry::{Area, BoundingBox, Viewpoint};
use crate::gpu::{Gpu, Recorder};
use crate::model::{DenseModel, Shape};

/// A level proposes one peak for this many cells, and a few more.
const CELLS_A_PEAK: usize = 150;
const SPARE_PEAKS: usize = 8;
/// One candidate in this many is fitted.
const FITTED_SHARE: usize = 10;
/// The steps by which fitting moves an edge, in cells.
const STEPS: [f32; 4] = [1.0, 1.0, 1.0, 0.5];
/// The least share of a box that lies in the image.
const LEAST_VISIBLE: f32 = 0.8;

/// One sheet's cells, and its peaks.
pub(crate) struct Evidence {
    pub grids: Vec<CellGrid>,
    pub peaks: Vec<Candidate>,
    pub frame: BoundingBox,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Candidate {
    pub grid: usize,
    pub bounding_box: BoundingBox,
    pub vote: f32,
    /// The verifier's.
    pub score: f32,
    pub view: usize,
}

impl Evidence {
    /// The best peaks with their boxes fitted, best first.
    pub fn verify(&self, verifier: &Verifier) -> Vec<Candidate> {
        let views = || 0..verifier.blocks.len();
        let scored = |candidate: Candidate, views: Range<usize>| {
            let (score, view) =
                verifier.best(&verifier.vector(&self.grids[candidate.grid], &candidate.bounding_box), views);
            Candidate { score, view, ..candidate }
        };
        let mut candidates: Vec<Candidate> = self.peaks.par_iter().map(|&peak| scored(peak, views())).collect();
        candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
        candidates.truncate(candidates.len() / FITTED_SHARE + SPARE_PEAKS);
        candidates.par_iter_mut().for_each(|best| {
            let cell = self.grids[best.grid].cell_pixels;
            for step in STEPS {
                for (edge, change) in (0..4).flat_map(|edge| [(edge, step * cell), (edge, -step * cell)]) {
                    let mut edges: [f32; 4] = best.bounding_box.into();
                    edges[edge] += change;
                    let moved = Candidate { bounding_box: edges.into(), ..*best };
                    if self.holds(&moved.bounding_box) && moved.bounding_box.size().min_element() > 2.0 * cell {
                        *best = std::cmp::max_by(scored(moved, best.view..best.view + 1), *best, |a, b| {
                            a.score.total_cmp(&b.score)
                        });
                    }
                }
                *best = scored(*best, views());
            }
        });
        candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
        candidates
    }

    fn holds(&self, object: &BoundingBox) -> bool {
        object.intersection(&self.frame).area() >= LEAST_VISIBLE * object.area()
    }
}

/// A dense model, loaded.
pub(crate) struct Finder {
    pub verifier: Verifier,
    matcher: Matcher,
    parts: Parts,
    voting: Voting,
    quantiser: Quantiser,
}

impl Finder {
    pub fn new(gpu: &Gpu, model: &DenseModel, shape: &Shape) -> Result<Self> {
        let parts = Parts::of(model);
        Ok(Self {
            verifier: Verifier::of(model),
            matcher: Matcher::new(model),
            voting: Voting::new(gpu, model, shape, &parts)?,
            quantiser: Quantiser::new(gpu, &model.tables.codebook)?,
            parts,
        })
    }

    /// Hands over the evidence of each sheet in turn.
    pub fn search(
        &mut self,
        (recorder, extractor): (&mut Recorder, &mut Extractor),
        image: &RgbImage,
        levels: Range<i32>,
        mut take: impl FnMut(&Self, Evidence),
    ) -> Result<()> {
        let reach = self.voting.sizes.iter().fold(0.0, |most, size| size.max_element().max(most)) as i32 + 8;
        let request = Request { reach: [IVec2::splat(reach); 2], ..Request::features_only(INTERVAL, levels) };
        extractor.extract(recorder, Source::Host(image), &request, Lifetime::Passing, |recorder, sheet| {
            let votes = self.voting.run(recorder, &sheet)?;
            let grids = PendingGrids::new(recorder, &sheet, INTERVAL, Some(&mut self.quantiser))?.wait()?;
            let votes: Vec<u32> = votes.read(bytemuck::pod_collect_to_vec)?;
            let mut evidence =
                Evidence { grids, peaks: Vec::new(), frame: BoundingBox::of_image(image.dimensions().into()) };
            for scan in &sheet.layout.scans {
                let votes = &votes[sheet.layout.regions[scan.roots].first_cell as usize..];
                evidence.peaks.extend(self.peaks(&evidence, scan.roots, scan.positions, votes));
            }
            take(self, evidence);
            Ok(())
        })
    }

    fn peaks(&self, evidence: &Evidence, index: usize, positions: Area, votes: &[u32]) -> Vec<Candidate> {
        let grid = &evidence.grids[index];
        let (area, vote) = (positions.intersection(grid.area), |at: IVec2| votes[grid.index(at)]);
        let is_peak =
            |at: &IVec2| [IVec2::X, IVec2::Y, -IVec2::X, -IVec2::Y].iter().all(|step| vote(at + step) <= vote(*at));
        let candidates = area.positions().filter(is_peak).filter_map(|at| {
            let ((vote, view), centre) = (voting::decode(vote(at)), at.as_vec2() + 0.5);
            let cells = BoundingBox::around(centre, *self.voting.sizes.get(view)?);
            Some(Candidate { grid: index, bounding_box: cells.scaled([grid.cell_pixels; 2]), vote, score: 0.0, view })
        });
        let mut peaks: Vec<Candidate> = candidates.filter(|peak| evidence.holds(&peak.bounding_box)).collect();
        peaks.sort_by(|a, b| b.vote.total_cmp(&a.vote));
        peaks.truncate(area.count() as usize / CELLS_A_PEAK + SPARE_PEAKS);
        peaks
    }

    /// An object's viewpoint, and the centre of each of its visible parts in pixels.
    pub fn describe(
        &self,
        model: &DenseModel,
        shape: &Shape,
        grid: &CellGrid,
        object: &BoundingBox,
    ) -> (Viewpoint, Vec<(usize, Vec2)>) {
        let viewpoint =
            model.viewpoint(self.matcher.estimate(grid.resampled(object, model.grid).as_flattened()).direction);
        let parts = self.parts.locate(&Observation::new(model, shape, viewpoint, grid, object)).into_iter();
        (viewpoint, parts.map(|(part, place)| (part, object.corner() + place * object.size())).collect())
    }
}
