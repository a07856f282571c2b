//! Images in the host's memory: their limits, borrowed views, resizing and cutting.

mod crop;
#[cfg(feature = "image")]
mod edit;
mod view;

pub(crate) use crop::Crop;

#[cfg(feature = "image")]
pub(crate) use edit::{cut_out, resized, turned};
pub use view::{AsImageView, ImageView, PixelFormat, Strides};

use crate::{Error, Result};

/// The most pixels in an image.
pub const MAX_IMAGE_PIXELS: u64 = 200_000_000;
/// The most pixels on an image's side.
pub const MAX_IMAGE_SIDE: u32 = 65_535;

pub(crate) fn check_image_size(width: u32, height: u32) -> Result<()> {
    Error::check_limit("pixels on an image's side", width.max(height).into(), MAX_IMAGE_SIDE.into())?;
    Error::check_limit("pixels in an image", u64::from(width) * u64::from(height), MAX_IMAGE_PIXELS)
}
