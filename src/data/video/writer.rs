//! Writing videos, through the `ffmpeg` program.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use image::RgbImage;
use image::imageops::{self, FilterType};
use tempfile::TempPath;

use super::ffmpeg::not_started;
use super::source::file_argument;
use crate::{Error, Result, files};

/// A longer gap between two frames is shortened to this many seconds.
const LONGEST_GAP: f64 = 10.0;

/// Encodes frames as an MP4 file, which appears only when `finish` succeeds.
pub struct VideoWriter {
    path: PathBuf,
    child: Child,
    temporary: Option<TempPath>,
    rate: f32,
    /// The last frame, at the video's size.
    shown: RgbImage,
    /// The time on the caller's clock at which the next frame shows, once there is a clock.
    due: Option<f64>,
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
        crate::pixels::check_image_size(width, height)?;
        let temporary = temporary_beside(path).map_err(Error::io(path))?;
        let mut command = Command::new("ffmpeg");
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
        // Ctrl-C ends a live source, and its video must then still be finished.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let (child, shown) = (command.spawn().map_err(not_started(path))?, RgbImage::new(width, height));
        Ok(Self { path: path.into(), child, temporary: Some(temporary), rate, shown, due: None })
    }

    /// Adds a frame. One of another size is fitted between black bars.
    pub fn write(&mut self, pixels: &RgbImage) -> Result<()> {
        let [own, whole] = [pixels, &self.shown].map(|image| glam::UVec2::from(image.dimensions()).as_vec2());
        if own == whole {
            self.shown.copy_from_slice(pixels);
        } else {
            let size = (own * (whole / own).min_element()).round();
            let (fitted, corner) =
                (imageops::resize(pixels, size.x as u32, size.y as u32, FilterType::Triangle), (whole - size) / 2.0);
            self.shown.fill(0);
            imageops::replace(&mut self.shown, &fitted, corner.x as i64, corner.y as i64);
        }
        self.show()
    }

    /// Like `write`, after repeating the last frame until `time`, in seconds. No frame is dropped.
    pub fn write_at(&mut self, pixels: &RgbImage, time: f64) -> Result<()> {
        let due = self.due.map_or(time, |due| due.max(time - LONGEST_GAP));
        self.due = Some(due);
        (0..((time - due) * f64::from(self.rate)).round() as u32).try_for_each(|_| self.show())?;
        self.write(pixels)
    }

    fn show(&mut self) -> Result<()> {
        self.due = self.due.map(|due| due + f64::from(self.rate).recip());
        let written = self.child.stdin.as_mut().is_some_and(|input| input.write_all(&self.shown).is_ok());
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
