//! Finds the tile shapes that are fastest on an adapter.

use super::{DetectOptions, Detector};
use crate::gpu::{Gpu, TileShapes};
use crate::model::Model;
use crate::{AsImageView, Error, Result};

const RUNS: usize = 7;
/// A shape replaces the one in use if its time is below this share of that one's, so that noise changes nothing.
const CLEAR_GAIN: f64 = 0.97;

/// Times exact detection with each tile shape that suits the adapter, pass by pass, and gives `gpu` with the fastest.
/// `report` hears of each trial: the pass, all shapes, and the least of that pass's times in milliseconds.
pub fn tune(
    gpu: &Gpu,
    models: &[Model],
    image: &impl AsImageView,
    mut report: impl FnMut(&str, TileShapes, f64),
) -> Result<Gpu> {
    let mut best = gpu.tuning();
    for index in 0..best.alternatives().len() {
        let ((pass, tunings), start, mut least) = (best.alternatives()[index].clone(), best, f64::MAX);
        for tuning in tunings {
            let mut detector = Detector::new(
                &gpu.clone().with_tuning(tuning),
                models.to_vec(),
                DetectOptions { exact: true, ..DetectOptions::default() },
            )?;
            let milliseconds = (0..RUNS)
                .try_fold(f64::MAX, |least, _| Ok::<_, Error>(least.min(time(&mut detector, image, pass)?)))?;
            report(pass, tuning.shapes(), milliseconds);
            let handicapped = milliseconds * if tuning == start { CLEAR_GAIN } else { 1.0 };
            if handicapped < least {
                (best, least) = (tuning, handicapped);
            }
        }
    }
    Ok(gpu.clone().with_tuning(best))
}

fn time(detector: &mut Detector, image: &impl AsImageView, pass: &str) -> Result<f64> {
    let own = detector.profile(image)?.into_iter().find(|time| time.stage == pass);
    let reason = "tuning needs an adapter with timestamps, a deformable part model, and an image that it can search";
    own.map(|time| time.milliseconds).ok_or_else(|| Error::InvalidSetting(reason.into()))
}
