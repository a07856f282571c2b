//! Decoding and encoding one image.

use std::io::Cursor;
use std::path::Path;

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Rgb, RgbImage, RgbaImage};

use crate::pixels::{MAX_IMAGE_PIXELS, check_image_size};
use crate::{Error, Result, files};

pub(super) const MAX_FILE_BYTES: u64 = 2 << 30;
const JPEG_QUALITY: u8 = 92;
/// The most that there can be: each block of 8x8 takes a bit or more.
const JPEG_PIXELS_A_BYTE: u64 = 512;

/// Reads an image by its content, turns it upright, and puts what is transparent on white.
pub fn read_image(path: impl AsRef<Path>) -> Result<RgbImage> {
    let path = path.as_ref();
    decode(&files::read(path, MAX_FILE_BYTES)?).map_err(|reason| Error::content(path, reason))
}

/// The `[width, height]` of the upright image, without decoding its pixels.
pub fn image_size(path: impl AsRef<Path>) -> Result<[u32; 2]> {
    let read = || -> image::ImageResult<[u32; 2]> {
        let mut decoder = ImageReader::open(&path)?.with_guessed_format()?.into_decoder()?;
        let ((width, height), mut probe) = (decoder.dimensions(), DynamicImage::new_luma8(1, 2));
        probe.apply_orientation(decoder.orientation()?);
        Ok(if probe.width() == 1 { [width, height] } else { [height, width] })
    };
    // The whole reader knows the causes.
    read().or_else(|_| Ok(read_image(&path)?.dimensions().into()))
}

/// The usual extension of a JPEG or PNG file that every program shows as `read_image` does: it has no rotation to apply.
#[cfg(feature = "datasets")]
pub(super) fn portable_extension(path: &Path) -> Option<&'static str> {
    // A pipe can be read only once.
    let reader = ImageReader::open(Some(path).filter(|path| path.is_file())?).ok()?.with_guessed_format().ok()?;
    let format = reader.format().filter(|format| matches!(format, ImageFormat::Jpeg | ImageFormat::Png))?;
    let is_upright = reader.into_decoder().ok()?.orientation().ok()? == image::metadata::Orientation::NoTransforms;
    format.extensions_str().first().copied().filter(|_| is_upright)
}

/// Writes an image atomically, in the format that the extension names.
pub fn write_image(path: impl AsRef<Path>, image: &RgbImage) -> Result<()> {
    let (path, mut bytes) = (path.as_ref(), Cursor::new(Vec::new()));
    ImageFormat::from_path(path)
        .and_then(|format| match format {
            ImageFormat::Jpeg => {
                image.write_with_encoder(image::codecs::jpeg::JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY))
            }
            _ => image.write_to(&mut bytes, format),
        })
        .map_err(|reason| Error::content(path, reason))?;
    files::write_atomically(path, bytes.get_ref())
}

fn decode(bytes: &[u8]) -> Result<RgbImage, Box<dyn std::error::Error>> {
    let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    match reader.format() {
        Some(ImageFormat::Jpeg) if !jpeg_is_whole(bytes) => return Err("the JPEG file is cut off".into()),
        None if matches!(bytes.get(4..11), Some(b"ftypiso" | b"ftypmp4" | b"ftypqt ")) => {
            return Err("this is a video, not an image".into());
        }
        None | Some(ImageFormat::Avif) if bytes.get(4..8) == Some(b"ftyp") => {
            return Err("HEIC and AVIF are not read; convert it, as with `heif-convert IN OUT.jpg`".into());
        }
        None => return Err("not a JPEG, PNG, WebP, TIFF, BMP, GIF or PNM image".into()),
        Some(ImageFormat::Tiff) => check_tiff(bytes)?,
        Some(_) => {}
    }
    reader.limits(decoding_limits());
    let (is_jpeg, mut decoder) = (reader.format() == Some(ImageFormat::Jpeg), reader.into_decoder()?);
    let (width, height) = decoder.dimensions();
    check_image_size(width, height)?;
    // The decoder would make up all the pixels that a damaged header claims, which takes seconds and gigabytes.
    if is_jpeg && u64::from(width) * u64::from(height) > JPEG_PIXELS_A_BYTE * bytes.len() as u64 {
        return Err(format!("the JPEG file is damaged: it is too short for its {width}x{height} pixels").into());
    }
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(if image.has_alpha() { on_white(&image.into_rgba8()) } else { image.into_rgb8() })
}

pub(super) fn decoding_limits() -> image::Limits {
    let mut limits = image::Limits::default();
    limits.max_alloc = Some(16 * MAX_IMAGE_PIXELS);
    limits
}

/// Refuses what the decoder cannot read, or would read only the first page of. Smaller pages are previews.
fn check_tiff(bytes: &[u8]) -> Result<(), Box<dyn std::error::Error>> {
    use tiff::ColorType::{CMYK, Gray, RGB, RGBA};
    use tiff::tags::{PhotometricInterpretation, Tag};
    let mut file = tiff::decoder::Decoder::new(Cursor::new(bytes))?;
    let (size, has_palette) = (file.dimensions()?, PhotometricInterpretation::RGBPalette.to_u16());
    let kind = match file.colortype() {
        _ if file.find_tag_unsigned(Tag::PhotometricInterpretation)? == Some(has_palette) => "a palette",
        Ok(tiff::ColorType::Multiband { num_samples: 2, .. }) => "grey and alpha channels",
        Ok(Gray(1 | 8 | 16) | RGB(8 | 16 | 32) | RGBA(8 | 16 | 32) | CMYK(8 | 16)) => {
            let is_stack = file.more_images() && file.next_image().is_ok() && file.dimensions()? == size;
            if !is_stack {
                return Ok(());
            }
            "several pages"
        }
        _ => "such channels or bit depths",
    };
    Err(format!("a TIFF file with {kind} is not read; convert it, as with ImageMagick's `convert IN.tif OUT.png`")
        .into())
}

pub(super) fn on_white(image: &RgbaImage) -> RgbImage {
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [colour @ .., alpha] = image[(x, y)].0.map(u32::from);
        Rgb(colour.map(|value| (255 - ((255 - value) * alpha + 127) / 255) as u8))
    })
}

/// The decoder silently fills a cut-off JPEG with grey. Headers are skipped, since a thumbnail has its own end marker.
fn jpeg_is_whole(mut bytes: &[u8]) -> bool {
    loop {
        bytes = match bytes {
            [0xff, 0xda, scans @ ..] => return scans.windows(2).rev().any(|marker| marker == [0xff, 0xd9]),
            [0xff, 0xc0..=0xcf | 0xdb..=0xfe, high, low, ..] => {
                bytes.get(2 + usize::from(u16::from_be_bytes([*high, *low]))..).unwrap_or_default()
            }
            [_, rest @ ..] => rest,
            [] => return false,
        };
    }
}
