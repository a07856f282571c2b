//! Reading and writing videos, through the `ffmpeg` program.

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use ffmpeg_sidecar::child::FfmpegChild;
use ffmpeg_sidecar::command::FfmpegCommand;
use ffmpeg_sidecar::event::{FfmpegEvent, LogLevel};
use ffmpeg_sidecar::iter::FfmpegIterator;
use image::RgbImage;
use tempfile::TempPath;

use super::{MAX_IMAGE_PIXELS, image_list::has_extension};
use crate::{Error, Result, files};

const EXTENSIONS: &[&str] =
    &["mp4", "m4v", "mov", "avi", "mkv", "webm", "mpg", "mpeg", "mts", "m2ts", "ts", "wmv", "flv", "3gp", "ogv", "y4m"];

/// Whether the name is that of a video.
pub fn is_video(path: impl AsRef<Path>) -> bool {
    has_extension(path.as_ref(), EXTENSIONS)
}

/// One picture of a video.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Frame {
    /// Upright, with square pixels.
    pub pixels: RgbImage,
    /// From 0.
    pub number: u32,
    /// Frames a second.
    pub rate: f32,
}

impl std::borrow::Borrow<RgbImage> for Frame {
    fn borrow(&self) -> &RgbImage {
        &self.pixels
    }
}

/// Yields a video's frames as they are decoded, at a constant rate. A damaged video ends with an error.
pub struct VideoReader {
    path: PathBuf,
    child: FfmpegChild,
    /// `None` after the end.
    events: Option<FfmpegIterator>,
    rate: f32,
    frames: u32,
    complaint: Option<String>,
}

/// The prefix keeps FFmpeg from reading a name as an option or an address.
fn file_argument(path: &Path) -> OsString {
    OsString::from_iter(["file:".as_ref(), path.as_os_str()])
}

fn not_started(path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |error| match error.kind() {
        ErrorKind::NotFound => Error::content(path, "videos need FFmpeg, which is not installed (apt install ffmpeg)"),
        _ => Error::content(path, format!("FFmpeg did not start: {error}")),
    }
}

impl VideoReader {
    /// Starts decoding.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        path.metadata().map_err(Error::io(path))?;
        let mut command = FfmpegCommand::new();
        command
            .hide_banner()
            .args(["-nostats", "-max_pixels", &MAX_IMAGE_PIXELS.to_string()])
            .input(file_argument(path));
        command.map("0:V:0").args(["-vf", "scale=iw*sar:ih"]).rawvideo();
        let mut child = command.spawn().map_err(not_started(path))?;
        let events = Some(child.iter().map_err(|error| Error::content(path, error))?);
        Ok(Self { path: path.into(), child, events, rate: 0.0, frames: 0, complaint: None })
    }
}

impl Iterator for VideoReader {
    type Item = Result<Frame>;

    fn next(&mut self) -> Option<Result<Frame>> {
        for event in self.events.as_mut()? {
            match event {
                FfmpegEvent::ParsedOutputStream(stream) => self.rate = stream.video_data().map_or(0.0, |data| data.fps),
                FfmpegEvent::OutputFrame(frame) => {
                    let pixels = RgbImage::from_raw(frame.width, frame.height, frame.data)?;
                    self.frames += 1;
                    return Some(Ok(Frame { pixels, number: frame.frame_num, rate: self.rate }));
                }
                FfmpegEvent::Log(LogLevel::Error | LogLevel::Fatal, line) => {
                    self.complaint.get_or_insert_with(|| line.rsplit("] ").next().unwrap_or_default().into());
                }
                _ => {}
            }
        }
        self.events = None;
        let succeeded = self.child.wait().is_ok_and(|status| status.success());
        let reason =
            self.complaint.take().or((!succeeded || self.frames == 0).then(|| "FFmpeg gave no reason".into()))?;
        Some(Err(Error::content(&self.path, format!("the video is damaged, cut off or not a video ({reason})"))))
    }
}

impl Drop for VideoReader {
    fn drop(&mut self) {
        // It has usually ended already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Encodes frames as an MP4 file, which appears only when `finish` succeeds.
pub struct VideoWriter {
    path: PathBuf,
    child: Child,
    temporary: Option<TempPath>,
}

/// A hidden file in the folder of `path`, which is made if need be. It is removed unless it is persisted.
fn temporary_beside(path: &Path) -> std::io::Result<TempPath> {
    let folder = files::folder_of(path);
    std::fs::create_dir_all(folder)?;
    Ok(tempfile::Builder::new()
        .prefix(".dpm3d-")
        .make_in(folder, |path| std::fs::File::create_new(path))?
        .into_temp_path())
}

impl VideoWriter {
    /// Starts a video of `(width, height)` pixels and `rate` frames a second.
    pub fn create(path: impl AsRef<Path>, (width, height): (u32, u32), rate: f32) -> Result<Self> {
        let path = path.as_ref();
        let temporary = temporary_beside(path).map_err(Error::io(path))?;
        let mut command = Command::new(ffmpeg_sidecar::paths::ffmpeg_path());
        command.args(["-v", "quiet", "-f", "rawvideo", "-pix_fmt", "rgb24", "-s", &format!("{width}x{height}")]);
        // Players want even sides and this pixel format.
        command.args([
            "-r",
            &rate.to_string(),
            "-i",
            "-",
            "-vf",
            "pad=ceil(iw/2)*2:ceil(ih/2)*2",
            "-pix_fmt",
            "yuv420p",
        ]);
        command.args(["-f", "mp4", "-y"]).arg(file_argument(&temporary)).stdin(Stdio::piped());
        Ok(Self { path: path.into(), child: command.spawn().map_err(not_started(path))?, temporary: Some(temporary) })
    }

    /// Adds a frame of the video's size.
    pub fn write(&mut self, pixels: &RgbImage) -> Result<()> {
        let written = self.child.stdin.as_mut().is_some_and(|input| input.write_all(pixels).is_ok());
        if written { Ok(()) } else { Err(self.failure()) }
    }

    /// Waits for the encoder, and gives the file its name.
    pub fn finish(mut self) -> Result<()> {
        let succeeded = self.child.wait().is_ok_and(|status| status.success());
        let temporary = self.temporary.take().filter(|_| succeeded).ok_or_else(|| self.failure())?;
        temporary.persist(&self.path).map_err(|error| Error::io(&self.path)(error.error))
    }

    fn failure(&self) -> Error {
        Error::content(&self.path, "FFmpeg could not write the video; the disk may be full")
    }
}

impl Drop for VideoWriter {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
