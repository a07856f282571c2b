//! From a batch of images to their HOG pyramids, on the GPU.
//!
//! Each pyramid is cut into pieces, and the pieces of all images are packed into atlases. An atlas is one buffer that
//! holds many levels, or areas of levels where they are too large, so that each stage is one dispatch.

mod atlas;
mod crops;
mod gradient;
mod grid;
mod histograms;
mod hog;
mod hues;
mod kept;
mod level;
mod pieces;
mod pixels;
mod request;

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{IVec2, UVec2};

pub(crate) use crate::pixels::Crop;
pub(crate) use atlas::{AtlasLayout, Region, Scan, plan};
pub(crate) use crops::{CropFeatures, box_features, crop, crop_in_context};
pub(crate) use grid::CellGrid;
pub(crate) use kept::{KeptPyramid, Window, gather};
pub(crate) use level::{Chains, Pyramid};
pub(crate) use pixels::SPARE_BYTES;
pub(crate) use request::{Request, Tiling};

use crate::gpu::{Recorder, Scratch};
use crate::model::CHANNELS;
use crate::{ImageView, Result};

/// The features of a cell, each a 16-bit fraction of 1.
pub(crate) type Cell = [u16; CHANNELS];
pub(crate) const CELL_BYTES: u64 = size_of::<Cell>() as u64;
/// The stored value of a feature of 1.
pub(crate) const FEATURE_STEPS: f32 = 65535.0;

#[cfg(test)]
pub(crate) fn kernels() -> Vec<crate::gpu::Kernel> {
    let histograms = [4, 8].map(|strip| hog::HISTOGRAM.variant(strip));
    [gradient::GRADIENT, gradient::GRADIENT.variant(1), hog::NORMALISE, kept::GATHER]
        .into_iter()
        .chain(histograms)
        .collect()
}

/// One image of a batch, and the levels that are wanted of it.
#[derive(Clone, Copy)]
pub(crate) enum Input<'a> {
    Pixels(Source<'a>, &'a Request),
    /// Its features are there already.
    Kept(&'a KeptPyramid),
}

/// Where an image's pixels are. A pass that turns or warps a photo can hand over its copies as drawn images.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Host(ImageView<'a>),
    /// RGB bytes in `Scratch::Renderings`.
    Drawn {
        first_pixel: i32,
        size: IVec2,
    },
}

impl<'a> Input<'a> {
    pub fn photo(image: ImageView<'a>, request: &'a Request) -> Self {
        Self::Pixels(Source::Host(image), request)
    }
}

impl Source<'_> {
    fn size(&self) -> UVec2 {
        match self {
            Self::Host(pixels) => pixels.size().into(),
            Self::Drawn { size, .. } => size.as_uvec2(),
        }
    }
}

/// Features on the GPU. They last until the recorder's next atlas or search.
pub(crate) struct Atlas {
    pub layout: Arc<AtlasLayout>,
    pub cells: Scratch,
}

impl Atlas {
    pub fn bytes(&self) -> u64 {
        u64::from(self.layout.cells) * CELL_BYTES
    }
}

/// Makes the atlases of one batch, one after the other. No other batch may use the recorder meanwhile.
pub(crate) struct Extractor<'a> {
    batch: &'a [Input<'a>],
    /// By their place in the batch. A photo that spans several atlases goes up once.
    photos: BTreeMap<usize, pixels::Plane>,
}

impl<'a> Extractor<'a> {
    pub fn new(batch: &'a [Input<'a>]) -> Self {
        Self { batch, photos: BTreeMap::new() }
    }

    /// Records the passes for one of the atlases that `plan` gave for this batch.
    pub fn extract(&mut self, recorder: &mut Recorder, layout: AtlasLayout) -> Result<Atlas> {
        let sources = layout.pieces.iter().filter_map(|piece| match self.batch[piece.image] {
            Input::Pixels(source, _) => Some((piece.image, source)),
            Input::Kept(_) => None,
        });
        let sources: BTreeMap<usize, Source> = sources.collect();
        if !sources.keys().all(|image| self.photos.contains_key(image)) {
            self.photos = pixels::upload(recorder, &sources)?;
        }
        let atlas = Atlas { layout: Arc::new(layout), cells: Scratch::CellsOrScores };
        recorder.reserve(atlas.cells, atlas.bytes())?;
        let gradients = gradient::compute(recorder, &atlas.layout, &self.photos)?;
        hog::compute(recorder, &atlas, &gradients)?;
        for (index, piece) in atlas.layout.pieces.iter().enumerate() {
            if let Input::Kept(pyramid) = self.batch[piece.image] {
                pyramid.restore(recorder, &atlas, index);
            }
        }
        Ok(atlas)
    }
}
