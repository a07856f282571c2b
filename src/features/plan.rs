//! Cuts a pyramid into sheets that fit the device's buffers.

use std::ops::Range;

use glam::IVec2;

use super::level::{ImageId, Level, Pyramid};
use super::resize::PIXEL_BYTES;
use crate::geometry::Area;
use crate::gpu::TaskList;
use crate::{Error, Result};

/// What the search needs from a pyramid.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Request {
    pub interval: u32,
    /// The levels that roots lie on. Those past the pyramid's end are ignored.
    pub levels: Range<i32>,
    pub selection: Selection,
    /// Whether each needs the level an octave finer too.
    pub parts: bool,
    /// How many root cells before and after a root's position its score depends on.
    pub reach: [IVec2; 2],
    /// A region of `w` by `h` cells needs `(w + margin) * (h + margin) * cell_bytes` in the search's largest buffer.
    pub margin: i32,
    pub cell_bytes: u64,
}

/// Which root positions of a request's levels are wanted.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Selection {
    All,
    /// Those on this many levels of each octave, evenly spread.
    Chains(u32),
    /// Those in these areas of these levels. The areas do not overlap.
    Areas(Vec<(i32, Area)>),
}

impl Selection {
    pub fn has_level(&self, level: i32, interval: u32) -> bool {
        match self {
            Self::All => true,
            Self::Chains(count) => level.rem_euclid(interval as i32) as u32 * count % interval < *count,
            Self::Areas(areas) => areas.iter().any(|(own, _)| *own == level),
        }
    }
}

impl Request {
    /// For features that are read as they are, and not searched.
    pub fn features_only(interval: u32, levels: Range<i32>) -> Self {
        // A cell of 8x8 pixels has 256 bytes of gradients.
        Self {
            interval,
            levels,
            selection: Selection::All,
            parts: false,
            reach: [IVec2::splat(2); 2],
            margin: 3,
            cell_bytes: 256,
        }
    }

    /// A request that serves both. They must have the same interval and selection.
    pub fn merged(self, other: Self) -> Self {
        Self {
            interval: self.interval,
            levels: self.levels.start.min(other.levels.start)..self.levels.end.max(other.levels.end),
            selection: self.selection,
            parts: self.parts || other.parts,
            reach: [0, 1].map(|side| self.reach[side].max(other.reach[side])),
            margin: self.margin.max(other.margin),
            cell_bytes: self.cell_bytes.max(other.cell_bytes),
        }
    }

    /// The root cells that the scores at these positions depend on.
    pub fn cells_for(&self, positions: Area) -> Area {
        Area::new(positions.min - self.reach[0], positions.max + self.reach[1])
    }

    fn cost(&self, area: Area) -> u64 {
        (area.size() + self.margin).as_u64vec2().element_product() * self.cell_bytes
    }
}

/// The cells of all or some of one level, stored row by row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region {
    pub level: Level,
    pub area: Area,
    pub first_cell: u32,
    /// Regions of one piece cover the same part of the image.
    pub(super) piece: usize,
}

/// Root positions that a sheet holds all the features for. Over all sheets, each position occurs once.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scan {
    pub positions: Area,
    /// Indices of regions.
    pub roots: usize,
    pub parts: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct SheetLayout {
    /// From fine to coarse.
    pub regions: Vec<Region>,
    pub scans: Vec<Scan>,
    pub cells: u32,
}

/// Chains whose images are in memory together, and the sheets that are made from them.
#[derive(Default)]
pub(super) struct Round {
    /// The smallest image that is needed of each chain.
    pub chains: Vec<ImageId>,
    pub sheets: Vec<SheetLayout>,
}

/// Levels of one chain that must share a sheet.
struct Piece {
    /// Consecutive octaves from fine to coarse. Where parts are needed, the first has no roots.
    regions: Vec<(Level, Area)>,
    positions: Area,
}

impl Piece {
    fn cost(&self, request: &Request) -> u64 {
        self.regions.iter().map(|&(_, area)| request.cost(area)).sum()
    }
}

pub(super) fn plan(pyramid: &Pyramid, request: &Request, buffer_bytes: u64) -> Result<Vec<Round>> {
    // The search rounds its buffers up to whole blocks of tiles.
    let budget = buffer_bytes.saturating_sub(1024 * request.cell_bytes);
    let levels = request.levels.start..request.levels.end.min(pyramid.end_level());
    let mut rounds = Vec::new();
    let (mut chains, mut pieces, mut pixel_bytes) = (Vec::new(), Vec::new(), 0);
    for chain in 0..pyramid.interval {
        let indices = levels.clone().filter(|index| index.rem_euclid(pyramid.interval) == chain);
        let indices = indices.filter(|&index| request.selection.has_level(index, request.interval));
        let roots: Vec<Level> =
            indices.map(|index| pyramid.level(index)).filter(|level| !level.feature_area().is_empty()).collect();
        let Some(coarsest) = roots.last() else { continue };
        let bytes = pyramid.image_size(ImageId { chain, halvings: 0 }).as_u64vec2().element_product() * PIXEL_BYTES;
        if pixel_bytes + bytes > buffer_bytes && !chains.is_empty() {
            rounds.push(Round { chains: std::mem::take(&mut chains), sheets: pack(&pieces, request, budget) });
            (pieces, pixel_bytes) = (Vec::new(), 0);
        }
        pixel_bytes += bytes;
        chains.push(coarsest.image);
        cut_chain(pyramid, request, &roots, budget, &mut pieces)?;
    }
    if !chains.is_empty() {
        rounds.push(Round { chains, sheets: pack(&pieces, request, budget) });
    }
    Ok(rounds)
}

