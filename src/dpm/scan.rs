//! Which root positions a chunk is scored at on one sheet, and where its responses lie.

use std::ops::Range;

use glam::IVec2;

use super::convolve::{Plane, ResponseBlock, Spectra};
use super::loaded::{Chunk, ComponentEntry, LoadedModel};
use crate::features::{Pyramid, SheetLayout};
use crate::geometry::Area;
use crate::gpu::shader_struct;

shader_struct! {
    /// A rectangle of root positions on one level.
    struct ScanTask {
        roots: Plane,
        parts: Plane,
        origin: IVec2,
        size: IVec2,
        /// In each map of scores.
        first_position: i32,
        in_finest_octave: u32,
        cell_pixels: f32,
        /// The index among the sheet's scans.
        scan: u32,
    }
}

pub(super) struct ScanPlan {
    pub tasks: Vec<ScanTask>,
    /// The size of one map of scores.
    pub positions: u32,
    pub root_responses: ResponseBlock,
    pub part_responses: ResponseBlock,
}

impl ScanPlan {
    pub fn new(
        loaded: &LoadedModel,
        chunk: &Chunk,
        levels: &Range<i32>,
        layout: &SheetLayout,
        spectra: &Spectra,
    ) -> Self {
        let (model, regions) = (&loaded.model, &layout.regions);
        let scans =
            || layout.scans.iter().enumerate().filter(|(_, scan)| levels.contains(&regions[scan.roots].level.index));
        // Regions are sorted by level, so those that a bank needs lie together.
        let root_responses = spectra.block(span(scans().map(|(_, scan)| scan.roots)), &chunk.root_bank, 0);
        let part_regions = span(scans().filter_map(|(_, scan)| scan.parts));
        let part_responses = spectra.block(part_regions, &chunk.part_bank, root_responses.end);

        let (mut tasks, mut positions) = (Vec::new(), 0);
        for (index, scan) in scans() {
            let roots = spectra.plane(&root_responses, scan.roots, &regions[scan.roots]);
            let parts = scan.parts.map(|region| spectra.plane(&part_responses, region, &regions[region]));
            let parts = parts.unwrap_or_default();
            let legal =
                chunk.components.iter().map(|entry| legal_positions(loaded, chunk, entry, roots.grid, parts.grid));
            let legal = legal.map(|area| area.intersection(scan.positions)).filter(|area| !area.is_empty());
            let Some(area) = legal.reduce(Area::hull) else { continue };
            let level = regions[scan.roots].level.index;
            tasks.push(ScanTask {
                roots,
                parts,
                origin: area.min,
                size: area.size(),
                first_position: positions as i32,
                in_finest_octave: (level < model.finest_level() + model.interval as i32).into(),
                cell_pixels: Pyramid::cell_pixels(level, model.interval),
                scan: index as u32,
            });
            positions += area.count() as u32;
        }
        Self { tasks, positions, root_responses, part_responses }
    }
}

fn span(indices: impl Iterator<Item = usize>) -> Range<usize> {
    indices.map(|index| index..index + 1).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0)
}

/// Where the root and all its anchors lie within their padded levels.
fn legal_positions(loaded: &LoadedModel, chunk: &Chunk, entry: &ComponentEntry, grid: IVec2, part_grid: IVec2) -> Area {
    let (padding, two) = (loaded.padding(), IVec2::splat(2));
    let last_anchor = part_grid + padding - loaded.smallest_filter;
    let parts = &chunk.parts[entry.first_part as usize..entry.end_part as usize];
    parts.iter().fold(Area::new(-padding, grid + padding - entry.size + 1), |area, part| {
        let first = (-padding - part.anchor + 1).div_euclid(two);
        area.intersection(Area::new(first, (last_anchor - part.anchor).div_euclid(two) + 1))
    })
}
