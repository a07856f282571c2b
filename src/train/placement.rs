//! The latent placement of 3D parts: one position for each part of an object, which all its views must share.
//! This is equation 6 of Pepik et al., searched exhaustively over the response maps that the GPU returned.

use std::collections::BTreeMap;

use glam::{IVec2, IVec3, Vec3};
use rayon::prelude::*;

use crate::dpm::{Hit, REACH};
use crate::features::Pyramid;
use crate::geometry::Camera;
use crate::model::Model;

/// A part moves up to `STEPS` steps of `STEP` object diagonals along each axis.
const STEPS: i32 = 4;
const STEP: f32 = 0.015;
/// The cost of each cell by which a view would need a part beyond its reach.
const OVERREACH_COST: f32 = 0.1;

/// Moves the parts of one object's hits to their best common positions. `stretch` fits the mean shape to the object.
pub(crate) fn place_jointly(model: &Model, stretch: Vec3, views: &mut [(Camera, &mut Hit)]) {
    // For each part: its place at rest, and its index in each view that has it.
    let mut parts: BTreeMap<u32, (Vec3, Vec<(usize, usize)>)> = BTreeMap::new();
    for (view, (_, hit)) in views.iter().enumerate() {
        for (index, part) in model.components[hit.component].parts.iter().enumerate() {
            let rest = Vec3::from(part.position.unwrap_or_default()) * stretch;
            parts.entry(part.id).or_insert((rest, Vec::new())).1.push((view, index));
        }
    }
    let side = 2 * STEPS + 1;
    let moves =
        || (0..side.pow(3)).map(|i| (IVec3::new(i % side, i / side % side, i / side / side) - STEPS).as_vec3() * STEP);
    let best_offsets = |(_, (rest, sightings)): (u32, (Vec3, Vec<(usize, usize)>))| {
        let placed = |shift: Vec3| {
            let views = &*views;
            sightings.iter().map(move |&(view, index)| (view, index, project(model, &views[view], index, rest + shift)))
        };
        // The small cost of moving decides between positions that no view tells apart.
        let value = |shift: Vec3| placed(shift).map(|(.., (_, value))| value).sum::<f32>() - shift.length_squared();
        let best = moves().map(|shift| (value(shift), shift)).max_by(|a, b| a.0.total_cmp(&b.0));
        placed(best.map_or(Vec3::ZERO, |(_, shift)| shift)).collect::<Vec<_>>()
    };
    let offsets: Vec<_> = parts.into_par_iter().flat_map_iter(best_offsets).collect();
    for (view, index, (offset, _)) in offsets.into_iter().filter(|(.., (_, value))| *value > -1e20) {
        views[view].1.offsets[index] = offset;
    }
}

/// The offset that puts a part of a hit on a 3D point, and the part's value there.
fn project(model: &Model, (camera, hit): &(Camera, &mut Hit), index: usize, point: Vec3) -> (IVec2, f32) {
    let part = &model.components[hit.component].parts[index];
    let cell = Pyramid::cell_pixels(hit.level - model.interval as i32, model.interval);
    let corner = (camera.project(point) / cell - model.size_of(part.filter).as_vec2() / 2.0).round().as_ivec2();
    let wanted = 2 * hit.position + IVec2::from(part.anchor) - corner;
    let offset = wanted.clamp(IVec2::splat(-REACH), IVec2::splat(REACH));
    (offset, hit.part_value(index, offset) - OVERREACH_COST * (wanted - offset).abs().element_sum() as f32)
}
