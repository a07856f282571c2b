//! Runs queries over the sheets of one image, and fetches their hits in one download.

use std::ops::Range;
use std::sync::Arc;

use glam::IVec2;

use super::convolve::{Convolver, Plane, Spectra};
use super::loaded::{Chunk, ComponentEntry, LoadedModel, PartEntry};
use super::query::QueryEntry;
use super::scan::{ScanPlan, ScanTask};
use super::{CONSTANTS, Hit, PLACES, Query, REACH};
use crate::features::{Sheet, SheetLayout};
use crate::gpu::{Binding, Download, Kernel, Layout, Recorder, Scratch, TaskList, shader_struct};
use crate::{Error, Result};

/// Words before the first hit, and before a hit's first part (see `hits.wgsl`).
const LIST_HEADER: usize = 3;
const HIT_HEADER: usize = size_of::<HitHeader>() / 4;
/// The least room for hits, in words.
const LEAST_ROOM: usize = 1 << 15;

shader_struct! {
    struct ChunkParameters {
        padding: IVec2,
        smallest_filter: IVec2,
        components: i32,
        first_component: i32,
        /// The size of one map of scores.
        positions: i32,
        first_query: u32,
        /// Numbers this chunk on this sheet within the search.
        run: u32,
        parts: i32,
    }
}

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct HitHeader {
    run: u32,
    task: u32,
    query: u32,
    component: u32,
    position: IVec2,
    score: f32,
    value: f32,
}

const STRUCTS: &[Layout] = &[
    Plane::LAYOUT,
    ScanTask::LAYOUT,
    ChunkParameters::LAYOUT,
    ComponentEntry::LAYOUT,
    PartEntry::LAYOUT,
    QueryEntry::LAYOUT,
];

const fn kernel(name: &'static str, source: &'static str) -> Kernel {
    Kernel::new(name, source, STRUCTS).with_constants(CONSTANTS)
}

pub(super) const DISTANCE: Kernel = kernel("distance", include_str!("../../shaders/distance.wgsl"));
pub(super) const SCORE: Kernel = kernel("score", include_str!("../../shaders/score.wgsl"));
pub(super) const SELECT: Kernel = kernel("select", include_str!("../../shaders/select.wgsl"));
pub(super) const PLACE: Kernel = kernel("place", include_str!("../../shaders/place.wgsl"));

/// A model, the levels that its roots may lie on, and what to look for.
pub(crate) struct Target<'a> {
    pub model: &'a LoadedModel,
    pub levels: Range<i32>,
    pub queries: Vec<Query>,
    /// Whether hits come with their parts' maps. They are then 80 times as large.
    pub with_maps: bool,
}

/// Keeps the search's working buffers between images.
#[derive(Default)]
pub(crate) struct Searcher {
    convolver: Convolver,
    responses: Scratch,
    part_scores: Scratch,
    scores: Scratch,
    queries: Scratch,
    numbers: Scratch,
    best_values: Scratch,
    hits: Scratch,
    /// Follows the number of hits in recent searches, without maps and with them.
    capacities: [u32; 2],
}

/// One chunk's passes on one sheet: what is needed to understand their hits.
struct Run {
    target: usize,
    sheet: usize,
    layout: Arc<SheetLayout>,
    first_component: usize,
    part_counts: Vec<usize>,
    /// For each task.
    scans: Vec<usize>,
}

/// A search whose passes are being recorded.
pub(crate) struct Search<'a> {
    searcher: &'a mut Searcher,
    targets: &'a [Target<'a>],
    /// Queries, their numbers, their best values, and the hits.
    buffers: [wgpu::Buffer; 4],
    list: ListShape,
    runs: Vec<Run>,
    sheets: usize,
}

#[derive(Clone, Copy)]
struct ListShape {
    capacity: u32,
    /// The largest capacity that the device allows.
    most: u32,
    /// Words in a hit.
    stride: usize,
    with_maps: bool,
}

impl ListShape {
    fn bytes(&self) -> u64 {
        4 * (LIST_HEADER + self.capacity as usize * self.stride) as u64
    }
}

/// A search that the GPU is working on.
pub(crate) struct PendingHits {
    download: Download,
    list: ListShape,
    runs: Vec<Run>,
}

