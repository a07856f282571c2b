//! The latent placement of 3D parts: one position for each part of an object, which all its views must share.
//! This is equation 6 of Pepik et al., searched exhaustively over each part's values within its reach.

use std::collections::BTreeMap;

use glam::{IVec2, IVec3, UVec2, Vec3, Vec4};
use rayon::prelude::*;

use crate::dpm::{Hit, REACH};
use crate::features::{Cell, FEATURE_STEPS, KeptPyramid, Window};
use crate::geometry::{Area, Camera};
use crate::model::{CHANNELS, Part, StarModel};
use crate::solver::vectorised;

/// A part moves up to `STEPS` steps of `STEP` object diagonals along each axis.
const STEPS: i32 = 4;
const STEP: f32 = 0.015;
/// The cost of each cell by which a view would need a part beyond its reach.
const OVERREACH_COST: f32 = 0.1;

/// The offsets within a part's reach.
pub(crate) const OFFSETS: Area = Area { min: IVec2::splat(-REACH), max: IVec2::splat(REACH + 1) };

/// One view of an object.
pub(crate) struct PartResponses<'a> {
    pub camera: Camera,
    pub hit: &'a mut Hit,
    /// For each part, its response less its cost at each of `OFFSETS`.
    pub values: Vec<Vec<f32>>,
}

impl<'a> PartResponses<'a> {
    /// The cells that each part of a hit can reach.
    pub fn windows<'p>(model: &StarModel, hit: &Hit, pyramid: &'p KeptPyramid) -> Vec<Window<'p>> {
        let placed = hit.windows(model, pyramid).into_iter().skip(1).zip(hit.offsets());
        let around = |(window, offset): (Window<'p>, IVec2)| Window {
            cells: Area::new(window.cells.min + offset, window.cells.max + offset).grown(REACH),
            ..window
        };
        placed.map(around).collect()
    }

    /// `cells` are those of its `windows`, on a level of `grid` cells.
    pub fn new(model: &StarModel, camera: Camera, hit: &'a mut Hit, mut cells: &[Cell], grid: IVec2) -> Self {
        let padding = UVec2::from(model.padding).as_ivec2();
        let values = model.components[hit.component].parts.iter().map(|part| {
            let (size, anchor) = (model.size_of(part.filter), 2 * hit.position + IVec2::from(part.anchor));
            let own = cells.split_off(..(size + 2 * REACH).element_product() as usize).unwrap_or_default();
            let is_legal = |at: IVec2| at.cmpge(-padding).all() && at.cmple(grid + padding - size).all();
            let values = OFFSETS.positions().zip(part_values(model, part, own));
            values.map(|(offset, value)| if is_legal(anchor - offset) { value } else { f32::NEG_INFINITY }).collect()
        });
        Self { camera, values: values.collect(), hit }
    }
}

/// At each of `OFFSETS`, from the cells that the part can reach.
fn part_values(model: &StarModel, part: &Part, cells: &[Cell]) -> Vec<f32> {
    let (filter, size) = (model.oriented(part.filter), model.size_of(part.filter));
    let (reached, row) = (Area::new(IVec2::ZERO, size + 2 * REACH), size.x as usize);
    let features: Vec<[f32; CHANNELS]> = cells.iter().map(|cell| cell.map(f32::from)).collect();
    let value = |offset: IVec2| {
        let lanes = vectorised(
            #[inline(always)]
            || {
                let mut lanes = [0.0f32; CHANNELS];
                for (weights, y) in filter.cells.chunks(row).zip(0..) {
                    for (weights, cell) in weights.iter().zip(&features[reached.index(REACH - offset + IVec2::Y * y)..])
                    {
                        (0..CHANNELS).for_each(|channel| lanes[channel] += weights[channel] * cell[channel]);
                    }
                }
                lanes
            },
        );
        let [dx, dy] = offset.as_vec2().to_array();
        lanes.iter().sum::<f32>() / FEATURE_STEPS
            - Vec4::from(part.deformation).dot(Vec4::new(dx * dx, dx, dy * dy, dy))
    };
    OFFSETS.positions().map(value).collect()
}

/// Moves the parts of one object's hits to their best common positions. `stretch` fits the mean shape to the object.
pub(crate) fn place_jointly(model: &StarModel, stretch: Vec3, views: &mut [PartResponses]) {
    // For each part: its place at rest, and its index in each view that has it.
    let mut parts: BTreeMap<u32, (Vec3, Vec<(usize, usize)>)> = BTreeMap::new();
    for (view, PartResponses { hit, .. }) in views.iter().enumerate() {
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
    for (view, index, (offset, _)) in offsets.into_iter().filter(|(.., (_, value))| value.is_finite()) {
        views[view].hit.set_offset(index, offset);
    }
}

/// The offset that puts a part of a hit on a 3D point, and the part's value there.
fn project(
    model: &StarModel,
    PartResponses { camera, hit, values }: &PartResponses,
    index: usize,
    point: Vec3,
) -> (IVec2, f32) {
    let part = &model.components[hit.component].parts[index];
    let cell = hit.cell_pixels / 2.0;
    let corner = (camera.project(point) / cell - model.size_of(part.filter).as_vec2() / 2.0).round().as_ivec2();
    let wanted = 2 * hit.position + IVec2::from(part.anchor) - corner;
    let offset = wanted.clamp(IVec2::splat(-REACH), IVec2::splat(REACH));
    (offset, values[index][OFFSETS.index(offset)] - OVERREACH_COST * (wanted - offset).abs().element_sum() as f32)
}
