//! Pyramids that stay on the GPU, and fetching windows of their cells.

use std::ops::Range;

use glam::IVec2;

use super::pieces::{Piece, share_out};
use super::{Atlas, CELL_BYTES, Chains};
use crate::geometry::Area;
use crate::gpu::{Binding, Cost, Download, Kernel, Recorder, Scratch, TaskList, shader_struct};
use crate::model::CHANNELS;
use crate::{Error, Result};

shader_struct! {
    struct GatherTask {
        /// Relative to the region.
        corner: IVec2,
        size: IVec2,
        region_size: IVec2,
        first_cell: i32,
        first_output: i32,
    }
}

pub(super) const GATHER: Kernel =
    Kernel::new("gather", include_str!("../../shaders/gather.wgsl"), &[GatherTask::LAYOUT])
        .with_constants(&[("CHANNELS", CHANNELS as u32)]);

/// One image's features. It can join any batch.
#[derive(Clone, Default)]
pub(crate) struct KeptPyramid {
    /// Each with the buffer that holds its cells, and their place in it.
    pieces: Vec<(Piece, wgpu::Buffer, Range<u64>)>,
}

/// Cells of one level, which may reach into its padding.
#[derive(Clone, Copy)]
pub(crate) struct Window<'a> {
    pub pyramid: &'a KeptPyramid,
    /// The index of a piece that holds them.
    pub piece: usize,
    pub level: i32,
    pub cells: Area,
}

impl KeptPyramid {
    /// Copies an atlas's pieces to the pyramids of their images, which are in the order of the batch.
    pub fn keep(recorder: &mut Recorder, atlas: &Atlas, pyramids: &mut [Self]) -> Result<()> {
        let all: Vec<(usize, &Piece)> = atlas.layout.pieces.iter().enumerate().collect();
        for own in all.chunk_by(|a, b| a.1.image == b.1.image) {
            let (start, end) = (place(atlas, own[0].0).start, place(atlas, own[own.len() - 1].0).end);
            let buffer = recorder.gpu.buffer(end - start)?;
            recorder.copy(atlas.cells, start..end, &buffer, 0);
            for &(index, piece) in own {
                let bytes = place(atlas, index);
                pyramids[piece.image].pieces.push((
                    piece.clone(),
                    buffer.clone(),
                    bytes.start - start..bytes.end - start,
                ));
            }
        }
        Ok(())
    }

    /// It shares their buffers, and its pieces keep their indices.
    pub fn only(&self, chains: Chains) -> Self {
        let is_wanted = |piece: &Piece| chains.has(piece.regions[0].0.index, piece.pyramid.interval as u32);
        let mut pieces: Vec<_> = self.pieces.iter().filter(|(piece, ..)| is_wanted(piece)).cloned().collect();
        share_out(pieces.iter_mut().map(|(piece, ..)| piece).collect());
        Self { pieces }
    }

    fn piece(&self, index: usize) -> &(Piece, wgpu::Buffer, Range<u64>) {
        &self.pieces[self.pieces.partition_point(|(piece, ..)| piece.index < index)]
    }

    pub fn bytes(&self) -> u64 {
        self.pieces.iter().map(|(.., bytes)| bytes.end - bytes.start).sum()
    }

    /// Each region's piece, level and cells.
    pub fn regions(&self) -> impl Iterator<Item = (usize, i32, Area)> {
        self.pieces().flat_map(|piece| piece.regions.iter().map(|(level, area)| (piece.index, level.index, *area)))
    }

    /// A level's cells across and down.
    pub fn grid(&self, level: i32) -> IVec2 {
        self.pieces().next().map_or(IVec2::ZERO, |piece| piece.pyramid.level(level).grid)
    }

    pub(super) fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.pieces.iter().map(|(piece, ..)| piece)
    }

    /// Copies the cells for the atlas's piece with this index into the atlas.
    pub(super) fn restore(&self, recorder: &mut Recorder, atlas: &Atlas, index: usize) {
        let (_, buffer, bytes) = self.piece(atlas.layout.pieces[index].index);
        recorder.copy(buffer, bytes.clone(), atlas.cells, place(atlas, index).start);
    }
}

/// The bytes of a piece's cells in its atlas.
fn place(atlas: &Atlas, piece: usize) -> Range<u64> {
    let regions = &atlas.layout.regions[atlas.layout.regions_of(piece)];
    let [start, end] = [regions[0].cells().start, regions[regions.len() - 1].cells().end];
    start as u64 * CELL_BYTES..end as u64 * CELL_BYTES
}

/// Fetches the windows' cells, one window after the other and each row by row.
pub(crate) fn gather(recorder: &mut Recorder, windows: &[Window]) -> Result<Download<1>> {
    let (mut lists, mut total) = (Vec::<(&wgpu::Buffer, TaskList<GatherTask>)>::new(), 0);
    for Window { pyramid, piece, level, cells } in windows {
        let (piece, buffer, bytes) = pyramid.piece(*piece);
        let octave = piece.regions.iter().position(|(own, _)| own.index == *level);
        let (before, rest) =
            piece.regions.split_at(octave.ok_or_else(|| Error::device("it found a window on no level"))?);
        let task = GatherTask {
            corner: cells.min - rest[0].1.min,
            size: cells.size(),
            region_size: rest[0].1.size(),
            first_cell: (bytes.start / CELL_BYTES + before.iter().map(|(_, area)| area.count()).sum::<u64>()) as i32,
            first_output: total as i32,
        };
        if lists.last().is_none_or(|(last, _)| *last != buffer) {
            lists.push((buffer, TaskList::new(&recorder.gpu)));
        }
        if let Some((_, list)) = lists.last_mut() {
            list.push(task, cells.count() as u32, Cost::new(0, 2 * CELL_BYTES) * cells.count());
        }
        total += cells.count();
    }
    let output = recorder.reserve(Scratch::CellsOrScores, total * CELL_BYTES)?;
    for (buffer, list) in &lists {
        recorder.dispatch_tasks(&GATHER, list, 1, &[Binding::whole(*buffer), Binding::whole(output)])?;
    }
    recorder.download_start(output, total * CELL_BYTES)
}