impl Searcher {
    pub fn begin<'a>(&'a mut self, recorder: &mut Recorder, targets: &'a [Target<'a>]) -> Result<Search<'a>> {
        let gpu = &recorder.gpu;
        let mut numbers = Vec::new();
        let all = targets.iter().flat_map(|target| &target.queries);
        let queries: Vec<QueryEntry> = all.map(|query| query.encode(&mut numbers)).collect();
        let with_maps = targets.iter().any(|target| target.with_maps);
        let parts = targets.iter().map(|target| target.model.most_parts()).max().unwrap_or(0);
        let stride = HIT_HEADER + parts * part_words(with_maps);
        let most = ((gpu.tuning.buffer_bytes / 4).saturating_sub(LIST_HEADER as u64) / stride as u64) as u32;
        let capacity = self.capacities[usize::from(with_maps)].max((LEAST_ROOM / stride) as u32).min(most);
        let list = ListShape { capacity, most, stride, with_maps };
        let hits = self.hits.reserve(gpu, list.bytes())?;
        gpu.write(&hits, bytemuck::bytes_of(&[0, list.capacity, stride as u32]))?;
        let best_values = self.best_values.fill(gpu, &vec![0u32; queries.len()])?;
        let buffers = [self.queries.fill(gpu, &queries)?, self.numbers.fill(gpu, &numbers)?, best_values, hits];
        Ok(Search { searcher: self, targets, buffers, list, runs: Vec::new(), sheets: 0 })
    }

    /// Waits for the hits, in the order of `Hit::rank`. `None` means that they did not fit: search again, and they will.
    pub fn collect(&mut self, pending: PendingHits) -> Result<Option<Vec<Hit>>> {
        let PendingHits { download, list, runs } = pending;
        let (count, hits) = download.read(|bytes| {
            let count: u32 = bytemuck::pod_read_unaligned(&bytes[..4]);
            let records = bytes[4 * LIST_HEADER..].chunks_exact(4 * list.stride).take(count as usize);
            (
                count,
                (count <= list.capacity).then(|| records.map(|record| decode(record, &runs, list.with_maps)).collect()),
            )
        })?;
        Error::check_limit("windows above the threshold", count.into(), list.most.into())?;
        let capacity = &mut self.capacities[usize::from(list.with_maps)];
        *capacity = (2 * count).max(*capacity - *capacity / 16);
        let Some(hits): Option<Option<Vec<Hit>>> = hits else { return Ok(None) };
        let mut hits = hits.ok_or_else(|| Error::device("it returned a damaged list of windows"))?;
        hits.sort_unstable_by(Hit::rank);
        Ok(Some(hits))
    }
}

/// A part's placement, and perhaps its map.
fn part_words(with_maps: bool) -> usize {
    1 + if with_maps { PLACES } else { 0 }
}

fn decode(record: &[u8], runs: &[Run], with_maps: bool) -> Option<Hit> {
    let (header, parts) = record.split_at(4 * HIT_HEADER);
    let header: HitHeader = bytemuck::pod_read_unaligned(header);
    let run = runs.get(header.run as usize)?;
    let (scan, part_count) = (*run.scans.get(header.task as usize)?, *run.part_counts.get(header.component as usize)?);
    let parts = parts.as_chunks().0.chunks(part_words(with_maps)).take(part_count);
    let offsets = parts.clone().map(|words| {
        let (index, side) = (i32::from_ne_bytes(words[0]), 2 * REACH + 1);
        REACH - IVec2::new(index % side, index / side)
    });
    Some(Hit {
        target: run.target,
        query: header.query as usize,
        component: run.first_component + header.component as usize,
        level: run.layout.regions[run.layout.scans[scan].roots].level.index,
        position: header.position,
        offsets: offsets.collect(),
        part_maps: parts.flat_map(|words| &words[1..]).copied().map(f32::from_ne_bytes).collect(),
        score: header.score,
        value: header.value,
        sheet: run.sheet,
        scan,
    })
}

