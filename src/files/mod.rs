//! Reading and writing whole files.

pub(crate) mod mat;

use std::borrow::Cow;
use std::io::{Read, Write};
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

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
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize).map_err(|error| Error::io(path)(error.into()))?;
    file.take(limit + 1).read_to_end(&mut bytes).map_err(Error::io(path))?;
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

/// Reads UTF-8 text, or UTF-16 with a byte-order mark.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    match encoding_rs::UTF_8.decode(&read(path, MAX_TEXT_BYTES)?) {
        (text, _, false) => Ok(with_newlines(text)),
        (_, _, true) => Err(Error::content(path, "this is not UTF-8 text; save it as UTF-8")),
    }
}

/// The text with `\n` at the end of each line, in place of `\r\n` or `\r`.
pub(crate) fn with_newlines(text: Cow<str>) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() }
}

/// The values of a JSON Lines file, with their line numbers.
pub(crate) fn read_json_lines<T: serde::de::DeserializeOwned>(path: &Path) -> Result<Vec<(usize, T)>> {
    let parse = |(number, line): (usize, &str)| match serde_json::from_str(line) {
        Ok(value) => Ok((number, value)),
        Err(error) => Err(Error::content(path, format!("line {number}: {error}"))),
    };
    (1..).zip(read_text(path)?.lines()).filter(|(_, line)| !line.trim().is_empty()).map(parse).collect()
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Writes a file, and the folders above it, so that it holds either its old content or all of the new. On Linux the new
/// file has no name until it is whole, so not even a kill leaves a piece of it.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return Err(Error::content(path, "this is a folder, a pipe or a device; name a file"));
    }
    let write = || -> std::io::Result<()> {
        std::fs::create_dir_all(folder_of(path))?;
        let mut file = atomic_write_file::AtomicWriteFile::open(path)?;
        file.write_all(bytes)?;
        file.commit()
    };
    write().map_err(Error::io(path))
}

/// The bytes, followed by their hash.
pub(crate) fn sealed(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    bytes
}

/// The inverse of `sealed`. `None` if the bytes are damaged.
pub(crate) fn unsealed(bytes: &[u8]) -> Option<&[u8]> {
    bytes
        .split_last_chunk()
        .filter(|(content, hash)| xxh3_64(content).to_le_bytes() == **hash)
        .map(|(content, _)| content)
}
