//! Section 4: detection. The Hough transform's peaks are candidates, which the verifier scores and fits.

use std::ops::Range;

use glam::{IVec2, Vec2};
use rayon::prelude::*;

use super::generative::{Observation, Parts};
use super::reader::Quantiser;
use super::verifier::Verifier;
use super::viewpoints::ViewpointRegression;
use super::voting::{self, Voting};
use crate::engine::Engine;
use crate::features::CellGrid;
use crate::features::{Atlas, AtlasLayout, CELL_BYTES, Cell, Input, Request};
use crate::geometry::{Area, BoundingBox, MorphedView};
use crate::gpu::Recorder;
use crate::model::DenseModel;
use crate::{ImageView, Result};

/// A level proposes one peak for this many cells, and a few more.
const CELLS_A_PEAK: usize = 150;
const SPARE_PEAKS: usize = 8;
/// One candidate in this many is fitted.
const FITTED_SHARE: usize = 10;
/// The steps by which fitting moves an edge, in cells.
const STEPS: [f32; 4] = [1.0, 1.0, 1.0, 0.5];
/// The least share of a box that lies in the image.
const LEAST_VISIBLE: f32 = 0.8;

/// One image's cells on one atlas, and their peaks.
pub(crate) struct Proposals {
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

impl Proposals {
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
    regression: ViewpointRegression,
    parts: Parts,
    voting: Voting,
    quantiser: Quantiser,
    /// Pyramid levels in an octave.
    interval: u32,
}

impl Finder {
    pub fn new(recorder: &mut Recorder, model: &DenseModel) -> Result<Self> {
        let parts = Parts::of(model);
        Ok(Self {
            verifier: Verifier::of(model),
            regression: ViewpointRegression::new(model),
            voting: Voting::new(recorder, model, &parts)?,
            quantiser: Quantiser::new(recorder, &model.tables.codebook)?,
            parts,
            interval: model.interval,
        })
    }

    /// For each image, what `judge` makes of its proposals on each of its atlases.
    pub async fn search<T>(
        &self,
        engine: &Engine,
        images: &[ImageView<'_>],
        levels: Range<i32>,
        judge: impl Fn(Proposals) -> T,
    ) -> Result<Vec<Vec<T>>> {
        let reach = self.voting.sizes.iter().fold(0.0, |most, size| size.max_element().max(most)) as i32 + 8;
        let cell_bytes = self.voting.cell_bytes().max(CELL_BYTES);
        let request =
            Request { reach: [IVec2::splat(reach); 2], cell_bytes, ..Request::features_only(self.interval, levels) };
        let batch: Vec<Input> = images.iter().map(|&image| Input::photo(image, &request)).collect();
        let passes = |recorder: &mut Recorder, atlas: &Atlas| {
            let (votes, words) = (self.voting.run(recorder, atlas)?, self.quantiser.run(recorder, atlas)?);
            let download = recorder.download([(atlas.cells.into(), 0..atlas.bytes()), words, votes])?;
            let (layout, judge) = (atlas.layout.clone(), &judge);
            Ok(download.read(move |[cells, words, votes]| {
                let [words, votes] = [words, votes].map(bytemuck::pod_collect_to_vec);
                let proposals = self.proposals(&layout, images, (&bytemuck::pod_collect_to_vec(cells), &words, &votes));
                proposals.into_iter().map(|(image, proposals)| (image, judge(proposals))).collect::<Vec<_>>()
            }))
        };
        let mut by_image: Vec<Vec<T>> = images.iter().map(|_| Vec::new()).collect();
        engine
            .each_atlas(&batch, passes)
            .await?
            .into_iter()
            .flatten()
            .for_each(|(image, one)| by_image[image].push(one));
        Ok(by_image)
    }

    /// For each image on an atlas, with its place in the batch.
    fn proposals(
        &self,
        layout: &AtlasLayout,
        images: &[ImageView],
        (cells, words, votes): (&[Cell], &[u32], &[u32]),
    ) -> Vec<(usize, Proposals)> {
        let by_image =
            layout.scans.chunk_by(|a, b| layout.image_of(a.roots) == layout.image_of(b.roots)).map(|scans| {
                let (image, mut scans) = (layout.image_of(scans[0].roots), scans.to_vec());
                scans.sort_by_key(|scan| layout.regions[scan.roots].level.index);
                let frame = BoundingBox::of_image(images[image].size());
                let mut proposals = Proposals { grids: Vec::new(), peaks: Vec::new(), frame };
                for (index, scan) in scans.iter().enumerate() {
                    let region = &layout.regions[scan.roots];
                    let mut grid = CellGrid::new(region.level.index, self.interval, region.area);
                    grid.paste(region, Area::EVERYWHERE, cells, words);
                    proposals.grids.push(grid);
                    proposals.peaks.extend(self.peaks(&proposals, index, scan.positions, &votes[region.cells()]));
                }
                (image, proposals)
            });
        by_image.collect()
    }

    fn peaks(&self, proposals: &Proposals, index: usize, positions: Area, votes: &[u32]) -> Vec<Candidate> {
        let grid = &proposals.grids[index];
        let (area, vote) = (positions.intersection(grid.area), |at: IVec2| votes[grid.index(at)]);
        let is_peak =
            |at: &IVec2| [IVec2::X, IVec2::Y, -IVec2::X, -IVec2::Y].iter().all(|step| vote(at + step) <= vote(*at));
        let candidates = area.positions().filter(is_peak).filter_map(|at| {
            let ((vote, view), centre) = (voting::decode(vote(at)), at.as_vec2() + 0.5);
            let cells = BoundingBox::around(centre, *self.voting.sizes.get(view)?);
            Some(Candidate { grid: index, bounding_box: cells.scaled([grid.cell_pixels; 2]), vote, score: 0.0, view })
        });
        let mut peaks: Vec<Candidate> = candidates.filter(|peak| proposals.holds(&peak.bounding_box)).collect();
        peaks.sort_by(|a, b| b.vote.total_cmp(&a.vote));
        peaks.truncate(area.count() as usize / CELLS_A_PEAK + SPARE_PEAKS);
        peaks
    }

    /// An object's viewpoint, and the centre of each of its visible parts in pixels.
    pub fn describe(
        &self,
        model: &DenseModel,
        grid: &CellGrid,
        object: &BoundingBox,
    ) -> (MorphedView, Vec<(usize, Vec2)>) {
        let viewpoint =
            model.viewpoint(self.regression.estimate(grid.resampled(object, model.grid).as_flattened()).direction);
        let parts = self.parts.locate(&Observation::new(model, viewpoint, grid, object)).into_iter();
        (viewpoint, parts.map(|(part, place)| (part, object.corner() + place * object.size())).collect())
    }
}
