//! Gives trained roots their parts: where the root has most energy, with the root's own weights at twice the resolution.

use glam::{IVec2, Vec2};

use super::Mixture;
use super::template::{Slot, Template};
use crate::model::{CHANNELS, Filter};
use crate::solver::Block;

pub(crate) const PART_SIZE: IVec2 = IVec2::splat(6);
/// The length of a new part's weights.
const PART_NORM: f32 = 0.1;
/// A cell counts this much less for each part that already covers it, so that spare parts spread out too.
pub(crate) const COVERED: f32 = 0.1;
const REPLACEMENT_ROUNDS: usize = 4;

pub(crate) fn add_parts(mixture: &mut Mixture, count: usize) {
    for (template, weights) in mixture.templates.iter_mut().zip(&mut mixture.weights) {
        let fine = doubled(&template.filters(weights)[0]);
        let slots =
            place(&fine, count).into_iter().map(|anchor| Slot { anchor, size: PART_SIZE, body: None }).collect();
        attach(template, weights, &fine, slots);
    }
}

/// Gives a root-only template these parts. `fine` is its root, doubled.
pub(crate) fn attach(template: &mut Template, weights: &mut Block, fine: &Filter, slots: Vec<Slot>) {
    let mut cells = weights.dense.clone();
    for slot in &slots {
        let part: Vec<[f32; CHANNELS]> =
            window(slot.anchor).map(|at| cell(fine, at).copied().unwrap_or_default()).collect();
        let norm = part.as_flattened().iter().map(|weight| weight * weight).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
        cells.extend(part.iter().map(|cell| cell.map(|weight| weight / norm * PART_NORM)));
    }
    let bias = weights.extra().next().unwrap_or(0.0);
    template.parts = slots;
    *weights = template.zero_weights();
    weights.dense = cells;
    weights.set_extra(0, bias);
}

/// The cells of a part at `anchor`.
pub(crate) fn window(anchor: IVec2) -> impl Iterator<Item = IVec2> {
    (0..PART_SIZE.y).flat_map(move |y| (0..PART_SIZE.x).map(move |x| anchor + IVec2::new(x, y)))
}

fn cell(filter: &Filter, at: IVec2) -> Option<&[f32; CHANNELS]> {
    at.as_uvec2().cmplt(filter.size.into()).all().then(|| filter.cell(at.x as usize, at.y as usize))
}

/// The sum of a cell's squared positive weights, without the padding channel.
pub(crate) fn energy(filter: &Filter, at: IVec2) -> f32 {
    cell(filter, at).map_or(0.0, |cell| cell[..CHANNELS - 1].iter().map(|weight| weight.max(0.0).powi(2)).sum())
}

/// Bilinear.
pub(crate) fn doubled(root: &Filter) -> Filter {
    let last = glam::UVec2::from(root.size).as_vec2() - 1.0;
    Filter::from_fn(root.size.map(|side| 2 * side), |x, y| {
        let at = (Vec2::new(x as f32, y as f32) / 2.0 - 0.25).clamp(Vec2::ZERO, last);
        let ([x0, y0], [x1, y1]) =
            (at.floor().to_array().map(|v| v as usize), at.ceil().to_array().map(|v| v as usize));
        let row = |y: usize, c: usize| root.cell(x0, y)[c] * (1.0 - at.x.fract()) + root.cell(x1, y)[c] * at.x.fract();
        std::array::from_fn(|c| row(y0, c) * (1.0 - at.y.fract()) + row(y1, c) * at.y.fract())
    })
}

/// Places each part where it covers most fresh energy, and then lifts and re-places each a few times.
fn place(fine: &Filter, count: usize) -> Vec<IVec2> {
    let room = glam::UVec2::from(fine.size).as_ivec2() - PART_SIZE;
    let options: Vec<IVec2> = (0..=room.y).flat_map(|y| (0..=room.x).map(move |x| IVec2::new(x, y))).collect();
    let mut anchors: Vec<IVec2> = Vec::new();
    for turn in 0..count * (1 + REPLACEMENT_ROUNDS) {
        if turn >= count {
            anchors.remove(0);
        }
        let covers =
            |at: IVec2| anchors.iter().filter(|&&a| at.cmpge(a).all() && at.cmplt(a + PART_SIZE).all()).count();
        let gain =
            |anchor: IVec2| window(anchor).map(|at| energy(fine, at) * COVERED.powi(covers(at) as i32)).sum::<f32>();
        let best = options.iter().map(|&anchor| (gain(anchor), anchor)).max_by(|a, b| a.0.total_cmp(&b.0));
        anchors.push(best.map_or(IVec2::ZERO, |(_, anchor)| anchor));
    }
    anchors
}
