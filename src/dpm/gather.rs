//! Fetches the features under a hit's root and parts.

use glam::IVec2;

use super::Hit;
use crate::Result;
use crate::features::{CELL_BYTES, Sheet};
use crate::gpu::{Binding, Download, Kernel, Recorder, Scratch, TaskList, shader_struct};
use crate::model::{CHANNELS, Model};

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
    Kernel::new("gather", include_str!("../../shaders/gather.wgsl"), &[GatherTask::LAYOUT]);

#[derive(Default)]
pub(crate) struct Gatherer {
    output: Scratch,
}

/// Features on their way from the GPU.
pub(crate) struct PendingCells {
    download: Download,
    /// Cells for each hit.
    counts: Vec<usize>,
}

impl Gatherer {
    /// `sheets` are those that the hits were found on, and must be kept ones.
    pub fn gather(
        &mut self,
        recorder: &mut Recorder,
        sheets: &[Sheet],
        model: &Model,
        hits: &[Hit],
    ) -> Result<PendingCells> {
        let mut lists: Vec<_> = sheets.iter().map(|_| TaskList::new(&recorder.gpu)).collect();
        let (mut counts, mut total) = (Vec::new(), 0);
        for hit in hits {
            let (layout, start) = (&sheets[hit.sheet].layout, total);
            let scan = layout.scans[hit.scan];
            let root = (scan.roots, (hit.position, model.size_of(model.components[hit.component].root)));
            for (region, (corner, size)) in
                [root].into_iter().chain(scan.parts.into_iter().cycle().zip(hit.part_cells(model)))
            {
                let region = &layout.regions[region];
                let task = GatherTask {
                    corner: corner - region.area.min,
                    size,
                    region_size: region.area.size(),
                    first_cell: region.first_cell as i32,
                    first_output: total,
                };
                lists[hit.sheet].push(task, size.element_product() as u32);
                total += size.element_product();
            }
            counts.push((total - start) as usize);
        }
        let bytes = total as u64 * CELL_BYTES;
        let output = self.output.reserve(&recorder.gpu, bytes)?;
        for (sheet, list) in sheets.iter().zip(&lists) {
            recorder.dispatch_tasks(&GATHER, list, 1, &[Binding::Buffer(&sheet.cells), Binding::Buffer(&output)])?;
        }
        Ok(PendingCells { download: recorder.download(&output, bytes)?, counts })
    }
}

impl PendingCells {
    /// For each hit, the root's cells and then each part's, row by row.
    pub fn wait(self) -> Result<Vec<Vec<[u16; CHANNELS]>>> {
        self.download.read(|mut bytes| {
            let hits =
                self.counts.iter().map(|count| bytes.split_off(..count * CELL_BYTES as usize).unwrap_or_default());
            hits.map(bytemuck::pod_collect_to_vec).collect()
        })
    }
}
