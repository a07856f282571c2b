//! From resized images to the cells of one sheet: gradients, histograms and normalisation.

use std::collections::BTreeMap;

use glam::IVec2;

use super::level::ImageId;
use super::resize::Images;
use super::{CELL_BYTES, Lifetime, Region, SheetLayout};
use crate::Result;
use crate::geometry::Area;
use crate::gpu::{Binding, Kernel, Recorder, Scratch, TaskList, shader_struct};

const HISTOGRAM_BYTES: u64 = 80;

shader_struct! {
    struct GradientTask {
        size: IVec2,
        first_pixel: i32,
        pixel_stride: i32,
        first_gradient: i32,
        unused: i32,
        unused_too: IVec2,
    }
}

shader_struct! {
    struct HistogramTask {
        size: IVec2,
        /// In the level's grid.
        first_cell: IVec2,
        /// The last pixel that has a gradient.
        last_gradient: IVec2,
        /// The last pixel that votes.
        last_voter: IVec2,
        /// Where the gradient of pixel (0, 0) would be.
        gradient_origin: i32,
        gradient_stride: i32,
        first_histogram: i32,
        unused: i32,
    }
}

shader_struct! {
    struct NormaliseTask {
        size: IVec2,
        first_histogram: i32,
        first_cell: i32,
    }
}

pub(super) const GRADIENT: Kernel =
    Kernel::new("gradient", include_str!("../../shaders/gradient.wgsl"), &[GradientTask::LAYOUT]);
pub(super) const HISTOGRAM: Kernel =
    Kernel::new("histogram", include_str!("../../shaders/histogram.wgsl"), &[HistogramTask::LAYOUT]);
pub(super) const NORMALISE: Kernel =
    Kernel::new("normalise", include_str!("../../shaders/normalise.wgsl"), &[NormaliseTask::LAYOUT]);

/// For each piece and image: the pixels that have gradients, and where the first is stored.
type GradientPlanes = BTreeMap<(usize, ImageId), (Area, i32)>;

#[derive(Default)]
pub(super) struct Hog {
    gradients: Scratch,
    histograms: Scratch,
    cells: Scratch,
}

impl Hog {
    pub fn compute(
        &mut self,
        recorder: &mut Recorder,
        images: &Images,
        layout: &SheetLayout,
        lifetime: Lifetime,
    ) -> Result<wgpu::Buffer> {
        let gpu = recorder.gpu.clone();
        let (planes, gradients) = self.gradients(recorder, images, layout)?;
        let (mut by_cell_size, mut normalise, mut first_histogram) = (BTreeMap::new(), TaskList::new(&gpu), 0);
        for region @ Region { level, area, .. } in &layout.regions {
            let (pixels, first_gradient) = planes[&(region.piece, level.image)];
            let (cells, gradient_stride) = (area.grown(1), pixels.size().x);
            let task = HistogramTask {
                size: cells.size(),
                first_cell: cells.min,
                last_gradient: level.image_size - 2,
                last_voter: level.grid * level.cell - 2,
                gradient_origin: first_gradient - pixels.min.y * gradient_stride - pixels.min.x,
                gradient_stride,
                first_histogram,
                unused: 0,
            };
            let threads = task.size.x as u32 * (task.size.y as u32).div_ceil(gpu.tuning.cell_rows);
            by_cell_size.entry(level.cell as u32).or_insert_with(|| TaskList::new(&gpu)).push(task, threads);
            let task = NormaliseTask { size: area.size(), first_histogram, first_cell: region.first_cell as i32 };
            normalise.push(task, area.count() as u32);
            first_histogram += cells.count() as i32;
        }

        let histograms = self.histograms.reserve(&gpu, first_histogram as u64 * HISTOGRAM_BYTES)?;
        for (cell_size, list) in by_cell_size {
            let bindings = [Binding::Buffer(&gradients), Binding::Buffer(&histograms)];
            recorder.dispatch_tasks(&HISTOGRAM.variant(cell_size), &list, 1, &bindings)?;
        }
        let bytes = u64::from(layout.cells) * CELL_BYTES;
        let cells = match lifetime {
            Lifetime::Passing => self.cells.reserve(&gpu, bytes)?,
            Lifetime::Kept => gpu.buffer(bytes)?,
        };
        recorder.dispatch_tasks(&NORMALISE, &normalise, 1, &[Binding::Buffer(&histograms), Binding::Buffer(&cells)])?;
        Ok(cells)
    }

    fn gradients(
        &mut self,
        recorder: &mut Recorder,
        images: &Images,
        layout: &SheetLayout,
    ) -> Result<(GradientPlanes, wgpu::Buffer)> {
        let gpu = recorder.gpu.clone();
        // Levels that differ only in their cell size share an image, and so its gradients.
        let mut planes = GradientPlanes::new();
        for Region { level, area, piece, .. } in &layout.regions {
            let voters = Area::new(area.min * level.cell, area.max * level.cell).grown(level.cell + level.cell / 2);
            let pixels = voters.intersection(Area::new(IVec2::ONE, level.image_size - 1));
            let plane = planes.entry((*piece, level.image)).or_insert((pixels, 0));
            plane.0 = plane.0.hull(pixels);
        }
        let (mut by_page, mut count) = (BTreeMap::new(), 0);
        for ((_, id), (pixels, first)) in &mut planes {
            let (image, width) = (&images.images[id], pixels.size().x);
            *first = count;
            count += pixels.count() as i32;
            for band in &image.bands {
                // A gradient's first row of pixels is the one above it.
                let rows = Area::new(IVec2::new(0, band.rows.start + 1), IVec2::new(image.size.x, band.rows.end + 1));
                let part = pixels.intersection(rows);
                let task = GradientTask {
                    size: part.size(),
                    first_pixel: band.origin + part.min.y * image.size.x + part.min.x,
                    pixel_stride: image.size.x,
                    first_gradient: *first + (part.min.y - pixels.min.y) * width,
                    ..Default::default()
                };
                let threads = width as u32 * (task.size.y as u32).div_ceil(gpu.tuning.pixel_rows);
                by_page.entry(band.page).or_insert_with(|| TaskList::new(&gpu)).push(task, threads);
            }
        }
        let gradients = self.gradients.reserve(&gpu, 4 * count as u64)?;
        for (page, list) in by_page {
            let bindings = [Binding::Buffer(&images.pages[page]), Binding::Buffer(&gradients)];
            recorder.dispatch_tasks(&GRADIENT, &list, 1, &bindings)?;
        }
        Ok((planes, gradients))
    }
}
