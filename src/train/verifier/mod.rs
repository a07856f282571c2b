//! Learns verifiers for models that are trained already.

mod examples;
mod head;

use std::sync::Arc;

use fastrand::Rng;

use super::Event;
use super::scenes::scene::Scene;
use super::scenes::sizing::FEWEST_OBJECTS;
use crate::data::Dataset;
use crate::model::{Model, StarModel};
use crate::{Error, Gpu, Network, Result};
use examples::Sampler;

/// Gives each model a verifier, in place of any that it has. They must be star models, and the photos must show their
/// classes. Without a `Network`, the models then detect as before. `report` hears of skipped images and of progress.
pub fn train_verifiers(
    gpu: &Gpu,
    network: &Network,
    dataset: &Dataset,
    models: &mut [Model],
    seed: u64,
    mut report: impl FnMut(Event),
) -> Result<()> {
    let mut groups: Vec<Vec<&mut StarModel>> = Vec::new();
    for model in models {
        let Model::Star(star) = model else {
            return model.require_verifier();
        };
        require_photos(dataset, &star.class)?;
        match groups.iter_mut().find(|group| group[0].shares_search(star)) {
            Some(group) => group.push(star),
            None => groups.push(vec![star]),
        }
    }
    let count = groups.len() as f64;
    for (mut group, done) in groups.into_iter().zip(0u32..) {
        group.sort_by_key(|star| star.label);
        if !group.iter().map(|star| star.label).eq(0..group[0].box_classes().unwrap_or(1)) {
            let problem =
                format!("{:?} shares its components with other classes; give all of them, once each", group[0].class);
            return Err(Error::InvalidSetting(problem));
        }
        let classes: Vec<String> = group.iter().map(|star| star.class.clone()).collect();
        let replaces = if group[0].verifier.is_some() { ", from these photos alone, in place of its own" } else { "" };
        report(Event::Note(format!("learning a verifier for {}{replaces}", classes.join(", "))));
        let scenes = Scene::read_all(dataset, &classes, &mut report);
        let mut progress = |share: f64| report(Event::Progress((f64::from(done) + share) / count));
        let models: Vec<Model> = group.iter().map(|star| StarModel::clone(star).into()).collect();
        let sampler = Sampler { dataset, scenes: &scenes, classes: &classes, model: group[0] };
        let examples = sampler.examples(gpu, models, &mut Rng::with_seed(seed), &mut progress)?;
        let features = sampler.features(gpu, network, &examples, &mut progress)?;
        let verifier = Arc::new(head::fit(&examples, features, sampler.model, sampler.view_objects().len())?);
        group.iter_mut().for_each(|star| star.verifier = Some(verifier.clone()));
    }
    Ok(())
}

/// Checks that the photos can teach a verifier this class, which meshes cannot.
pub fn require_photos(dataset: &Dataset, class: &str) -> Result<()> {
    if !dataset.classes().is_empty() {
        dataset.require_class(class)?;
    }
    match dataset.objects().filter(|object| object.is(class) && !object.difficult).count() {
        FEWEST_OBJECTS.. => Ok(()),
        count => Err(Error::UnusableData(format!(
            "a verifier learns from labelled photos: it needs {FEWEST_OBJECTS} objects of {class:?} that are \
             not difficult, and they have {count}"
        ))),
    }
}
