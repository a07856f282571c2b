//! Pixels that another program owns, in any layout of bytes.

use std::borrow::Cow;
use std::ops::Range;

use crate::{Error, Result};

/// The order of a pixel's bytes. Alpha is skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PixelFormat {
    /// Red, green and blue.
    Rgb,
    /// OpenCV's order.
    Bgr,
    /// With a fourth byte.
    Rgba,
    /// With a fourth byte.
    Bgra,
    /// One byte.
    Grey,
}

/// Where a sample is: at `origin + y * row + x * pixel + c * channel` bytes, with `c` from 0 for red to 2 for blue.
/// As in numpy, a stride may be negative or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strides {
    /// The red byte of the top left pixel.
    pub origin: usize,
    /// To the next row.
    pub row: isize,
    /// To the next column.
    pub pixel: isize,
    /// From red to green, and from green to blue.
    pub channel: isize,
}

/// A borrowed image with 8 bits a sample.
///
/// ```
/// use dpm3d::{ImageView, PixelFormat};
///
/// // As a `cv::Mat` of 640x480 with a step of 2,048 bytes.
/// let frame = vec![0; 480 * 2048];
/// let view = ImageView::new(&frame, [640, 480], PixelFormat::Bgr, 2048)?;
/// assert_eq!(view.size(), [640, 480]);
/// # Ok::<(), dpm3d::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct ImageView<'a> {
    bytes: &'a [u8],
    size: [u32; 2],
    strides: Strides,
    /// That of the image which it was cut from, or its own.
    whole_size: [u32; 2],
}

/// An `ImageView`, an `RgbImage`, or anything that borrows as one.
pub trait AsImageView {
    /// Its pixels.
    fn as_view(&self) -> ImageView<'_>;
}

impl<'a> ImageView<'a> {
    /// `[width, height]` pixels whose rows start `row_bytes` apart.
    pub fn new(bytes: &'a [u8], size: [u32; 2], format: PixelFormat, row_bytes: usize) -> Result<Self> {
        let strides = format.strides(row_bytes);
        if (row_bytes as u64) < u64::from(size[0]) * strides.pixel as u64 {
            return Err(Error::InvalidSetting(format!("{} pixels do not fit a row of {row_bytes} bytes", size[0])));
        }
        Self::with_strides(bytes, size, strides)
    }

    /// Any other layout: planar, flipped or transposed. Every sample must lie within `bytes`.
    pub fn with_strides(bytes: &'a [u8], size @ [width, height]: [u32; 2], strides: Strides) -> Result<Self> {
        let axes = [(width, strides.pixel), (height, strides.row), (3, strides.channel)];
        let spans = axes.map(|(count, stride)| (i128::from(count) - 1) * stride as i128);
        let [first, last] = [i128::min, i128::max]
            .map(|side| strides.origin as i128 + spans.map(|span| side(span, 0)).iter().sum::<i128>());
        if !size.contains(&0) && (first < 0 || last >= bytes.len() as i128) {
            let length = bytes.len();
            let reason =
                format!("an image of {width}x{height} with these strides needs bytes {first} to {last}, of {length}");
            return Err(Error::InvalidSetting(reason));
        }
        Ok(Self { bytes, size, strides, whole_size: size })
    }

    /// There must be three bytes for each pixel.
    pub(crate) fn packed(bytes: &'a [u8], size: [u32; 2]) -> Self {
        Self { bytes, size, strides: PixelFormat::Rgb.strides(3 * size[0] as usize), whole_size: size }
    }

    /// The pixels from one corner up to the other. They must be in the image, and not none.
    pub(crate) fn cut(&self, [left, top]: [u32; 2], [right, bottom]: [u32; 2]) -> Self {
        let strides = Strides { origin: self.offset(left, top), ..self.strides };
        Self { size: [right - left, bottom - top], strides, ..*self }
    }

    pub(crate) fn whole_pixel_count(&self) -> u64 {
        u64::from(self.whole_size[0]) * u64::from(self.whole_size[1])
    }

    /// Of a pixel's red byte.
    #[inline]
    fn offset(&self, x: u32, y: u32) -> usize {
        self.strides.origin.wrapping_add_signed(y as isize * self.strides.row + x as isize * self.strides.pixel)
    }

    /// `[width, height]`.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// A copy.
    #[cfg(feature = "image")]
    pub fn to_image(&self) -> Result<image::RgbImage> {
        let [width, height] = self.size;
        super::check_image_size(width, height)?;
        Ok(image::RgbImage::from_fn(width, height, |x, y| self.rgb(x, y).into()))
    }

    pub(crate) fn pixel_count(&self) -> u64 {
        u64::from(self.size[0]) * u64::from(self.size[1])
    }

    /// The pixel must be in the image.
    #[inline]
    pub(crate) fn rgb(&self, x: u32, y: u32) -> [u8; 3] {
        let (red, step) = (self.offset(x, y), self.strides.channel);
        [self.bytes[red], self.bytes[red.wrapping_add_signed(step)], self.bytes[red.wrapping_add_signed(2 * step)]]
    }

    /// Some of its rows as RGB bytes without gaps. They are copied only if they are not stored so.
    pub(crate) fn packed_rows(&self, rows: Range<u32>) -> Cow<'a, [u8]> {
        let (Strides { origin, .. }, row_bytes) = (self.strides, 3 * self.size[0] as usize);
        if self.strides == (Strides { origin, ..PixelFormat::Rgb.strides(row_bytes) }) {
            return self.bytes[origin..][rows.start as usize * row_bytes..rows.end as usize * row_bytes].into();
        }
        let mut packed = Vec::<[u8; 3]>::with_capacity(rows.len() * self.size[0] as usize);
        for y in rows {
            let row = |before: usize| self.bytes[self.offset(0, y) - before..][..row_bytes].as_chunks::<3>().0.iter();
            match (self.strides.pixel, self.strides.channel) {
                (3, 1) if row_bytes > 0 => packed.extend(row(0)),
                (3, -1) if row_bytes > 0 => packed.extend(row(2).map(|&[blue, green, red]| [red, green, blue])),
                _ => packed.extend((0..self.size[0]).map(|x| self.rgb(x, y))),
            }
        }
        packed.into_flattened().into()
    }
}

impl PixelFormat {
    fn strides(self, row_bytes: usize) -> Strides {
        let (origin, pixel, channel) = match self {
            Self::Rgb => (0, 3, 1),
            Self::Bgr => (2, 3, -1),
            Self::Rgba => (0, 4, 1),
            Self::Bgra => (2, 4, -1),
            Self::Grey => (0, 1, 0),
        };
        Strides { origin, row: row_bytes.try_into().unwrap_or(isize::MAX), pixel, channel }
    }
}

impl std::fmt::Debug for ImageView<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ImageView").field("size", &self.size).field("strides", &self.strides).finish_non_exhaustive()
    }
}

impl AsImageView for ImageView<'_> {
    fn as_view(&self) -> ImageView<'_> {
        *self
    }
}

#[cfg(feature = "image")]
impl<T: std::borrow::Borrow<image::RgbImage>> AsImageView for T {
    fn as_view(&self) -> ImageView<'_> {
        let image = self.borrow();
        ImageView::packed(image.as_raw(), image.dimensions().into())
    }
}
