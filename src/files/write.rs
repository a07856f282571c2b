//! Writing files whole, and telling whether they still are.

use std::io::Write;
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use super::folder_of;
use crate::{Error, Result};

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
