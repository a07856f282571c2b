//! A model as the GPU needs it. Its components are convolved and scored in chunks, and selected from in sections.

use std::ops::Range;

use glam::{IVec2, UVec2, Vec2};

use super::convolve::{PatchBank, SPECTRUM_BYTES};
use super::spectrum::{COEFFICIENT_BYTES, FULL_STEPS, FilterSet, weight_table};
use super::{
    CHUNK_COMPONENTS, CHUNK_PARTS, FREQUENCIES, PATCH, REACH, SECTION_COMPONENTS, STEP, TILING, WEIGHT_WINDOW,
};
use crate::features::{Request, Selection};
use crate::gpu::{Recorder, Tuning, shader_struct};
use crate::model::{CHANNELS, Component, FilterRef, Model};
use crate::{Error, Result};

/// Up to this many patches, responses take no more than twice the memory of the tiles' spectra.
const CHUNK_PATCHES: u32 = 128;
/// In one component's parts.
const MAX_PATCHES: u32 = 256;
/// Bounds a section's scores and placements at one root position.
const POSITION_BYTES: u64 = 4 * SECTION_COMPONENTS as u64;
/// A part's response and costs together stay within this many of its units (see `score.wgsl`).
const PART_UNITS: f32 = 2e6;
/// A move that costs more than this and four times the part's largest response is charged only that. It is never chosen
/// unless the padding's end forces it, and a larger cost would take precision from all others.
const AMPLE_COST: f32 = 16.0;
/// The most columns by which the score pass widens a level.
const SCORE_COLUMNS: i32 = 12;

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

shader_struct! {
    struct WindowEntry {
        size: IVec2,
        /// Among the section's parts.
        first_part: i32,
        end_part: i32,
    }
}

pub(super) struct Chunk {
    pub components: Vec<ComponentEntry>,
    pub parts: Vec<PartEntry>,
    pub bank: PatchBank,
}

pub(super) struct Section {
    pub first_component: usize,
    pub chunks: Vec<Chunk>,
    /// For each component.
    pub windows: Vec<WindowEntry>,
}

pub(crate) struct LoadedModel {
    pub model: Model,
    pub(super) sections: Vec<Section>,
}

impl Section {
    pub fn parts(&self) -> u32 {
        self.windows.last().map_or(0, |last| last.end_part as u32)
    }

    pub fn position_bytes(&self) -> u64 {
        4 * self.windows.len() as u64 + u64::from(self.parts())
    }
}

impl LoadedModel {
    /// The weights go up with the recorder's next submission.
    pub fn new(recorder: &mut Recorder, model: Model) -> Result<Self> {
        model.validate()?;
        let (tuning, mut chunks) = (recorder.gpu.tuning, Vec::<ChunkBuilder>::new());
        for component in &model.components {
            match chunks.last().map(|last| last.clone().with(&model, component)).filter(|larger| larger.fits(&tuning)) {
                Some(larger) => {
                    chunks.pop();
                    chunks.push(larger);
                }
                None => chunks.push(ChunkBuilder::default().with(&model, component)),
            }
        }
        let (mut sections, mut rest, mut first_component) = (Vec::new(), &chunks[..], 0);
        while !rest.is_empty() {
            let fits = |own: &[ChunkBuilder]| {
                own.iter().map(ChunkBuilder::position_bytes).sum::<u64>() <= POSITION_BYTES
                    && weight_bytes(own, &tuning) <= tuning.buffer_bytes
            };
            let own;
            (own, rest) = rest.split_at((2..=rest.len()).take_while(|&count| fits(&rest[..count])).last().unwrap_or(1));
            sections.push(upload(recorder, own, first_component)?);
            first_component += own.iter().map(|chunk| chunk.components.len()).sum::<usize>();
        }
        Ok(Self { model, sections })
    }

    pub(super) fn padding(&self) -> IVec2 {
        UVec2::from(self.model.padding).as_ivec2()
    }

    pub(super) fn most_parts(&self) -> usize {
        self.model.components.iter().map(|component| component.parts.len()).max().unwrap_or(0)
    }

    /// The filter patches that each tile is multiplied with.
    pub fn patches(&self) -> u32 {
        self.chunks().map(|chunk| chunk.bank.patches).sum()
    }

    /// What a pyramid must provide for a search with roots on `levels`.
    pub fn request(&self, levels: Range<i32>) -> Request {
        // In part cells, which are half a root cell. A patch reads all its cells, also past the filter's edge.
        let (mut before, mut after) = (IVec2::splat(REACH), IVec2::ZERO);
        let in_patches = |size: IVec2| (size + PATCH - 1) / PATCH * PATCH;
        for chunk in self.chunks() {
            after = chunk.components.iter().fold(after, |most, root| most.max(2 * in_patches(root.size)));
            for part in &chunk.parts {
                before = before.max(REACH - part.anchor);
                after = after.max(REACH + part.anchor + in_patches(part.size));
            }
        }
        let patches = self.chunks().map(|chunk| chunk.bank.patches).max().unwrap_or(0);
        Request {
            levels,
            parts: self.most_parts() > 0,
            position_bytes: self.sections.iter().map(Section::position_bytes).max().unwrap_or(0),
            ..request(self.model.interval, [before, after], self.padding(), patches)
        }
    }

