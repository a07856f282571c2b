//! Reading videos: `ffprobe` tells of the stream, and `ffmpeg` gives each frame's pixels, size and time.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;

use image::RgbImage;
use serde_json::Value;

use super::{Frame, USUAL_RATE, damaged};
use crate::pixels::{MAX_IMAGE_PIXELS, check_image_size};
use crate::{Error, Result};

/// Square pixels, times in microseconds, and a line in the log for each frame.
const FILTERS: &str = "scale=iw*sar:ih,format=rgb24,settb=AVTB,showinfo=checksum=0";
/// The version of libavformat in FFmpeg 5.1, which renamed `-vsync`.
const WITH_FPS_MODE: u64 = (59 << 16) + (27 << 8);

/// The prefix keeps FFmpeg from reading a name as an option or an address.
pub(super) fn file_argument(path: &Path) -> OsString {
    OsString::from_iter(["file:".as_ref(), path.as_os_str()])
}

pub(super) fn not_started(path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |error| match error.kind() {
        ErrorKind::NotFound => Error::content(path, "videos need FFmpeg, which is not installed (apt install ffmpeg)"),
        _ => Error::content(path, format!("FFmpeg did not start: {error}")),
    }
}

/// A line of the log.
enum Report {
    Frame { size: [u32; 2], microseconds: Option<i64> },
    Complaint(String),
}

impl Report {
    /// Frames are listed as `[Parsed_showinfo_3 @ 0x1] [info] n: 5 pts: 5000 pts_time:0.005 ... s:96x64 ...`.
    fn parse(line: &str) -> Option<Self> {
        if let Some((_, reason)) = line.split_once("[error] ").or(line.split_once("[fatal] ")) {
            return Some(Self::Complaint(reason.into()));
        }
        let value = |name: &str| line.split_once(name)?.1.split_whitespace().next();
        let (width, height) = value(" s:").filter(|_| line.contains(" pts_time:"))?.split_once('x')?;
        Some(Self::Frame {
            size: [width.parse().ok()?, height.parse().ok()?],
            microseconds: value(" pts:")?.parse().ok(),
        })
    }
}

/// The stream's mean frames a second, and the option that stops FFmpeg from repeating and dropping frames.
fn probe(path: &Path) -> Result<(f32, &'static str)> {
    let mut command = Command::new("ffprobe");
    command.args(["-v", "quiet", "-of", "json", "-show_error", "-show_library_versions", "-select_streams", "V:0"]);
    command.args(["-show_entries", "stream=avg_frame_rate,r_frame_rate"]).arg(file_argument(path));
    let output = command.stdin(Stdio::null()).output().map_err(not_started(path))?;
    let facts: Value = serde_json::from_slice(&output.stdout).map_err(|error| damaged(path, error))?;
    let stream = facts["streams"].get(0);
    let stream =
        stream.ok_or_else(|| damaged(path, facts["error"]["string"].as_str().unwrap_or("it has no pictures")))?;
    let rate = |name: &str| {
        let (frames, seconds) = stream[name].as_str()?.split_once('/')?;
        Some(frames.parse::<f32>().ok()? / seconds.parse::<f32>().ok()?).filter(|rate| rate.is_normal())
    };
    let format = facts["library_versions"].as_array().into_iter().flatten().find(|one| one["name"] == "libavformat");
    let is_old = format.and_then(|format| format["version"].as_u64()).is_some_and(|version| version < WITH_FPS_MODE);
    Ok((
        rate("avg_frame_rate").or(rate("r_frame_rate")).unwrap_or(USUAL_RATE),
        if is_old { "-vsync" } else { "-fps_mode" },
    ))
}

pub(super) struct Decoder {
    path: PathBuf,
    child: Child,
    /// `None` after the end.
    reports: Option<mpsc::Receiver<Report>>,
    rate: f32,
    frames: u32,
    complaint: Option<String>,
}

impl Decoder {
    pub fn start(path: &Path) -> Result<Self> {
        let ((rate, sync_option), mut command) = (probe(path)?, Command::new("ffmpeg"));
        command.args(["-hide_banner", "-nostats", "-nostdin", "-loglevel", "repeat+level+info"]);
        command.args(["-max_pixels", &MAX_IMAGE_PIXELS.to_string(), "-i"]).arg(file_argument(path));
        command.args(["-map", "0:V:0", "-map_metadata", "-1", "-map_chapters", "-1", "-vf", FILTERS]);
        command.args([sync_option, "passthrough", "-noautoscale", "-f", "rawvideo", "-"]);
        command.env("AV_LOG_FORCE_NOCOLOR", "1").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut child, (sender, reports)) = (command.spawn().map_err(not_started(path))?, mpsc::channel());
        let log =
            child.stderr.take().into_iter().flat_map(|log| BufReader::new(log).split(b'\n').map_while(Result::ok));
        std::thread::spawn(move || {
            // What comes before the filters start may quote the file's own text.
            let mut has_started = false;
            log.map(|line| String::from_utf8_lossy(&line).into_owned()).all(|line| {
                has_started |= line.starts_with("[Parsed_showinfo") || line.starts_with("config in time_base");
                let report =
                    Report::parse(&line).filter(|report| has_started || matches!(report, Report::Complaint(_)));
                report.is_none_or(|report| sender.send(report).is_ok())
            })
        });
        Ok(Self { path: path.into(), child, reports: Some(reports), rate, frames: 0, complaint: None })
    }

    fn read_frame(&mut self, [width, height]: [u32; 2], microseconds: Option<i64>) -> Result<Frame> {
        check_image_size(width, height)?;
        let mut pixels = RgbImage::new(width, height);
        self.child.stdout.iter_mut().try_for_each(|out| out.read_exact(&mut pixels)).map_err(Error::io(&self.path))?;
        let time = microseconds.map_or(f64::from(self.frames) / f64::from(self.rate), |time| time as f64 / 1e6);
        self.frames += 1;
        Ok(Frame { pixels, number: self.frames - 1, time, rate: self.rate })
    }
}

impl Iterator for Decoder {
    type Item = Result<Frame>;

    fn next(&mut self) -> Option<Result<Frame>> {
        while let Ok(report) = self.reports.as_ref()?.recv() {
            match report {
                Report::Frame { size, microseconds } => match self.read_frame(size, microseconds) {
                    Ok(frame) => return Some(Ok(frame)),
                    Err(error) => {
                        self.reports = None;
                        return Some(Err(damaged(&self.path, self.complaint.take().unwrap_or(error.to_string()))));
                    }
                },
                Report::Complaint(reason) => self.complaint = self.complaint.take().or(Some(reason)),
            }
        }
        self.reports = None;
        let succeeded = self.child.wait().is_ok_and(|status| status.success()) && self.frames > 0;
        let reason = self.complaint.take().or((!succeeded).then(|| "FFmpeg gave no reason".into()))?;
        Some(Err(damaged(&self.path, reason)))
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        // It has usually ended already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
