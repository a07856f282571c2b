//! Brings an image's cells and codewords to the host.

use std::sync::Arc;

use glam::IVec2;
use image::RgbImage;

use super::CellGrid;
use crate::features::{CELL_BYTES, Extractor, Lifetime, Pyramid, Request, Sheet, SheetLayout, Source};
use crate::gpu::{Binding, Download, Gpu, Kernel, Recorder, Scratch, TaskList, shader_struct};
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
pub(super) fn cell_tasks(gpu: &Gpu, layout: &SheetLayout) -> TaskList<CellTask> {
    let mut list = TaskList::new(gpu);
    for region in &layout.regions {
        let task = CellTask {
            size: region.area.size(),
            first_cell: region.first_cell as i32,
            sheet_cells: layout.cells as i32,
        };
        list.push(task, region.area.count() as u32);
    }
    list
}

/// A codebook on the GPU.
pub(super) struct Quantiser {
    codebook: wgpu::Buffer,
    words: Scratch,
}

impl Quantiser {
    pub fn new(gpu: &Gpu, codebook: &Table) -> Result<Self> {
        let words = codebook.column_iter().flat_map(|word| [word.as_slice(), &[word.norm_squared() / 2.0; 4]].concat());
        Ok(Self { codebook: gpu.filled(&words.collect::<Vec<f32>>())?, words: Scratch::default() })
    }
}

/// A sheet's grids on their way from the GPU.
pub(crate) struct PendingGrids {
    layout: Arc<SheetLayout>,
    interval: u32,
    cells: Download,
    words: Option<Download>,
}

impl PendingGrids {
    pub(super) fn new(
        recorder: &mut Recorder,
        sheet: &Sheet,
        interval: u32,
        quantiser: Option<&mut Quantiser>,
    ) -> Result<Self> {
        let (gpu, count) = (recorder.gpu.clone(), u64::from(sheet.layout.cells));
        let words = quantiser.map(|Quantiser { codebook, words }| {
            let words = words.reserve(&gpu, 4 * count)?;
            let bindings = [&sheet.cells, codebook, &words].map(Binding::Buffer);
            recorder.dispatch_tasks(&WORDS_KERNEL, &cell_tasks(&gpu, &sheet.layout), 1, &bindings)?;
            recorder.download(&words, 4 * count)
        });
        let (words, cells) = (words.transpose()?, recorder.download(&sheet.cells, count * CELL_BYTES)?);
        Ok(Self { layout: sheet.layout.clone(), interval, cells, words })
    }

    /// One for each region.
    pub fn wait(self) -> Result<Vec<CellGrid>> {
        let words: Vec<u32> = self.words.map_or(Ok(Vec::new()), |words| words.read(bytemuck::pod_collect_to_vec))?;
        self.cells.read(|bytes| {
            let grids = self.layout.regions.iter().map(|region| {
                let (start, count) = (region.first_cell as usize, region.area.count() as usize);
                CellGrid {
                    level: region.level.index,
                    cell_pixels: Pyramid::cell_pixels(region.level.index, self.interval),
                    area: region.area,
                    cells: bytemuck::pod_collect_to_vec(
                        &bytes[start * CELL_BYTES as usize..][..count * CELL_BYTES as usize],
                    ),
                    words: words.iter().skip(start).take(count).map(|&word| word as u8).collect(),
                }
            });
            grids.collect()
        })
    }

    pub fn wait_for_one(self) -> Result<CellGrid> {
        self.wait()?.pop().ok_or_else(|| Error::device("it returned no cells"))
    }
}

/// Reads single levels of small images.
pub(crate) struct Reader {
    pub recorder: Recorder,
    pub extractor: Extractor,
    quantiser: Option<Quantiser>,
}

impl Reader {
    pub fn new(gpu: &Gpu, codebook: Option<&Table>) -> Result<Self> {
        let quantiser = codebook.map(|codebook| Quantiser::new(gpu, codebook)).transpose()?;
        Ok(Self { recorder: Recorder::new(gpu), extractor: Extractor::default(), quantiser })
    }

    /// Level 0 has cells of 8 pixels, and level -1 of 4.
    pub fn level(&mut self, image: &RgbImage, level: i32) -> Result<PendingGrids> {
        let (request, mut sheets) = (Request::features_only(1, level..level + 1), Vec::new());
        self.extractor.extract(
            &mut self.recorder,
            Source::Host(image),
            &request,
            Lifetime::Passing,
            |recorder, sheet| {
                sheets.push(PendingGrids::new(recorder, &sheet, 1, self.quantiser.as_mut())?);
                Ok(())
            },
        )?;
        let regions: usize = sheets.iter().map(|sheet| sheet.layout.regions.len()).sum();
        Error::check_limit("GPU buffers for one frame's features", regions as u64, 1)?;
        sheets.pop().ok_or_else(|| Error::UnusableData("an image is too small to have features".into()))
    }
}
