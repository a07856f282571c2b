//! YOLO's `data.yaml`: the class names, and where each split's images are.

use std::path::{Path, PathBuf};

use yaml_rust2::Yaml;

use super::class_list::ClassList;
use super::locate::locate;
use super::splits::{Role, Split, Splits, read_list, split_in};
use crate::data::image_list::has_extension;
use crate::data::images_in;
use crate::{Error, Result, files};

pub(super) const EXTENSIONS: &[&str] = &["yaml", "yml"];

pub(super) struct DataYaml {
    pub path: PathBuf,
    pub classes: ClassList,
    /// The `path` entry, as written.
    root: Option<String>,
    /// Each split's folders, lists or images, as written.
    entries: Vec<(String, Vec<String>)>,
}

impl DataYaml {
    /// `None` for YAML without `names`, which is about something else.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let text = files::read_text(path)?;
        let is_key_end = |rest: &str| rest.trim_start_matches(['"', '\'', ' ']).starts_with(':');
        let has_key = |line: &str| line.trim_start_matches(['"', '\'']).strip_prefix("names").is_some_and(is_key_end);
        if !text.lines().any(has_key) && !text.trim_start().starts_with('{') {
            return Ok(None);
        }
        files::parse_yaml(&text)
            .and_then(|document| Self::new(path, &document))
            .map_err(|reason| Error::content(path, reason))
    }

    fn new(path: &Path, document: &Yaml) -> Result<Option<Self>, String> {
        let names = match &document["names"] {
            Yaml::BadValue => return Ok(None),
            Yaml::Array(names) => names.iter().enumerate().map(|(id, name)| Some((id, text_of(name)?))).collect(),
            Yaml::Hash(names) => names.iter().map(|(id, name)| text_of(id)?.parse().ok().zip(text_of(name))).collect(),
            _ => None,
        };
        let names = names.ok_or("\"names\" is not a list of class names")?;
        let entry = |(key, value): (&Yaml, &Yaml)| {
            let written: Vec<String> =
                value.as_vec().map_or(std::slice::from_ref(value), |all| all).iter().filter_map(text_of).collect();
            Some((text_of(key).filter(|key| Role::of(key).is_some() && !written.is_empty())?.to_lowercase(), written))
        };
        Ok(Some(Self {
            path: path.into(),
            classes: ClassList { names, has_key_points: document["kpt_shape"].is_array() },
            root: text_of(&document["path"]),
            entries: document.as_hash().into_iter().flatten().filter_map(entry).collect(),
        }))
    }

    /// Whether the splits are all one set of images, under no split's name.
    pub fn names_one_set(&self) -> bool {
        let is_plain = |written: &String| split_in(&Path::new(written).with_extension("")).is_none();
        self.entries.iter().all(|(_, written)| *written == self.entries[0].1 && written.iter().all(is_plain))
    }

    /// Adds the images that it names. Paths are often those of another machine, so their endings count too.
    pub fn add_to(&self, splits: &mut Splits) -> Result<()> {
        let home = files::folder_of(&self.path);
        let real_home = home.canonicalize().map_err(Error::io(home))?;
        // What lies in its own folder is spelt as a search of that folder spells it.
        let locate = |bases: &[&Path], written: &str| {
            let path = locate(bases, written)?;
            let is_home = |above: &&Path| *above == home || above.canonicalize().is_ok_and(|real| real == real_home);
            let inner = path.ancestors().find(is_home).and_then(|above| path.strip_prefix(above).ok());
            Some(inner.map(|inner| home.join(inner)).unwrap_or(path))
        };
        let root = self.root.as_ref().and_then(|root| locate(&[home], root)).filter(|root| root.is_dir());
        let root = root.as_deref().unwrap_or(home);
        for (name, written) in &self.entries {
            let Split { images, missing } = splits.0.entry(name.clone()).or_default();
            for entry in written {
                // Roboflow writes `../train/images` for what lies beside the file.
                let beside = entry.strip_prefix("../").filter(|rest| root.join(rest).exists());
                match locate(&[root], beside.unwrap_or(entry)) {
                    Some(folder) if folder.is_dir() => images.extend(images_in(folder)?),
                    Some(list) if has_extension(&list, &["txt"]) => {
                        let bases = [files::folder_of(&list), root];
                        for line in read_list(&list)? {
                            match locate(&bases, &line) {
                                Some(image) => images.extend([image]),
                                None => missing.push(line),
                            }
                        }
                    }
                    Some(image) => images.extend([image]),
                    None => {
                        missing.push(Path::new(self.root.as_deref().unwrap_or("")).join(entry).display().to_string())
                    }
                }
            }
        }
        Ok(())
    }
}

/// A class may be called `7`, `2.5` or `true`.
fn text_of(value: &Yaml) -> Option<String> {
    match value {
        Yaml::String(text) | Yaml::Real(text) if !text.is_empty() => Some(text.clone()),
        Yaml::Integer(number) => Some(number.to_string()),
        Yaml::Boolean(flag) => Some(flag.to_string()),
        _ => None,
    }
}
