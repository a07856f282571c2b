//! HOG pyramids, with voc-release5's features, for use outside a detector.
//!
//! ```no_run
//! let mut extractor = dpm3d::hog::Extractor::new(&dpm3d::Gpu::open()?);
//! for level in extractor.pyramid(&dpm3d::data::read_image("photo.jpg")?, 10)? {
//!     println!("level {}: {:?} cells of {} pixels", level.index, level.size, level.cell_pixels);
//! }
//! # Ok::<(), dpm3d::Error>(())
//! ```

use crate::engine::Engine;
use crate::features::{CellGrid, FEATURE_STEPS, Request};
use crate::model::{CHANNELS, MAX_INTERVAL};
use crate::{AsImageView, Error, Gpu, Result};

/// One level of a pyramid. Cell `[x, y]` covers the pixels from `[x, y] * cell_pixels` on.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Level {
    /// Level 0 has cells of 8 pixels, and they double in size with each octave.
    pub index: i32,
    /// Pixels of the image on a cell's side.
    pub cell_pixels: f32,
    /// The first cell that has features. Those on the image's border have none.
    pub origin: [i32; 2],
    /// Columns and rows.
    pub size: [u32; 2],
    /// Row by row.
    pub cells: Vec<[f32; CHANNELS]>,
}

/// Computes pyramids. Keep it between images: it holds the working buffers on the GPU.
pub struct Extractor {
    engine: Engine,
}

impl Extractor {
    /// Shaders are compiled when the first image needs them.
    pub fn new(gpu: &Gpu) -> Self {
        Self { engine: Engine::new(gpu) }
    }

    /// `interval` levels an octave, from cells of 4 pixels, which parts see, up to the coarsest that a detector
    /// searches.
    pub fn pyramid(&mut self, image: &impl AsImageView, interval: u32) -> Result<Vec<Level>> {
        if !(1..=MAX_INTERVAL).contains(&interval) {
            return Err(Error::InvalidSetting(format!("the interval must be from 1 to {MAX_INTERVAL}")));
        }
        let request = Request::features_only(interval, -(interval as i32)..i32::MAX);
        let grids = pollster::block_on(self.engine.read_levels(&[image.as_view()], &request, |_, _| Ok(None)))?;
        let level = |CellGrid { level, cell_pixels, area, cells, .. }| Level {
            index: level,
            cell_pixels,
            origin: area.min.into(),
            size: area.size().as_uvec2().into(),
            cells: cells.iter().map(|cell| cell.map(|steps| f32::from(steps) / FEATURE_STEPS)).collect(),
        };
        Ok(grids.into_iter().flatten().map(level).collect())
    }
}
