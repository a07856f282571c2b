//! The library's error type.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// The result of a fallible library call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Everything that can go wrong. Each variant displays as one line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The operating system's error.
        source: std::io::Error,
    },
    /// A file's content is damaged or of a kind that is not supported.
    #[error("{}: {reason}", path.display())]
    Content {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// A model's structure or weights are not usable.
    #[error("invalid model: {0}")]
    InvalidModel(String),
    /// A setting is out of range, or does not suit the data.
    #[error("{0}")]
    InvalidSetting(String),
    /// The data cannot serve the purpose.
    #[error("{0}")]
    UnusableData(String),
    /// A request is past a limit of the library or the device.
    #[error("too many {what}: {requested}, and the limit is {maximum}")]
    Limit {
        /// What was counted.
        what: &'static str,
        /// The amount asked for.
        requested: u64,
        /// The most that is possible.
        maximum: u64,
    },
    /// The machine has no usable adapter.
    #[error(
        "no GPU adapter found: install your GPU's Vulkan driver, or the software one \
         (Debian and Ubuntu: apt install mesa-vulkan-drivers)"
    )]
    NoAdapter,
    /// No adapter has the name that was asked for.
    #[error("no adapter matches \"{wanted}\"; there are: {}", available.join(", "))]
    UnknownAdapter {
        /// The name asked for.
        wanted: String,
        /// The adapters that exist.
        available: Vec<String>,
    },
    /// The device ran out of memory.
    #[error("the GPU is out of memory")]
    OutOfMemory,
    /// The device was lost or refused the work.
    #[error("the GPU failed: {0}")]
    Device(String),
    /// The verifier's network could not be fetched or run.
    #[error("{0}")]
    Network(String),
    /// The flag of `Gpu::with_interrupt` was raised.
    #[error("interrupted")]
    Interrupted,
    /// A picture could not be drawn.
    #[error("cannot draw: {0}")]
    Drawing(String),
}

impl Error {
    /// For `map_err`: names the file in an I/O error.
    pub(crate) fn io(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |source| Self::Io { path: path.into(), source }
    }

    pub(crate) fn content(path: &Path, reason: impl Display) -> Self {
        Self::Content { path: path.into(), reason: one_line(reason) }
    }

    pub(crate) fn device(reason: impl Display) -> Self {
        Self::Device(one_line(reason))
    }

    pub(crate) fn network(reason: impl Display) -> Self {
        Self::Network(one_line(reason))
    }

    pub(crate) fn check_limit(what: &'static str, requested: u64, maximum: u64) -> Result<()> {
        if requested > maximum {
            return Err(Self::Limit { what, requested, maximum });
        }
        Ok(())
    }
}

fn one_line(text: impl Display) -> String {
    text.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}
