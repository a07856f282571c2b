//! Reading videos: `ffprobe` tells of the stream, and `ffmpeg` gives each frame's pixels, size and time.

use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};

use image::RgbImage;
use serde_json::Value;

use super::source::file_argument;
use super::{Frame, USUAL_RATE, VideoSource, damaged};
use crate::pixels::{MAX_IMAGE_PIXELS, check_image_size};
use crate::{Error, Result};

/// Square pixels, times in microseconds, and a line in the log for each frame.
const FILTERS: &str = "scale=iw*sar:ih,format=rgb24,settb=AVTB,showinfo=checksum=0";
/// The version of libavformat in FFmpeg 5.1, which renamed `-vsync`.
const WITH_FPS_MODE: u64 = (59 << 16) + (27 << 8);
/// Formats whose frames have no times, so that FFmpeg makes them up. Those of single images end in `_pipe`.
const WITHOUT_TIMES: [&str; 4] = ["mpjpeg", "mjpeg", "h264", "hevc"];
/// A stream is often joined between key frames, or loses a packet. That is forgotten after so many frames.
const RECOVERY_FRAMES: u32 = 8;

pub(super) fn not_started(path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |error| match error.kind() {
        ErrorKind::NotFound => Error::content(path, "videos need FFmpeg, which is not installed (apt install ffmpeg)"),
        _ => Error::content(path, format!("FFmpeg did not start: {error}")),
    }
}

/// A line of the log.
enum Report {
    Frame {
        size: [u32; 2],
        microseconds: Option<i64>,
    },
    Complaint(String),
    Format(String),
    /// That of a recording.
    Duration,
    Rate(f32),
}

impl Report {
    /// Frames are listed as `[Parsed_showinfo_3 @ 0x1] [info] n: 5 pts: 5000 pts_time:0.005 ... s:96x64 ...`.
    /// What comes before the filters have started may quote the video's own text.
    fn parse(line: &str, has_started: bool) -> Option<Self> {
        if let Some((_, reason)) = line.split_once("[error] ").or(line.split_once("[fatal] ")) {
            return Some(Self::Complaint(reason.into()));
        }
        let value = |name: &str| line.split_once(name)?.1.split_whitespace().next();
        if !has_started {
            let format = value("[info] Input #0, ").map(|name| Self::Format(name.trim_end_matches(',').into()));
            return format
                .or(value("[info]   Duration: ").filter(|own| !own.starts_with("N/A")).map(|_| Self::Duration));
        } else if line.contains("config in time_base") {
            return value("frame_rate:").and_then(rate_of).map(Self::Rate);
        }
        let (width, height) = value(" s:").filter(|_| line.contains(" pts_time:"))?.split_once('x')?;
        Some(Self::Frame {
            size: [width.parse().ok()?, height.parse().ok()?],
            microseconds: value(" pts:")?.parse().ok(),
        })
    }
}

fn rate_of(fraction: &str) -> Option<f32> {
    let (frames, seconds) = fraction.split_once('/')?;
    Some(frames.parse::<f32>().ok()? / seconds.parse::<f32>().ok()?).filter(|rate| rate.is_normal())
}

/// A file's mean frames a second, and the option that stops FFmpeg from repeating and dropping frames.
fn probe(source: &VideoSource) -> Result<(Option<f32>, &'static str)> {
    let (name, mut command) = (&source.name(), Command::new("ffprobe"));
    command.args(["-v", "quiet", "-of", "json", "-show_library_versions"]);
    // Any other source can be read only once.
    if let VideoSource::File(path) = source {
        command.args(["-show_error", "-select_streams", "V:0", "-show_entries", "stream=avg_frame_rate,r_frame_rate"]);
        command.arg(file_argument(path));
    }
    let output = command.stdin(Stdio::null()).output().map_err(not_started(name))?;
    let facts: Value = serde_json::from_slice(&output.stdout).map_err(|error| damaged(name, error))?;
    let stream = &facts["streams"][0];
    if stream.is_null() && matches!(source, VideoSource::File(_)) {
        return Err(damaged(name, facts["error"]["string"].as_str().unwrap_or("it has no pictures")));
    }
    let rate = |name: &str| rate_of(stream[name].as_str()?);
    let format = facts["library_versions"].as_array().into_iter().flatten().find(|one| one["name"] == "libavformat");
    let is_old = format.and_then(|format| format["version"].as_u64()).is_some_and(|version| version < WITH_FPS_MODE);
    Ok((rate("avg_frame_rate").or(rate("r_frame_rate")), if is_old { "-vsync" } else { "-fps_mode" }))
}

/// A running `ffmpeg`, which any thread may end.
#[derive(Clone)]
pub(super) struct Process(Arc<Mutex<Child>>);

impl Process {
    pub fn end(&self) {
        // It has usually ended already.
        let _ = self.0.lock().map(|mut child| child.kill().and_then(|()| child.wait()));
    }

    fn succeeded(&self) -> bool {
        self.0.lock().is_ok_and(|mut child| child.wait().is_ok_and(|status| status.success()))
    }
}