    fn chunks(&self) -> impl Iterator<Item = &Chunk> {
        self.sections.iter().flat_map(|section| &section.chunks)
    }
}

/// A request for all levels that serves any model whose roots and padding are at most `largest`, and whose parts are
/// single patches that touch their root.
pub(crate) fn request_for_any(interval: u32, largest: IVec2) -> Request {
    let outside = PATCH + REACH;
    request(interval, [IVec2::splat(outside), 2 * largest + outside], largest, CHUNK_PATCHES)
}

/// `reach` is in part cells, and `patches` the most in a chunk.
fn request(interval: u32, reach: [IVec2; 2], padding: IVec2, patches: u32) -> Request {
    Request {
        interval,
        levels: 0..i32::MAX,
        selection: Selection::All,
        parts: true,
        reach: reach.map(|cells| cells / 2 + 1),
        tiling: TILING,
        cell_bytes: SPECTRUM_BYTES.div_ceil((STEP * STEP) as u64).max(2 * u64::from(patches)),
        position_bytes: POSITION_BYTES,
        position_margin: 2 * padding.max_element() + 2 + SCORE_COLUMNS,
    }
}

/// With room for a uniform binding, which is a whole window wherever it starts.
fn weight_bytes(chunks: &[ChunkBuilder], tuning: &Tuning) -> u64 {
    let patches: u64 = chunks.iter().map(|chunk| u64::from(chunk.patches(tuning))).sum();
    patches * u64::from(FREQUENCIES * COEFFICIENT_BYTES) + u64::from(WEIGHT_WINDOW)
}

fn upload(recorder: &mut Recorder, builders: &[ChunkBuilder], first_component: usize) -> Result<Section> {
    let tuning = recorder.gpu.tuning;
    let most = builders.iter().map(|builder| builder.part_filters.patches).max().unwrap_or(0);
    Error::check_limit("6x6 patches in one component's filters", most.into(), MAX_PATCHES.into())?;
    let (weights, mut start) = (recorder.gpu.buffer(weight_bytes(builders, &tuning))?, 0);
    let mut section = Section { first_component, chunks: Vec::new(), windows: Vec::new() };
    for builder @ ChunkBuilder { components, parts, root_filters, part_filters } in builders {
        let (patches, part_patches, earlier) = (builder.patches(&tuning), part_filters.patches, section.parts() as i32);
        let table = weight_table([part_filters, root_filters], patches, &tuning);
        recorder.upload(bytemuck::cast_slice(&table), &weights, start)?;
        let bank = PatchBank { patches, part_patches, weights: weights.clone(), start };
        start += size_of_val(table.as_slice()) as u64;
        section.windows.extend(components.iter().map(|entry| WindowEntry {
            size: entry.size,
            first_part: earlier + entry.first_part,
            end_part: earlier + entry.end_part,
        }));
        let after_parts =
            |entry: &ComponentEntry| ComponentEntry { first_patch: entry.first_patch + part_patches as i32, ..*entry };
        section.chunks.push(Chunk {
            components: components.iter().map(after_parts).collect(),
            parts: parts.clone(),
            bank,
        });
    }
    Ok(section)
}

#[derive(Clone, Default)]
struct ChunkBuilder {
    components: Vec<ComponentEntry>,
    parts: Vec<PartEntry>,
    root_filters: FilterSet,
    part_filters: FilterSet,
}

impl ChunkBuilder {
    fn with(mut self, model: &Model, component: &Component) -> Self {
        // The passes see the padding channel less 1, so each filter's answer to pure padding goes into the bias.
        let on_padding = |filter: FilterRef| -> f32 {
            model.filters[filter.index].cells.iter().map(|cell| cell[CHANNELS - 1]).sum()
        };
        let (first_part, padding) = (self.parts.len() as i32, UVec2::from(model.padding).as_ivec2());
        let smallest = model.filters.iter().fold(UVec2::MAX, |least, filter| least.min(filter.size.into())).as_ivec2();
        let (mut first_legal, mut anchor_room) = (-padding, crate::geometry::Area::EVERYWHERE.max);
        let mut bias = component.bias + on_padding(component.root);
        for part in &component.parts {
            let (anchor, stored) = (IVec2::from(part.anchor), self.part_filters.insert(model.oriented(part.filter)));
            bias += on_padding(part.filter);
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

    /// In whole blocks of the multiply.
    fn patches(&self, tuning: &Tuning) -> u32 {
        (self.root_filters.patches + self.part_filters.patches).next_multiple_of(tuning.shapes.product_block[1])
    }

    fn position_bytes(&self) -> u64 {
        (4 * self.components.len() + self.parts.len()) as u64
    }

    fn fits(&self, tuning: &Tuning) -> bool {
        self.components.len() <= CHUNK_COMPONENTS
            && self.parts.len() <= CHUNK_PARTS
            && self.patches(tuning) <= CHUNK_PATCHES
            && weight_bytes(std::slice::from_ref(self), tuning) <= tuning.buffer_bytes
    }
}
