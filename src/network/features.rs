//! From a box in an image to the numbers that a verifier reads.

use std::path::Path;
use std::sync::Arc;

use glam::UVec2;

use super::transformer::{TOKEN_PIXELS, Transformer};
use super::weights;
use crate::geometry::BoundingBox;
use crate::model::Table;
use crate::model::verifier::POOLED_SIDE;
use crate::pixels::Crop;
use crate::{Error, ImageView, Result};

/// A box and its surroundings are stretched to a square of so many tokens. The box takes this share of its side.
const SIDE: usize = 8;
const BOX_SHARE: f32 = 0.8;
const MOST_SAMPLES: f32 = 4.0;
/// About the length of a token.
const TOKEN_LENGTH: f32 = 45.0;

/// The frozen `facebook/dinov2-small`, which every verifier builds on. Clones share its weights, which take 90 MB.
#[derive(Clone)]
pub struct Network {
    transformer: Arc<Transformer>,
    /// Takes the tokens to the class token and a smaller square of weighted means.
    pooling: Table,
}

impl Network {
    /// Reads the published `model.safetensors`, from this file or folder, and checks its hash.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(&weights::read(path.as_ref())?)
    }

    /// Like `load` from a folder, after downloading the weights into it unless they are there and whole. They come from
    /// the Hugging Face hub, or the mirror that `HF_ENDPOINT` names. `progress` hears the bytes so far, and their total.
    pub fn fetch(folder: impl AsRef<Path>, progress: impl FnMut(u64, u64)) -> Result<Self> {
        Self::new(&weights::read(folder.as_ref()).or_else(|_| weights::download(folder.as_ref(), progress))?)
    }

    fn new(file: &[u8]) -> Result<Self> {
        let place = |index: usize, count: usize| (index as f32 + 0.5) / count as f32;
        let mut along = Table::from_fn(SIDE, POOLED_SIDE, |token, mean| {
            (1.0 - (place(token, SIDE) - place(mean, POOLED_SIDE)).abs() * POOLED_SIDE as f32).max(0.0)
        });
        along.column_iter_mut().for_each(|mut shares| shares /= shares.sum());
        // The means together count as much as the class token.
        let mut pooling = (along.kronecker(&along) / POOLED_SIDE as f32).insert_row(0, 0.0).insert_column(0, 0.0);
        pooling[(0, 0)] = 1.0;
        let transformer = Arc::new(Transformer::new(file, SIDE).map_err(Error::network)?);
        Ok(Self { transformer, pooling: pooling / TOKEN_LENGTH })
    }

    /// Swapped edges flip the box.
    pub(crate) fn features(&self, image: ImageView, object: &BoundingBox) -> Result<Vec<f32>> {
        let size = UVec2::splat((SIDE * TOKEN_PIXELS) as u32);
        let crop = Crop::new(image, &object.in_context(BOX_SHARE), size, MOST_SAMPLES);
        Ok((self.transformer.tokens(&crop.pixels).map_err(Error::network)? * &self.pooling).data.into())
    }

    #[cfg(test)]
    pub(crate) fn tokens(&self, pixels: &[[u8; 3]]) -> Option<Table> {
        self.transformer.tokens(pixels).ok()
    }
}
