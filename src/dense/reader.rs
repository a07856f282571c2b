//! Brings an image's cells and codewords to the host.

use std::ops::Range;

use glam::IVec2;

use crate::engine::Engine;
use crate::features::CellGrid;
use crate::features::{Atlas, AtlasLayout, CELL_BYTES};
use crate::gpu::{Binding, Cost, Gpu, Kernel, Memory, Recorder, Scratch, TaskList, shader_struct};
use crate::model::dense::WORDS;
use crate::model::{CHANNELS, Table};
use crate::{AsImageView, Result};

shader_struct! {
    struct CellTask {
        size: IVec2,
        first_cell: i32,
        atlas_cells: i32,
    }
}

pub(super) const WORDS_KERNEL: Kernel =
    Kernel::new("words", include_str!("../../shaders/dense/words.wgsl"), &[CellTask::LAYOUT])
        .with_constants(&[("WORDS", WORDS as u32), ("CHANNELS", CHANNELS as u32)]);

/// A thread for each cell of an atlas.
pub(super) fn cell_tasks(gpu: &Gpu, layout: &AtlasLayout, cell_cost: Cost) -> TaskList<CellTask> {
    let mut list = TaskList::new(gpu);
    for region in &layout.regions {
        let task = CellTask {
            size: region.area.size(),
            first_cell: region.first_cell as i32,
            atlas_cells: layout.cells as i32,
        };
        list.push(task, region.area.count() as u32, cell_cost * region.area.count());
    }
    list
}

/// A codebook on the GPU.
pub(crate) struct Quantiser {
    codebook: wgpu::Buffer,
}

impl Quantiser {
    pub fn new(recorder: &mut Recorder, codebook: &Table) -> Result<Self> {
        let words = codebook.column_iter().flat_map(|word| [word.as_slice(), &[word.norm_squared() / 2.0; 4]].concat());
        Ok(Self { codebook: recorder.filled(&words.collect::<Vec<f32>>())? })
    }

    /// Records the pass, and tells where it leaves a word for each cell.
    pub fn run(&self, recorder: &mut Recorder, atlas: &Atlas) -> Result<(Memory, Range<u64>)> {
        let bytes = 4 * u64::from(atlas.layout.cells);
        let words = recorder.reserve(Scratch::HistogramsOrResponses, bytes)?;
        let tasks = cell_tasks(&recorder.gpu, &atlas.layout, Cost::new(2 * 72 * WORDS as u64, CELL_BYTES + 4));
        let bindings = [Binding::whole(atlas.cells), Binding::whole(&self.codebook), Binding::whole(words)];
        recorder.dispatch_tasks(&WORDS_KERNEL, &tasks, 1, &bindings)?;
        Ok((words.into(), 0..bytes))
    }
}

/// One level of each image, with the quantiser's words. Level 0 has cells of 8 pixels, and level -1 of 4.
pub(crate) fn read_level(
    engine: &Engine,
    images: &[impl AsImageView],
    level: i32,
    quantiser: Option<&Quantiser>,
) -> Result<Vec<CellGrid>> {
    let pass =
        |recorder: &mut Recorder, atlas: &Atlas| quantiser.map(|quantiser| quantiser.run(recorder, atlas)).transpose();
    pollster::block_on(engine.read_level(images, level, pass))
}
