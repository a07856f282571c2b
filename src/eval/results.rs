//! Reads saved detections, and sorts them under a data set's images.

use std::collections::BTreeSet;
use std::path::Path;

use rayon::prelude::*;

use crate::data::{Dataset, LabelledImage, PathIndex, are_of_other_splits, image_size};
use crate::detect::{Detection, ImageDetections};
use crate::{Error, Result, files};

/// Reads the output of `detect --format jsonl`, and gives each of the data set's images its detections, or `None`
/// where it has no line. Images are matched by file name, and by their folders where names repeat.
///
/// For a BOP folder, it also reads a `.csv` file of BOP's results.
pub fn read_results(path: impl AsRef<Path>, dataset: &Dataset) -> Result<Vec<Option<Vec<Detection>>>> {
    if dataset.is_bop() && path.as_ref().extension().is_some_and(|found| found.eq_ignore_ascii_case("csv")) {
        return super::bop_results::read(path.as_ref(), dataset);
    }
    let (path, index) = (path.as_ref(), PathIndex::new(dataset.images.iter().map(|image| image.path.as_path())));
    // For each image: its best line so far, and how like its path that line's is.
    let mut lines: Vec<Option<(usize, ImageDetections)>> = vec![None; dataset.images.len()];
    for (number, line) in files::read_json_lines::<ImageDetections>(path)? {
        let fail = |reason: String| Error::content(path, format!("line {number}: {reason}"));
        let likest = index.likest(&line.image);
        let image = match likest.indices[..] {
            [] => continue,
            [only] if are_of_other_splits(&line.image, &dataset.images[only].path) => continue,
            [only] => only,
            _ => return Err(fail(format!("\"{}\" fits several images of the data; give its folder too", line.image))),
        };
        match &mut lines[image] {
            Some((_, earlier)) if earlier.image == line.image => join(earlier, line.detections).map_err(fail)?,
            Some((likeness, earlier)) if *likeness == likest.likeness => {
                return Err(fail(format!(
                    "\"{}\" and \"{}\" fit the same image of the data",
                    earlier.image, line.image
                )));
            }
            Some((likeness, _)) if *likeness > likest.likeness => {}
            slot => *slot = Some((likest.likeness, line)),
        }
    }
    if lines.iter().all(Option::is_none) {
        return Err(Error::content(path, "none of its images is in the data"));
    }
    let both = lines.par_iter().zip(&dataset.images);
    if let Some(reason) = both.find_map_first(|(line, image)| size_conflict(&line.as_ref()?.1, image)) {
        return Err(Error::content(path, reason));
    }
    Ok(lines.into_iter().map(|line| line.map(|(_, line)| line.detections)).collect())
}

/// Boxes from a resized copy would all miss.
fn size_conflict(line: &ImageDetections, image: &LabelledImage) -> Option<String> {
    let searched @ [width, height] = [line.width, line.height];
    let is_resized = |&own: &[u32; 2]| {
        let [across, down] = [0, 1].map(|axis| own[axis] as f32 / searched[axis] as f32);
        // A stand-in for the image, which its labels do not fit, says nothing.
        let fits = image.objects.iter().all(|object| image.defect(object, own).is_none());
        own != searched && (across / down - 1.0).abs() < 0.02 && fits
    };
    if searched.contains(&0) || image.size == Some(searched) {
        return None;
    }
    let [own_width, own_height] = image_size(&image.path).ok().or(image.size).filter(is_resized)?;
    Some(format!(
        "\"{}\" was searched at {width}x{height} pixels, but the data's has {own_width}x{own_height}",
        line.image
    ))
}

/// The outputs of several runs may have been joined: one for each class, or the same one again.
fn join(earlier: &mut ImageDetections, more: Vec<Detection>) -> Result<(), String> {
    let known: BTreeSet<String> = earlier.detections.iter().map(|detection| detection.class.clone()).collect();
    let (again, fresh): (Vec<_>, Vec<_>) = more.into_iter().partition(|detection| known.contains(&detection.class));
    for class in again.iter().map(|detection| &detection.class).collect::<BTreeSet<_>>() {
        let is_of_class = |detection: &&Detection| detection.class == *class;
        if !again.iter().filter(is_of_class).eq(earlier.detections.iter().filter(is_of_class)) {
            return Err(format!(
                "an earlier line has other detections of \"{class}\" in \"{}\"; keep one run",
                earlier.image
            ));
        }
    }
    earlier.detections.extend(fresh);
    Ok(())
}
