//! Splits: their usual names, and the folders and lists that say which images are in them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::pairing::{Pair, without_kind};
use super::{listing, stem_of};
use crate::data::image_list::has_extension;
use crate::data::{Dataset, PathIndex};
use crate::{Error, Result, files};

const TRAINVAL: &str = "trainval";

/// What a split is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Train,
    Val,
    Test,
}

impl Role {
    /// Also for names such as `Valid`, `train2017` and `test_images`.
    pub fn of(name: &str) -> Option<Self> {
        let name = without_kind(name);
        let word = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        match if name.len() - word.len() == 4 { word.trim_end() } else { &name } {
            "train" | "training" => Some(Self::Train),
            "val" | "valid" | "validation" => Some(Self::Val),
            "test" | "testing" => Some(Self::Test),
            _ => None,
        }
    }
}

/// The outermost name in a relative path that is a split's.
pub(super) fn split_in(path: &Path) -> Option<String> {
    path.iter().map(|name| name.to_string_lossy().to_lowercase()).find(|name| Role::of(name).is_some())
}

/// Whether two files lie in the folders of different splits, where names often repeat.
pub(crate) fn are_of_other_splits(written: &str, path: &Path) -> bool {
    let role = |path: &Path| path.iter().rev().skip(1).take(2).find_map(|name| Role::of(name.to_str()?));
    role(written.replace('\\', "/").as_ref()).zip(role(path)).is_some_and(|(a, b)| a != b)
}

/// Which of the data's splits make up the `wanted` one.
pub(super) fn choose<'a>(data: &Path, names: &BTreeSet<&'a str>, wanted: &str) -> Result<Vec<&'a str>> {
    let with = |is_chosen: &dyn Fn(&str) -> bool| names.iter().copied().filter(|name| is_chosen(name)).collect();
    let for_training: Vec<&str> = with(&|name| Role::of(name).is_some_and(|role| role != Role::Test));
    let choices: [Vec<&str>; 4] = [
        with(&|name| name.eq_ignore_ascii_case(wanted)),
        with(&|name| Role::of(name).is_some_and(|role| Some(role) == Role::of(wanted))),
        if wanted == TRAINVAL { for_training.clone() } else { Vec::new() },
        // CVAT calls its only list "default".
        with(&|name| wanted == Dataset::ALL_SPLITS || (names.len() == 1 && name == "default")),
    ];
    choices.into_iter().find(|chosen| !chosen.is_empty()).ok_or_else(|| {
        // VOC also has a list for each class and split, such as car_train.
        let mut known: Vec<&str> = with(&|name| Role::of(name).is_some() || !(name.contains('_') || name == TRAINVAL));
        known.sort_by_key(|name| Role::of(name));
        known.extend((names.contains(TRAINVAL) || !for_training.is_empty()).then_some(TRAINVAL));
        known.extend(known.is_empty().then_some(Dataset::ALL_SPLITS));
        Error::content(data, format!("there is no split \"{wanted}\"; there are: {}", known.join(", ")))
    })
}

/// The names in a list, one a line.
pub(super) fn read_list(path: &Path) -> Result<Vec<String>> {
    let (text, is_marked) = (files::read_text(path)?, stem_of(path).contains('_'));
    // VOC's list for a class marks each name with -1, 0 or 1.
    let name = |line: &str| match line.rsplit_once(' ') {
        Some((name, "-1" | "0" | "1")) if is_marked => name.trim_end().into(),
        _ => line.trim_matches('"').into(),
    };
    Ok(text.lines().map(str::trim).filter(|line| !line.is_empty()).map(name).collect())
}

#[derive(Default, PartialEq)]
pub(super) struct Split {
    pub images: HashSet<PathBuf>,
    /// What it names, and is not there.
    pub missing: Vec<String>,
}

/// By name. It is empty for data without splits.
#[derive(Default)]
pub(super) struct Splits(pub BTreeMap<String, Split>);

