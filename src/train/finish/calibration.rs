//! The default threshold, from photos that the model has not seen yet.

use crate::data::{Dataset, LabelledImage};
use crate::detect::{DetectOptions, Detector, Threshold};
use crate::gpu::Gpu;
use crate::model::Model;
use crate::train::scenes::scene::Scene;
use crate::{Result, eval};

/// A threshold that serves most models. It counts as much as `PRIOR_OBJECTS` unseen objects.
const PRIOR_THRESHOLD: f32 = -0.5;
const PRIOR_OBJECTS: f32 = 15.0;
/// Below 1, precision counts for more than recall.
const F_BETA: f64 = 0.7;

/// The threshold with the best F-score on `unseen`, drawn towards the prior where they hold few objects.
pub(crate) fn threshold(gpu: &Gpu, model: Model, unseen: &[&Scene]) -> Result<f32> {
    let (class, objects) = (model.class.clone(), unseen.iter().map(|scene| scene.objects.len()).sum::<usize>());
    if objects == 0 {
        return Ok(PRIOR_THRESHOLD);
    }
    let labelled = |scene: &&Scene| LabelledImage::new("", scene.labels().cloned().collect());
    let mut detector = Detector::new(gpu, vec![model], DetectOptions::with_threshold(Threshold::Score(-1.0)))?;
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
