//! Uploads the photo and makes the pyramid's images. An image that is too large for a buffer is stored in bands.

use std::collections::BTreeMap;
use std::ops::Range;

use glam::{IVec2, UVec2};
use image::RgbImage;

use super::level::{ImageId, Pyramid};
use crate::gpu::{Binding, Kernel, Recorder, Scratch, TaskList, shader_struct};
use crate::{Error, Result};

pub(super) const PIXEL_BYTES: u64 = 8;
/// A resized pixel and a gradient each read three rows.
const OVERLAP: i32 = 2;

shader_struct! {
    struct ResizeTask {
        size: IVec2,
        source_size: IVec2,
        /// Where pixel (0, 0) would be, were the band to hold it.
        origin: i32,
        source_origin: i32,
        first_row: i32,
        rows: i32,
    }
}

pub(super) const RESIZE: Kernel =
    Kernel::new("resize", include_str!("../../shaders/resize.wgsl"), &[ResizeTask::LAYOUT]);

/// Whole rows of an image in one page.
pub(crate) struct Band {
    /// Work that starts on these rows reads this band, which also holds the next `OVERLAP` rows.
    pub rows: Range<i32>,
    pub page: usize,
    /// Where pixel (0, 0) would be, were the band to hold it.
    pub origin: i32,
}

pub(crate) struct Image {
    pub size: IVec2,
    pub bands: Vec<Band>,
}

impl Image {
    fn stored_rows(&self, band: &Band) -> Range<i32> {
        band.rows.start..(band.rows.end + OVERLAP).min(self.size.y)
    }
}

/// The uploaded photo: RGB bytes, with a page for each band.
pub(crate) struct Photo {
    image: Image,
    pages: Vec<wgpu::Buffer>,
}

impl Photo {
    pub fn in_buffer(pixels: &wgpu::Buffer, first_pixel: i32, size: IVec2) -> Self {
        let bands = vec![Band { rows: 0..size.y, page: 0, origin: first_pixel }];
        Self { image: Image { size, bands }, pages: vec![pixels.clone()] }
    }
}

/// Resized images, and the buffers that hold them.
pub(crate) struct Images {
    pub images: BTreeMap<ImageId, Image>,
    pub pages: Vec<wgpu::Buffer>,
}

#[derive(Default)]
pub(crate) struct Resizer {
    photo_pages: Vec<Scratch>,
    pages: Vec<Scratch>,
}

impl Resizer {
    pub fn upload(&mut self, recorder: &mut Recorder, pixels: &RgbImage) -> Result<Photo> {
        // Queued work may still read the last photo.
        recorder.submit()?;
        let size = UVec2::from(pixels.dimensions()).as_ivec2();
        let bands = band_rows(size, 3, recorder.gpu.tuning.buffer_bytes)?.enumerate();
        let image = Image {
            size,
            bands: bands.map(|(page, rows)| Band { origin: -rows.start * size.x, rows, page }).collect(),
        };
        let row_bytes = 3 * size.x as usize;
        let stored = || image.bands.iter().map(|band| image.stored_rows(band));
        let sizes: Vec<u64> = stored().map(|rows| (rows.len() * row_bytes) as u64).collect();
        let pages = reserve(recorder, &mut self.photo_pages, &sizes)?;
        for (rows, page) in stored().zip(&pages) {
            recorder
                .gpu
                .write(page, &pixels.as_raw()[rows.start as usize * row_bytes..rows.end as usize * row_bytes])?;
        }
        Ok(Photo { image, pages })
    }

