//! Lists of photo pairs.

use std::path::{Path, PathBuf};

use crate::{Result, files};

/// Two photos of one object.
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
pub struct ImagePair {
    /// The first photo, as the list names it.
    pub a: PathBuf,
    /// The second photo.
    pub b: PathBuf,
}

/// Reads JSON Lines with the fields `a` and `b`. Other fields are ignored.
pub fn read_pairs(path: impl AsRef<Path>) -> Result<Vec<ImagePair>> {
    Ok(files::read_json_lines(path.as_ref())?.into_iter().map(|(_, pair)| pair).collect())
}
