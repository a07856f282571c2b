//! Finding an image by a name that another program, folder or machine gave it.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use super::image_list::{IMAGE_EXTENSIONS, has_extension};

/// macOS spells accents with two characters, and other systems with one.
pub(super) fn composed(name: &OsStr) -> String {
    name.to_string_lossy().nfc().collect()
}

/// A tree of the paths' endings: the name without its extension, and then each folder above it.
pub(crate) struct PathIndex<'a> {
    paths: Vec<&'a Path>,
    children: HashMap<(usize, String), usize>,
    /// For each node, the paths that end so. The root has none.
    members: Vec<Vec<usize>>,
}

/// The paths that share most of their ending with a name.
pub(crate) struct Likest {
    pub indices: Vec<usize>,
    /// Rises with each shared folder, and by less with a shared extension.
    pub likeness: usize,
}

fn ending(path: &Path) -> impl Iterator<Item = String> {
    let name = if has_extension(path, IMAGE_EXTENSIONS) { path.file_stem() } else { path.file_name() };
    name.into_iter().chain(path.iter().rev().skip(1)).map(composed)
}

impl<'a> PathIndex<'a> {
    pub fn new(paths: impl IntoIterator<Item = &'a Path>) -> Self {
        let paths: Vec<&Path> = paths.into_iter().collect();
        let (mut children, mut members) = (HashMap::new(), vec![Vec::new()]);
        for (index, path) in paths.iter().enumerate() {
            let mut node = 0;
            for name in ending(path) {
                node = *children.entry((node, name)).or_insert_with(|| {
                    members.push(Vec::new());
                    members.len() - 1
                });
                members[node].push(index);
            }
        }
        Self { paths, children, members }
    }

    pub fn likest(&self, name: &str) -> Likest {
        let name = name.replace('\\', "/");
        let (named, mut node, mut depth) = (Path::new(&name), 0, 0);
        for part in ending(named) {
            let Some(&child) = self.children.get(&(node, part)) else { break };
            (node, depth) = (child, depth + 1);
        }
        let same_extension = |&index: &usize| self.paths[index].extension() == named.extension();
        match self.members[node].iter().copied().filter(same_extension).collect::<Vec<_>>() {
            indices if indices.is_empty() => Likest { indices: self.members[node].clone(), likeness: 2 * depth },
            indices => Likest { indices, likeness: 2 * depth + 1 },
        }
    }
}
