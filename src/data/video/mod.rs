//! Videos, animated images, cameras and streams.

mod animation;
mod ffmpeg;
mod live;
mod source;
mod writer;

use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use image::RgbImage;

pub use source::VideoSource;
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
    /// In a live source: the frames so far that were dropped, because a newer one came before they were taken.
    pub dropped: Option<u32>,
}

impl std::borrow::Borrow<RgbImage> for Frame {
    fn borrow(&self) -> &RgbImage {
        &self.pixels
    }
}

/// Whether frames that are not taken in time are dropped. A file's never are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Dropping {
    /// For cameras and streams, and for pipes and downloads that arrive at their own pace
    #[default]
    Auto,
    /// For every source but a file
    Always,
    /// The source must wait
    Never,
}

/// How a source is read. Start from `default()`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VideoOptions {
    /// Takes only the frames whose numbers are multiples of this.
    pub stride: u32,
    /// When frames are dropped.
    pub dropping: Dropping,
    /// The `[width, height]` that a camera is asked for.
    pub size: Option<[u32; 2]>,
    /// Once it is raised, the frames end.
    pub stop: Arc<AtomicBool>,
}

impl VideoOptions {
    pub(crate) fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

impl Default for VideoOptions {
    fn default() -> Self {
        Self { stride: 1, dropping: Dropping::Auto, size: None, stop: Arc::default() }
    }
}

/// Yields a video's frames as they are decoded or, of a live source, always the newest. A damaged video or a broken
/// stream ends with an error.
pub struct VideoReader(Box<dyn Iterator<Item = Result<Frame>> + Send>);

impl VideoReader {
    /// Starts decoding a file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_source(&VideoSource::File(path.as_ref().into()), &VideoOptions::default())
    }

    /// Starts decoding any source.
    pub fn open_source(source: &VideoSource, options: &VideoOptions) -> Result<Self> {
        let (stride, own) = (options.stride, options.clone());
        if stride == 0 {
            return Err(Error::InvalidSetting("the stride must be 1 or more".into()));
        } else if *source == VideoSource::StandardInput && std::io::stdin().is_terminal() {
            return Err(Error::content(&source.name(), "standard input is a terminal; pipe a video into it"));
        }
        let VideoSource::File(path) = source else {
            return Ok(Self(Box::new(live::LiveReader::start(source, options)?.frames())));
        };
        path.metadata().map_err(Error::io(path))?;
        let all: Box<dyn Iterator<Item = Result<Frame>> + Send> = match animation::is_animated(path) {
            true => Box::new(animation::frames(path)),
            false => Box::new(ffmpeg::Decoder::start(source, None)?),
        };
        let is_wanted = move |frame: &Result<Frame>| frame.as_ref().map_or(true, |own| own.number % stride == 0);
        Ok(Self(Box::new(all.take_while(move |_| !own.is_stopped()).filter(is_wanted))))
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
