//! A model as the GPU needs it: cut into chunks of components, each with its tables and filter spectra.

use std::ops::Range;

use glam::{IVec2, UVec2};

use super::convolve::SPECTRUM_BYTES;
use super::spectrum::{FilterSet, PatchBank};
use super::{CHUNK_COMPONENTS, CHUNK_PARTS, PATCH, REACH, STEP};
use crate::Result;
use crate::features::{Request, Selection};
use crate::gpu::{Gpu, shader_struct};
use crate::model::{CHANNELS, Component, FilterRef, Model};

/// Up to this many patches, responses take no more memory than the tiles' spectra.
const CHUNK_PATCHES: u32 = 64;

shader_struct! {
    struct ComponentEntry {
        size: IVec2,
        first_patch: i32,
        first_part: i32,
        end_part: i32,
        bias: f32,
        finest_bias: f32,
        unused: u32,
    }
}

shader_struct! {
    struct PartEntry {
        deformation: [f32; 4],
        anchor: IVec2,
        size: IVec2,
        first_patch: i32,
        unused: i32,
        unused_too: IVec2,
    }
}

/// Components that are scored together.
pub(super) struct Chunk {
    pub first_component: usize,
    pub components: Vec<ComponentEntry>,
    pub parts: Vec<PartEntry>,
    pub root_bank: PatchBank,
    pub part_bank: PatchBank,
}

pub(crate) struct LoadedModel {
    pub model: Model,
    pub(super) chunks: Vec<Chunk>,
    /// The least width and the least height among the filters.
    pub(super) smallest_filter: IVec2,
}

impl LoadedModel {
    pub fn new(gpu: &Gpu, model: Model) -> Result<Self> {
        model.validate()?;
        let (mut chunks, mut open) = (Vec::new(), ChunkBuilder::default());
        for (index, component) in model.components.iter().enumerate() {
            let mut larger = open.clone();
            larger.add(&model, component);
            if larger.is_overfull() && !open.components.is_empty() {
                chunks.push(open.finish(gpu)?);
                larger = ChunkBuilder { first_component: index, ..Default::default() };
                larger.add(&model, component);
            }
            open = larger;
        }
        chunks.push(open.finish(gpu)?);
        let smallest_filter = model.filters.iter().fold(UVec2::MAX, |least, filter| least.min(filter.size.into()));
        Ok(Self { model, chunks, smallest_filter: smallest_filter.as_ivec2() })
    }

    pub(super) fn padding(&self) -> IVec2 {
        UVec2::from(self.model.padding).as_ivec2()
    }

    pub(super) fn most_parts(&self) -> usize {
        self.model.components.iter().map(|component| component.parts.len()).max().unwrap_or(0)
    }

    /// What a pyramid must provide for a search with roots on `levels`.
    pub fn request(&self, levels: Range<i32>) -> Request {
        // In part cells, which are half a root cell.
        let (mut before, mut after, mut maps) = (IVec2::splat(REACH), IVec2::ZERO, 0);
        for chunk in &self.chunks {
            after = chunk.components.iter().fold(after, |most, root| most.max(2 * root.size));
            for part in &chunk.parts {
                before = before.max(REACH - part.anchor);
                after = after.max(REACH + part.anchor + part.size);
            }
            maps = maps.max(chunk.parts.len() as u32).max(chunk.root_bank.patches + chunk.part_bank.patches);
        }
        Request {
            levels,
            parts: self.most_parts() > 0,
            ..request(self.model.interval, [before, after], self.padding(), maps)
        }
    }
}

/// A request for all levels that serves any model whose roots and padding are at most `largest`, and whose parts are
/// single patches that touch their root.
pub(crate) fn request_for_any(interval: u32, largest: IVec2) -> Request {
    let outside = PATCH + REACH;
    request(interval, [IVec2::splat(outside), 2 * largest + outside], largest, CHUNK_PARTS as u32)
}

/// `reach` is in part cells, and `maps` is the most maps of responses or scores in one buffer.
fn request(interval: u32, reach: [IVec2; 2], padding: IVec2, maps: u32) -> Request {
    Request {
        interval,
        levels: 0..i32::MAX,
        selection: Selection::All,
        parts: true,
        reach: reach.map(|cells| cells / 2 + 1),
        margin: (STEP + PATCH - 2).max(2 * padding.max_element() + 2),
        cell_bytes: SPECTRUM_BYTES.div_ceil((STEP * STEP) as u64).max(4 * u64::from(maps)),
    }
}

#[derive(Clone, Default)]
struct ChunkBuilder {
    first_component: usize,
    components: Vec<ComponentEntry>,
    parts: Vec<PartEntry>,
    root_filters: FilterSet,
    part_filters: FilterSet,
}

impl ChunkBuilder {
    fn add(&mut self, model: &Model, component: &Component) {
        // The passes see the padding channel less 1, so each filter's answer to pure padding goes into the bias.
        let on_padding = |filter: FilterRef| -> f32 {
            model.filters[filter.index].cells.iter().map(|cell| cell[CHANNELS - 1]).sum()
        };
        let first_part = self.parts.len() as i32;
        let mut bias = component.bias + on_padding(component.root);
        for part in &component.parts {
            bias += on_padding(part.filter);
            self.parts.push(PartEntry {
                deformation: part.deformation,
                anchor: part.anchor.into(),
                size: model.size_of(part.filter),
                first_patch: self.part_filters.insert(model.oriented(part.filter)),
                ..Default::default()
            });
        }
        self.components.push(ComponentEntry {
            size: model.size_of(component.root),
            first_patch: self.root_filters.insert(model.oriented(component.root)),
            first_part,
            end_part: self.parts.len() as i32,
            bias,
            finest_bias: bias + component.finest_octave_bias,
            unused: 0,
        });
    }

    fn is_overfull(&self) -> bool {
        self.components.len() > CHUNK_COMPONENTS
            || self.parts.len() > CHUNK_PARTS
            || self.root_filters.patches.max(self.part_filters.patches) > CHUNK_PATCHES
    }

    fn finish(self, gpu: &Gpu) -> Result<Chunk> {
        Ok(Chunk {
            root_bank: self.root_filters.upload(gpu)?,
            part_bank: self.part_filters.upload(gpu)?,
            first_component: self.first_component,
            components: self.components,
            parts: self.parts,
        })
    }
}
