//! Reading and writing whole files.

#[cfg(feature = "mat")]
pub(crate) mod mat;
#[cfg(feature = "mesh")]
mod text;
#[cfg(feature = "save")]
mod write;
#[cfg(feature = "datasets")]
mod yaml;

use std::io::Read;
use std::path::Path;

#[cfg(feature = "mesh")]
pub(crate) use text::{read_json_lines, read_text, with_newlines};
#[cfg(feature = "save")]
pub(crate) use write::{sealed, unsealed, write_atomically};
#[cfg(feature = "datasets")]
pub(crate) use yaml::parse_yaml;

use crate::{Error, Result};

/// Of XML and YAML.
pub(crate) const MAX_NESTING: usize = 64;

/// Reads a file of at most `limit` bytes.
pub(crate) fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let file = std::fs::File::open(path).map_err(Error::io(path))?;
    let too_large = || Error::content(path, format!("the file is larger than the limit of {} MiB", limit >> 20));
    let size = file.metadata().map_err(Error::io(path))?.len();
    if size > limit {
        return Err(too_large());
    }
    // A pipe or a device reports no size.
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize).map_err(|error| Error::io(path)(error.into()))?;
    file.take(limit + 1).read_to_end(&mut bytes).map_err(Error::io(path))?;
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
