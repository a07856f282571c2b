//! Reading text files.

use std::borrow::Cow;
use std::path::Path;

use super::read;
use crate::{Error, Result};

const MAX_TEXT_BYTES: u64 = 1 << 30;

/// Reads UTF-8 text, or UTF-16 with a byte-order mark.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    match encoding_rs::UTF_8.decode(&read(path, MAX_TEXT_BYTES)?) {
        (text, _, false) => Ok(with_newlines(text).into_owned()),
        (_, _, true) => Err(Error::content(path, "this is not UTF-8 text; save it as UTF-8")),
    }
}

/// The text with `\n` at the end of each line, in place of `\r\n` or `\r`.
pub(crate) fn with_newlines(text: Cow<str>) -> Cow<str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text }
}

/// The values of a JSON Lines file, with their line numbers.
pub(crate) fn read_json_lines<T: serde::de::DeserializeOwned>(path: &Path) -> Result<Vec<(usize, T)>> {
    let parse = |(number, line): (usize, &str)| match serde_json::from_str(line) {
        Ok(value) => Ok((number, value)),
        Err(error) => Err(Error::content(path, format!("line {number}: {error}"))),
    };
    (1..).zip(read_text(path)?.lines()).filter(|(_, line)| !line.trim().is_empty()).map(parse).collect()
}
