//! The files that name YOLO's class numbers, and which of them holds for a label file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::data_yaml::{self, DataYaml};
use crate::data::image_list::has_extension;
use crate::data::same_class;
use crate::{Error, Result, files};

pub(super) const EXTENSIONS: &[&str] = &["names", "labels"];

#[derive(Clone, Default, PartialEq)]
pub(super) struct ClassList {
    pub names: BTreeMap<usize, String>,
    /// Each box is followed by key points.
    pub has_key_points: bool,
}

#[derive(Default)]
pub(super) struct ClassLists(Vec<(PathBuf, ClassList)>);

impl ClassLists {
    /// From the YAML files, and each `classes.txt`, `labels.txt`, `.names` and `.labels` among `files`.
    pub fn find(files: &[PathBuf], configs: &[DataYaml]) -> Result<Self> {
        let mut lists: Vec<_> = configs.iter().map(|config| (config.path.clone(), config.classes.clone())).collect();
        let is_list = |path: &&PathBuf| {
            let is_named = |wanted: &str| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(wanted));
            // A `labels.txt` with numbers after a word holds boxes.
            let has_numbers = |line: &str| {
                line.split([' ', '\t', ',']).skip(1).filter(|word| word.parse::<f32>().is_ok()).count() >= 4
            };
            let holds_names =
                || files::read_text(path).is_ok_and(|text| !text.trim().is_empty() && !text.lines().any(has_numbers));
            has_extension(path, EXTENSIONS) || is_named("classes.txt") || (is_named("labels.txt") && holds_names())
        };
        for path in files.iter().filter(is_list) {
            let names: BTreeMap<usize, String> =
                files::read_text(path)?.trim_end().lines().map(|line| line.trim().into()).enumerate().collect();
            if let Some((index, _)) = names.iter().find(|(_, name)| name.is_empty()) {
                let reason =
                    format!("line {} is empty, and tools differ on whether it counts; remove or name it", index + 1);
                return Err(Error::content(path, reason));
            }
            let has_key_points = configs.iter().any(|c| c.classes.has_key_points && c.classes.names == names);
            lists.push((path.clone(), ClassList { names, has_key_points }));
        }
        Ok(Self(lists))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The list in the nearest folder above the file, or else the one elsewhere in the data.
    pub fn of(&self, file: &Path) -> Result<Option<&ClassList>> {
        let shared = |path: &Path| {
            let home = path.parent().unwrap_or(path);
            (home.iter().zip(file.iter()).take_while(|(a, b)| a == b).count(), file.starts_with(home))
        };
        let most = self.0.iter().map(|(path, _)| shared(path)).max();
        let mut nearest = self.0.iter().filter(|(path, _)| Some(shared(path)) == most);
        let Some((first_path, first)) = nearest.next() else { return Ok(None) };
        // A YAML file above is what YOLO itself would go by.
        let contradicts = |(path, other): &&(PathBuf, ClassList)| {
            let differs = |(id, name): (&usize, &String)| other.names.get(id).is_some_and(|own| !same_class(own, name));
            let is_yaml = |path: &Path| has_extension(path, data_yaml::EXTENSIONS);
            is_yaml(path) && !is_yaml(first_path) && shared(path).1 && first.names.iter().any(differs)
        };
        match nearest.find(|(_, other)| other != first).or_else(|| self.0.iter().find(contradicts)) {
            None => Ok(Some(first)),
            Some((other, _)) => Err(Error::content(
                first_path,
                format!("{} names other classes; give the YAML file that is meant, or remove one", other.display()),
            )),
        }
    }
}
