//! Scores a section's components at their root positions on one atlas.

use glam::{IVec2, UVec2};

use super::chunk::{ComponentEntry, PartEntry};
use super::convolve::{Plane, RESPONSE_BYTES, Spectra, TileSpans};
use super::loaded::{LoadedModel, Section};
use super::{REACH, kernel};
use crate::Result;
use crate::features::AtlasLayout;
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
        unused: IVec2,
    }
}

shader_struct! {
    struct ChunkParameters {
        padding: IVec2,
        components: i32,
        /// Among the section's.
        first_component: i32,
        /// Of its first part's map, in bytes.
        first_placement: i32,
        /// The size of one map.
        positions: i32,
        /// Of the responses.
        row_stride: i32,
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
    pub task: ScanTask,
}

/// A map of scores for each component of a section, and then a map of placements for each part.
pub(super) struct Maps<'a> {
    pub model: &'a LoadedModel,
    pub section: &'a Section,
    pub scans: Vec<Scored>,
    /// The size of one map.
    pub positions: u32,
    spans: TileSpans,
}

impl<'a> Maps<'a> {
    pub const MEMORY: Scratch = Scratch::CellsOrScores;

    /// `scans` are indices of the atlas's.
    pub fn plan(
        gpu: &Gpu,
        (model, section): (&'a LoadedModel, &'a Section),
        (layout, scans): (&AtlasLayout, &[usize]),
        spectra: &Spectra,
    ) -> Self {
        let all = || scans.iter().map(|&index| layout.scans[index]);
        let part_regions = all().filter_map(|scan| scan.parts).filter(|_| section.parts() > 0);
        let spans = TileSpans { parts: spectra.span(part_regions), roots: spectra.span(all().map(|scan| scan.roots)) };
        // These bound every component's legal positions.
        let components = || section.chunks.iter().flat_map(|chunk| &chunk.components);
        let first = components().fold(IVec2::MAX, |first, entry| first.min(entry.first_legal));
        let smallest = components().fold(IVec2::MAX, |least, entry| least.min(entry.size));
        let anchor_room = components().fold(IVec2::MIN, |most, entry| most.max(entry.anchor_room));
        let (finest, columns) = (model.model.finest_level(), gpu.tuning.shapes.score_block[0]);

        let (mut scored, mut positions) = (Vec::with_capacity(scans.len()), 0);
        for scan in all() {
            let (roots, parts) =
                (spectra.planes[scan.roots], scan.parts.map(|region| spectra.planes[region]).unwrap_or_default());
            let last = (roots.grid + model.padding() - smallest).min((parts.grid + anchor_room) >> 1);
            let area = Area::new(first, last + 1).intersection(scan.positions);
            if area.is_empty() {
                continue;
            }
            let size = area.size().with_x((area.size().x as u32).next_multiple_of(columns) as i32);
            let in_finest_octave =
                (layout.regions[scan.roots].level.index < finest + model.model.interval as i32).into();
            let task = ScanTask {
                roots,
                parts,
                origin: area.min,
                size,
                first_position: positions,
                in_finest_octave,
                unused: IVec2::ZERO,
            };
            scored.push(Scored { region: scan.roots, area, task });
            positions += size.element_product();
        }
        Self { model, section, scans: scored, positions: positions as u32, spans }
    }

    /// Where the placements start, in bytes.
    pub fn first_placement(&self) -> u64 {
        4 * u64::from(self.positions) * self.section.windows.len() as u64
    }

    /// Records the passes that fill the maps. The atlas's cells are lost.
    pub fn fill(&self, recorder: &mut Recorder, spectra: &Spectra) -> Result<()> {
        let maps = recorder.reserve(Self::MEMORY, u64::from(self.positions) * self.section.position_bytes())?;
        let block = UVec2::from(recorder.gpu.tuning.shapes.score_block);
        let mut parameters = ChunkParameters {
            padding: self.model.padding(),
            first_placement: self.first_placement() as i32,
            positions: self.positions as i32,
            row_stride: spectra.row_stride() as i32,
            ..Default::default()
        };
        for chunk in &self.section.chunks {
            spectra.convolve(recorder, &chunk.bank, &self.spans)?;
            let (components, parts) = (chunk.components.len() as u64, chunk.parts.len() as u64);
            let mut responses = Cost::new(0, RESPONSE_BYTES) * chunk.bank.pairings(&self.spans);
            let mut list = TaskList::new(&recorder.gpu);
            for Scored { task, .. } in &self.scans {
                let blocks = ((task.size.as_uvec2() + block - 1) / block).element_product();
                let cost =
                    Cost::new(PART_OPERATIONS * parts, 4 * components + parts) * task.size.element_product() as u64;
                list.push(*task, blocks * components as u32, cost + std::mem::take(&mut responses));
            }
            parameters.components = components as i32;
            let bindings = [
                Binding::value(&parameters),
                Binding::array(&chunk.components),
                Binding::array(&chunk.parts),
                Binding::whole(Scratch::HistogramsOrResponses),
                Binding::whole(maps),
                Binding::whole(maps),
            ];
            recorder.dispatch_tasks(&SCORE, &list, 1, &bindings)?;
            parameters.first_component += components as i32;
            parameters.first_placement += parts as i32 * parameters.positions;
        }
        Ok(())
    }
}
