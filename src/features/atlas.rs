//! Packs the pieces of a batch's pyramids into atlases.

use std::ops::Range;

use super::level::{Level, Pyramid};
use super::pieces::{Piece, cut};
use super::{Input, gradient};
use crate::Result;
use crate::geometry::Area;

/// The cells of all or some of one level, stored row by row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region {
    pub level: Level,
    pub area: Area,
    pub first_cell: u32,
    /// The index among the atlas's pieces.
    pub piece: usize,
}

/// Root positions that an atlas holds all the features for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scan {
    pub positions: Area,
    /// Indices of regions.
    pub roots: usize,
    pub parts: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct AtlasLayout {
    /// In the order of the batch. Regions, scans and cells follow it too.
    pub pieces: Vec<Piece>,
    pub regions: Vec<Region>,
    pub scans: Vec<Scan>,
    pub cells: u32,
}

impl Region {
    /// Its place among the atlas's cells.
    pub fn cells(&self) -> Range<usize> {
        self.first_cell as usize..self.first_cell as usize + self.area.count() as usize
    }
}

impl AtlasLayout {
    /// The place in the batch of a region's image.
    pub fn image_of(&self, region: usize) -> usize {
        self.pieces[self.regions[region].piece].image
    }

    pub(super) fn regions_of(&self, piece: usize) -> Range<usize> {
        let end_of = |end: usize| self.regions.partition_point(|region| region.piece < end);
        end_of(piece)..end_of(piece + 1)
    }

    fn push(&mut self, piece: Piece) {
        for (octave, &(level, area)) in piece.regions.iter().enumerate() {
            let roots = self.regions.len();
            self.regions.push(Region { level, area, first_cell: self.cells, piece: self.pieces.len() });
            self.cells += area.count() as u32;
            if octave > 0 || !piece.parts {
                self.scans.push(Scan { positions: piece.positions, roots, parts: piece.parts.then(|| roots - 1) });
            }
        }
        self.pieces.push(piece);
    }
}

/// An image is divided between atlases as it would be alone, so its results do not depend on its batch.
pub(crate) fn plan(batch: &[Input], buffer_bytes: u64) -> Result<Vec<AtlasLayout>> {
    // The search rounds its buffers up to whole blocks of tiles.
    let budget = buffer_bytes.saturating_sub((buffer_bytes / 4).min(2 << 20));
    let weight = |piece: &Piece| piece.bytes.max(gradient::halved_bytes(piece));
    let (mut atlases, mut free) = (Vec::<AtlasLayout>::new(), 0);
    for (image, input) in batch.iter().enumerate() {
        let pieces = match input {
            Input::Kept(pyramid) => pyramid.pieces().cloned().collect(),
            Input::Pixels(source, request) => {
                let size = source.size();
                crate::pixels::check_image_size(size.x, size.y)?;
                cut(Pyramid::new(size.into(), request.interval), request, budget)?
            }
        };
        let weights: Vec<u64> = pieces.iter().map(weight).collect();
        if weights.iter().sum::<u64>() > free {
            free = 0;
        }
        for (piece, weight) in pieces.into_iter().zip(weights) {
            if weight > free {
                atlases.push(AtlasLayout::default());
                free = budget;
            }
            free = free.saturating_sub(weight);
            if let Some(atlas) = atlases.last_mut() {
                atlas.push(Piece { image, ..piece });
            }
        }
    }
    Ok(atlases)
}
