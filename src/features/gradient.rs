//! From photos to the gradients of an atlas, octave by octave. Each piece resizes only the area that it needs.

use std::collections::BTreeMap;

use glam::IVec2;
use smallvec::SmallVec;

use super::AtlasLayout;
use super::level::ImageId;
use super::pieces::Piece;
use super::pixels::{Band, Pages, Plane};
use crate::Result;
use crate::geometry::Area;
use crate::gpu::{Binding, Cost, Kernel, Recorder, Scratch, TaskList, shader_struct};

const HALVED_PIXEL_BYTES: u64 = 8;
/// For a pixel: resizing it from the photo, its gradient, and its share in the halved image.
const OPERATIONS: [u64; 3] = [60, 70, 20];

shader_struct! {
    /// Corners and ends are even on both axes, but for the rows of gradients.
    struct GradientTask {
        /// Of the whole resized image.
        size: IVec2,
        /// In x, the pixels in a stored row.
        source_size: IVec2,
        /// The resized pixels to work on.
        corner: IVec2,
        end: IVec2,
        /// The resized pixels whose gradients are stored.
        gradient_corner: IVec2,
        gradient_end: IVec2,
        first_gradient: i32,
        /// Where pixel (0, 0) would be, were the band to hold it.
        source_origin: i32,
        halved_origin: i32,
        /// 0 where no coarser octave follows.
        halved_stride: i32,
    }
}

pub(super) const GRADIENT: Kernel =
    Kernel::new("gradient", include_str!("../../shaders/gradient.wgsl"), &[GradientTask::LAYOUT]);

/// For each piece that has a photo, and each octave: the pixels that have gradients, and where the first is stored.
pub(super) type Gradients = BTreeMap<(usize, i32), (Area, i32)>;

/// One resized image of a piece.
#[derive(Clone, Copy)]
struct Octave {
    size: IVec2,
    /// Levels that differ only in their cell size share these. It is empty where the piece has no level.
    gradients: Area,
    /// Those, and what the next octave is halved from.
    pixels: Area,
}

/// From the finest.
fn octaves(piece: &Piece) -> SmallVec<[Octave; 6]> {
    let (Some((coarsest, _)), nothing) = (piece.regions.last(), Area::new(IVec2::ZERO, IVec2::ZERO)) else {
        return SmallVec::new();
    };
    let (mut octaves, mut for_next) = (SmallVec::<[Octave; 6]>::new(), None);
    for halvings in (0..=coarsest.image.halvings).rev() {
        let levels = piece.regions.iter().filter(|(level, _)| level.image.halvings == halvings);
        let known_size = levels.clone().next().map(|(level, _)| level.image_size);
        let size = known_size.unwrap_or_else(|| piece.pyramid.image_size(ImageId { halvings, ..coarsest.image }));
        let voters = levels.map(|(level, cells)| {
            let voters = Area::new(cells.min * level.cell, cells.max * level.cell).grown(level.cell + level.cell / 2);
            let inner = voters.intersection(Area::new(IVec2::ONE, size - 1));
            Area::new(inner.min & IVec2::new(!1, !0), (inner.max + IVec2::X) & IVec2::new(!1, !0))
        });
        let gradients = voters.reduce(Area::hull);
        let pixels = gradients.into_iter().chain(for_next).reduce(Area::hull).unwrap_or(nothing);
        let pixels = Area::new(pixels.min & !1, (pixels.max + 1) & !1);
        let read = pixels.grown(1).intersection(Area::new(IVec2::ZERO, size));
        for_next = Some(Area::new(2 * read.min, 2 * read.max));
        octaves.insert(0, Octave { size, gradients: gradients.unwrap_or(nothing), pixels });
    }
    octaves
}

/// Of a piece's largest halved image, at most.
pub(super) fn halved_bytes(piece: &Piece) -> u64 {
    let Some((level, cells)) = piece.regions.last().filter(|(level, _)| level.image.halvings > 0) else { return 0 };
    (cells.count() * (level.cell * level.cell) as u64 * HALVED_PIXEL_BYTES) << (2 * (level.image.halvings - 1))
}

