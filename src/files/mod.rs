//! Reading and writing whole files.

pub(crate) mod mat;

use std::io::{Read, Write};
use std::path::Path;

use crate::{Error, Result};

const MAX_TEXT_BYTES: u64 = 1 << 30;

/// Reads a file of at most `limit` bytes.
pub(crate) fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let file = std::fs::File::open(path).map_err(Error::io(path))?;
    let too_large = || Error::content(path, format!("the file is larger than the limit of {} MiB", limit >> 20));
    let size = file.metadata().map_err(Error::io(path))?.len();
    if size > limit {
        return Err(too_large());
    }
    // A pipe or a device reports no size.
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(limit + 1).read_to_end(&mut bytes).map_err(Error::io(path))?;
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

/// Reads UTF-8 text, or UTF-16 with a byte-order mark.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    match encoding_rs::UTF_8.decode(&read(path, MAX_TEXT_BYTES)?) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(Error::content(path, "this is not UTF-8 text; save it as UTF-8")),
    }
}

/// The values of a JSON Lines file, with their line numbers.
pub(crate) fn read_json_lines<T: serde::de::DeserializeOwned>(path: &Path) -> Result<Vec<(usize, T)>> {
    let parse = |(number, line): (usize, &str)| match serde_json::from_str(line) {
        Ok(value) => Ok((number, value)),
        Err(error) => Err(Error::content(path, format!("line {number}: {error}"))),
    };
    (1..).zip(read_text(path)?.lines()).filter(|(_, line)| !line.trim().is_empty()).map(parse).collect()
}

/// A hidden file in the folder of `path`, which is made if need be. It is removed unless it is persisted.
pub(crate) fn temporary_beside(path: &Path) -> std::io::Result<tempfile::NamedTempFile> {
    let folder = folder_of(path);
    std::fs::create_dir_all(folder)?;
    tempfile::Builder::new().prefix(".dpm3d-").make_in(folder, |path| std::fs::File::create_new(path))
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Writes a file, and the folders above it, so that it holds either its old content or all of the new.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let mut file = temporary_beside(path)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(Error::io(path))
}