impl Search<'_> {
    /// Searches one sheet with every target. Each chunk is a submission of its own, which bounds its duration.
    pub fn scan(&mut self, recorder: &mut Recorder, sheet: &Sheet) -> Result<()> {
        let finest = |Target { model, levels, .. }: &Target| {
            levels.start - if model.most_parts() > 0 { model.model.interval as i32 } else { 0 }
        };
        let (start, end) = (self.targets.iter().map(finest).min(), self.targets.iter().map(|t| t.levels.end).max());
        let spectra = self.searcher.convolver.transform(recorder, sheet, start.unwrap_or(0)..end.unwrap_or(0))?;
        for (index, target) in self.targets.iter().enumerate() {
            for chunk in &target.model.chunks {
                self.scan_chunk(recorder, sheet, &spectra, index, chunk)?;
                recorder.submit()?;
            }
        }
        self.sheets += 1;
        Ok(())
    }

    pub fn finish(self, recorder: &mut Recorder) -> Result<PendingHits> {
        let [.., hits] = &self.buffers;
        Ok(PendingHits { download: recorder.download(hits, self.list.bytes())?, list: self.list, runs: self.runs })
    }

    fn scan_chunk(
        &mut self,
        recorder: &mut Recorder,
        sheet: &Sheet,
        spectra: &Spectra,
        index: usize,
        chunk: &Chunk,
    ) -> Result<()> {
        let (gpu, target, searcher) = (recorder.gpu.clone(), &self.targets[index], &mut *self.searcher);
        let plan = ScanPlan::new(target.model, chunk, &target.levels, &sheet.layout, spectra);
        if plan.tasks.is_empty() {
            return Ok(());
        }
        let responses = searcher.responses.reserve(&gpu, 4 * u64::from(plan.part_responses.end))?;
        searcher.convolver.convolve(recorder, spectra, &chunk.root_bank, &plan.root_responses, &responses)?;
        searcher.convolver.convolve(recorder, spectra, &chunk.part_bank, &plan.part_responses, &responses)?;

        let (mut blocks, mut positions) = (TaskList::new(&gpu), TaskList::new(&gpu));
        for task in &plan.tasks {
            let [across, down] = [0, 1].map(|axis| (task.size[axis] as u32).div_ceil(gpu.tuning.transform_block[axis]));
            blocks.push(*task, across * down * chunk.parts.len() as u32);
            positions.push(*task, task.size.element_product() as u32);
        }
        let parameters = ChunkParameters {
            padding: target.model.padding(),
            smallest_filter: target.model.smallest_filter,
            components: chunk.components.len() as i32,
            first_component: chunk.first_component as i32,
            positions: plan.positions as i32,
            first_query: self.targets[..index].iter().map(|target| target.queries.len() as u32).sum(),
            run: self.runs.len() as u32,
            parts: chunk.parts.len() as i32,
        };
        let map_bytes = 4 * u64::from(plan.positions);
        let part_scores = searcher.part_scores.reserve(&gpu, map_bytes * chunk.parts.len() as u64)?;
        let scores = searcher.scores.reserve(&gpu, map_bytes * chunk.components.len() as u64)?;
        let [responses, part_scores, scores] = [&responses, &part_scores, &scores].map(Binding::Buffer);
        let [queries, numbers, best_values, hits] = self.buffers.each_ref().map(Binding::Buffer);
        let (components, parts) = (Binding::array(&chunk.components), Binding::array(&chunk.parts));
        let parameters = Binding::value(&parameters);

        recorder.dispatch_tasks(&DISTANCE, &blocks, 1, &[parameters, parts, responses, part_scores])?;
        recorder.dispatch_tasks(
            &SCORE,
            &positions,
            1,
            &[parameters, parts, responses, components, part_scores, scores],
        )?;
        let bindings = [parameters, components, queries, numbers, scores, best_values, hits];
        let query_count = target.queries.len() as u32;
        if target.queries.iter().any(|query| query.margin.is_some()) {
            recorder.dispatch_tasks(&SELECT, &positions, query_count, &bindings[..6])?;
        }
        recorder.dispatch_tasks(&SELECT.variant(1), &positions, query_count, &bindings)?;
        let part_counts: Vec<usize> = chunk.components.iter().map(|c| (c.end_part - c.first_part) as usize).collect();
        let bindings = [Binding::array(&plan.tasks), parameters, components, parts, responses, hits];
        let most_parts = part_counts.iter().max().map_or(0, |&most| most as u32);
        recorder.dispatch(
            &PLACE.variant(self.list.with_maps.into()),
            self.list.capacity.div_ceil(gpu.tuning.lanes),
            most_parts,
            &bindings,
        )?;

        self.runs.push(Run {
            target: index,
            sheet: self.sheets,
            layout: sheet.layout.clone(),
            first_component: chunk.first_component,
            part_counts,
            scans: plan.tasks.iter().map(|task| task.scan as usize).collect(),
        });
        Ok(())
    }
}
