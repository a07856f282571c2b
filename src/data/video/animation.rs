//! Animated GIF, PNG and WebP. They need no FFmpeg, most versions of which cannot read the last.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use image::codecs::{gif::GifDecoder, png::PngDecoder, webp::WebPDecoder};
use image::{AnimationDecoder, Frames, ImageDecoder, ImageFormat, ImageReader, ImageResult};

use super::{Frame, damaged};
use crate::Result;
use crate::data::image_file::{decoding_limits, on_white};
use crate::data::image_list::has_extension;
use crate::pixels::check_image_size;

/// What browsers show a frame without a delay for.
const USUAL_DELAY: Duration = Duration::from_millis(100);

fn limited<D: ImageDecoder>(mut decoder: D) -> ImageResult<D> {
    let (width, height) = decoder.dimensions();
    check_image_size(width, height).map_err(std::io::Error::other)?;
    decoder.set_limits(decoding_limits()).map(|()| decoder)
}

/// `None` for a file whose header shows that it has one picture.
fn open(path: &Path) -> ImageResult<Option<Frames<'static>>> {
    let reader = ImageReader::new(BufReader::new(File::open(path)?)).with_guessed_format()?;
    Ok(match (reader.format(), reader.into_inner()) {
        (Some(ImageFormat::Gif), file) => Some(limited(GifDecoder::new(file)?)?.into_frames()),
        (Some(ImageFormat::WebP), file) => {
            Some(limited(WebPDecoder::new(file)?)?).filter(WebPDecoder::has_animation).map(WebPDecoder::into_frames)
        }
        (Some(ImageFormat::Png), file) => {
            let decoder = limited(PngDecoder::with_limits(file, decoding_limits())?)?;
            if decoder.is_apng()? { Some(decoder.apng()?.into_frames()) } else { None }
        }
        _ => None,
    })
}

pub(super) fn is_animated(path: &Path) -> bool {
    // A pipe can be read only once.
    let may_be = has_extension(path, &["gif", "png", "apng", "webp"]) && path.is_file();
    may_be && open(path).ok().flatten().is_some_and(|frames| frames.take(2).map_while(ImageResult::ok).count() == 2)
}

/// The decoders cannot move between threads, so they get their own.
pub(super) fn frames(path: &Path) -> impl Iterator<Item = Result<Frame>> + use<> {
    let (path, (sender, receiver)) = (path.to_owned(), mpsc::sync_channel(1));
    std::thread::spawn(move || {
        let send_all = || -> ImageResult<()> {
            let (mut time, mut rate) = (Duration::ZERO, None);
            for (frame, number) in open(&path)?.into_iter().flatten().zip(0..) {
                let frame = frame?;
                let delay = Some(Duration::from(frame.delay())).filter(|delay| !delay.is_zero()).unwrap_or(USUAL_DELAY);
                let (pixels, rate) = (on_white(&frame.into_buffer()), *rate.get_or_insert(delay.as_secs_f32().recip()));
                if sender.send(Ok(Frame { pixels, number, time: time.as_secs_f64(), rate })).is_err() {
                    break;
                }
                time += delay;
            }
            Ok(())
        };
        send_all().or_else(|error| sender.send(Err(damaged(&path, error))))
    });
    receiver.into_iter()
}
