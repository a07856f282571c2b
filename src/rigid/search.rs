//! Scores the templates at every position and scale, through the basis that they share.

use glam::{IVec2, Vec2};

use super::cells::{self, CELL_STEPS, CELLS, CellGrid};
use super::pyramid::{PixelLevel, PixelPyramid};
use crate::Result;
use crate::gpu::{Binding, Cost, Download, Kernel, Layout, Recorder, Scratch, TaskList, shader_struct};
use crate::model::Table;
use crate::model::rigid::{BASIS_BLOCK, CELL_CHANNELS, Template, TemplateBank, WINDOW_RADIUS, window_cells};

/// A layer's weights fill a uniform buffer of 64 KiB at most.
const LAYER_VECTORS: u32 = 4096;
/// Of a layer's templates, only the best is kept for each block of 2x2 positions.
const LAYER_TEMPLATES: usize = 64;
/// One template in so many is a scout. It is a prime, so that they fall on all rolls.
const SCOUT_STRIDE: usize = 11;
/// A tile has 8x8 positions in 16 blocks, of which so many are picked for all templates.
const TILE: i32 = 8;
const BLOCKS: u32 = 16;
const PICKS: u32 = 4;
/// The stored value of a filter's response of 1, and of a score of 1.
const RESPONSE_STEPS: u32 = 10;
const SCORE_STEPS: u32 = 4096;
/// Tiles that are searched together. This bounds a dispatch's time and memory.
const CHUNK_TILES: i32 = 1 << 11;
const PADDING: i32 = WINDOW_RADIUS as i32;
const RESPONSES: Scratch = Scratch::HistogramsOrResponses;
const MATCHES: Scratch = Scratch::Products;

shader_struct! {
    /// Rows of tiles on one scale.
    struct SearchBand {
        tiles: IVec2,
        /// That of the first position.
        first_cell: i32,
        stride: i32,
        first_tile: i32,
        /// For the host: a cell's side, and the band's first row of tiles.
        cell: f32,
        first_row: i32,
        unused: i32,
    }
}

shader_struct! {
    struct Product {
        taps: i32,
        /// In a layer.
        outputs: u32,
        /// In the chunk.
        tiles: i32,
        first_layer: i32,
    }
}

const STRUCTS: [Layout; 3] = [SearchBand::LAYOUT, Product::LAYOUT, PixelLevel::LAYOUT];
const CONSTANTS: [(&str, u32); 5] = [
    ("OUTPUTS", BASIS_BLOCK as u32),
    ("PICKS", PICKS),
    ("LAYER_VECTORS", LAYER_VECTORS),
    ("RESPONSE_STEPS", RESPONSE_STEPS),
    ("SCORE_STEPS", SCORE_STEPS),
];
const SOURCE: &str = include_str!("../../shaders/rigid/templates.wgsl");
pub(super) const KERNELS: [Kernel; 3] = [
    Kernel::new("basis", SOURCE, &STRUCTS).with_constants(&CONSTANTS),
    Kernel::new("scouts", SOURCE, &STRUCTS).with_constants(&CONSTANTS).variant(1),
    Kernel::new("templates", SOURCE, &STRUCTS).with_constants(&CONSTANTS).variant(2),
];

/// Columns of a matrix on the GPU, in layers.
struct Weights {
    buffer: wgpu::Buffer,
    layers: u32,
    product: Product,
}

/// The templates of a bank that a range of roll needs.
pub(crate) struct LoadedBank {
    pub templates: Vec<Template>,
    mean: [f32; CELL_CHANNELS],
    basis: Weights,
    scouts: Weights,
    coefficients: Weights,
}

/// A template at a place.
#[derive(Clone, Copy)]
pub(super) struct Match {
    pub score: f32,
    pub template: usize,
    /// The window's middle and a cell's side, in pixels of the pyramid's first level.
    pub middle: Vec2,
    pub cell: f32,
}

/// The best matches of some bands, on their way from the GPU.
pub(super) struct Chunk {
    bands: Vec<SearchBand>,
    words: Download<1>,
}

