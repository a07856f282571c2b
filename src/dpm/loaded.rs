//! A model as the GPU needs it. Its components are convolved and scored in chunks, and selected from in sections.

use std::ops::Range;

use glam::{IVec2, UVec2};

use super::chunk::{CHUNK_PATCHES, ChunkBuilder, ComponentEntry, Footprint, PartEntry, weight_bytes};
use super::convolve::{PatchBank, RESPONSE_BYTES};
use super::spectra::{SPECTRUM_BYTES, tile_counts};
use super::spectrum::weight_table;
use super::{PATCH, REACH, SECTION_COMPONENTS, STEP, Spot, TILING};
use crate::features::{Chains, Request};
use crate::gpu::{Recorder, shader_struct};
use crate::model::{CHANNELS, Filter, StarModel};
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
    /// Of a component's filters together, on average. Scores vary in proportion to it.
    pub weight_norm: f32,
    pub(super) sections: Vec<Section>,
    /// For each component.
    pub(super) footprints: Vec<Footprint>,
}

impl Section {
    /// Among the model's.
    pub fn components(&self) -> Range<usize> {
        self.first_component..self.first_component + self.windows.len()
    }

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
                    && weight_bytes(own) <= tuning.buffer_bytes
            };
            let own;
            (own, rest) = rest.split_at((2..=rest.len()).take_while(|&count| fits(&rest[..count])).last().unwrap_or(1));
            sections.push(upload(recorder, own, first_component)?);
            first_component += own.iter().map(|chunk| chunk.components.len()).sum::<usize>();
        }
        let footprints = chunks.iter().flat_map(|chunk| {
            chunk.footprints.iter().cloned().map(|mut own| {
                let (roots, parts) = (&mut own.patches[0], chunk.part_filters.patches);
                *roots = roots.start + parts..roots.end + parts;
                own
            })
        });
        Ok(Self { weight_norm: weight_norm(&model), model, sections, footprints: footprints.collect() })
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

    /// For a spot's root and for its parts: the tiles, and the patches that each is multiplied with.
    pub fn spot_products(&self, spot: &Spot) -> [[u64; 2]; 2] {
        let footprint = &self.footprints[spot.component];
        let tiles = footprint.corners(spot.area).map(|corners| tile_counts(corners).as_u64vec2().element_product());
        [0, 1].map(|kind| [tiles[kind], footprint.patches[kind].len() as u64])
    }

    /// The most that a spot takes in any one buffer.
    pub(super) fn spot_bytes(&self, section: &Section, spot: &Spot) -> u64 {
        let tiles =
            self.spot_products(spot).map(|[tiles, patches]| (tiles + 1) * SPECTRUM_BYTES.max(patches * RESPONSE_BYTES));
        let positions = (spot.area.size() + IVec2::new(SCORE_COLUMNS, 0)).as_u64vec2().element_product();
        (tiles[0] + tiles[1]).max(positions * section.position_bytes())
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

fn weight_norm(model: &StarModel) -> f32 {
    let energy =
        |filter: &Filter| filter.cells.iter().flat_map(|cell| &cell[..CHANNELS - 1]).map(|w| w * w).sum::<f32>();
    let energies: Vec<f32> = model.filters.iter().map(energy).collect();
    let used = model.components.iter().flat_map(|own| own.parts.iter().map(|part| part.filter).chain([own.root]));
    (used.map(|filter| energies[filter.index]).sum::<f32>() / model.components.len() as f32).sqrt()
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
        chains: Chains::ALL,
        areas: Vec::new(),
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
    let (weights, mut start) = (recorder.gpu.buffer(weight_bytes(builders))?, 0);
    let mut section = Section { first_component, chunks: Vec::new(), windows: Vec::new() };
    for builder @ ChunkBuilder { components, parts, root_filters, part_filters, .. } in builders {
        let (patches, part_patches, earlier) = (builder.patches(), part_filters.patches, section.parts() as i32);
        let table = weight_table([part_filters, root_filters], &tuning);
        recorder.upload(bytemuck::cast_slice(&table), &weights, start)?;
        let bank = PatchBank { patches, weights: weights.clone(), start };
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
