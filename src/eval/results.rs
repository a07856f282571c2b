//! Reads saved detections, and sorts them under a data set's images.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::Path;

use crate::data::Dataset;
use crate::detect::{Detection, ImageDetections};
use crate::{Error, Result, files};

/// Reads the output of `detect --format jsonl`, and gives each of the data set's images its detections, or `None`
/// where it has no line. Images are matched by file name, and by their folders where names repeat.
pub fn read_results(path: impl AsRef<Path>, dataset: &Dataset) -> Result<Vec<Option<Vec<Detection>>>> {
    let path = path.as_ref();
    let mut by_stem: HashMap<&OsStr, Vec<usize>> = HashMap::new();
    for (index, image) in dataset.images.iter().enumerate() {
        by_stem.entry(image.path.file_stem().unwrap_or_default()).or_default().push(index);
    }
    // For each image: its best line so far, and how much of the path that line shares.
    let mut lines: Vec<Option<(usize, ImageDetections)>> = vec![None; dataset.images.len()];
    for (number, line) in files::read_json_lines::<ImageDetections>(path)? {
        let fail = |reason: String| Error::content(path, format!("line {number}: {reason}"));
        let named = line.image.replace('\\', "/");
        let named = Path::new(&named);
        let shared = |index: usize| {
            named.iter().rev().zip(dataset.images[index].path.iter().rev()).take_while(|(a, b)| a == b).count()
        };
        let candidates = by_stem.get(named.file_stem().unwrap_or_default()).into_iter().flatten().copied();
        let Some(index) = candidates.clone().max_by_key(|&index| shared(index)) else { continue };
        if candidates.filter(|&other| shared(other) == shared(index)).count() > 1 {
            return Err(fail(format!("\"{}\" fits several images of the data; give its folder too", line.image)));
        }
        match &mut lines[index] {
            // Several runs may have been joined, one for each class.
            Some((_, earlier)) if earlier.image == line.image => earlier.detections.extend(line.detections),
            Some((depth, earlier)) if *depth == shared(index) => {
                return Err(fail(format!(
                    "\"{}\" and \"{}\" fit the same image of the data",
                    earlier.image, line.image
                )));
            }
            Some((depth, _)) if *depth > shared(index) => {}
            slot => *slot = Some((shared(index), line)),
        }
    }
    if lines.iter().all(Option::is_none) {
        return Err(Error::content(path, "none of its images is in the data"));
    }
    Ok(lines.into_iter().map(|line| line.map(|(_, line)| line.detections)).collect())
}
