//! A folder of labelled images, or the images that a `data.yaml` names, in whatever layout they have.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::class_list::{self, ClassLists};
use super::data_yaml::{self, DataYaml};
use super::pairing::{Likeness, Pair, Pairing, with_parallel_folders};
use super::splits::{self, Role, Splits};
use super::{EXPORT_ADVICE, beside, listing, pascal3d, read_whole, stem_of};
use crate::data::Dataset;
use crate::data::image_list::{IMAGE_EXTENSIONS, files_in, files_where, has_extension};
use crate::{Error, Result, files};

const WHOLE_EXTENSIONS: &[&str] = &["json", "csv", "tsv"];

fn relevant_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let kinds = [IMAGE_EXTENSIONS, beside::EXTENSIONS, WHOLE_EXTENSIONS, class_list::EXTENSIONS, data_yaml::EXTENSIONS];
    let mut files = files_in(folder, &kinds.concat())?;
    files.retain(|path| !pascal3d::is_voc_copy(folder, path));
    Ok(files)
}

pub(super) fn read(folder: &Path, split: &str) -> Result<Dataset> {
    let files = relevant_files(folder)?;
    let (mut configs, mut lists) = (Vec::new(), ClassLists::default());
    if files.iter().any(|path| has_extension(path, &["txt"])) {
        for path in files.iter().filter(|path| has_extension(path, data_yaml::EXTENSIONS)) {
            configs.extend(DataYaml::read(path)?);
        }
        lists = ClassLists::find(&files, &configs)?;
    }
    let mut splits = Splits::default();
    // Of two in one folder, neither is known to hold.
    let is_alone = |own: &&DataYaml| configs.iter().filter(|c| c.path.parent() == own.path.parent()).count() == 1;
    for config in configs.iter().filter(is_alone).filter(|config| !config.names_one_set()) {
        config.add_to(&mut splits)?;
    }
    read_files(folder, with_images_of(&splits, files)?, splits, &lists, split)
}

pub(super) fn read_yaml(path: &Path, split: &str) -> Result<Dataset> {
    let config =
        DataYaml::read(path)?.ok_or_else(|| Error::content(path, "it has no \"names\", as a YOLO data.yaml has"))?;
    let mut splits = Splits::default();
    config.add_to(&mut splits)?;
    let (names_one_set, lists) = (config.names_one_set(), ClassLists::find(&[], &[config])?);
    let Some(first) = splits.0.keys().next().cloned() else {
        let folder = files::folder_of(path);
        return read_files(folder, relevant_files(folder)?, splits, &lists, split);
    };
    if splits.0.values().all(|split| split.images.is_empty()) {
        let missing = listing(splits.0.values().flat_map(|split| &split.missing).collect::<BTreeSet<_>>());
        let reason =
            missing.map_or("its splits hold no images".into(), |names| format!("it names what is not there: {names}"));
        return Err(Error::content(path, reason));
    }
    let files = with_images_of(&splits, Vec::new())?;
    read_files(path, files, splits, &lists, if names_one_set { &first } else { split })
}

/// Adds the splits' images that lie elsewhere, with the files around them.
fn with_images_of(splits: &Splits, mut files: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let mut known: HashSet<PathBuf> = files.iter().cloned().collect();
    let images = splits.0.values().flat_map(|split| &split.images).filter(|image| !known.contains(*image));
    let homes: BTreeSet<&Path> = images.map(|image| files::folder_of(image)).collect();
    for folder in homes.into_iter().flat_map(with_parallel_folders).collect::<BTreeSet<_>>() {
        files.extend(relevant_files(&folder)?.into_iter().filter(|path| known.insert(path.clone())));
    }
    Ok(files)
}

/// Where `splits` has no images, folders and lists give them.
fn read_files(
    data: &Path,
    files: Vec<PathBuf>,
    mut splits: Splits,
    lists: &ClassLists,
    split: &str,
) -> Result<Dataset> {
    let Pairing { mut pairs, strays } = Pairing::new(&files);
    let stray_names = listing(strays.iter().map(|path| path.display()));
    let stray_names = stray_names.map(|names| format!("there are label files without an image of their name: {names}"));
    if pairs.iter().all(|pair| pair.file().is_none()) {
        return stray_names
            .map_or_else(|| read_whole_files(data, &files, split), |reason| Err(Error::content(data, reason)));
    }
    if splits.0.values().all(|split| split.images.is_empty()) {
        splits = Splits::find(data, &pairs, &files)?;
    }
    let mut warnings = splits.select(data, split, &mut pairs)?;
    if let Some(reason) = stray_names {
        if let Some(images) = listing(may_belong_to(&strays, &pairs).map(Path::display)) {
            let advice = "rename or remove them, since they may belong to images without labels";
            return Err(Error::content(data, format!("{reason}; {advice}: {images}")));
        }
        warnings.push(format!("{}: {reason}", data.display()));
    }
    let images = beside::read(pairs, lists)?;
    if images.is_empty() {
        return Err(Error::content(data, format!("the split \"{split}\" has no labelled images")));
    }
    Ok(Dataset { warnings, ..Dataset::new(images) })
}

/// The images without a label file, in the folders that go with those of `strays`.
fn may_belong_to<'a>(strays: &[PathBuf], pairs: &'a [Pair]) -> impl Iterator<Item = &'a Path> {
    let key = |path: &Path| Likeness::SameSplit.key(files::folder_of(path));
    let folders: HashSet<String> = strays.iter().map(|path| key(path)).collect();
    let unlabelled = pairs.iter().filter(|pair| pair.file().is_none()).map(|pair| pair.image.as_path());
    unlabelled.filter(move |image| folders.contains(&key(image)))
}

/// COCO and CSV files, each for many images. A split's has its name, or lies in its folder.
fn read_whole_files(data: &Path, files: &[PathBuf], split: &str) -> Result<Dataset> {
    let split_of = |path: &Path| {
        let stem = stem_of(path).to_lowercase();
        let by_name = stem.split(['_', '-', '.']).find(|word| Role::of(word).is_some()).map(String::from);
        splits::split_in(path.parent()?.strip_prefix(data).ok()?).or(by_name)
    };
    let mut candidates: Vec<_> =
        files.iter().filter(|path| has_extension(path, WHOLE_EXTENSIONS)).map(|path| (split_of(path), path)).collect();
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
