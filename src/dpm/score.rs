//! Scores a section's components at their root positions on one atlas.

use std::collections::BTreeMap;
use std::ops::Range;

use glam::{IVec2, UVec2};

use super::chunk::{ComponentEntry, PartEntry};
use super::convolve::{Convolution, Plane};
use super::loaded::{Chunk, LoadedModel, Section};
use super::spectra::Tiles;
use super::{PATCH, REACH, hull, kernel};
use crate::Result;
use crate::features::{AtlasLayout, Scan};
use crate::geometry::Area;
use crate::gpu::{Binding, Cost, Gpu, Kernel, Recorder, Scratch, TaskList, shader_struct};

/// For one part at one root position: two rows are transformed along x, and then one column along y.
const PART_OPERATIONS: u64 = 3 * 2 * (2 * REACH as u64 + 1);

shader_struct! {
    /// A rectangle of root positions on one level.
    struct ScanTask {
        roots: Plane,
        parts: Plane,
        origin: IVec2,
        /// Its width is in whole blocks.
        size: IVec2,
        /// In each map of scores or placements.
        first_position: i32,
        in_finest_octave: u32,
        /// Among the chunk's.
        first_component: i32,
        components: i32,
        /// Of a thread's block.
        block_rows: i32,
        unused: i32,
        unused_too: IVec2,
    }
}

shader_struct! {
    struct ChunkParameters {
        padding: IVec2,
        /// Among the section's.
        first_component: i32,
        /// Of its first part's map, in bytes.
        first_placement: i32,
        /// The size of one map.
        positions: i32,
        unused: i32,
    }
}

pub(super) const SCORE: Kernel = kernel(
    "score",
    include_str!("../../shaders/score.wgsl"),
    &[ScanTask::LAYOUT, Plane::LAYOUT, ChunkParameters::LAYOUT, ComponentEntry::LAYOUT, PartEntry::LAYOUT],
);

/// The scored positions of one scan.
pub(super) struct Scored {
    /// The index of the roots' region.
    pub region: usize,
    pub area: Area,
    /// Among the section's.
    pub components: Range<usize>,
    /// Of the area's corner in each map, and the step to its next row.
    pub first_position: i32,
    pub stride: i32,
    in_finest_octave: bool,
    /// The roots' and the parts'.
    tiles: [Tiles; 2],
}

/// A map of scores for each component of a section, and then a map of placements for each part. A scan fills only those
/// of its own components.
pub(super) struct Maps<'a> {
    pub model: &'a LoadedModel,
    pub section: &'a Section,
    pub memory: Scratch,
    pub scans: Vec<Scored>,
    /// The size of one map.
    pub positions: u32,
    block: UVec2,
}

impl<'a> Maps<'a> {
    pub fn new(gpu: &Gpu, model: &'a LoadedModel, section: &'a Section, memory: Scratch) -> Self {
        Self { model, section, memory, scans: Vec::new(), positions: 0, block: gpu.tuning.shapes.score_block.into() }
    }

    /// Adds those of the scan's positions at which one of the components may lie. Scans with the same components must
    /// have their roots' tiles close together, and their parts' too.
    pub fn add(&mut self, layout: &AtlasLayout, scan: Scan, components: Range<usize>, tiles: [Tiles; 2]) {
        let (model, entries) = (self.model, self.section.chunks.iter().flat_map(|chunk| &chunk.components));
        let legal = entries.take(components.end).skip(components.start).map(|entry| {
            let last = (tiles[0].grid + model.padding() - entry.size).min((tiles[1].grid + entry.anchor_room) >> 1);
            Area::new(entry.first_legal, last + 1)
        });
        let area = legal.reduce(Area::hull).map(|legal| legal.intersection(scan.positions));
        let Some(area) = area.filter(|area| !area.is_empty()) else { return };
        let (stride, first_position) = ((area.size().x as u32).next_multiple_of(self.block.x), self.positions as i32);
        let in_finest_octave =
            layout.regions[scan.roots].level.index < model.model.finest_level() + model.model.interval as i32;
        self.positions += stride * area.size().y as u32;
        let stride = stride as i32;
        self.scans.push(Scored {
            region: scan.roots,
            area,
            components,
            first_position,
            stride,
            in_finest_octave,
            tiles,
        });
    }

