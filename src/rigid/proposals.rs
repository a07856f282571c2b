//! From the template search to rough poses.

use std::collections::HashMap;

use glam::{Quat, Vec2, Vec3};

use super::PixelPyramid;
use super::cascade::Bounds;
use super::search::{LoadedBank, Match};
use crate::Result;
use crate::engine::Engine;
use crate::geometry::Calibration;

/// The smallest cell, in pixels.
pub(crate) const LEAST_CELL: f32 = 3.4;
/// The largest window has this many cells on the image's shorter side.
const FEWEST_CELLS: f32 = 5.0;
/// Matches that are read for each that is proposed.
const SPARE_MATCHES: usize = 6;
/// A neighbourhood is a square of this many cells, on an octave of scales.
const NEIGHBOURHOOD: f32 = 4.0;
/// The most proposals in one.
const CROWD: usize = 32;

/// A rough pose. Lengths are in object diagonals.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Proposal {
    pub rotation: Quat,
    pub translation: Vec3,
    /// The object is about ten of these across, in pixels of the pyramid's first level.
    pub cell_pixels: f32,
    pub score: f32,
}

/// Up to `count`, best first. The calibration and the bounds are for the pyramid's first level.
pub(crate) async fn propose(
    engine: &Engine,
    bank: &LoadedBank,
    pyramid: &PixelPyramid,
    (camera, bounds): (&Calibration, &Bounds),
    interval: u32,
    count: usize,
) -> Result<Vec<Proposal>> {
    let scales = scales(bank, pyramid, camera, bounds, interval);
    let chunks = engine.record(|recorder| bank.search(recorder, pyramid, &scales)).await?;
    let mut matches = Vec::new();
    for chunk in chunks {
        matches.extend(bank.matches(chunk, SPARE_MATCHES * count).await?);
    }
    matches.sort_by(|a, b| b.score.total_cmp(&a.score));

    let mut crowds = HashMap::new();
    let has_room = |Match { middle, cell, .. }: &&Match| {
        let octave = cell.log2().floor();
        let crowd = crowds.entry((octave as i32, (middle / (NEIGHBOURHOOD * octave.exp2())).as_ivec2())).or_insert(0);
        *crowd += 1;
        *crowd <= CROWD
    };
    let proposals = matches.iter().filter(has_room).map(|found| pose_of(found, bank, camera));
    Ok(proposals.filter(|proposal| bounds.allows_distance(proposal.translation)).take(count).collect())
}

/// The sides of the cells that objects within the bounds may have.
fn scales(bank: &LoadedBank, pyramid: &PixelPyramid, camera: &Calibration, bounds: &Bounds, interval: u32) -> Vec<f32> {
    let size = pyramid.levels[0].size.as_vec2();
    let range = |values: &mut dyn Iterator<Item = f32>| {
        values.fold([f32::MAX, 0.0], |[low, high], x| [low.min(x), high.max(x)])
    };
    let zooms = range(
        &mut [Vec2::splat(0.5), Vec2::splat(0.1), Vec2::splat(0.9)]
            .into_iter()
            .map(|share| camera.sight(share * size).1),
    );
    let cells = range(&mut bank.templates.iter().map(|template| template.cell));
    let least = (zooms[0] * cells[0] / bounds.distance[1]).max(bounds.cell_pixels[0]).max(LEAST_CELL);
    let most =
        (zooms[1] * cells[1] / bounds.distance[0]).min(bounds.cell_pixels[1]).min(size.min_element() / FEWEST_CELLS);
    let ratio = (1.0 / interval as f32).exp2();
    std::iter::successors(Some(least), |cell| Some(cell * ratio))
        .take_while(|&cell| cell <= most * ratio.sqrt())
        .collect()
}

/// A template shows the object as a camera sees it that has turned to face it.
fn pose_of(found: &Match, bank: &LoadedBank, camera: &Calibration) -> Proposal {
    let (template, (ray, zoom)) = (&bank.templates[found.template], camera.sight(found.middle));
    let facing = Quat::from_rotation_arc(Vec3::Z, ray);
    let translation = facing * template.offset.extend(zoom * template.cell / found.cell);
    Proposal { rotation: facing * template.rotation(), translation, cell_pixels: found.cell, score: found.score }
}
