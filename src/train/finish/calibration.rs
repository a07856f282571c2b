//! What a score means, from photos that the model has not seen yet.

use crate::data::{Dataset, LabelledImage};
use crate::detect::{DetectOptions, Detector, Threshold};
use crate::gpu::Gpu;
use crate::model::Model;
use crate::train::scenes::scene::Scene;
use crate::{AsImageView, Result, eval};

/// A threshold that serves most models. It counts as much as `PRIOR_OBJECTS` unseen objects.
const PRIOR_THRESHOLD: f32 = -0.5;
const PRIOR_OBJECTS: f32 = 15.0;
/// Below 1, precision counts for more than recall.
const F_BETA: f64 = 0.7;
/// A quiet threshold leaves a false alarm in one of 10 to the power of this many backgrounds.
const QUIET_DECADES: f32 = 1.3;
/// The tail is fitted to the best false alarms: one for so many images, but no fewer than the second number.
const IMAGES_AN_ALARM: usize = 4;
const FEWEST_ALARMS: usize = 16;
/// False alarms are counted for photos of this size.
pub(crate) const PHOTO_PIXELS: f32 = 500.0 * 400.0;
/// A model that has seen only generated clutter scores so much higher on the backgrounds of photos.
const CLUTTER_MARGIN: f32 = 0.35;
/// Training puts objects at about 1. A tail that is fitted to a few look-alikes can reach far past that.
const MOST_THRESHOLD: f32 = 0.5;

/// The scores near a threshold are all that matters here, and `fast` keeps those.
fn above(score: f32) -> DetectOptions {
    DetectOptions { fast: true, ..DetectOptions::with_threshold(Threshold::Score(score)) }
}

/// The threshold with the best F-score on `unseen`, drawn towards the prior where they hold few objects.
pub(crate) fn threshold(gpu: &Gpu, model: Model, unseen: &[&Scene]) -> Result<f32> {
    let (class, objects) = (model.class.clone(), unseen.iter().map(|scene| scene.objects.len()).sum::<usize>());
    if objects == 0 {
        return quiet_threshold(gpu, model, unseen);
    }
    let labelled = |scene: &&Scene| LabelledImage::new("", scene.labels().cloned().collect());
    let mut detector = Detector::new(gpu, vec![model], above(-1.0))?;
    let results = detector.detect_stream(unseen.iter().map(|scene| scene.pixels()));
    let detections = results.map(|result| Ok(result?.1)).collect::<Result<Vec<_>>>()?;
    let evaluation = eval::evaluate(&Dataset::new(unseen.iter().map(labelled).collect()), &class, &detections)?;

    let f_score =
        |&[recall, precision]: &[f64; 2]| recall * precision / (F_BETA * F_BETA * precision + recall).max(1e-9);
    let best = evaluation.curve.iter().map(f_score).enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
    let Some((last, _)) = best.filter(|&(_, score)| score > 0.0) else { return Ok(PRIOR_THRESHOLD) };
    // Halfway between the last detection that is wanted and the first that is not.
    let measured = (evaluation.scores[last] + evaluation.scores.get(last + 1).unwrap_or(&-1.0)) / 2.0;
    Ok((measured * objects as f32 + PRIOR_THRESHOLD * PRIOR_OBJECTS) / (objects as f32 + PRIOR_OBJECTS))
}

/// Where only backgrounds are unseen, as in training from meshes.
fn quiet_threshold(gpu: &Gpu, model: Model, unseen: &[&Scene]) -> Result<f32> {
    if unseen.is_empty() {
        return Ok(PRIOR_THRESHOLD);
    }
    let FalseAlarms { level, decade } = FalseAlarms::of(gpu, model, -1.0, unseen.iter().map(|scene| scene.pixels()))?;
    let generated = unseen.iter().filter(|scene| scene.path().is_none()).count() as f32 / unseen.len() as f32;
    Ok((level + QUIET_DECADES * decade).clamp(PRIOR_THRESHOLD + generated * CLUTTER_MARGIN, MOST_THRESHOLD))
}

/// How a model scores on backgrounds. Its best false alarms are taken to thin out exponentially.
pub(crate) struct FalseAlarms {
    /// The score above which `PHOTO_PIXELS` have one, on average.
    pub level: f32,
    /// The rise in score that makes them ten times rarer.
    pub decade: f32,
}

impl FalseAlarms {
    /// From the detections above `floor`.
    pub fn of<I: AsImageView>(
        gpu: &Gpu,
        model: Model,
        floor: f32,
        backgrounds: impl Iterator<Item = Result<I>>,
    ) -> Result<Self> {
        let mut detector = Detector::new(gpu, vec![model], above(floor))?;
        let (mut scores, mut images, mut pixels) = (Vec::new(), 0, 0);
        for result in detector.detect_stream(backgrounds) {
            let (image, found) = result?;
            (images, pixels) = (images + 1, pixels + image.as_view().pixel_count());
            scores.extend(found.iter().map(|detection| detection.score));
        }
        scores.sort_by(|a, b| b.total_cmp(a));
        scores.truncate((images / IMAGES_AN_ALARM).max(FEWEST_ALARMS) + 1);
        let Some((&least, best @ [_, ..])) = scores.split_last() else {
            return Ok(Self { level: scores.first().copied().unwrap_or(floor.max(-100.0)), decade: 0.01 });
        };
        let decade = (std::f32::consts::LN_10 * best.iter().map(|score| score - least).sum::<f32>()
            / best.len() as f32)
            .max(0.01);
        Ok(Self { level: least + decade * (best.len() as f32 * PHOTO_PIXELS / pixels as f32).log10(), decade })
    }
}
