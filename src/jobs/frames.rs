//! The options for reading videos and live sources.

use crate::data::{Dropping, VideoOptions};

#[derive(clap::Args)]
#[allow(missing_docs, reason = "clap would show it as the command's help")]
pub struct FrameArguments {
    /// Take only every Nth frame of a video
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    stride: u32,
    /// When to drop frames that the search cannot keep up with; a file's never are
    #[arg(long, value_enum, value_name = "WHEN", default_value_t = Dropping::Auto)]
    drop_frames: Dropping,
}

impl FrameArguments {
    /// For `VideoReader::open_source`.
    pub fn options(&self) -> VideoOptions {
        VideoOptions { stride: self.stride, dropping: self.drop_frames, ..VideoOptions::default() }
    }
}