    /// Makes each chain's images, down to the one that `chains` names.
    pub fn resize(
        &mut self,
        recorder: &mut Recorder,
        pyramid: &Pyramid,
        photo: &Photo,
        chains: &[ImageId],
    ) -> Result<Images> {
        let (images, page_bytes) = allocate(pyramid, chains, recorder.gpu.tuning.buffer_bytes)?;
        let pages = reserve(recorder, &mut self.pages, &page_bytes)?;
        let mut lists = BTreeMap::new();
        for (id, image) in &images {
            let source = images.get(&ImageId { halvings: id.halvings - 1, ..*id }).unwrap_or(&photo.image);
            // The first row that starts at or after a row of the source.
            let row_at = |row: i32| (row as u64 * image.size.y as u64).div_ceil(source.size.y as u64) as i32;
            for (band, from) in image.bands.iter().flat_map(|band| source.bands.iter().map(move |from| (band, from))) {
                let stored = image.stored_rows(band);
                let first_row = stored.start.max(row_at(from.rows.start));
                let rows = (stored.end.min(row_at(from.rows.end)) - first_row).max(0);
                let (size, source_size) = (image.size, source.size);
                let task =
                    ResizeTask { size, source_size, origin: band.origin, source_origin: from.origin, first_row, rows };
                let threads = size.x as u32 * (rows as u32).div_ceil(recorder.gpu.tuning.pixel_rows);
                lists
                    .entry((id.halvings, from.page, band.page))
                    .or_insert_with(|| TaskList::new(&recorder.gpu))
                    .push(task, threads);
            }
        }
        for ((halvings, from, to), list) in lists {
            let (variant, source) = if halvings == 0 { (0, &photo.pages[from]) } else { (1, &pages[from]) };
            recorder.dispatch_tasks(
                &RESIZE.variant(variant),
                &list,
                1,
                &[Binding::Buffer(source), Binding::Buffer(&pages[to])],
            )?;
        }
        Ok(Images { images, pages })
    }
}

/// Places the images in pages, and gives each page's size in bytes.
fn allocate(pyramid: &Pyramid, chains: &[ImageId], buffer_bytes: u64) -> Result<(BTreeMap<ImageId, Image>, Vec<u64>)> {
    let (mut images, mut page_bytes) = (BTreeMap::new(), Vec::<u64>::new());
    // A dispatch cannot read and write one buffer, so even and odd halvings fill different pages.
    let mut open_pages: [Option<usize>; 2] = [None; 2];
    for id in chains.iter().flat_map(|last| (0..=last.halvings).map(|halvings| ImageId { halvings, ..*last })) {
        let mut image = Image { size: pyramid.image_size(id), bands: Vec::new() };
        for rows in band_rows(image.size, PIXEL_BYTES, buffer_bytes)? {
            let mut band = Band { origin: -rows.start * image.size.x, rows, page: 0 };
            let bytes = image.stored_rows(&band).len() as u64 * image.size.x as u64 * PIXEL_BYTES;
            let open = &mut open_pages[id.halvings as usize % 2];
            band.page = open.filter(|&page| page_bytes[page] + bytes <= buffer_bytes).unwrap_or_else(|| {
                page_bytes.push(0);
                page_bytes.len() - 1
            });
            *open = Some(band.page);
            band.origin += (page_bytes[band.page] / PIXEL_BYTES) as i32;
            page_bytes[band.page] += bytes;
            image.bands.push(band);
        }
        images.insert(id, image);
    }
    Ok((images, page_bytes))
}

fn band_rows(size: IVec2, pixel_bytes: u64, buffer_bytes: u64) -> Result<impl Iterator<Item = Range<i32>>> {
    let row_bytes = size.x as u64 * pixel_bytes;
    Error::check_limit("bytes in one GPU buffer", (OVERLAP as u64 + 1) * row_bytes, buffer_bytes)?;
    let step = (buffer_bytes / row_bytes) as i32 - OVERLAP;
    Ok((0..size.y).step_by(step as usize).map(move |start| start..(start + step).min(size.y)))
}

fn reserve(recorder: &Recorder, pages: &mut Vec<Scratch>, sizes: &[u64]) -> Result<Vec<wgpu::Buffer>> {
    pages.resize_with(pages.len().max(sizes.len()), Scratch::default);
    pages.iter_mut().zip(sizes).map(|(page, &bytes)| page.reserve(&recorder.gpu, bytes)).collect()
}
