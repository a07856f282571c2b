//! Each GPU pass against its oracle. These tests are compiled into the library, to reach its private stages.

mod dense;
mod features;
mod layouts;
mod rendering;
mod search;
#[path = "../support/mod.rs"]
pub(crate) mod support;
mod training;

use std::collections::BTreeMap;

use image::RgbImage;

use crate::features::{Extractor, FEATURE_STEPS, Request, Sheet, Source};
use crate::gpu::{Gpu, Recorder, Tuning};
use support::oracle::{Features, Grid};

/// The adapter's own tuning, and the other routes through the shaders.
fn tunings() -> [Gpu; 3] {
    let uniform = Tuning { uniform_weights: true, multiply_patches: 2, multiply_tiles: 2, ..Tuning::SOFTWARE };
    [support::gpu(), support::gpu().with_tuning(Tuning::HARDWARE), support::gpu().with_tuning(uniform)]
}

fn download<T: bytemuck::Pod>(recorder: &mut Recorder, buffer: &wgpu::Buffer) -> Vec<T> {
    recorder.download(buffer, buffer.size()).unwrap().read(bytemuck::pod_collect_to_vec).unwrap()
}

pub(crate) fn sheets(recorder: &mut Recorder, image: &RgbImage, request: &Request) -> Vec<Sheet> {
    Extractor::default().keep(recorder, Source::Host(image), request).unwrap()
}

/// The sheets' levels, put together from their regions.
fn levels(recorder: &mut Recorder, sheets: &[Sheet]) -> BTreeMap<i32, Features> {
    let mut levels = BTreeMap::new();
    for sheet in sheets {
        let cells: Vec<[u16; 32]> = download(recorder, &sheet.cells);
        for region in &sheet.layout.regions {
            let (size, area) = (region.level.feature_area().size(), region.area);
            let level = levels
                .entry(region.level.index)
                .or_insert_with(|| Grid::from_fn(size.x, size.y, |_, _| [f32::NAN; 32]));
            for (cell, i) in cells[region.first_cell as usize..].iter().zip(0..area.count() as i32) {
                let (x, y) = (area.min.x - 1 + i % area.size().x, area.min.y - 1 + i / area.size().x);
                level.values[(y * size.x + x) as usize] = cell.map(|value| f32::from(value) / FEATURE_STEPS);
            }
        }
    }
    levels
}
