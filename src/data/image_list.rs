//! Finding many images, and decoding them ahead of their use.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use image::RgbImage;

use super::read_image;
use crate::{Error, Result};

/// HEIC and AVIF are listed so that a folder of them is reported, and not taken for empty.
pub(super) const IMAGE_EXTENSIONS: &[&str] = &[
    "jpg", "jpeg", "jpe", "jfif", "mpo", "png", "webp", "tif", "tiff", "bmp", "gif", "ppm", "pgm", "pnm", "heic",
    "heif", "avif",
];
/// Each decoder holds one image, so this also bounds memory.
const MAX_DECODERS: usize = 16;

/// The images in a folder and its subfolders, in order of their names. Hidden files and folders are left out.
pub fn images_in(folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    files_in(folder.as_ref(), IMAGE_EXTENSIONS)
}

/// Whether the name is one that `--draw` gives. Such a picture shows objects, and has no labels.
pub(super) fn is_drawing(path: &Path) -> bool {
    let stem = Path::new(path.file_stem().unwrap_or_default());
    has_extension(path, &["jpg", "png"]) && has_extension(stem, &["detections", "labels", "match", "mistakes"])
}

pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    extensions.iter().any(|known| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(known)))
}

pub(super) fn files_in(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    files_where(folder, |path| has_extension(path, extensions))
}

pub(super) fn files_where(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let walk = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let mut paths = Vec::new();
    for entry in
        walk.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b"."))
    {
        let path = match entry {
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) => entry.into_path(),
            Err(error) if error.loop_ancestor().is_some() => continue,
            Err(error) => match error.path().unwrap_or(folder).to_owned() {
                // A broken link is reported when it is read, like any unreadable file.
                path if path.is_symlink() => path,
                path => {
                    let source = error.into_io_error().unwrap_or(std::io::ErrorKind::Other.into());
                    return Err(Error::Io { path, source });
                }
            },
        };
        if is_wanted(&path) {
            paths.push(path);
        }
    }
    Ok(paths)
}

/// Decodes the images on other threads, a few ahead of the consumer, and yields one result a path, in order.
pub fn read_images(paths: Vec<PathBuf>) -> impl Iterator<Item = Result<RgbImage>> {
    let paths = Arc::new(paths);
    let threads = rayon::current_num_threads().min(MAX_DECODERS).min(paths.len());
    let start = |first: usize| {
        let (paths, (sender, receiver)) = (paths.clone(), mpsc::sync_channel(0));
        std::thread::spawn(move || {
            paths[first..].iter().step_by(threads).all(|path| sender.send(read_image(path)).is_ok())
        });
        receiver
    };
    let decoders: Vec<mpsc::Receiver<Result<RgbImage>>> = (0..threads).map(start).collect();
    (0..paths.len()).map(move |index| {
        decoders[index % threads].recv().unwrap_or_else(|_| Err(Error::content(&paths[index], "its decoder stopped")))
    })
}