impl Splits {
    /// By subfolders, or else by the lists among `files`.
    pub fn find(folder: &Path, pairs: &[Pair], files: &[PathBuf]) -> Result<Self> {
        let split_of = |pair: &Pair| split_in(pair.image.parent()?.strip_prefix(folder).ok()?);
        let labelled = || pairs.iter().filter(|pair| pair.file().is_some());
        let roles: BTreeSet<Option<Role>> = labelled().map(|pair| Role::of(&split_of(pair)?)).collect();
        if roles.iter().flatten().count() < 2 {
            let listed = Self::listed(folder, pairs, files)?;
            // Beside other folders, `train` is a class. KITTI's `training` is all that it has labels for.
            let is_kitti = || labelled().filter_map(Pair::file).all(|file| files::folder_of(file).ends_with("label_2"));
            if !listed.0.is_empty() || (roles.contains(&Some(Role::Train)) && (roles.contains(&None) || is_kitti())) {
                return Ok(listed);
            }
        }
        let mut splits = Self::default();
        let names: HashSet<String> = labelled().filter_map(split_of).collect();
        for (pair, name) in pairs.iter().filter_map(|pair| Some((pair, split_of(pair)?))) {
            if names.contains(&name) {
                splits.0.entry(name).or_default().images.insert(pair.image.clone());
            }
        }
        Ok(splits)
    }

    /// One list alone, as annotation tools write it, splits nothing.
    fn listed(folder: &Path, pairs: &[Pair], files: &[PathBuf]) -> Result<Self> {
        let labels: HashSet<&Path> = pairs.iter().filter_map(Pair::file).collect();
        let lists = files.iter().filter(|path| !labels.contains(path.as_path()));
        let lists: Vec<(String, &PathBuf)> = lists.filter_map(|path| Some((list_name(path)?, path))).collect();
        let mut splits = Self::default();
        if lists.iter().all(|(name, _)| *name == lists[0].0) {
            return Ok(splits);
        }
        let index = PathIndex::new(pairs.iter().map(|pair| pair.image.as_path()));
        for (name, list) in lists {
            // KITTI numbers its training and its testing images from 0, and joined data sets may repeat names too.
            let nearness = |image: &Path| {
                let role =
                    split_in(image.strip_prefix(folder).unwrap_or(image).parent()?).and_then(|own| Role::of(&own));
                let fits = role.is_none_or(|role| (role == Role::Test) == (Role::of(&name) == Some(Role::Test)));
                fits.then(|| image.iter().zip(list.iter()).take_while(|(a, b)| a == b).count())
            };
            let split = splits.0.entry(name.clone()).or_default();
            for line in read_list(list)? {
                let alike = index.likest(&line).indices.into_iter().map(|index| &pairs[index].image);
                match alike.clone().filter_map(|image| nearness(image)).max() {
                    None => split.missing.push(line),
                    most => split.images.extend(alike.filter(|image| nearness(image) == most).cloned()),
                }
            }
        }
        Ok(splits)
    }

    /// Keeps the images of the `wanted` split, and tells what is lost to it by mistake.
    pub fn select(&self, data: &Path, wanted: &str, pairs: &mut Vec<Pair>) -> Result<Vec<String>> {
        if self.0.is_empty() || wanted == Dataset::ALL_SPLITS {
            return Ok(Vec::new());
        }
        let names = choose(data, &self.0.keys().map(String::as_str).collect(), wanted)?;
        let chosen = || names.iter().map(|name| &self.0[*name]);
        let is_in_none = |pair: &&Pair| self.0.values().all(|split| !split.images.contains(&pair.image));
        let outside = pairs.iter().filter(|pair| pair.file().is_some()).filter(is_in_none);
        let outside = listing(outside.map(|pair| pair.image.display()));
        let missing = listing(chosen().flat_map(|split| &split.missing));
        let missing = missing.map(|names| format!("the split \"{wanted}\" names what is not there: {names}"));
        pairs.retain(|pair| chosen().any(|split| split.images.contains(&pair.image)));
        if pairs.iter().all(|pair| pair.file().is_none()) && missing.is_some() {
            return Err(Error::content(data, missing.unwrap_or_default()));
        }
        let outside = outside.map(|names| format!("labelled images that are in no split are left out: {names}"));
        Ok(missing.into_iter().chain(outside).map(|warning| format!("{}: {warning}", data.display())).collect())
    }
}

/// The split that a file lists: `val.txt`, or PASCAL3D+'s `car_imagenet_val.txt`. VOC has lists for other tasks too.
fn list_name(path: &Path) -> Option<String> {
    let home = path.parent().filter(|_| has_extension(path, &["txt"]))?;
    let is_usual = home.ends_with("Main") || !files::folder_of(home).ends_with("ImageSets");
    let stem = stem_of(path).to_lowercase();
    let name = stem.rsplit("_imagenet_").next()?;
    (is_usual && (Role::of(name).is_some() || name == TRAINVAL)).then(|| name.into())
}
