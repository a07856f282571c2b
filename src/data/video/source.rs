//! Where frames come from: a file, a pipe, a camera or a stream.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::is_video;

const SCHEMES: [&str; 10] = ["http", "https", "rtsp", "rtsps", "rtmp", "rtmps", "rtp", "srt", "tcp", "udp"];
/// FFmpeg's name for the system's cameras, and what stands before a camera's number.
const CAMERAS: [&str; 2] = cfg_select! {
    windows => ["dshow", "video="],
    target_os = "macos" => ["avfoundation", ""],
    _ => ["v4l2", "/dev/video"],
};

/// Something that gives frames.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VideoSource {
    /// A video or an animated image.
    File(PathBuf),
    /// Any video that FFmpeg reads without seeking, or one image after another.
    StandardInput,
    /// The same, from a named pipe.
    Pipe(PathBuf),
    /// As FFmpeg names it: `/dev/video0` on Linux, `0` on macOS and `video=NAME` on Windows.
    Camera(OsString),
    /// A URL.
    Stream(String),
}

impl VideoSource {
    /// What a user means by this name: `-`, a URL, a camera's device or number, or a video file. `None` for all else.
    pub fn named(name: impl AsRef<Path>) -> Option<Self> {
        let path = name.as_ref();
        let text = path.to_str().unwrap_or_default();
        let is_url = text.split_once("://").is_some_and(|(scheme, _)| SCHEMES.contains(&&*scheme.to_lowercase()));
        let is_device = ["/dev/video", "/dev/v4l/"].iter().any(|start| text.starts_with(start));
        Some(match text {
            "-" => Self::StandardInput,
            _ if is_url => Self::Stream(text.into()),
            _ if is_device || (cfg!(windows) && text.starts_with(CAMERAS[1])) => Self::Camera(text.into()),
            _ if text.parse::<u8>().is_ok() && !path.exists() => Self::Camera(format!("{}{text}", CAMERAS[1]).into()),
            _ if !is_video(path) => return None,
            _ if path.exists() && !path.is_file() && !path.is_dir() => Self::Pipe(path.into()),
            _ => Self::File(path.into()),
        })
    }

    /// For results and messages. A URL lacks its user, password and query, which may be secrets.
    pub fn name(&self) -> PathBuf {
        match self {
            Self::File(path) | Self::Pipe(path) => path.clone(),
            Self::StandardInput => "-".into(),
            Self::Camera(device) => device.into(),
            Self::Stream(url) => {
                let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
                let place = rest.rsplit('@').next().and_then(|place| place.split('?').next());
                format!("{scheme}://{}", place.unwrap_or_default()).into()
            }
        }
    }

    pub(super) fn is_pipe(&self) -> bool {
        matches!(self, Self::StandardInput | Self::Pipe(_))
    }

    /// What tells FFmpeg to read it. A camera is asked for frames of this size.
    pub(super) fn arguments(&self, size: Option<[u32; 2]>) -> Vec<OsString> {
        // Decoding frames in parallel, and a long look at the stream's start, both delay a live source.
        let mut options: Vec<String> = ["-thread_type", "slice", "-analyzeduration", "1M"].map(String::from).into();
        let input = match self {
            Self::File(path) => return vec!["-i".into(), file_argument(path)],
            Self::StandardInput => "pipe:0".into(),
            Self::Pipe(path) => file_argument(path),
            Self::Camera(device) => {
                options.extend(["-f", CAMERAS[0]].map(String::from));
                options.extend(
                    size.iter().flat_map(|[width, height]| ["-video_size".into(), format!("{width}x{height}")]),
                );
                device.clone()
            }
            Self::Stream(url) => {
                options.extend(
                    ["-rtsp_flags", "prefer_tcp"].iter().filter(|_| url.starts_with("rtsp")).map(|&own| own.into()),
                );
                url.into()
            }
        };
        options.into_iter().map(OsString::from).chain(["-i".into(), input]).collect()
    }
}

/// The prefix keeps FFmpeg from reading a name as an option or an address.
pub(super) fn file_argument(path: &Path) -> OsString {
    OsString::from_iter(["file:".as_ref(), path.as_os_str()])
}
