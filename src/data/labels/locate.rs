//! Finding the files that labels name.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use unicode_normalization::UnicodeNormalization;

use super::splits::Role;
use super::stem_of;

/// A path has no more folders than this; the rest of a longer one is not tried.
const MAX_DEPTH: usize = 32;
/// Images that are looked for, to tell which folder holds them all.
const PROBES: usize = 16;

/// The file as it is written, or as in an address, with `%20` for a space.
fn existing(base: &Path, written: &str) -> Option<PathBuf> {
    let decoded = percent_encoding::percent_decode_str(written).decode_utf8_lossy();
    in_either_form(base, written).or_else(|| in_either_form(base, Some(&decoded).filter(|name| **name != written)?))
}

/// Each accent may be in either Unicode form.
fn in_either_form(base: &Path, written: &str) -> Option<PathBuf> {
    let path = base.join(written);
    if path.exists() || written.is_ascii() {
        return path.exists().then_some(path);
    }
    Path::new(written).iter().try_fold(base.to_owned(), |folder, name| {
        let name = name.to_string_lossy();
        let forms: [String; 3] = [name.to_string(), name.nfc().collect(), name.nfd().collect()];
        forms.iter().map(|form| folder.join(form)).find(|path| path.exists())
    })
}

/// The path, and then its endings from the longest. None lacks the last folder that names a split, which would make
/// one split's file stand for another's.
fn endings(written: &str) -> Vec<String> {
    // Label Studio writes the addresses that it serves files under.
    let written = written.replace('\\', "/").replace("?d=", "/");
    let names: Vec<&str> = written.split('/').filter(|name| !name.is_empty()).collect();
    let Some(last) = names.iter().rposition(|name| Role::of(name).is_some()).or(names.len().checked_sub(1)) else {
        return Vec::new();
    };
    let shorter = (names.len().saturating_sub(MAX_DEPTH)..=last).map(|first| names[first..].join("/"));
    [written.clone()].into_iter().chain(shorter.filter(|ending| *ending != written)).collect()
}

/// The longest ending of `written` that exists in one of the folders.
pub(super) fn locate(bases: &[&Path], written: &str) -> Option<PathBuf> {
    endings(written).iter().find_map(|ending| bases.iter().find_map(|base| existing(base, ending)))
}

/// The images that one file of labels names. Such files seldom say where their images are:
/// `annotations/instances_val.json` usually goes with `val/`, and `train_labels.csv` with `images/train/`.
/// An image that is not there keeps its name, and is reported when its pixels are needed.
pub(super) fn images_of(file: &Path, names: &[&str]) -> Vec<PathBuf> {
    let (here, stem) = (file.parent().unwrap_or(Path::new("")), stem_of(file));
    let words = || stem.rsplit(['_', '-', '.']);
    let split = words().find(|word| Role::of(word).is_some()).or(words().next()).unwrap_or_default();
    let within = ["".into(), split.into(), "images".into(), format!("images/{split}"), format!("{split}/images")];
    let within = within.into_iter().chain(["data", "JPEGImages"].map(String::from));
    let places: Vec<PathBuf> =
        [here.to_owned(), here.join("..")].iter().flat_map(|base| within.clone().map(|name| base.join(name))).collect();

    // One rule holds for all images, so that a missing one is not replaced by its namesake in another folder.
    let find = |name: &str, (place, ending): (usize, usize)| {
        existing(&places[place], endings(name).get(ending)?).filter(|path| path.is_file())
    };
    let mut rules: Vec<(usize, usize)> = Vec::new();
    for name in names.iter().step_by(names.len().div_ceil(PROBES).max(1)) {
        let mut all = (0..endings(name).len()).flat_map(|ending| (0..places.len()).map(move |place| (place, ending)));
        rules.extend(all.find(|&rule| find(name, rule).is_some()));
    }
    rules.sort_by_key(|&(place, ending)| (ending, place));
    let usual = rules.chunk_by(PartialEq::eq).rev().max_by_key(|alike| alike.len()).map_or((0, 0), |alike| alike[0]);
    let found: Vec<_> = names.par_iter().map(|name| find(name, usual).or_else(|| find(name, (0, 0)))).collect();
    // Of two names with one ending, neither is known to be the file's.
    let mut owners: HashMap<&PathBuf, HashSet<&str>> = HashMap::new();
    for (name, path) in names.iter().zip(&found).filter_map(|(name, path)| Some((name, path.as_ref()?))) {
        owners.entry(path).or_default().insert(name);
    }
    let path = |(name, found): (&&str, &Option<PathBuf>)| {
        let sure = found.clone().filter(|path| usual.1 == 0 || owners[path].len() == 1);
        sure.unwrap_or_else(|| places[usual.0].join(name.replace('\\', "/")))
    };
    names.iter().zip(&found).map(path).collect()
}
