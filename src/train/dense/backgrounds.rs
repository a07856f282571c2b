//! The scenes that show a dense model what is not its object.

use fastrand::Rng;
use futures_util::future::try_join;
use image::RgbImage;
use rayon::prelude::*;

use super::verification::Searched;
use crate::dense::Finder;
use crate::engine::Engine;
use crate::model::DenseModel;
use crate::train::scenes::clutter::CLUTTER_SIZE;
use crate::train::scenes::scene::{Scene, Source};
use crate::train::scenes::sizing::usual_scale;
use crate::{AsImageView, ImageView, Result};

/// With fewer photos that lack the class, generated clutter fills up to this number.
const FEWEST_BACKGROUNDS: usize = 30;
const MOST_SEARCHED: usize = 240;

/// Backgrounds that are held in memory.
const BACKDROPS: usize = 60;
/// The finest octave costs three times as much as all others, so only the first scene of so many has it.
const SEARCHED_TOGETHER: usize = 6;

/// The scenes to search for false alarms, at a useful size.
pub(super) fn backgrounds(scenes: &[Scene], rng: &mut Rng) -> Vec<Scene> {
    let mut photos: Vec<Scene> =
        scenes.iter().filter(|scene| !scene.is_tight() && !scene.partly_labelled).cloned().collect();
    photos.iter_mut().for_each(|scene| scene.resize(usual_scale(scene)));
    photos.retain(|scene| scene.size().min_element() >= 64);
    rng.shuffle(&mut photos);
    photos.sort_by_key(|scene| !scene.is_background());
    photos.truncate(MOST_SEARCHED);
    let missing = photos.iter().filter(|scene| scene.is_background()).count()..FEWEST_BACKGROUNDS;
    photos.extend(missing.map(|_| Scene::generated(Source::Clutter, rng.u64(..), CLUTTER_SIZE, Vec::new())));
    photos
}

pub(super) fn backdrops(backgrounds: &[Scene]) -> Result<Vec<RgbImage>> {
    let empty: Vec<&Scene> = backgrounds.iter().filter(|scene| scene.is_background()).take(BACKDROPS).collect();
    empty.par_iter().map(|scene| scene.pixels()).collect()
}

pub(super) fn search(
    engine: &mut Engine,
    dense: &DenseModel,
    scenes: &[Scene],
    mut progress: impl FnMut(f64),
) -> Result<Vec<Searched>> {
    let (finder, mut searched) = (Finder::new(engine.recorder(), dense)?, Vec::new());
    for (index, own) in scenes.chunks(SEARCHED_TOGETHER).enumerate() {
        progress((index * SEARCHED_TOGETHER) as f64 / scenes.len() as f64);
        let pixels = own.par_iter().map(Scene::pixels).collect::<Result<Vec<_>>>()?;
        let images: Vec<ImageView> = pixels.iter().map(AsImageView::as_view).collect();
        let search = |images, finest: i32| finder.search(engine, images, finest..i32::MAX, |proposals| proposals);
        let (first, rest) =
            pollster::block_on(try_join(search(&images[..1], dense.finest_level()), search(&images[1..], 0)))?;
        for (scene, atlases) in own.iter().zip(first.into_iter().chain(rest)) {
            searched.extend(atlases.into_iter().map(|proposals| (proposals, scene.labels().cloned().collect())));
        }
    }
    Ok(searched)
}
