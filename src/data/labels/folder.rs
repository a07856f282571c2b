//! A folder of labelled images, or the images that a `data.yaml` names, in whatever layout they have.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::class_list::{self, ClassLists};
use super::data_yaml::{self, DataYaml};
use super::pairing::{Likeness, Pair, Pairing, with_parallel_folders};
use super::splits::{Role, Splits};
use super::{beside, listing, pascal3d, whole_files};
use crate::data::Dataset;
use crate::data::image_list::{IMAGE_EXTENSIONS, files_in, has_extension, is_drawing};
use crate::{Error, Result, files};

/// Where Ultralytics saves its predictions, as photos with label files.
const PREDICTIONS: [&str; 4] = ["runs/detect", "runs/segment", "runs/pose", "runs/obb"];

fn relevant_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let kinds =
        [IMAGE_EXTENSIONS, beside::EXTENSIONS, whole_files::EXTENSIONS, class_list::EXTENSIONS, data_yaml::EXTENSIONS];
    let mut files = files_in(folder, &kinds.concat())?;
    let is_prediction = |path: &Path| PREDICTIONS.iter().any(|home| path.starts_with(folder.join(home)));
    files.retain(|path| !(pascal3d::is_voc_copy(folder, path) || is_prediction(path) || is_drawing(path)));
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
        // One split's folder has its names above it.
        let (above, is_split) =
            (folder.join("../data.yaml"), folder.file_name().and_then(|name| Role::of(name.to_str()?)));
        if lists.is_empty() && is_split.is_some() && above.is_file() {
            lists = ClassLists::find(&[], DataYaml::read(&above)?.as_slice())?;
        }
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
    let stray_names =
        stray_names.map(|names| format!("there are label files that match no single image by name: {names}"));
    if pairs.iter().all(|pair| pair.file().is_none()) {
        let outcome = stray_names
            .map_or_else(|| whole_files::read(data, &files, split), |reason| Err(Error::content(data, reason)));
        return outcome.map_err(|error| match &with_parallel_folders(data)[..] {
            [a, b, ..] => {
                let (a, b) = (a.display(), b.display());
                Error::content(
                    data,
                    format!("it has only the images or only the labels; name the folder above {a} and {b}"),
                )
            }
            _ => error,
        });
    }
    whole_files::refuse_mixed(data, &files, &pairs)?;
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
