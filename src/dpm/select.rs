//! Lists the best windows of a section's maps. Each query has a quota on each piece of a pyramid, so the list's size is
//! known beforehand, and nothing is searched twice.

use std::ops::Range;

use glam::IVec2;

use super::hit_list::{HitList, Origin};
use super::loaded::WindowEntry;
use super::query::QueryEntry;
use super::score::{Maps, Scored};
use super::{Query, kernel};
use crate::Result;
use crate::features::{AtlasLayout, Pyramid};
use crate::gpu::{Binding, Cost, Gpu, Kernel, Layout, Recorder, Scratch, TaskList, shader_struct};

/// Four words and a histogram (see `tallies.wgsl`).
pub(super) const TALLY_WORDS: u32 = 512;
/// However small a piece's share, it may list this many windows.
const LEAST_QUOTA: u64 = 256;
/// For each window.
const OPERATIONS: u64 = 8;

shader_struct! {
    /// One query on one scan.
    struct SelectTask {
        origin: IVec2,
        size: IVec2,
        /// Of the origin, in each map.
        first_position: i32,
        stride: i32,
        cell_pixels: f32,
        query: u32,
        /// Among the section's.
        tally: u32,
        /// Among the list's origins.
        index: u32,
        /// Among the section's.
        first_component: i32,
        end_component: i32,
    }
}

shader_struct! {
    struct Quota {
        hits: u32,
        /// The positions, if each is to keep its best window where the quota has ample room for that.
        reserve: u32,
        margin: f32,
    }
}

shader_struct! {
    struct SelectParameters {
        /// Among the model's.
        first_component: i32,
        /// The size of one map.
        positions: i32,
        /// In words of the maps.
        first_placement: u32,
        /// In words of the list.
        first_tally: u32,
        tallies: u32,
        /// The hits that the list has room for, and the size of one.
        capacity: u32,
        hit_words: u32,
    }
}

const STRUCTS: &[Layout] =
    &[SelectTask::LAYOUT, SelectParameters::LAYOUT, WindowEntry::LAYOUT, QueryEntry::LAYOUT, Quota::LAYOUT];
pub(super) const SELECT: Kernel = kernel("select", include_str!("../../shaders/select.wgsl"), STRUCTS);
pub(super) const QUOTA: Kernel = kernel("quota", include_str!("../../shaders/quota.wgsl"), STRUCTS);

/// The queries of one target on one section's maps.
pub(super) struct Selector {
    tasks: TaskList<SelectTask>,
    queries: Vec<QueryEntry>,
    numbers: Vec<f32>,
    /// One for each tally, with the index of its piece.
    pub quotas: Vec<(usize, Quota)>,
}

impl Selector {
    /// `queries` are each image's. What is needed to understand the hits is added to `origins`.
    pub fn plan(
        gpu: &Gpu,
        (maps, layout): (&Maps, &AtlasLayout),
        (target, queries): (usize, &[Vec<Query>]),
        origins: &mut Vec<Origin>,
    ) -> Self {
        let mut own = Self { tasks: TaskList::new(gpu), queries: Vec::new(), numbers: Vec::new(), quotas: Vec::new() };
        let piece_of = |scan: &Scored| layout.regions[scan.region].piece;
        for scans in maps.scans.chunk_by(|a, b| layout.image_of(a.region) == layout.image_of(b.region)) {
            let image = layout.image_of(scans[0].region);
            for (number, query) in queries[image].iter().enumerate() {
                for scans in scans.chunk_by(|a, b| piece_of(a) == piece_of(b)) {
                    let (piece, mut positions, mut windows) = (&layout.pieces[piece_of(&scans[0])], 0, 0);
                    for scan in scans {
                        let level = layout.regions[scan.region].level.index;
                        let cell_pixels = Pyramid::cell_pixels(level, maps.model.model.interval);
                        let origin = Origin { target, image, query: number, piece: piece.index, level, cell_pixels };
                        let count = own.add_task(maps, scan, query, origin, origins);
                        (positions, windows) = (positions + count, windows + count * scan.components.len() as u64);
                    }
                    own.quotas.extend(
                        (positions > 0)
                            .then(|| (piece_of(&scans[0]), quota(maps, query, [positions, windows], piece.share))),
                    );
                }
                own.queries.push(query.encode(&mut own.numbers));
            }
        }
        own
    }

