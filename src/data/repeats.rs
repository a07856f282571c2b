//! Photos that are in the data more than once, under one name or as copies.

use std::collections::HashMap;
use std::path::Path;

use rayon::prelude::*;

use super::image_file::MAX_FILE_BYTES;
use super::image_list::is_drawing;
use super::{Dataset, LabelledImage, Object, images_in};
use crate::{Error, Result, files};

/// Two labels of one class with more IoU are the same object.
const SAME_OBJECT: f32 = 0.7;

/// For each file, the first one with the same bytes. Only files of equal length are read.
fn originals(paths: &[&Path]) -> Vec<usize> {
    let lengths: Vec<Option<u64>> = paths.par_iter().map(|path| Some(path.metadata().ok()?.len())).collect();
    let mut counts: HashMap<u64, usize> = HashMap::new();
    lengths.iter().flatten().for_each(|&length| *counts.entry(length).or_default() += 1);
    let hash = |(path, length): (&&Path, Option<u64>)| {
        length.filter(|length| *length > 0 && counts[length] > 1)?;
        Some(xxhash_rust::xxh3::xxh3_128(&files::read(path, MAX_FILE_BYTES).ok()?))
    };
    let (hashes, mut firsts): (Vec<_>, _) = (paths.par_iter().zip(lengths).map(hash).collect(), HashMap::new());
    let original =
        |(hash, index): (Option<u128>, usize)| hash.map_or(index, |hash| *firsts.entry(hash).or_insert(index));
    hashes.into_iter().zip(0..).map(original).collect()
}

impl Dataset {
    /// The images with the copies of each photo joined, so that none shows as background what another has labelled.
    pub fn without_copies(&self) -> Vec<LabelledImage> {
        let mut originals = originals(&self.images.iter().map(|image| image.path.as_path()).collect::<Vec<_>>());
        for (copy, original) in originals.iter_mut().enumerate() {
            // Labels for another size are refused later, by their own image's name.
            if self.images[copy].size.zip(self.images[*original].size).is_some_and(|(a, b)| a != b) {
                *original = copy;
            }
        }
        let mut images = self.images.clone();
        for (copy, &original) in originals.iter().enumerate().filter(|&(copy, &original)| copy != original) {
            let more = std::mem::take(&mut images[copy].objects);
            images[original].partly_labelled |= images[copy].partly_labelled;
            images[original].size = images[original].size.or(images[copy].size);
            let known = &mut images[original].objects;
            let earlier = known.len();
            for object in more {
                let is_same = |other: &&mut Object| {
                    other.is(&object.class) && other.bounding_box.iou(&object.bounding_box) > SAME_OBJECT
                };
                match known[..earlier].iter_mut().find(is_same) {
                    Some(same) if same.azimuth.is_none() && object.azimuth.is_some() => *same = object,
                    Some(_) => {}
                    None => known.push(object),
                }
            }
        }
        let mut is_original = originals.iter().enumerate().map(|(index, &original)| index == original);
        images.retain(|_| is_original.next() == Some(true));
        images
    }

    /// The photos in a folder as background, less those that this data set has, and those that labels within the
    /// folder show to hold one of `classes`. Also gives the number that were left out.
    pub fn negatives_in(&self, folder: impl AsRef<Path>, classes: &[&str]) -> Result<(Vec<LabelledImage>, usize)> {
        let (folder, mut found) = (folder.as_ref(), images_in(&folder)?);
        found.retain(|path| !is_drawing(path));
        if found.is_empty() {
            return Err(Error::UnusableData(format!("{}: the folder has no images", folder.display())));
        }
        // Most such folders have no labels.
        let own = Self::load(folder, Self::ALL_SPLITS).unwrap_or_default();
        let with_class = own.images.iter().filter(|image| classes.iter().any(|class| image.may_show(class)));
        let known: Vec<&Path> = self.images.iter().chain(with_class).map(|image| image.path.as_path()).collect();
        let originals = originals(&known.iter().copied().chain(found.iter().map(AsRef::as_ref)).collect::<Vec<_>>());
        let fresh = found.iter().zip(&originals[known.len()..]).filter(|&(_, &original)| original >= known.len());
        let images: Vec<_> = fresh.map(|(path, _)| LabelledImage::new(path, Vec::new())).collect();
        let left_out = found.len() - images.len();
        Ok((images, left_out))
    }
}
