//! Where pixels are on the GPU. Images share pages, and one that is too large for a page is stored in bands of rows.

use std::collections::BTreeMap;
use std::ops::Range;

use glam::IVec2;
use smallvec::{SmallVec, smallvec};

use super::Source;
use crate::geometry::Area;
use crate::gpu::{Recorder, Scratch};
use crate::{Error, Result};

/// Two rows of gradients read four resized rows, which cover up to nine of the source.
const OVERLAP: i32 = 10;
/// The gradient pass reads this far past a photo's last byte.
pub(crate) const SPARE_BYTES: u64 = 16;

/// Whole rows of a plane in one page.
pub(super) struct Band {
    /// Work that starts on these rows reads this band.
    pub rows: Range<i32>,
    /// With the next `OVERLAP` rows.
    pub stored_rows: Range<i32>,
    pub page: Scratch,
    /// Where pixel (0, 0) would be, were the band to hold it.
    pub origin: i32,
}

/// An area of an image.
pub(super) struct Plane {
    pub width: i32,
    pub bands: SmallVec<[Band; 1]>,
}

/// Fills pages from their start.
pub(super) struct Pages<F> {
    name: F,
    pixel_bytes: u64,
    page: usize,
    used_pixels: u64,
}

impl<F: Fn(usize) -> Scratch> Pages<F> {
    pub fn new(pixel_bytes: u64, name: F) -> Self {
        Self { name, pixel_bytes, page: 0, used_pixels: 0 }
    }

    pub fn allocate(&mut self, recorder: &mut Recorder, area: Area) -> Result<Plane> {
        let (width, room) = (area.size().x, recorder.gpu.tuning.buffer_bytes.saturating_sub(SPARE_BYTES));
        let row_bytes = width as u64 * self.pixel_bytes;
        Error::check_limit("bytes in one GPU buffer", 2 * OVERLAP as u64 * row_bytes, room)?;
        let (step, mut bands) = ((room / row_bytes) as i32 - OVERLAP, SmallVec::new());
        for start in (area.min.y..area.max.y).step_by(step as usize) {
            let [rows, stored_rows] = [step, step + OVERLAP].map(|count| start..(start + count).min(area.max.y));
            let pixels = stored_rows.len() as u64 * width as u64;
            if (self.used_pixels + pixels) * self.pixel_bytes > room {
                (self.page, self.used_pixels) = (self.page + 1, 0);
            }
            let origin = self.used_pixels as i32 - start * width - area.min.x;
            let page = recorder
                .reserve((self.name)(self.page), (self.used_pixels + pixels) * self.pixel_bytes + SPARE_BYTES)?;
            // The next band starts on a whole word, whatever a pixel's size.
            self.used_pixels = (self.used_pixels + pixels).next_multiple_of(4);
            bands.push(Band { rows, stored_rows, page, origin });
        }
        Ok(Plane { width, bands })
    }
}

/// The images as RGB bytes on the GPU. None of them is empty.
pub(super) fn upload(recorder: &mut Recorder, sources: &BTreeMap<usize, Source>) -> Result<BTreeMap<usize, Plane>> {
    let mut pages = Pages::new(3, Scratch::Photos);
    let mut place = |source: &Source| match *source {
        Source::Drawn { first_pixel: origin, size } => {
            let band = Band { rows: 0..size.y, stored_rows: 0..size.y, page: Scratch::Renderings, origin };
            Ok(Plane { width: size.x, bands: smallvec![band] })
        }
        Source::Host(pixels) => {
            let plane = pages.allocate(recorder, Area::new(IVec2::ZERO, source.size().as_ivec2()))?;
            for Band { stored_rows, page, origin, .. } in &plane.bands {
                let rows = pixels.packed_rows(stored_rows.start as u32..stored_rows.end as u32);
                recorder.upload(&rows, *page, 3 * (origin + stored_rows.start * plane.width) as u64)?;
            }
            Ok(plane)
        }
    };
    sources.iter().map(|(&image, source)| Ok((image, place(source)?))).collect()
}