    /// For the query and the quota that will be added next. It gives the number of positions.
    fn add_task(
        &mut self,
        maps: &Maps,
        scan: &Scored,
        query: &Query,
        origin: Origin,
        origins: &mut Vec<Origin>,
    ) -> u64 {
        let (windows, stride) = (&maps.section.windows[scan.components.clone()], scan.stride);
        let area =
            scan.area.intersection(query.positions(windows.iter().map(|window| window.size), origin.cell_pixels));
        if area.is_empty() {
            return 0;
        }
        let task = SelectTask {
            origin: area.min,
            size: area.size(),
            first_position: scan.first_position + (area.min - scan.area.min).dot(IVec2::new(1, stride)),
            stride,
            cell_pixels: origin.cell_pixels,
            query: self.queries.len() as u32,
            tally: self.quotas.len() as u32,
            index: origins.len() as u32,
            first_component: scan.components.start as i32,
            end_component: scan.components.end as i32,
        };
        origins.push(origin);
        self.tasks.push(task, area.count() as u32, Cost::new(OPERATIONS, 4) * (area.count() * windows.len() as u64));
        area.count()
    }

    /// Many dispatches may read the queries, so they go up once, in the place of the responses.
    fn upload_queries(&self, recorder: &mut Recorder) -> Result<[Binding<'static>; 2]> {
        let (mut bytes, numbers) =
            (bytemuck::cast_slice::<_, u8>(&self.queries).to_vec(), bytemuck::cast_slice(&self.numbers));
        let split = bytes.len().next_power_of_two().max(4 << 10);
        bytes.resize(split, 0);
        bytes.extend_from_slice(numbers);
        let (split, end) = (split as u64, (split + numbers.len().next_power_of_two().max(4)) as u64);
        let memory = recorder.reserve(Scratch::HistogramsOrResponses, end)?;
        recorder.upload(&bytes, memory, 0)?;
        Ok([0..split, split..end].map(|bytes| Binding::slice(memory, bytes)))
    }

    /// Records the passes that append to the list. `tallies` are this selector's among the list's.
    pub fn select(&self, recorder: &mut Recorder, maps: &Maps, list: &HitList, tallies: Range<u32>) -> Result<()> {
        let parameters = SelectParameters {
            first_component: maps.section.first_component as i32,
            positions: maps.positions as i32,
            first_placement: (maps.first_placement() / 4) as u32,
            first_tally: list.first_tally() + tallies.start * TALLY_WORDS,
            tallies: tallies.len() as u32,
            capacity: list.capacity,
            hit_words: list.hit_words,
        };
        let (parameters, list) = (Binding::value(&parameters), Binding::whole(list.buffer()));
        let [queries, numbers] = self.upload_queries(recorder)?;
        let bindings = [
            parameters.clone(),
            Binding::array(&maps.section.windows),
            queries,
            numbers,
            Binding::whole(maps.memory),
            list.clone(),
        ];
        recorder.dispatch_tasks(&SELECT, &self.tasks, 1, &bindings)?;
        let quotas: Vec<Quota> = self.quotas.iter().map(|&(_, quota)| quota).collect();
        let groups = (quotas.len() as u32).div_ceil(recorder.gpu.tuning.lanes);
        let cost = Cost::new(1, 4) * (quotas.len() as u64 * u64::from(TALLY_WORDS));
        recorder.dispatch(&QUOTA, [groups, 1], cost, &[parameters, Binding::array(&quotas), list])?;
        recorder.dispatch_tasks(&SELECT.variant(1), &self.tasks, 1, &bindings)
    }
}

/// For a query that has so many positions and windows on a piece with this share of its image.
fn quota(maps: &Maps, query: &Query, [positions, windows]: [u64; 2], piece_share: f32) -> Quota {
    let components = maps.section.windows.len();
    let share = piece_share * components as f32 / maps.model.model.components.len() as f32;
    let candidates = if query.each_component { windows } else { positions };
    Quota {
        hits: candidates.min(LEAST_QUOTA.max((query.most as f32 * share) as u64)) as u32,
        reserve: if query.each_component && query.margin.is_none() { positions as u32 } else { 0 },
        margin: query.shader_margin(),
    }
}
