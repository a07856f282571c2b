//! The scenes that show a dense model what is not its object.

use fastrand::Rng;
use image::RgbImage;
use rayon::prelude::*;

use super::verification::Searched;
use crate::Result;
use crate::dense::{Finder, INTERVAL, Reader};
use crate::model::{DenseModel, Shape};
use crate::train::scene::{Scene, Source};
use crate::train::studio::CLUTTER_SIZE;

/// With fewer photos that lack the class, generated clutter fills up to the first number. Up to the second are searched.
const BACKGROUNDS: [usize; 2] = [30, 240];

/// Backgrounds that are held in memory.
const BACKDROPS: usize = 60;

/// The scenes to search for false alarms, at a useful size.
pub(super) fn backgrounds(scenes: &[Scene], rng: &mut Rng) -> Vec<Scene> {
    let mut photos: Vec<Scene> = scenes.iter().filter(|scene| !scene.is_tight()).cloned().collect();
    photos.iter_mut().for_each(|scene| scene.fit(1.0, 1.0));
    photos.retain(|scene| scene.size().min_element() >= 64);
    rng.shuffle(&mut photos);
    photos.sort_by_key(|scene| !scene.is_background());
    photos.truncate(BACKGROUNDS[1]);
    let missing = photos.iter().filter(|scene| scene.is_background()).count()..BACKGROUNDS[0];
    photos.extend(missing.map(|_| Scene::generated(Source::Clutter, rng.u64(..), CLUTTER_SIZE, Vec::new())));
    photos
}

pub(super) fn backdrops(backgrounds: &[Scene]) -> Result<Vec<RgbImage>> {
    let empty: Vec<&Scene> = backgrounds.iter().filter(|scene| scene.is_background()).take(BACKDROPS).collect();
    empty.par_iter().map(|scene| scene.pixels()).collect()
}

pub(super) fn search(
    reader: &mut Reader,
    dense: &DenseModel,
    shape: &Shape,
    scenes: &[Scene],
    mut progress: impl FnMut(f64),
) -> Result<Vec<Searched>> {
    let (mut finder, mut searched) = (Finder::new(&reader.recorder.gpu, dense, shape)?, Vec::new());
    for (index, scene) in scenes.iter().enumerate() {
        progress(index as f64 / scenes.len() as f64);
        // The finest octave costs three times as much as all others, so only some scenes have it.
        let levels = if index % 6 == 0 { -(INTERVAL as i32) } else { 0 }..i32::MAX;
        let tools = (&mut reader.recorder, &mut reader.extractor);
        finder.search(tools, &scene.pixels()?, levels, |_, evidence| {
            searched.push((evidence, scene.boxes().collect()))
        })?;
    }
    Ok(searched)
}
