//! Which label file belongs to which image.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::splits::Role;
use super::{beside, stem_of};
use crate::data::image_list::{IMAGE_EXTENSIONS, has_extension};
use crate::data::path_index::composed;

/// Words in a folder's name that say only what kind of file it holds.
const KINDS: [&str; 22] = [
    "images",
    "image",
    "imgs",
    "img",
    "jpegimages",
    "photos",
    "pictures",
    "labels",
    "label",
    "annotations",
    "annotation",
    "annots",
    "annot",
    "annos",
    "anno",
    "anns",
    "ann",
    "xml",
    "xmls",
    "json",
    "jsons",
    "txt",
];

pub(super) enum Labels {
    File(PathBuf),
    /// In YOLO's layout, an image without a file has no objects.
    Empty,
    /// Elsewhere, nobody may have looked at it yet.
    Unknown,
}

pub(super) struct Pair {
    pub image: PathBuf,
    pub labels: Labels,
}

pub(super) struct Pairing {
    /// One for each image.
    pub pairs: Vec<Pair>,
    /// Files that label objects, and have no image.
    pub strays: Vec<PathBuf>,
}

impl Pair {
    pub fn file(&self) -> Option<&Path> {
        if let Labels::File(path) = &self.labels { Some(path) } else { None }
    }
}

/// A folder's name in lower case, less the words in `KINDS`. Parallel folders have the same.
pub(super) fn without_kind(name: &str) -> String {
    let name = name.to_lowercase();
    name.split(['_', '-', ' ']).filter(|word| !KINDS.contains(word)).collect::<Vec<_>>().join(" ")
}

/// How alike the folders of an image and its labels are, from the likest.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Likeness {
    Same,
    /// As `images/val` and `labels/val`.
    Parallel,
    /// As `images/val` and `labels/valid`.
    SameSplit,
}

impl Likeness {
    /// What the folders that are so alike share.
    pub fn key(self, folder: &Path) -> String {
        let name = |name: String| match Role::of(&name) {
            _ if self == Self::Same => name,
            Some(role) if self == Self::SameSplit => format!("{role:?}"),
            _ => without_kind(&name),
        };
        folder.iter().map(composed).map(name).filter(|name| !name.is_empty()).collect::<Vec<_>>().join("/")
    }
}

fn is_in_labels_folder(path: &Path) -> bool {
    path.iter().any(|name| name.eq_ignore_ascii_case("labels"))
}

impl Pairing {
    pub fn new(files: &[PathBuf]) -> Self {
        let with = |extension| files.iter().filter(move |path| has_extension(path, extension)).map(PathBuf::as_path);
        let images: Vec<&Path> = with(IMAGE_EXTENSIONS).collect();
        // Of files that fit alike, the last is taken: `labels/test.txt` before a list `test.txt` above it.
        let mut free: Vec<&Path> = beside::EXTENSIONS.rchunks(1).flat_map(with).collect();
        free.sort_by_cached_key(|file| (is_in_labels_folder(file), file.iter().count()));
        let mut found: Vec<Option<&Path>> = vec![None; images.len()];
        for likeness in [Likeness::Same, Likeness::Parallel, Likeness::SameSplit] {
            let folders: HashSet<_> = files.iter().map(|path| path.parent()).collect();
            let keys: HashMap<_, _> = folders.into_iter().map(|own| (own, own.map(|own| likeness.key(own)))).collect();
            let key = |path: &Path| (keys[&path.parent()].clone(), stem_of(path));
            let (labels, mut taken): (HashMap<_, _>, _) = (free.iter().map(|&f| (key(f), f)).collect(), HashSet::new());
            for (image, found) in images.iter().zip(&mut found).filter(|(_, found)| found.is_none()) {
                *found = labels.get(&key(image)).copied();
                taken.extend(found.map(|_| key(image)));
            }
            free.retain(|file| !taken.contains(&key(file)));
        }

        // In folders of any names, a file goes with the only image of its name.
        let counted: Vec<_> = free.par_iter().filter_map(|&file| Some((file, beside::count_objects(file)?))).collect();
        let mut by_stem: HashMap<String, (Vec<usize>, Vec<&Path>)> = HashMap::new();
        counted.iter().for_each(|(file, _)| by_stem.entry(stem_of(file)).or_default().1.push(file));
        for (index, image) in images.iter().enumerate() {
            by_stem.get_mut(&stem_of(image)).into_iter().for_each(|(images, _)| images.push(index));
        }
        // Where other images of its folder have their labels, a file elsewhere is an old or a foreign one.
        let settled: HashSet<_> =
            images.iter().zip(&found).filter_map(|(image, file)| file.and(image.parent())).collect();
        let is_open = |index: usize| images[index].parent().is_some_and(|folder| !settled.contains(folder));
        let mut strays = Vec::new();
        for (file, objects) in counted {
            let (namesakes, rivals) = &by_stem[&stem_of(file)];
            match (&namesakes[..], rivals.len()) {
                (&[only], 1) if is_open(only) => found[only] = Some(file),
                // Such as a folder of predictions, or the same labels in a second format.
                (&[only], _) if found[only].is_some() => {}
                _ => strays.extend((objects > 0).then(|| file.to_owned())),
            }
        }
        strays.sort();

        let is_yolo = |(image, file): &(&&Path, &Option<&Path>)| {
            file.is_some_and(|f| has_extension(f, &["txt"]) && f.parent() != image.parent() && is_in_labels_folder(f))
        };
        let yolo_folders: HashSet<_> =
            images.iter().zip(&found).filter(is_yolo).map(|(image, _)| image.parent()).collect();
        let pair = |(image, file): (&Path, Option<&Path>)| {
            let without = if yolo_folders.contains(&image.parent()) { Labels::Empty } else { Labels::Unknown };
            Pair { image: image.into(), labels: file.map_or(without, |file| Labels::File(file.into())) }
        };
        Self { pairs: images.into_iter().zip(found).map(pair).collect(), strays }
    }
}

/// The folders in which the labels of the images in `folder` may lie, with the images that go with them.
pub(super) fn with_parallel_folders(folder: &Path) -> Vec<PathBuf> {
    let plain = |path: &Path| Some(without_kind(&path.file_name()?.to_string_lossy()));
    let parallel = |own: &Path| {
        let entries = crate::files::folder_of(own).read_dir().ok()?.flatten().map(|entry| entry.path());
        let alike: Vec<PathBuf> = entries.filter(|other| plain(other) == plain(own) && other.is_dir()).collect();
        (alike.len() > 1).then_some(alike)
    };
    let has_kind = |own: &&Path| own.file_name().is_some_and(|name| plain(own).is_some_and(|p| p.len() < name.len()));
    folder.ancestors().filter(has_kind).find_map(parallel).unwrap_or_else(|| vec![folder.into()])
}
