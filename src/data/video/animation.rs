//! Animated GIF, PNG and WebP. They need no FFmpeg, most versions of which cannot read the last.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use image::codecs::{gif::GifDecoder, png::PngDecoder, webp::WebPDecoder};
use image::{AnimationDecoder, Frames, ImageDecoder, ImageFormat, ImageReader, ImageResult};

use super::{Frame, damaged};
use crate::data::image_file::{decoding_limits, on_white};
use crate::data::image_list::has_extension;
use crate::pixels::check_image_size;
use crate::{Error, Result};

/// What browsers show a frame without a delay for.
const USUAL_DELAY: Duration = Duration::from_millis(100);
/// The decoders paint the whole canvas for each frame, however little the file holds. This admits 8K video.
const MAX_CANVAS_PIXELS: u64 = 40_000_000;

/// Its frames are decoded as they are taken.
struct Animation {
    canvas_pixels: u64,
    frames: Frames<'static>,
}

impl Animation {
    fn new<D: ImageDecoder>(
        mut decoder: D,
        frames: impl FnOnce(D) -> ImageResult<Option<Frames<'static>>>,
    ) -> ImageResult<Option<Self>> {
        let (width, height) = decoder.dimensions();
        check_image_size(width, height).map_err(std::io::Error::other)?;
        decoder.set_limits(decoding_limits())?;
        Ok(frames(decoder)?.map(|frames| Self { canvas_pixels: u64::from(width) * u64::from(height), frames }))
    }

    /// `None` for a file whose header shows that it has one picture.
    fn open(path: &Path) -> ImageResult<Option<Self>> {
        let reader = ImageReader::new(BufReader::new(File::open(path)?)).with_guessed_format()?;
        match (reader.format(), reader.into_inner()) {
            (Some(ImageFormat::Gif), file) => Self::new(GifDecoder::new(file)?, |gif| Ok(Some(gif.into_frames()))),
            (Some(ImageFormat::WebP), file) => {
                Self::new(WebPDecoder::new(file)?, |webp| Ok(webp.has_animation().then(|| webp.into_frames())))
            }
            (Some(ImageFormat::Png), file) => Self::new(PngDecoder::with_limits(file, decoding_limits())?, |png| {
                Ok(if png.is_apng()? { Some(png.apng()?.into_frames()) } else { None })
            }),
            _ => Ok(None),
        }
    }
}

/// One whose canvas is past the limit counts without being decoded, so that `frames` refuses it.
pub(super) fn is_animated(path: &Path) -> bool {
    // A pipe can be read only once.
    let may_be = has_extension(path, &["gif", "png", "apng", "webp"]) && path.is_file();
    let has_two = |frames: Frames| frames.take(2).map_while(ImageResult::ok).count() == 2;
    may_be
        && Animation::open(path)
            .ok()
            .flatten()
            .is_some_and(|own| own.canvas_pixels > MAX_CANVAS_PIXELS || has_two(own.frames))
}

/// The decoders cannot move between threads, so they get their own.
pub(super) fn frames(path: &Path) -> impl Iterator<Item = Result<Frame>> + use<> {
    let (path, (sender, receiver)) = (path.to_owned(), mpsc::sync_channel(1));
    std::thread::spawn(move || {
        let send_all = || -> Result<()> {
            let Some(Animation { canvas_pixels, frames }) =
                Animation::open(&path).map_err(|error| damaged(&path, error))?
            else {
                return Ok(());
            };
            Error::check_limit("pixels in a GIF or an animation", canvas_pixels, MAX_CANVAS_PIXELS)
                .map_err(|error| Error::content(&path, error))?;
            let (mut time, mut rate) = (Duration::ZERO, None);
            for (frame, number) in frames.zip(0..) {
                let frame = frame.map_err(|error| damaged(&path, error))?;
                let delay = Some(Duration::from(frame.delay())).filter(|delay| !delay.is_zero()).unwrap_or(USUAL_DELAY);
                let (pixels, rate) = (on_white(&frame.into_buffer()), *rate.get_or_insert(delay.as_secs_f32().recip()));
                if sender.send(Ok(Frame { pixels, number, time: time.as_secs_f64(), rate, dropped: None })).is_err() {
                    break;
                }
                time += delay;
            }
            Ok(())
        };
        send_all().or_else(|error| sender.send(Err(error)))
    });
    receiver.into_iter()
}