    /// Where the placements start, in bytes.
    pub fn first_placement(&self) -> u64 {
        4 * u64::from(self.positions) * self.section.windows.len() as u64
    }

    /// Records the passes that fill the maps from the spectra.
    pub fn fill(&self, recorder: &mut Recorder) -> Result<()> {
        let maps = recorder.reserve(self.memory, u64::from(self.positions) * self.section.position_bytes())?;
        let mut parameters = ChunkParameters {
            padding: self.model.padding(),
            first_placement: self.first_placement() as i32,
            positions: self.positions as i32,
            ..Default::default()
        };
        for chunk in &self.section.chunks {
            let (convolution, list) = self.tasks(&recorder.gpu, chunk, parameters.first_component as usize);
            convolution.run(recorder, &chunk.bank)?;
            let bindings = [
                Binding::value(&parameters),
                Binding::array(&chunk.components),
                Binding::array(&chunk.parts),
                Binding::whole(Convolution::MEMORY),
                Binding::whole(maps),
                Binding::whole(maps),
            ];
            let has_large_parts = chunk.parts.iter().any(|part| part.size.max_element() > PATCH);
            recorder.dispatch_tasks(&SCORE.variant(has_large_parts.into()), &list, 1, &bindings)?;
            parameters.first_component += chunk.components.len() as i32;
            parameters.first_placement += chunk.parts.len() as i32 * parameters.positions;
        }
        Ok(())
    }

    /// For a chunk whose components start at `first` among the section's.
    fn tasks(&self, gpu: &Gpu, chunk: &Chunk, first: usize) -> (Convolution, TaskList<ScanTask>) {
        let mut by_components = BTreeMap::<_, Vec<&Scored>>::new();
        for scan in &self.scans {
            let own = [scan.components.start, scan.components.end]
                .map(|at| at.saturating_sub(first).min(chunk.components.len()));
            if own[0] < own[1] {
                by_components.entry(own).or_default().push(scan);
            }
        }
        let (mut convolution, mut list) = (Convolution::default(), TaskList::new(gpu));
        for ([start, end], scans) in by_components {
            let footprints = &self.model.footprints[self.section.first_component + first..][start..end];
            let earlier_bytes = convolution.response_bytes();
            let products = [0, 1].map(|kind| {
                let tiles = hull(scans.iter().map(|scan| scan.tiles[kind].indices()));
                convolution.add(tiles, hull(footprints.iter().map(|own| own.patches[kind].clone())))
            });
            let mut responses = Cost::new(0, convolution.response_bytes() - earlier_bytes);
            let components = (end - start) as u32;
            let parts = (chunk.components[end - 1].end_part - chunk.components[start].first_part) as u64;
            for scan in scans {
                let size = scan.area.size().with_x(scan.stride).as_uvec2();
                // Blocks are as equal as they can be, and short where a workgroup would have idle threads.
                let across = size.x / self.block.x * components;
                let block_rows = size.y.div_ceil(size.y.div_ceil(self.block.y).max(gpu.tuning.lanes / across));
                let task = ScanTask {
                    roots: products[0].plane(&scan.tiles[0]),
                    parts: products[1].plane(&scan.tiles[1]),
                    origin: scan.area.min,
                    size: size.as_ivec2(),
                    first_position: scan.first_position,
                    in_finest_octave: scan.in_finest_octave.into(),
                    first_component: start as i32,
                    components: components as i32,
                    block_rows: block_rows as i32,
                    ..Default::default()
                };
                let cost = Cost::new(PART_OPERATIONS * parts, 4 * u64::from(components) + parts)
                    * size.element_product().into();
                list.push(task, across * size.y.div_ceil(block_rows), cost + std::mem::take(&mut responses));
            }
        }
        (convolution, list)
    }
}
