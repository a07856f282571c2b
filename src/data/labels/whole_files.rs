//! A folder's COCO and CSV files, each of which labels many images.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::class_list::ClassLists;
use super::pairing::Pair;
use super::splits::{self, Role};
use super::{EXPORT_ADVICE, beside, listing, read_whole, stem_of, table};
use crate::data::image_list::{files_where, has_extension};
use crate::data::{Dataset, LabelledImage};
use crate::{Error, Result};

pub(super) const EXTENSIONS: &[&str] = &["json", "csv", "tsv"];

/// Fails if one of them has objects in images that `pairs` would leave out or take for background.
pub(super) fn refuse_mixed(data: &Path, files: &[PathBuf], pairs: &[Pair]) -> Result<()> {
    let paired: HashSet<&Path> = pairs.iter().filter_map(Pair::file).collect();
    let may_be_labels = |path: &&PathBuf| has_extension(path, EXTENSIONS) && !paired.contains(path.as_path());
    let candidates: Vec<&PathBuf> = files.iter().filter(may_be_labels).collect();
    let unlabelled = pairs.iter().filter(|pair| !candidates.is_empty() && pair.file().is_none());
    let unlabelled: HashSet<PathBuf> = unlabelled.flat_map(|pair| pair.image.canonicalize()).collect();
    let is_lost = |image: &LabelledImage| {
        image.objects.iter().any(|object| !object.crowd)
            && image.path.canonicalize().is_ok_and(|path| unlabelled.contains(&path))
    };
    for file in candidates.into_iter().filter(|file| !unlabelled.is_empty() && !table::holds_detections(file)) {
        if let Some(image) = read_whole(file).unwrap_or_default().into_iter().find(is_lost) {
            let (file, image) = (file.display(), image.path.display());
            let advice = "name that file, or move it or those label files to another folder";
            return Err(Error::content(
                data,
                format!("{file} labels {image}, but other images have label files of their own; {advice}"),
            ));
        }
    }
    Ok(())
}

/// A split's file has its name, or lies in its folder.
pub(super) fn read(data: &Path, files: &[PathBuf], split: &str) -> Result<Dataset> {
    let split_of = |path: &Path| {
        let stem = stem_of(path).to_lowercase();
        let by_name = stem.split(['_', '-', '.']).find(|word| Role::of(word).is_some()).map(String::from);
        splits::split_in(path.parent()?.strip_prefix(data).ok()?).or(by_name)
    };
    let mut candidates: Vec<_> =
        files.iter().filter(|path| has_extension(path, EXTENSIONS)).map(|path| (split_of(path), path)).collect();
    let names: BTreeSet<String> = candidates.iter().filter_map(|(name, _)| name.clone()).collect();
    if !names.is_empty() && split != Dataset::ALL_SPLITS {
        let chosen = splits::choose(data, &names.iter().map(String::as_str).collect(), split)?;
        candidates.retain(|(name, _)| name.as_deref().is_some_and(|name| chosen.contains(&name)));
    }
    let (mut dataset, mut sources) = (Dataset::default(), BTreeMap::new());
    for (_, path) in candidates {
        let Ok(images) = read_whole(path).map_err(|error| dataset.warnings.push(error.to_string())) else { continue };
        if let Some(other) =
            images.iter().find_map(|image| sources.insert(image.path.clone(), path).filter(|p| *p != path))
        {
            let reason = format!("{} and {} label the same images; name one of them", other.display(), path.display());
            return Err(Error::content(data, reason));
        }
        dataset.images.extend(images);
    }
    if dataset.images.is_empty() { Err(unread(data, files, dataset.warnings.into_iter().next())) } else { Ok(dataset) }
}

/// Says what was found in place of labels.
fn unread(data: &Path, files: &[PathBuf], cause: Option<String>) -> Error {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for path in files_where(data, |_| true).ok().filter(|_| data.is_dir()).as_deref().unwrap_or(files) {
        *counts.entry(path.extension().unwrap_or_default().to_string_lossy().to_lowercase()).or_default() += 1;
    }
    let found = listing(counts.iter().map(|(extension, count)| format!("{count} .{extension}")));
    let unreadable = |path: &PathBuf| beside::read_file(path, PathBuf::new(), &ClassLists::default()).err();
    let cause =
        cause.or_else(|| Some(unreadable(files.iter().find(|path| has_extension(path, &["xml"]))?)?.to_string()));
    let cause = cause.map(|cause| format!(" ({})", cause.trim_end_matches(EXPORT_ADVICE))).unwrap_or_default();
    let found = found.unwrap_or_else(|| "nothing".into());
    Error::content(data, format!("no labelled images were found among its files: {found}{cause}{EXPORT_ADVICE}"))
}
