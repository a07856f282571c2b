//! The one rule for what a job may write: no input, no file of another kind, and no path twice.
//!
//! The library's writers, such as `Model::save`, write a file whole or not at all, and replace what is at its path.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::{Error, Result, files};

/// A checkpoint's first bytes.
pub(crate) const CHECKPOINT_MAGIC: &[u8] = b"dpm3d checkpoint";
/// How a model's header starts, after its 8 bytes of length.
const MODEL_START: &[u8] = br#"{"__metadata__":{"dpm3d":"#;

/// What an output holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// In dpm3d's own format.
    Model,
    /// Of a training.
    Checkpoint,
    /// An image.
    Picture,
    /// An MP4 file.
    Video,
    /// A file of labels, or their folder of frames. They may have been corrected, so they replace nothing.
    Labels,
}

impl Kind {
    /// Why a file that starts so must stay, if it must.
    fn objection(self, start: &[u8]) -> Option<&'static str> {
        let (is_alike, objection) = match self {
            Self::Model => (start.get(8..).is_some_and(|rest| rest.starts_with(MODEL_START)), "is not a dpm3d model"),
            Self::Checkpoint => (start.starts_with(CHECKPOINT_MAGIC), "is not a checkpoint"),
            Self::Picture => (image::guess_format(start).is_ok(), "is not an image"),
            Self::Video => (start.get(4..8) == Some(b"ftyp"), "is not an MP4 video"),
            Self::Labels => (false, "may hold corrected labels"),
        };
        (!is_alike && !start.is_empty()).then_some(objection)
    }
}

/// Fails unless each output is new, or replaces an empty file or one of its own kind that is none of the inputs.
/// Call it before the work starts.
pub fn check<'a>(
    outputs: impl IntoIterator<Item = (&'a Path, Kind)>,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<()> {
    let refuse = |reason: String| Err(Error::InvalidSetting(reason));
    let (mut places, mut existing) = (HashSet::new(), Vec::new());
    for (path, kind) in outputs {
        if !places.insert(place_of(path)) {
            return refuse(format!("two outputs would both be written to {}", path.display()));
        }
        existing.extend(path.metadata().map(|metadata| (path, kind, metadata)));
    }
    let is_replaced = |input: &Path| input.canonicalize().is_ok_and(|place| places.contains(&place));
    if let Some(input) =
        inputs.into_iter().take_while(|_| !existing.is_empty()).find(|input| is_replaced(input.as_ref()))
    {
        return refuse(format!("the output would overwrite the input {}", input.as_ref().display()));
    }
    for (path, kind, metadata) in existing {
        let objection = match metadata.is_file() {
            false => Some("is a folder, a pipe or a device"),
            true if metadata.permissions().readonly() => Some("is read-only"),
            true => kind.objection(&start_of(path).map_err(Error::io(path))?),
        };
        if let Some(objection) = objection {
            let path = path.display();
            return refuse(format!(
                "the output would overwrite {path}, which {objection}; move it, or choose another name"
            ));
        }
    }
    Ok(())
}

/// Makes a folder that appears only once `fill` has filled it. Nothing but an empty folder may be at its path.
pub fn write_folder(path: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let folder = NewFolder::start(path)?;
    fill(&folder.draft)?;
    folder.finish()
}

/// A hidden folder that gets its name once it is whole. It is removed if it is dropped before.
pub(crate) struct NewFolder {
    pub draft: PathBuf,
    path: PathBuf,
    _hidden: tempfile::TempDir,
}

impl NewFolder {
    pub fn start(path: &Path) -> Result<Self> {
        // It may be a link to an empty folder.
        let path = path.canonicalize().unwrap_or(path.into());
        let above = files::folder_of(&path);
        std::fs::create_dir_all(above).map_err(Error::io(above))?;
        let hidden = tempfile::Builder::new().prefix(".dpm3d-").tempdir_in(above).map_err(Error::io(above))?;
        // The hidden folder is private, and the one within gets the usual permissions.
        let draft = hidden.path().join("new");
        std::fs::create_dir(&draft).map_err(Error::io(&path))?;
        Ok(Self { draft, path, _hidden: hidden })
    }

    pub fn finish(self) -> Result<()> {
        // Windows renames nothing over a folder. This removes only an empty one.
        let _ = std::fs::remove_dir(&self.path);
        std::fs::rename(&self.draft, &self.path).map_err(Error::io(&self.path))
    }
}

/// Gives each file a name of its own, also where case is ignored.
#[derive(Default)]
pub(crate) struct UniqueNames {
    /// In lower case, each with the number that its last namesake got.
    taken: HashMap<String, u64>,
}

impl UniqueNames {
    pub fn take(&mut self, stem: &str, ending: &str) -> String {
        let plain = format!("{stem}{ending}");
        let mut name = plain.clone();
        while self.taken.contains_key(&name.to_lowercase()) {
            let number = self.taken.entry(plain.to_lowercase()).and_modify(|number| *number += 1).or_default();
            name = format!("{stem}-{number}{ending}");
        }
        self.taken.insert(name.to_lowercase(), 1);
        name
    }
}

fn start_of(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut start = Vec::new();
    std::fs::File::open(path)?.take(64).read_to_end(&mut start)?;
    Ok(start)
}

/// The path with the links and dots resolved, as far as it exists.
fn place_of(path: &Path) -> PathBuf {
    let path = Path::new(".").join(path);
    let resolved =
        |above: &Path| Some(above.canonicalize().ok()?.iter().chain(path.strip_prefix(above).ok()?).collect());
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.clone())
}