/// Records the passes, which leave the gradients in `Scratch::GradientsOrSpectra`.
pub(super) fn compute(
    recorder: &mut Recorder,
    layout: &AtlasLayout,
    photos: &BTreeMap<usize, Plane>,
) -> Result<Gradients> {
    let pieces = layout.pieces.iter().enumerate().filter(|(_, piece)| photos.contains_key(&piece.image));
    let mut pieces: Vec<_> = pieces.map(|(index, piece)| (index, piece, octaves(piece), None::<Plane>)).collect();
    let (mut gradients, mut count, mut read_photos) = (Gradients::new(), 0, Vec::new());
    for halvings in 0..pieces.iter().map(|(_, _, octaves, _)| octaves.len()).max().unwrap_or(0) {
        // A dispatch cannot read and write one buffer, so octaves take turns between two that are free until later.
        let page = |page: usize| match page {
            0 => [Scratch::HistogramsOrResponses, Scratch::CellsOrScores][halvings % 2],
            more => Scratch::Overflow(2 * more + halvings % 2),
        };
        let (mut pages, mut lists) = (Pages::new(HALVED_PIXEL_BYTES, page), BTreeMap::new());
        let unused_page = recorder.reserve(page(0), HALVED_PIXEL_BYTES)?;
        for (index, piece, octaves, halved) in pieces.iter_mut().filter(|(_, _, octaves, _)| halvings < octaves.len()) {
            let (octave, finer) = (octaves[halvings], halved.take());
            let half = Area::new(octave.pixels.min / 2, octave.pixels.max / 2);
            *halved = (halvings + 1 < octaves.len()).then(|| pages.allocate(recorder, half)).transpose()?;
            let (source, source_height) = match &finer {
                Some(plane) => (plane, octave.size.y),
                None => (&photos[&piece.image], piece.pyramid.size.y),
            };
            let whole = GradientTask {
                size: octave.size,
                source_size: IVec2::new(source.width, source_height),
                corner: octave.pixels.min,
                end: octave.pixels.max,
                gradient_corner: octave.gradients.min,
                gradient_end: octave.gradients.max,
                first_gradient: count,
                halved_stride: halved.as_ref().map_or(0, |plane| plane.width),
                ..Default::default()
            };
            gradients.insert((*index, halvings as i32), (octave.gradients, count));
            count += octave.gradients.count() as i32;

            let mut cost = cost(&octave, finer.is_none(), halved.is_some());
            if finer.is_none() && read_photos.last() != Some(&piece.image) {
                cost.bytes += 3 * piece.pyramid.size.as_u64vec2().element_product();
                read_photos.push(piece.image);
            }
            let targets: SmallVec<[_; 1]> =
                halved.as_ref().map_or([None].into(), |plane| plane.bands.iter().map(Some).collect());
            for (from, to) in source.bands.iter().flat_map(|from| targets.iter().map(move |to| (from, *to))) {
                let task = within_bands(whole, source, from, to);
                let [columns, rows] = recorder.gpu.tuning.shapes.pixel_block;
                let size = Area::new(task.corner, task.end).size().as_uvec2();
                let list = lists.entry((from.page, to.map_or(unused_page, |band| band.page)));
                let threads = size.x.div_ceil(columns) * size.y.div_ceil(rows);
                let own_cost = if threads > 0 { std::mem::take(&mut cost) } else { Cost::default() };
                list.or_insert_with(|| TaskList::new(&recorder.gpu)).push(task, threads, own_cost);
            }
        }
        let output = recorder.reserve(Scratch::GradientsOrSpectra, 4 * count.max(2) as u64)?;
        for ((from, to), list) in lists {
            let kernel = GRADIENT.variant((halvings > 0).into());
            recorder.dispatch_tasks(&kernel, &list, 1, &[from, output, to].map(Binding::whole))?;
        }
    }
    Ok(gradients)
}

/// The rows of a task that read one band of its source and write one band of the halved image.
fn within_bands(whole: GradientTask, source: &Plane, from: &Band, to: Option<&Band>) -> GradientTask {
    // The first even row whose upper neighbour starts at or after a row of the source.
    let row_at = |row: i32| ((row as u64 * whole.size.y as u64).div_ceil(whole.source_size.y as u64) as i32 + 2) & !1;
    let is_at = |end: Option<&Band>| end.is_some_and(|band| band.rows == from.rows);
    let first = if is_at(source.bands.first()) { 0 } else { row_at(from.rows.start) };
    let end = if is_at(source.bands.last()) { i32::MAX } else { row_at(from.rows.end) };
    let [written, written_end] =
        to.map_or([0, i32::MAX], |band| [2 * band.stored_rows.start, 2 * band.stored_rows.end]);
    GradientTask {
        corner: whole.corner.with_y(whole.corner.y.max(first).max(written)),
        end: whole.end.with_y(whole.end.y.min(end).min(written_end)),
        source_origin: from.origin,
        halved_origin: to.map_or(0, |band| band.origin),
        ..whole
    }
}

/// Without reading the photo, which an image's pieces share.
fn cost(octave: &Octave, resizes: bool, halves: bool) -> Cost {
    let [resizing, gradient, halving] = OPERATIONS;
    let source = if resizes { Cost::new(resizing, 0) } else { Cost::new(0, HALVED_PIXEL_BYTES) };
    let halved = Cost::new(halving, HALVED_PIXEL_BYTES / 4) * halves.into();
    (source + halved) * octave.pixels.count() + Cost::new(gradient, 4) * octave.gradients.count()
}
