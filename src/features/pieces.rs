//! Cuts one pyramid into pieces that fit the device's buffers. The cut does not depend on the rest of the batch.

use glam::IVec2;
use smallvec::SmallVec;

use super::Request;
use super::level::{Level, Pyramid};
use crate::geometry::Area;
use crate::{Error, Result};

/// Levels of one chain that must share an atlas. Over an image's pieces, each root position occurs once.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    /// Its image's place in the batch, and its own among that image's pieces.
    pub image: usize,
    pub index: usize,
    /// Its part of the root positions that the image's request asks for.
    pub share: f32,
    /// The most that it takes in any one buffer.
    pub bytes: u64,
    pub(super) pyramid: Pyramid,
    /// Consecutive octaves from fine to coarse. With `parts`, the first has no roots.
    pub(super) regions: SmallVec<[(Level, Area); 6]>,
    pub(super) parts: bool,
    pub(super) positions: Area,
}

impl Piece {
    fn new(pyramid: Pyramid, request: &Request, regions: impl Iterator<Item = (Level, Area)>, positions: Area) -> Self {
        let (regions, parts): (SmallVec<_>, _) = (regions.collect(), request.parts);
        let bytes = |(index, (level, area)): (usize, &(Level, Area))| {
            request.bytes(area.size(), level.cell, index > 0 || !parts)
        };
        let bytes = regions.iter().enumerate().map(bytes).sum();
        Self { image: 0, index: 0, share: 0.0, bytes, pyramid, regions, parts, positions }
    }

    /// Roughly, and at least 1.
    fn root_positions(&self) -> f32 {
        let roots = &self.regions[usize::from(self.parts)..];
        roots.iter().map(|(_, area)| area.intersection(self.positions).count()).sum::<u64>().max(1) as f32
    }
}

/// Each piece takes at most `budget` bytes.
pub(super) fn cut(pyramid: Pyramid, request: &Request, budget: u64) -> Result<Vec<Piece>> {
    let (levels, mut pieces) = (request.levels.start..request.levels.end.min(pyramid.end_level()), Vec::new());
    for chain in 0..pyramid.interval {
        let indices = levels.clone().filter(|index| index.rem_euclid(pyramid.interval) == chain);
        let roots: Vec<Level> =
            indices.map(|index| pyramid.level(index)).filter(|level| !level.feature_area().is_empty()).collect();
        cut_chain(pyramid, request, &roots, budget, &mut pieces)?;
    }
    pieces.iter_mut().enumerate().for_each(|(index, piece)| piece.index = index);
    share_out(pieces.iter_mut().collect());
    Ok(pieces)
}

/// Sets the shares of all of an image's pieces.
pub(super) fn share_out(pieces: Vec<&mut Piece>) {
    let total: f32 = pieces.iter().map(|piece| piece.root_positions()).sum();
    pieces.into_iter().for_each(|piece| piece.share = piece.root_positions() / total);
}

/// Divides a chain's finest root levels, until the rest fits as one piece. Selected areas are pieces of their own.
fn cut_chain(pyramid: Pyramid, request: &Request, roots: &[Level], budget: u64, pieces: &mut Vec<Piece>) -> Result<()> {
    for (index, root) in roots.iter().enumerate() {
        let finer = request.parts.then(|| pyramid.level(root.index - pyramid.interval));
        let piece = |positions: Area, in_whole_tiles: bool| {
            let needed = request.cells_for(positions);
            let wanted = finer.map(|level| (level, Area::new(2 * needed.min, 2 * needed.max)));
            let regions = wanted.into_iter().chain([(*root, needed)]).map(|(level, area)| {
                let area = if in_whole_tiles { request.tiling.whole_tiles(&level, area) } else { area };
                (level, area.intersection(level.feature_area()))
            });
            let piece = Piece::new(pyramid, request, regions, positions);
            (!positions.is_empty() && piece.regions.iter().all(|(_, area)| !area.is_empty())).then_some(piece)
        };
        if !request.chains.has(root.index, request.interval) {
            for &(_, area) in request.areas.iter().filter(|(level, _)| *level == root.index) {
                match piece(area, false) {
                    Some(whole) if whole.bytes > budget => {
                        let blocks = blocks(root, finer, request, budget)?;
                        pieces.extend(blocks.iter().filter_map(|block| piece(block.intersection(area), false)));
                    }
                    whole => pieces.extend(whole),
                }
            }
            continue;
        }
        let regions = finer.iter().chain(&roots[index..]).map(|level| (*level, level.feature_area()));
        let rest = Piece::new(pyramid, request, regions, Area::EVERYWHERE);
        if rest.bytes <= budget {
            pieces.push(rest);
            break;
        }
        pieces.extend(blocks(root, finer, request, budget)?.into_iter().filter_map(|block| piece(block, true)));
    }
    Ok(())
}

/// Equal areas of root positions that cover a level and its padding.
fn blocks(root: &Level, finer: Option<Level>, request: &Request, budget: u64) -> Result<Vec<Area>> {
    const SMALLEST_SIDE: i32 = 4;
    let cost = |side: i32| {
        let size = |scale: i32| scale * (side + request.reach[0] + request.reach[1]) + 2 * (request.tiling.step - 1);
        request.bytes(size(1), root.cell, true) + finer.map_or(0, |level| request.bytes(size(2), level.cell, false))
    };
    Error::check_limit("bytes in one GPU buffer", cost(SMALLEST_SIDE), budget)?;
    let side = (SMALLEST_SIDE..).take_while(|&side| cost(side) <= budget).last().unwrap_or(SMALLEST_SIDE);
    let counts = (root.grid + side - 1) / side;
    let edge = |block: IVec2| {
        let inner = IVec2::select(block.cmpeq(counts), Area::EVERYWHERE.max, block * root.grid / counts);
        IVec2::select(block.cmpeq(IVec2::ZERO), Area::EVERYWHERE.min, inner)
    };
    Ok(Area::new(IVec2::ZERO, counts).positions().map(|block| Area::new(edge(block), edge(block + 1))).collect())
}
