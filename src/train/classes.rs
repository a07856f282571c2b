//! Trains several classes in one run. Those with few objects share their components, if that serves them.

use std::collections::VecDeque;

use super::trainer::{train, train_together};
use super::{Event, Settings};
use crate::data::{Dataset, Object, same_class};
use crate::geometry::quantile;
use crate::gpu::Gpu;
use crate::model::{Model, Rivals};
use crate::train::scenes::sizing::{FEWEST_OBJECTS, need_enlarging};
use crate::{Error, Result};

/// A class with more objects gets components of its own.
const MOST_SHARED_OBJECTS: usize = 100;
const MOST_SHARERS: usize = 4;
/// Shared components find each class less well. That is made up for if the box classifier has at least half the say.
const MOST_SCORE_WEIGHT: f32 = 0.5;
/// Two classes' boxes with more IoU are taken for one object.
const RIVAL_OVERLAP: f32 = 0.7;

/// Like `train`, for each of `classes` in place of `settings.class`, or for every class of the data if there are none.
/// In that case, one that cannot be learnt is left out with a note. The models are in that order. Together, they give each object one class.
///
/// It leaves its checkpoints at some of `Settings::checkpoints`.
pub fn train_classes(
    gpu: &Gpu,
    dataset: &Dataset,
    classes: &[String],
    settings: &Settings,
    mut report: impl FnMut(Event),
) -> Result<Vec<Model>> {
    let are_named = !classes.is_empty();
    let classes = if are_named { without_repeats(classes) } else { trainable(dataset, &mut report)? };
    if let [class] = &classes[..] {
        return Ok(vec![train(gpu, dataset, &Settings { class: class.clone(), ..settings.clone() }, report)?]);
    }
    if !dataset.meshes.is_empty() {
        return Err(Error::InvalidSetting(format!("CAD models are of one class; name one of {}", classes.join(", "))));
    }
    classes.iter().try_for_each(|class| dataset.require_class(class))?;
    let (mut waiting, mut models, mut skipped) = (groups(dataset, &classes, settings), Vec::new(), Vec::new());
    let mut checkpoints = settings.checkpoints(classes.len()).into_iter();
    while let Some(group) = waiting.pop_front() {
        report(Event::Note(format!("learning {}", group.join(", "))));
        let settings = Settings { class: group[0].clone(), checkpoint: checkpoints.next(), ..settings.clone() };
        let relay = |event| match event {
            Event::Progress(share) => {
                report(Event::Progress((models.len() as f64 + share * group.len() as f64) / classes.len() as f64))
            }
            Event::SkippedImage(_) | Event::SkippedObject(_) if skipped.contains(&event) => {}
            Event::SkippedImage(_) | Event::SkippedObject(_) => report(skipped.push_mut(event).clone()),
            _ => report(event),
        };
        let reason = match train_together(gpu, dataset, &group, &settings, relay) {
            Ok(trained) if group.len() == 1 || relies_on_box_classifier(&trained[0]) => {
                models.extend(trained);
                continue;
            }
            Ok(_) => "colour and texture tell too little".into(),
            Err(Error::UnusableData(reason)) if group.len() > 1 => reason,
            Err(Error::UnusableData(reason)) if !(are_named || models.is_empty() && waiting.is_empty()) => {
                report(Event::Note(format!("{:?} is left out: {reason}", group[0])));
                continue;
            }
            Err(error) => return Err(error),
        };
        report(Event::Note(format!("each class gets its own components: {reason}")));
        waiting = group.into_iter().chain(waiting.into_iter().flatten()).map(|class| vec![class]).collect();
    }
    models.sort_by_key(|model: &Model| classes.iter().position(|class| *class == model.class));
    let rivals = Rivals { classes, max_iou: RIVAL_OVERLAP };
    models.iter_mut().for_each(|model| model.rivals = Some(rivals.clone()));
    Ok(models)
}

fn relies_on_box_classifier(model: &Model) -> bool {
    let classifier = model.as_star().and_then(|star| star.box_classifier.as_ref());
    classifier.is_some_and(|own| own.settings.score_weight <= MOST_SCORE_WEIGHT)
}

fn objects_of<'a>(dataset: &'a Dataset, class: &str) -> impl Iterator<Item = &'a Object> {
    dataset.objects().filter(move |object| object.is(class) && !object.difficult)
}

fn trainable(dataset: &Dataset, report: &mut impl FnMut(Event)) -> Result<Vec<String>> {
    let all = dataset.classes().into_iter().map(String::from);
    let (enough, rare): (Vec<_>, Vec<_>) = all.partition(|class| objects_of(dataset, class).count() >= FEWEST_OBJECTS);
    if enough.is_empty() {
        return Err(Error::UnusableData(format!("no class of the data has {FEWEST_OBJECTS} objects to learn from")));
    }
    if !rare.is_empty() {
        report(Event::Note(format!(
            "classes with under {FEWEST_OBJECTS} objects to train on are left out: {}",
            rare.join(", ")
        )));
    }
    Ok(enough)
}

fn without_repeats(classes: &[String]) -> Vec<String> {
    let is_first = |&at: &usize| !classes[..at].iter().any(|earlier| same_class(earlier, &classes[at]));
    (0..classes.len()).filter(is_first).map(|at| classes[at].clone()).collect()
}

/// Only the box classifier tells apart the classes of a group, and only the default method has one.
fn groups(dataset: &Dataset, classes: &[String], settings: &Settings) -> VecDeque<Vec<String>> {
    let may_share = |class: &String| {
        settings.method.is_none()
            && objects_of(dataset, class).count() <= MOST_SHARED_OBJECTS
            && objects_of(dataset, class).all(|object| object.azimuth.is_none())
    };
    let (sharers, others): (Vec<String>, Vec<String>) = classes.iter().cloned().partition(may_share);
    let is_small =
        |class: &String| need_enlarging(quantile(objects_of(dataset, class).map(|own| own.bounding_box.area()), 0.5));
    let (small, usual): (Vec<String>, Vec<String>) = sharers.into_iter().partition(is_small);
    usual.chunks(MOST_SHARERS).chain(small.chunks(MOST_SHARERS)).chain(others.chunks(1)).map(Vec::from).collect()
}