impl Weights {
    /// Each layer lists its columns of the table.
    fn new(recorder: &mut Recorder, table: &Table, layers: &[Vec<usize>], scale: f32) -> Result<Self> {
        let (taps, mut values) = (table.nrows() / 8, vec![0.0; 4 * LAYER_VECTORS as usize * layers.len()]);
        for (layer, columns) in values.chunks_mut(4 * LAYER_VECTORS as usize).zip(layers) {
            for (output, &column) in columns.iter().enumerate() {
                for (row, weight) in table.column(column).iter().enumerate() {
                    let tap = output / BASIS_BLOCK * taps + row / 8;
                    layer[8 * (tap * BASIS_BLOCK + output % BASIS_BLOCK) + row % 8] = weight * scale;
                }
            }
        }
        let outputs = layers.iter().map(Vec::len).max().unwrap_or(0).next_multiple_of(BASIS_BLOCK) as u32;
        let product = Product { taps: taps as i32, outputs, ..Product::default() };
        Ok(Self { buffer: recorder.filled(&values)?, layers: layers.len() as u32, product })
    }

    /// With `threads` for each tile.
    fn multiply(
        &self,
        recorder: &mut Recorder,
        (kernel, threads): (&Kernel, u32),
        bands: &[SearchBand],
        buffers: &[Binding],
    ) -> Result<()> {
        let (mut tasks, Product { taps, outputs, .. }) = (TaskList::new(&recorder.gpu), self.product);
        for band in bands {
            let threads = threads * band.count() as u32;
            tasks.push(*band, threads, Cost::new(64 * taps as u64 * u64::from(outputs), 96) * threads.into());
        }
        let (tiles, layer_bytes) = (bands.iter().map(SearchBand::count).sum(), 16 * u64::from(LAYER_VECTORS));
        let at_once = if recorder.gpu.tuning.uniform_weights { 1 } else { self.layers };
        for first in (0..self.layers).step_by(at_once as usize) {
            let product = Product { tiles, first_layer: first as i32, ..self.product };
            let weights =
                Binding::slice(&self.buffer, u64::from(first) * layer_bytes..u64::from(first + at_once) * layer_bytes);
            recorder.dispatch_tasks(
                kernel,
                &tasks,
                at_once,
                &[&[Binding::value(&product), weights], buffers].concat(),
            )?;
        }
        Ok(())
    }
}

impl SearchBand {
    fn count(&self) -> i32 {
        self.tiles.element_product()
    }
}

impl LoadedBank {
    pub fn new(recorder: &mut Recorder, bank: &TemplateBank, roll: f32) -> Result<Self> {
        let least = bank.templates.iter().fold(f32::MAX, |least, template| least.min(template.least_roll));
        let needed = |index: &usize| bank.templates[*index].least_roll <= roll.max(least);
        let kept: Vec<usize> = (0..bank.templates.len()).filter(needed).collect();
        let every =
            |first: usize, step: usize| -> Vec<usize> { kept.iter().skip(first).step_by(step).copied().collect() };
        // Neighbours go to different layers, so that each can be the best of its own.
        let count = kept.len().div_ceil(LAYER_TEMPLATES);
        let layers: Vec<Vec<usize>> = (0..count).map(|first| every(first, count)).collect();
        let room = (4 * LAYER_VECTORS as usize / bank.basis.ncols()) / BASIS_BLOCK * BASIS_BLOCK;
        let scouts = every(0, kept.len().div_ceil(LAYER_TEMPLATES).min(SCOUT_STRIDE).max(kept.len().div_ceil(room)));
        let filters: Vec<usize> = (0..bank.basis.ncols()).collect();
        let blocks: Vec<Vec<usize>> = filters.chunks(BASIS_BLOCK).map(Vec::from).collect();
        Ok(Self {
            templates: kept.iter().map(|&index| bank.templates[index]).collect(),
            mean: bank.mean,
            basis: Weights::new(recorder, &bank.basis, &blocks, RESPONSE_STEPS as f32 / CELL_STEPS as f32)?,
            scouts: Weights::new(recorder, &bank.coefficients, &[scouts], 1.0)?,
            coefficients: Weights::new(recorder, &bank.coefficients, &layers, 1.0)?,
        })
    }

