//! Where a label stands in its file.

use std::fmt::{self, Debug, Display, Formatter};
use std::path::Path;

/// For messages. It plays no part in comparisons, nor in a checkpoint's fingerprint, which is made from `Debug`.
#[derive(Clone, Default)]
pub(crate) struct Place(String);

impl Place {
    /// `unit` is what the file counts in, such as "line".
    pub(super) fn new(file: &Path, unit: &str, number: impl Display) -> Self {
        Self(format!("{}: {unit} {number}: ", file.display()))
    }
}

/// The start of a message. It is empty for a label that came from no file.
impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Debug for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl PartialEq for Place {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
