//! From an image to its HOG pyramid, on the GPU.
//!
//! The pyramid arrives as one or more sheets. A sheet is one buffer that holds many levels, or pieces of levels where
//! they are too large, so that each later stage is one dispatch.

mod hog;
mod hues;
mod level;
mod patches;
mod plan;
mod resize;

use std::sync::Arc;

use image::RgbImage;

pub(crate) use level::Pyramid;
pub(crate) use patches::{PatchFeatures, patch};
pub(crate) use plan::{Region, Request, Selection, SheetLayout};

use crate::Result;
use crate::gpu::Recorder;

/// A cell is 32 features, each a 16-bit fraction of 1.
pub(crate) const CELL_BYTES: u64 = 64;
/// The stored value of a feature of 1.
pub(crate) const FEATURE_STEPS: f32 = 65535.0;

#[cfg(test)]
pub(crate) fn kernels() -> Vec<crate::gpu::Kernel> {
    let histograms = [2, 4, 8].map(|cell| hog::HISTOGRAM.variant(cell));
    [resize::RESIZE, resize::RESIZE.variant(1), hog::GRADIENT, hog::NORMALISE].into_iter().chain(histograms).collect()
}

/// Where an image's pixels are.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Host(&'a RgbImage),
    /// RGB bytes on the GPU.
    Drawn {
        pixels: &'a wgpu::Buffer,
        first_pixel: i32,
        size: glam::IVec2,
    },
}

/// Features on the GPU.
#[derive(Clone)]
pub(crate) struct Sheet {
    pub layout: Arc<SheetLayout>,
    pub cells: wgpu::Buffer,
}

/// How long a sheet's cells stay valid.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lifetime {
    /// Until the next sheet is made.
    Passing,
    /// As long as the sheet is held.
    Kept,
}

/// Makes pyramids, and keeps its working buffers between images.
#[derive(Default)]
pub(crate) struct Extractor {
    pub(crate) resizer: resize::Resizer,
    hog: hog::Hog,
}

impl Extractor {
    /// The image's sheets, to be held.
    pub fn keep(&mut self, recorder: &mut Recorder, image: Source, request: &Request) -> Result<Vec<Sheet>> {
        let mut sheets = Vec::new();
        self.extract(recorder, image, request, Lifetime::Kept, |_, sheet| {
            sheets.push(sheet);
            Ok(())
        })?;
        Ok(sheets)
    }

    /// Records the passes for an image, and hands over each sheet as soon as its passes are recorded.
    pub fn extract(
        &mut self,
        recorder: &mut Recorder,
        image: Source,
        request: &Request,
        lifetime: Lifetime,
        mut consume: impl FnMut(&mut Recorder, Sheet) -> Result<()>,
    ) -> Result<()> {
        let size: [u32; 2] = match image {
            Source::Host(pixels) => pixels.dimensions().into(),
            Source::Drawn { size, .. } => size.as_uvec2().into(),
        };
        crate::data::check_image_size(size[0], size[1])?;
        let pyramid = Pyramid::new(size, request.interval);
        let rounds = plan::plan(&pyramid, request, recorder.gpu.tuning.buffer_bytes)?;
        if rounds.is_empty() {
            return Ok(());
        }
        let photo = match image {
            Source::Host(pixels) => self.resizer.upload(recorder, pixels)?,
            Source::Drawn { pixels, first_pixel, size } => resize::Photo::in_buffer(pixels, first_pixel, size),
        };
        for round in rounds {
            let images = self.resizer.resize(recorder, &pyramid, &photo, &round.chains)?;
            for layout in round.sheets {
                let cells = self.hog.compute(recorder, &images, &layout, lifetime)?;
                consume(recorder, Sheet { layout: Arc::new(layout), cells })?;
            }
        }
        Ok(())
    }
}