    /// Records the search with cells of each of these sides, in pixels of the pyramid's first level.
    pub(super) fn search(&self, recorder: &mut Recorder, pyramid: &PixelPyramid, scales: &[f32]) -> Result<Vec<Chunk>> {
        let tiles = |cell: f32| (pyramid.levels[0].size.as_vec2() / (TILE as f32 * cell)).ceil().as_ivec2();
        let grid = |&cell: &f32| {
            let origin = Vec2::splat((0.5 - PADDING as f32) * cell);
            CellGrid::new(pyramid, cell, cell, origin, TILE * tiles(cell) + 2 * PADDING)
        };
        let mut grids: Vec<CellGrid> = scales.iter().map(grid).collect();
        cells::pool(recorder, pyramid, &mut grids, &self.mean)?;

        let (mut chunks, mut used) = (Vec::<Vec<SearchBand>>::new(), CHUNK_TILES);
        for (grid, &cell) in grids.iter().zip(scales) {
            let (all, stride) = (tiles(cell), grid.size.x);
            let rows = (CHUNK_TILES / all.x).max(1);
            for first_row in (0..all.y).step_by(rows as usize) {
                let tiles = all.with_y(rows.min(all.y - first_row));
                if used + tiles.element_product() > CHUNK_TILES {
                    chunks.push(Vec::new());
                    used = 0;
                }
                let first_cell = grid.first + (TILE * first_row + PADDING) * stride + PADDING;
                let band = SearchBand { tiles, first_cell, stride, first_tile: used, cell, first_row, unused: 0 };
                chunks.last_mut().into_iter().for_each(|chunk| chunk.push(band));
                used += band.count();
            }
        }
        chunks.into_iter().map(|bands| self.search_chunk(recorder, bands)).collect()
    }

    fn search_chunk(&self, recorder: &mut Recorder, bands: Vec<SearchBand>) -> Result<Chunk> {
        let (tiles, filters) = (
            bands.iter().map(SearchBand::count).sum::<i32>() as u64,
            BASIS_BLOCK as u64 * u64::from(self.basis.layers),
        );
        let responses = Binding::whole(recorder.reserve(RESPONSES, tiles * (TILE * TILE) as u64 * filters)?);
        let window: Vec<[i32; 4]> = window_cells().map(|cell| [cell.x, cell.y, 0, 0]).collect();
        let buffers = [Binding::whole(CELLS), responses.clone(), Binding::array(&window)];
        self.basis.multiply(recorder, (&KERNELS[0], BLOCKS), &bands, &buffers)?;
        let [start, end] =
            [BLOCKS, BLOCKS + PICKS * self.coefficients.layers].map(|words| 4 * tiles * u64::from(words));
        let buffers = [responses, Binding::whole(recorder.reserve(MATCHES, end)?)];
        self.scouts.multiply(recorder, (&KERNELS[1], BLOCKS), &bands, &buffers)?;
        self.coefficients.multiply(recorder, (&KERNELS[2], PICKS), &bands, &buffers)?;
        Ok(Chunk { bands, words: recorder.download([(MATCHES.into(), start..end)])? })
    }

    /// Up to `count` of a chunk's best matches, in no order.
    pub(super) async fn matches(&self, Chunk { bands, words }: Chunk, count: usize) -> Result<Vec<Match>> {
        let (words, layers) = (words.values::<u32>().await?, self.coefficients.layers as usize);
        let (plane, mut ranked) = (words.len() / layers, words.into_iter().zip(0..).collect::<Vec<(u32, usize)>>());
        if ranked.len() > count {
            ranked.select_nth_unstable_by(count, |a, b| b.cmp(a));
            ranked.truncate(count);
        }
        let decode = |(word, index): (u32, usize)| {
            let tile = (index % plane) as i32 / PICKS as i32;
            let band = bands[bands.partition_point(|band| band.first_tile <= tile) - 1];
            let (own, bits) =
                (tile - band.first_tile, |first: u32, count: u32| (word >> first & ((1 << count) - 1)) as i32);
            let corner = TILE * IVec2::new(own % band.tiles.x, band.first_row + own / band.tiles.x);
            let position = corner + 2 * IVec2::new(bits(12, 2), bits(14, 2)) + IVec2::new(bits(10, 1), bits(11, 1));
            let (score, template) =
                (bits(16, 16) as f32 / SCORE_STEPS as f32, index / plane + layers * bits(0, 10) as usize);
            let middle = (position.as_vec2() + 0.5) * band.cell;
            (score > 0.0 && template < self.templates.len()).then_some(Match {
                score,
                template,
                middle,
                cell: band.cell,
            })
        };
        Ok(ranked.into_iter().filter_map(decode).collect())
    }
}