/// Tiles a chain's finest root levels, until the rest fits as one piece. Selected areas are pieces of their own.
fn cut_chain(
    pyramid: &Pyramid,
    request: &Request,
    roots: &[Level],
    budget: u64,
    pieces: &mut Vec<Piece>,
) -> Result<()> {
    for (index, root) in roots.iter().enumerate() {
        let finer = request.parts.then(|| pyramid.level(root.index - pyramid.interval));
        let regions = finer.iter().chain(&roots[index..]).map(|level| (*level, level.feature_area())).collect();
        let rest = Piece { regions, positions: Area::EVERYWHERE };
        let areas: Vec<Area> = match &request.selection {
            Selection::Areas(areas) => {
                areas.iter().filter(|(level, _)| *level == root.index).map(|(_, area)| *area).collect()
            }
            _ if rest.cost(request) > budget => vec![Area::EVERYWHERE],
            _ => {
                pieces.push(rest);
                break;
            }
        };
        let tiles = tiles(root.grid, request, budget)?;
        for positions in areas.iter().flat_map(|area| tiles.iter().map(|tile| tile.intersection(*area))) {
            let needed = request.cells_for(positions);
            let wanted = finer.map(|level| (level, Area::new(2 * needed.min, 2 * needed.max)));
            let regions = wanted.into_iter().chain([(*root, needed)]);
            let regions: Vec<_> =
                regions.map(|(level, area)| (level, area.intersection(level.feature_area()))).collect();
            if !positions.is_empty() && regions.iter().all(|(_, area)| !area.is_empty()) {
                pieces.push(Piece { regions, positions });
            }
        }
    }
    Ok(())
}

/// Equal areas of root positions that cover a level and its padding.
fn tiles(grid: IVec2, request: &Request, budget: u64) -> Result<Vec<Area>> {
    const SMALLEST_SIDE: i32 = 4;
    let cost = |side: i32| {
        let square = |scale: i32| Area::new(IVec2::ZERO, scale * (side + request.reach[0] + request.reach[1]));
        request.cost(square(1)) + if request.parts { request.cost(square(2)) } else { 0 }
    };
    Error::check_limit("bytes in one GPU buffer", cost(SMALLEST_SIDE), budget)?;
    let side = (SMALLEST_SIDE..).take_while(|&side| cost(side) <= budget).last().unwrap_or(SMALLEST_SIDE);
    let counts = (grid + side - 1) / side;
    let edge = |tile: IVec2| {
        let inner = IVec2::select(tile.cmpeq(counts), Area::EVERYWHERE.max, tile * grid / counts);
        IVec2::select(tile.cmpeq(IVec2::ZERO), Area::EVERYWHERE.min, inner)
    };
    let corners = (0..counts.y).flat_map(|y| (0..counts.x).map(move |x| IVec2::new(x, y)));
    Ok(corners.map(|tile| Area::new(edge(tile), edge(tile + 1))).collect())
}

fn pack(pieces: &[Piece], request: &Request, budget: u64) -> Vec<SheetLayout> {
    let (mut sheets, mut first, mut bytes, mut regions) = (Vec::new(), 0, 0, 0);
    for (index, piece) in pieces.iter().enumerate() {
        if bytes + piece.cost(request) > budget || regions + piece.regions.len() > TaskList::<u32>::CAPACITY {
            sheets.push(lay_out(&pieces[first..index], request.parts));
            (first, bytes, regions) = (index, 0, 0);
        }
        bytes += piece.cost(request);
        regions += piece.regions.len();
    }
    sheets.extend((first < pieces.len()).then(|| lay_out(&pieces[first..], request.parts)));
    sheets
}

fn lay_out(pieces: &[Piece], parts: bool) -> SheetLayout {
    let mut layout = SheetLayout::default();
    for (piece, Piece { regions, .. }) in pieces.iter().enumerate() {
        layout.regions.extend(regions.iter().map(|&(level, area)| Region { level, area, first_cell: 0, piece }));
    }
    layout.regions.sort_by_key(|region| region.level.index);
    let mut previous: Vec<Option<usize>> = vec![None; pieces.len()];
    for (index, region) in layout.regions.iter_mut().enumerate() {
        region.first_cell = layout.cells;
        layout.cells += region.area.count() as u32;
        let finer = previous[region.piece].replace(index).filter(|_| parts);
        if finer.is_some() || !parts {
            layout.scans.push(Scan { positions: pieces[region.piece].positions, roots: index, parts: finer });
        }
    }
    layout
}
