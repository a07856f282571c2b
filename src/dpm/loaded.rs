//! A model as the GPU needs it. Its components are convolved and scored in chunks, and selected from in sections.

use std::ops::Range;

use glam::{IVec2, UVec2};

use super::chunk::{CHUNK_PATCHES, ChunkBuilder, ComponentEntry, PartEntry, weight_bytes};
use super::convolve::{PatchBank, SPECTRUM_BYTES};
use super::spectrum::weight_table;
use super::{PATCH, REACH, SECTION_COMPONENTS, STEP, TILING};
use crate::features::{Request, Selection};
use crate::gpu::{Recorder, shader_struct};
use crate::model::StarModel;
use crate::{Error, Result};

/// In one component's parts.
const MAX_PATCHES: u32 = 256;
/// Bounds a section's scores and placements at one root position.
const POSITION_BYTES: u64 = 4 * SECTION_COMPONENTS as u64;
/// The most columns by which the score pass widens a level.
const SCORE_COLUMNS: i32 = 12;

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
    pub model: StarModel,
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
    pub fn new(recorder: &mut Recorder, model: StarModel) -> Result<Self> {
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