pub(super) struct Decoder {
    source: VideoSource,
    process: Process,
    pixels: Option<ChildStdout>,
    /// `None` after the end.
    reports: Option<mpsc::Receiver<Report>>,
    rate: Option<f32>,
    frames: u32,
    /// With the number of frames before it.
    complaint: Option<(String, u32)>,
    /// Both are known from the first frame on.
    pub has_duration: bool,
    pub has_own_times: bool,
}

impl Decoder {
    /// A camera is asked for frames of this size.
    pub fn start(source: &VideoSource, size: Option<[u32; 2]>) -> Result<Self> {
        let ((rate, sync_option), mut command) = (probe(source)?, Command::new("ffmpeg"));
        command.args(["-hide_banner", "-nostats", "-nostdin", "-loglevel", "repeat+level+info"]);
        command.args(["-max_pixels", &MAX_IMAGE_PIXELS.to_string()]).args(source.arguments(size));
        command.args(["-map", "0:V:0", "-map_metadata", "-1", "-map_chapters", "-1", "-vf", FILTERS]);
        command.args([sync_option, "passthrough", "-noautoscale", "-threads", "1", "-flush_packets", "1"]);
        command.args(["-f", "rawvideo", "-"]).env("AV_LOG_FORCE_NOCOLOR", "1");
        command.stdin(if *source == VideoSource::StandardInput { Stdio::inherit() } else { Stdio::null() });
        let mut child =
            command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(not_started(&source.name()))?;
        let (sender, reports) = mpsc::channel();
        let log =
            child.stderr.take().into_iter().flat_map(|log| BufReader::new(log).split(b'\n').map_while(Result::ok));
        std::thread::spawn(move || {
            let mut has_started = false;
            log.map(|line| String::from_utf8_lossy(&line).into_owned()).all(|line| {
                has_started |= line.starts_with("[Parsed_showinfo") || line.starts_with("config in time_base");
                Report::parse(&line, has_started).is_none_or(|report| sender.send(report).is_ok())
            })
        });
        Ok(Self {
            source: source.clone(),
            pixels: child.stdout.take(),
            process: Process(Arc::new(Mutex::new(child))),
            reports: Some(reports),
            rate,
            frames: 0,
            complaint: None,
            has_duration: false,
            has_own_times: true,
        })
    }

    pub fn process(&self) -> Process {
        self.process.clone()
    }

    fn read_frame(&mut self, [width, height]: [u32; 2], microseconds: Option<i64>) -> Result<Frame, String> {
        check_image_size(width, height).map_err(|error| error.to_string())?;
        let (mut pixels, number, rate) = (RgbImage::new(width, height), self.frames, self.rate.unwrap_or(USUAL_RATE));
        self.pixels.iter_mut().try_for_each(|out| out.read_exact(&mut pixels)).map_err(|error| error.to_string())?;
        let time = microseconds.map_or(f64::from(number) / f64::from(rate), |time| time as f64 / 1e6);
        self.frames = number.saturating_add(1);
        let may_recover = matches!(self.source, VideoSource::Camera(_) | VideoSource::Stream(_)) && !self.has_duration;
        self.complaint.take_if(|(_, since)| may_recover && number - *since >= RECOVERY_FRAMES);
        Ok(Frame { pixels, number, time, rate, dropped: None })
    }

    fn failure(&mut self, otherwise: String) -> Error {
        let (name, mut reason) = (self.source.name(), self.complaint.take().map_or(otherwise, |(reason, _)| reason));
        match &self.source {
            pipe if pipe.is_pipe() && self.frames == 0 => {
                return damaged(
                    &name,
                    format_args!("{reason}; most MP4 files cannot be piped, so give the path of one"),
                );
            }
            VideoSource::File(_) | VideoSource::StandardInput | VideoSource::Pipe(_) => return damaged(&name, reason),
            VideoSource::Stream(url) => {
                // That is the length which FFmpeg gives an endless stream.
                reason = reason.replace(url, &name.to_string_lossy()).replace(&format!(", should be {}", u64::MAX), "")
            }
            VideoSource::Camera(_) => {}
        }
        let problem =
            if self.frames == 0 { "cannot be read".into() } else { format!("broke after {} frames", self.frames) };
        Error::content(&name, format!("the stream {problem} ({reason})"))
    }
}

impl Iterator for Decoder {
    type Item = Result<Frame>;

    fn next(&mut self) -> Option<Result<Frame>> {
        while let Ok(report) = self.reports.as_ref()?.recv() {
            match report {
                Report::Frame { size, microseconds } => {
                    return Some(self.read_frame(size, microseconds).map_err(|reason| {
                        self.reports = None;
                        self.failure(reason)
                    }));
                }
                Report::Complaint(reason) => self.complaint.get_or_insert((reason, 0)).1 = self.frames,
                Report::Format(name) => {
                    self.has_own_times = !(WITHOUT_TIMES.contains(&&*name) || name.ends_with("_pipe"))
                }
                Report::Duration => self.has_duration = true,
                Report::Rate(rate) => self.rate = self.rate.or(Some(rate)),
            }
        }
        self.reports = None;
        let is_whole = self.process.succeeded() && self.frames > 0 && self.complaint.is_none();
        (!is_whole).then(|| Err(self.failure("FFmpeg gave no reason".into())))
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        self.process.end();
    }
}
