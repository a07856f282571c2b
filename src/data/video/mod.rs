//! Videos and animated images.

mod animation;
mod ffmpeg;
mod writer;

use std::path::Path;

use image::RgbImage;

pub use writer::VideoWriter;

use super::image_list::has_extension;
use crate::{Error, Result};

const EXTENSIONS: &[&str] = &[
    "mp4", "m4v", "mov", "avi", "mkv", "webm", "mpg", "mpeg", "mts", "m2ts", "ts", "wmv", "flv", "3gp", "ogv", "y4m",
    "h264", "h265", "hevc", "mjpeg", "mjpg", "mxf", "asf", "vob",
];
/// Frames a second, where a file does not say.
const USUAL_RATE: f32 = 25.0;

/// Whether the name is that of a video, or the file is an animated GIF, PNG or WebP.
pub fn is_video(path: impl AsRef<Path>) -> bool {
    has_extension(path.as_ref(), EXTENSIONS) || animation::is_animated(path.as_ref())
}

/// One picture of a video.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Frame {
    /// Upright, with square pixels. The size may change within a video.
    pub pixels: RgbImage,
    /// From 0.
    pub number: u32,
    /// In seconds from the video's start.
    pub time: f64,
    /// The video's usual frames a second.
    pub rate: f32,
}

impl std::borrow::Borrow<RgbImage> for Frame {
    fn borrow(&self) -> &RgbImage {
        &self.pixels
    }
}

/// Yields each of a video's frames once, as it is decoded. A damaged video ends with an error.
pub struct VideoReader(Box<dyn Iterator<Item = Result<Frame>> + Send>);

impl VideoReader {
    /// Starts decoding.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        path.metadata().map_err(Error::io(path))?;
        Ok(Self(match animation::is_animated(path) {
            true => Box::new(animation::frames(path)),
            false => Box::new(ffmpeg::Decoder::start(path)?),
        }))
    }
}

impl Iterator for VideoReader {
    type Item = Result<Frame>;

    fn next(&mut self) -> Option<Result<Frame>> {
        self.0.next()
    }
}

fn damaged(path: &Path, reason: impl std::fmt::Display) -> Error {
    Error::content(path, format!("the video is damaged, cut off or not a video ({reason})"))
}
