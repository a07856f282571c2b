//! Tells what training would leave out, without a GPU and without decoding the photos.

use fastrand::Rng;
use rayon::prelude::*;

use super::mining::loss::Loss;
use super::plan::recipe::Recipe;
use super::plan::schedule::Schedule;
use super::plan::views::Design;
use super::scenes::scene::Scene;
use super::scenes::sizing::Scenes;
use super::{Event, Settings};
use crate::Result;
use crate::data::{Dataset, LabelledImage, image_size};

/// Reports the images and the objects of each class that `train` would skip under its default settings.
/// Gives the images that it would keep.
pub fn check(dataset: &Dataset, mut report: impl FnMut(Event)) -> Vec<LabelledImage> {
    let size = |image: &LabelledImage| image_size(&image.path).and_then(|size| image.check_size(size).map(|()| size));
    let (images, mut sound) = (dataset.without_copies(), Vec::new());
    for (size, image) in images.par_iter().map(size).collect::<Vec<_>>().into_iter().zip(images) {
        match size {
            Ok(size) => sound.push((image, size)),
            Err(error) => report(Event::SkippedImage(error.to_string())),
        }
    }
    let of_class = |class: &str| {
        let mut events = Vec::new();
        // Too few objects to train on are no fault of the labels.
        let _ = check_class(&sound, class, &mut |event| events.push(event));
        events.retain(|event| matches!(event, Event::SkippedObject(_)));
        events
    };
    dataset.classes().into_par_iter().flat_map_iter(of_class).collect::<Vec<_>>().into_iter().for_each(report);
    sound.into_iter().map(|(image, _)| image).collect()
}

fn check_class(images: &[(LabelledImage, [u32; 2])], class: &str, report: &mut impl FnMut(Event)) -> Result<()> {
    let with_class = images.iter().filter(|(image, _)| image.may_show(class));
    let photos = with_class.map(|(image, size)| Scene::new(image, &[class.into()], *size, 0, report)).collect();
    let (scenes, settings) = (Scenes::new(photos, report), Settings::new(class));
    let recipe = Recipe::new(&scenes, &[], &settings, report)?;
    let schedule = Schedule::new(&scenes.all, &recipe, &mut Rng::with_seed(settings.seed));
    let design = Design::new(&scenes, &schedule.kept_back, &recipe, &settings, report)?;
    Loss { method: recipe.method, grid: &recipe.grid }.report_misfits(&design.mixture, &scenes.all, report);
    Ok(())
}
