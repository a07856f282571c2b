//! Each GPU pass against its oracle. These tests are compiled into the library, to reach its private stages.

mod dense;
mod features;
mod paint;
mod recorder;
mod rendering;
mod rigid;
mod search;
mod selection;
mod shaders;
#[path = "../support/mod.rs"]
pub(crate) mod support;
mod tracks;
mod training;
mod verifier;

use std::collections::BTreeMap;

use pollster::block_on;

use crate::engine::Engine;
use crate::features::{Cell, FEATURE_STEPS, Input};
use crate::gpu::{Gpu, TileShapes, Tuning};
use support::oracle::{Features, Grid};

/// The adapter's own tuning, and the other routes through the shaders.
fn tunings() -> [Gpu; 4] {
    let shapes = TileShapes { pixel_block: [2, 6], cell_rows: 3, product_block: [2, 2], score_block: [4, 3] };
    let uniform = Tuning { shapes, uniform_weights: true, ..Tuning::SOFTWARE };
    let little_memory =
        Tuning { shapes: TileShapes { product_block: [4, 4], ..shapes }, shared_units: 4, ..Tuning::HARDWARE };
    [support::gpu().tuning(), Tuning::HARDWARE, uniform, little_memory].map(|tuning| support::gpu().with_tuning(tuning))
}

fn limited(buffer_bytes: u64) -> Gpu {
    support::gpu().with_tuning(support::gpu().tuning().with_buffer_limit(buffer_bytes))
}

/// The number of atlases, and each image's levels, put together from their regions.
fn levels(engine: &Engine, batch: &[Input]) -> (usize, Vec<BTreeMap<i32, Features>>) {
    let atlases = block_on(engine.each_atlas(batch, |recorder, atlas| {
        let (layout, cells) = (atlas.layout.clone(), recorder.download_start(atlas.cells, atlas.bytes())?);
        Ok(async move { Ok((layout, cells.values::<Cell>().await?)) })
    }));
    let (atlases, mut images) = (atlases.unwrap(), vec![BTreeMap::new(); batch.len()]);
    for (layout, cells) in &atlases {
        for (index, region) in layout.regions.iter().enumerate() {
            let whole = region.level.feature_area();
            let level = images[layout.image_of(index)]
                .entry(region.level.index)
                .or_insert_with(|| Grid::from_fn(whole.size().x, whole.size().y, |_, _| [f32::NAN; 32]));
            for (cell, at) in cells[region.cells()].iter().zip(region.area.positions()) {
                level.values[whole.index(at)] = cell.map(|value| f32::from(value) / FEATURE_STEPS);
            }
        }
    }
    (atlases.len(), images)
}
