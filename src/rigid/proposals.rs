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
/// Two matches there would be refined to one pose if they are within this many degrees and cells, and this share of
/// their size.
const TWIN_DEGREES: f32 = 20.0;
const TWIN_CELLS: f32 = 2.5;
const TWIN_SCALE: f32 = 0.25;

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

    let (mut crowds, twin_cosine) = (HashMap::<_, Vec<(&Match, Quat)>>::new(), (TWIN_DEGREES / 2.0).to_radians().cos());
    let has_room = |&found: &_| {
        let &Match { middle, cell, template, .. } = found;
        let (octave, rotation) = (cell.log2().floor(), bank.templates[template].rotation());
        let crowd = crowds.entry((octave as i32, (middle / (NEIGHBOURHOOD * octave.exp2())).as_ivec2())).or_default();
        let is_twin = |&(other, turn): &(&Match, Quat)| {
            turn.dot(rotation).abs() > twin_cosine
                && other.middle.distance(middle) < TWIN_CELLS * cell
                && (other.cell / cell - 1.0).abs() < TWIN_SCALE
        };
        let is_new = crowd.len() < CROWD && !crowd.iter().any(is_twin);
        crowd.extend(is_new.then_some((found, rotation)));
        is_new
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
