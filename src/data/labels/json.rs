//! JSON label files, and what to say of those in a layout that is not read.

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::{DeserializeOwned, IgnoredAny};

use super::{EXPORT_ADVICE, listing};
use crate::{Error, Result, files};

type Fields = BTreeMap<String, IgnoredAny>;

/// A file that lacks one of the `telling` fields is of another `format`, and is described.
pub(super) fn read<T: DeserializeOwned>(path: &Path, format: &str, telling: &[&str]) -> Result<T> {
    let text = files::read_text(path)?;
    serde_json::from_str(&text).map_err(|error| {
        let names = |fields: &Fields| listing(fields.keys()).unwrap_or_else(|| "none".into());
        let found = match (serde_json::from_str::<Fields>(&text), serde_json::from_str::<Vec<Fields>>(&text)) {
            (Ok(fields), _) if telling.iter().any(|name| !fields.contains_key(*name)) => {
                format!("it has the fields {}", names(&fields))
            }
            (_, Ok(items)) => {
                format!("it is a list of items with the fields {}", names(items.first().unwrap_or(&Fields::new())))
            }
            _ => return Error::content(path, error),
        };
        Error::content(path, format!("this is not {format} JSON: {found}{EXPORT_ADVICE}"))
    })
}
