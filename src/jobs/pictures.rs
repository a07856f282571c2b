//! Where pictures are written.

use std::path::{Path, PathBuf};

use image::RgbImage;

use super::{Host, Notice, Unit};
use crate::outputs::{self, Kind, UniqueNames};
use crate::{Result, data};

/// Applies the rule for outputs to pictures, and to the videos among them.
pub(crate) fn check_pictures<'a, 'b>(
    pictures: impl IntoIterator<Item = &'a PathBuf>,
    inputs: impl IntoIterator<Item = &'b PathBuf>,
) -> Result<()> {
    let kind =
        |path: &Path| if path.extension().is_some_and(|found| found == "mp4") { Kind::Video } else { Kind::Picture };
    outputs::check(pictures.into_iter().map(|path| (path.as_path(), kind(path))), inputs)
}

/// `photo.jpg` is drawn as `photo.TAG.jpg`, so that a picture never replaces a photo. Repeated names are numbered.
pub(crate) fn picture_paths(
    folder: &Path,
    inputs: &[PathBuf],
    is_video: impl Fn(usize) -> bool,
    tag: &str,
) -> Vec<PathBuf> {
    let mut names = UniqueNames::default();
    let picture = |(index, input): (usize, &PathBuf)| {
        let stem = input.file_stem().unwrap_or_default().to_string_lossy();
        let is_png = input.extension().is_some_and(|found| found.eq_ignore_ascii_case("png"));
        let extension = if is_video(index) {
            "mp4"
        } else if is_png {
            "png"
        } else {
            "jpg"
        };
        folder.join(names.take(if stem == "-" { "stdin" } else { &stem }, &format!(".{tag}.{extension}")))
    };
    inputs.iter().enumerate().map(picture).collect()
}

/// Writes each image to its picture, once `draw` has had it with its index. An unreadable one is reported and skipped.
pub(crate) fn redraw(
    host: &Host,
    images: &[PathBuf],
    pictures: &[PathBuf],
    draw: impl Fn(usize, &mut RgbImage) -> Result<()>,
) -> Result<()> {
    for (index, pixels) in data::read_images(images.to_vec()).enumerate() {
        host.tell(Notice::Progress(index as u64 + 1, images.len() as u64, Unit::Images));
        match pixels {
            Ok(mut pixels) => draw(index, &mut pixels).and_then(|()| data::write_image(&pictures[index], &pixels))?,
            Err(error) => host.skip_input(&images[index], error)?,
        }
    }
    Ok(())
}
