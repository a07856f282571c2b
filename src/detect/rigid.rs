//! A rigid model's detections.

use super::nms::suppress_silhouettes;
use super::pose::{Poser, Posing};
use super::{DetectOptions, Detection};
use crate::engine::Engine;
use crate::geometry::BoundingBox;
use crate::gpu::Recorder;
use crate::model::RigidModel;
use crate::rigid::{Bounds, Cascade, LoadedBank, propose};
use crate::{ImageView, Result};

/// Proposals for each pixel on the side of a square of the photo's area: 5,000 for 640x480.
const PROPOSAL_DENSITY: f32 = 9.0;
/// The least and the most cells on the longer side of an object's box.
const BOX_CELLS: [f32; 2] = [7.0, 14.0];
/// False alarms grow with this power of the number of templates, since neighbouring rolls fire on the same things.
const ALARM_GROWTH: f32 = 0.6;

pub(super) struct RigidDetector {
    model: RigidModel,
    bank: LoadedBank,
    cascade: Cascade,
    roll: f32,
}

impl RigidDetector {
    pub fn new(recorder: &mut Recorder, model: RigidModel, options: &DetectOptions) -> Result<Self> {
        model.validate()?;
        let roll = options.roll.unwrap_or(180.0).min(model.bank.roll);
        Ok(Self {
            bank: LoadedBank::new(recorder, &model.bank, roll)?,
            cascade: Cascade::new(recorder, &model.body)?,
            model,
            roll,
        })
    }

    /// The scores were calibrated with all templates.
    fn gain(&self) -> f32 {
        ALARM_GROWTH * (self.model.templates() as f32 / self.bank.templates.len() as f32).log10()
    }

    pub fn poser(&self) -> Poser<'_> {
        let Self { model, cascade, .. } = self;
        Poser { model, body: &model.body, shape: Some(&model.shape), cascade, gain: Some(self.gain()) }
    }

    /// Best first.
    pub async fn detect(
        &self,
        engine: &Engine,
        image: ImageView<'_>,
        options: &DetectOptions,
    ) -> Result<Vec<Detection>> {
        let (model, [width, height]) = (&self.model, image.size());
        crate::pixels::check_image_size(width, height)?;
        if image.pixel_count() == 0 {
            return Ok(Vec::new());
        }
        let posing = Posing::new(engine, self.poser(), image, options).await?;
        let ([least, most], reduction) = (options.sizes(), posing.pyramid.reduction as f32);
        let cell_pixels = [least / BOX_CELLS[1], most / BOX_CELLS[0]].map(|side| side / reduction);
        let bounds = Bounds { cell_pixels, elevations: model.bank.elevations, roll: self.roll, ..posing.bounds };
        let budget = (PROPOSAL_DENSITY * (image.pixel_count() as f32).sqrt() / reduction).ceil() as usize;
        let proposals =
            propose(engine, &self.bank, &posing.pyramid, (&posing.reduced, &bounds), model.interval, budget).await?;
        let poses = self.cascade.run(engine, &posing.pyramid, (&posing.reduced, &bounds), &proposals, budget).await?;

        let gain = self.gain();
        let sure = poses.iter().filter(|pose| pose.score + gain > options.sure_threshold(model));
        let outlined = sure.map(|pose| (pose, posing.silhouette(pose.rotation(), pose.translation()).collect()));
        let mut kept = suppress_silhouettes(model.nms, outlined, BoundingBox::of_image(image.size()));
        kept.retain(|(_, bounding_box)| options.wants(bounding_box));
        let plain = |score, own| Detection {
            azimuth_period: model.symmetry.azimuth_period(),
            ..Detection::new(&model.class, score, own)
        };
        Ok(kept.into_iter().map(|(pose, own)| posing.describe(pose, plain(pose.score + gain, own))).collect())
    }
}
