//! Brings an image's cells and codewords to the host.

use std::ops::Range;

use glam::IVec2;
use image::RgbImage;

use super::CellGrid;
use crate::engine::{Engine, Grid};
use crate::features::{CELL_BYTES, Sheet, SheetLayout};
use crate::gpu::{Binding, Cost, Gpu, Kernel, Memory, Recorder, Scratch, TaskList, shader_struct};
use crate::model::Table;
use crate::model::dense::WORDS;
use crate::{Error, Result};

shader_struct! {
    struct CellTask {
        size: IVec2,
        first_cell: i32,
        sheet_cells: i32,
    }
}

pub(super) const WORDS_KERNEL: Kernel =
    Kernel::new("words", include_str!("../../shaders/dense/words.wgsl"), &[CellTask::LAYOUT])
        .with_constants(&[("WORDS", WORDS as u32)]);

/// A thread for each cell of a sheet.
pub(super) fn cell_tasks(gpu: &Gpu, layout: &SheetLayout, cell_cost: Cost) -> TaskList<CellTask> {
    let mut list = TaskList::new(gpu);
    for region in &layout.regions {
        let task = CellTask {
            size: region.area.size(),
            first_cell: region.first_cell as i32,
            sheet_cells: layout.cells as i32,
        };
        list.push(task, region.area.count() as u32, cell_cost * region.area.count());
    }
    list
}

/// A codebook on the GPU.
pub(super) struct Quantiser {
    codebook: wgpu::Buffer,
}

impl Quantiser {
    pub fn new(recorder: &mut Recorder, codebook: &Table) -> Result<Self> {
        let words = codebook.column_iter().flat_map(|word| [word.as_slice(), &[word.norm_squared() / 2.0; 4]].concat());
        Ok(Self { codebook: recorder.filled(&words.collect::<Vec<f32>>())? })
    }

    /// Records the pass, and tells where it leaves a word for each cell.
    pub fn run(&self, recorder: &mut Recorder, sheet: &Sheet) -> Result<(Memory, Range<u64>)> {
        let bytes = 4 * u64::from(sheet.layout.cells);
        let words = recorder.reserve(Scratch::HistogramsOrResponses, bytes)?;
        let tasks = cell_tasks(&recorder.gpu, &sheet.layout, Cost::new(2 * 72 * WORDS as u64, CELL_BYTES + 4));
        let bindings = [Binding::whole(sheet.cells), Binding::whole(&self.codebook), Binding::whole(words)];
        recorder.dispatch_tasks(&WORDS_KERNEL, &tasks, 1, &bindings)?;
        Ok((words.into(), 0..bytes))
    }
}

/// One level of each image, with the words of `codebook`. Level 0 has cells of 8 pixels, and level -1 of 4.
pub(crate) fn read_level(
    engine: &mut Engine,
    images: &[&RgbImage],
    level: i32,
    codebook: Option<&Table>,
) -> Result<Vec<CellGrid>> {
    let quantiser = codebook.map(|codebook| Quantiser::new(engine.recorder(), codebook)).transpose()?;
    let passes = |recorder: &mut Recorder, sheet: &Sheet| {
        quantiser.as_ref().map(|quantiser| quantiser.run(recorder, sheet)).transpose()
    };
    let grid = |Grid { area, cells, words }: Grid| match area.is_empty() {
        true => Err(Error::UnusableData("an image is too small to have features".into())),
        false => Ok(CellGrid::new((level, 1), area, cells, &words)),
    };
    pollster::block_on(engine.read_level(images, level, passes))?.into_iter().map(grid).collect()
}
