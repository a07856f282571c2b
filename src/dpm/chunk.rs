//! Components that are convolved and scored together, as the score pass reads them.

use std::ops::Range;

use glam::{IVec2, UVec2, Vec2};

use super::spectrum::{COEFFICIENT_BYTES, FULL_STEPS, FilterSet};
use super::{CHUNK_COMPONENTS, CHUNK_PARTS, FREQUENCIES, PATCH, REACH, WEIGHT_WINDOW, hull};
use crate::geometry::Area;
use crate::gpu::{Tuning, shader_struct};
use crate::model::{CHANNELS, Component, FilterRef, StarModel};

/// Up to this many patches, responses take no more than twice the memory of the tiles' spectra.
pub(super) const CHUNK_PATCHES: u32 = 128;
/// A part's response and costs together stay within this many of its units (see `score.wgsl`).
const PART_UNITS: f32 = 2e6;
/// A move that costs more than this and four times the part's largest response is charged only that. It is never chosen
/// unless the padding's end forces it, and a larger cost would take precision from all others.
const AMPLE_COST: f32 = 16.0;

shader_struct! {
    struct ComponentEntry {
        size: IVec2,
        /// The first position at which the root and all anchors lie within their padded levels.
        first_legal: IVec2,
        /// Twice the last such position is at most the part level's grid plus this.
        anchor_room: IVec2,
        first_patch: i32,
        /// Among the chunk's parts.
        first_part: i32,
        end_part: i32,
        /// Of the root's responses.
        step: f32,
        bias: f32,
        finest_bias: f32,
    }
}

shader_struct! {
    struct PartEntry {
        /// In units, as is `most_cost`.
        deformation: [f32; 4],
        anchor: IVec2,
        size: IVec2,
        first_patch: i32,
        /// Units in a step of its responses.
        gain: f32,
        /// What a unit adds to a score.
        unit: f32,
        most_cost: f32,
    }
}

/// What one component reads: first for its root, and then for its parts.
#[derive(Clone)]
pub(super) struct Footprint {
    /// In its chunk's bank.
    pub patches: [Range<u32>; 2],
    /// Where their corners may lie, for a root at position (0, 0).
    reach: [Area; 2],
}

impl Footprint {
    /// Where its patches' corners may lie, for roots at these positions.
    pub fn corners(&self, positions: Area) -> [Area; 2] {
        [(self.reach[0], 1), (self.reach[1], 2)].map(|(reach, scale)| match reach.is_empty() {
            true => reach,
            false => Area::new(scale * positions.min + reach.min, scale * (positions.max - 1) + reach.max),
        })
    }
}

/// Its roots' patches count from 0, until they are put after the parts'.
#[derive(Clone, Default)]
pub(super) struct ChunkBuilder {
    pub footprints: Vec<Footprint>,
    pub components: Vec<ComponentEntry>,
    pub parts: Vec<PartEntry>,
    pub root_filters: FilterSet,
    pub part_filters: FilterSet,
}

impl ChunkBuilder {
    pub fn with(mut self, model: &StarModel, component: &Component) -> Self {
        // The passes see the padding channel less 1, so each filter's answer to pure padding goes into the bias.
        let on_padding = |filter: FilterRef| -> f32 {
            model.filters[filter.index].cells.iter().map(|cell| cell[CHANNELS - 1]).sum()
        };
        let (first_part, padding) = (self.parts.len() as i32, UVec2::from(model.padding).as_ivec2());
        let smallest = model.filters.iter().fold(UVec2::MAX, |least, filter| least.min(filter.size.into())).as_ivec2();
        let (mut first_legal, mut anchor_room) = (-padding, Area::EVERYWHERE.max);
        let mut bias = component.bias + on_padding(component.root);
        let patch_corners = |filter: FilterRef| Area::new(IVec2::ZERO, (model.size_of(filter) - 1) / PATCH * PATCH + 1);
        let (mut part_patches, mut part_reach) = (0..0, None);
        for part in &component.parts {
            let (anchor, stored) = (IVec2::from(part.anchor), self.part_filters.insert(model.oriented(part.filter)));
            bias += on_padding(part.filter);
            let reach = Area::new(anchor, anchor + patch_corners(part.filter).max).grown(REACH);
            part_reach = Some(reach.hull(part_reach.unwrap_or(reach)));
            part_patches = hull([part_patches, stored.indices()]);
            first_legal = first_legal.max((1 - padding - anchor) >> 1);
            anchor_room = anchor_room.min(padding - smallest - anchor);

            let response = stored.step * FULL_STEPS * stored.patches as f32;
            let most_cost = AMPLE_COST.max(4.0 * response);
            let largest_cost = |weights: &[f32]| {
                let costs = (-REACH..=REACH)
                    .map(|offset| Vec2::from_slice(weights).dot(IVec2::new(offset * offset, offset).as_vec2()));
                costs.map(|cost| cost.min(most_cost).abs()).fold(0.0, f32::max)
            };
            let unit = (response + part.deformation.chunks(2).map(largest_cost).sum::<f32>()).max(1e-3) / PART_UNITS;
            self.parts.push(PartEntry {
                deformation: part.deformation.map(|weight| weight / unit),
                anchor,
                size: model.size_of(part.filter),
                first_patch: stored.first_patch as i32,
                gain: stored.step / unit,
                unit,
                most_cost: most_cost / unit,
            });
        }
        let root = self.root_filters.insert(model.oriented(component.root));
        self.footprints.push(Footprint {
            patches: [root.indices(), part_patches],
            reach: [patch_corners(component.root), part_reach.unwrap_or(Area::NOWHERE)],
        });
        self.components.push(ComponentEntry {
            size: model.size_of(component.root),
            first_legal,
            anchor_room,
            first_patch: root.first_patch as i32,
            first_part,
            end_part: self.parts.len() as i32,
            step: root.step,
            bias,
            finest_bias: bias + component.finest_octave_bias,
        });
        self
    }

    pub fn patches(&self) -> u32 {
        self.root_filters.patches + self.part_filters.patches
    }

    pub fn position_bytes(&self) -> u64 {
        (4 * self.components.len() + self.parts.len()) as u64
    }

    pub fn fits(&self, tuning: &Tuning) -> bool {
        self.components.len() <= CHUNK_COMPONENTS
            && self.parts.len() <= CHUNK_PARTS
            && self.patches() <= CHUNK_PATCHES
            && weight_bytes(std::slice::from_ref(self)) <= tuning.buffer_bytes
    }
}

/// With room for a uniform binding, which is a whole window wherever it starts.
pub(super) fn weight_bytes(chunks: &[ChunkBuilder]) -> u64 {
    let patches: u64 = chunks.iter().map(|chunk| u64::from(chunk.patches())).sum();
    patches * u64::from(FREQUENCIES * COEFFICIENT_BYTES) + u64::from(WEIGHT_WINDOW)
}
