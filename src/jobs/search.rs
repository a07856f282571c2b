//! From options to a detector.

use std::path::PathBuf;

use super::pose::PoseArguments;
use super::verify::VerifyArguments;
use super::{Host, parse_box};
use crate::detect::Threshold;
use crate::geometry::Calibration;
use crate::{DetectOptions, Detector, Model, Result};

// How many windows a search scores.
#[derive(clap::Args, Clone, Copy)]
pub(crate) struct Effort {
    /// Skip more windows; it misses a few objects
    #[arg(long)]
    fast: bool,
    /// Score every window, also with large models or many
    #[arg(long, conflicts_with = "fast")]
    exact: bool,
}

// What detecting and scoring share.
#[derive(clap::Args)]
pub(super) struct Search {
    #[command(flatten)]
    effort: Effort,
    #[command(flatten)]
    pub verify: VerifyArguments,
    /// Skip objects whose box has, on its longer side, fewer pixels; a large size saves time, and 30 makes the built-in car find far cars
    #[arg(long, value_name = "PX")]
    min_size: Option<f32>,
    /// Skip objects whose box has, on its longer side, more pixels
    #[arg(long, value_name = "PX")]
    max_size: Option<f32>,
    #[command(flatten)]
    pub pose: PoseArguments,
}

#[derive(clap::Args)]
#[allow(missing_docs, reason = "clap would show it as the command's help")]
pub struct Detecting {
    /// Report scores above this [default: each model's own]
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    threshold: Option<f32>,
    /// Report only the best N objects of each image or frame
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Search only this region of interest, in pixels
    #[arg(long, value_name = "X1,Y1,X2,Y2", allow_hyphen_values = true, value_parser = parse_box)]
    roi: Option<[f32; 4]>,
    #[command(flatten)]
    search: Search,
}

impl Effort {
    pub fn options(self) -> DetectOptions {
        DetectOptions { fast: self.fast, exact: self.exact, ..DetectOptions::default() }
    }
}

impl Search {
    /// Without those for poses.
    pub fn options(&self, threshold: Threshold) -> DetectOptions {
        let Self { effort, min_size, max_size, .. } = *self;
        DetectOptions { threshold, min_size, max_size, ..effort.options() }
    }

    /// It starts with the first of the cameras.
    pub fn detector(
        &self,
        host: &Host,
        models: Vec<Model>,
        mut options: DetectOptions,
        cameras: &[Option<Calibration>],
    ) -> Result<Detector> {
        self.pose.apply(host, &mut options, cameras, &models)?;
        self.verify.detector(host, &host.open_gpu()?, models, options)
    }
}

impl Detecting {
    /// Checked, and without those for poses.
    pub(crate) fn options(&self) -> Result<DetectOptions> {
        let plain = self.search.options(self.threshold.map_or(Threshold::Default, Threshold::Score));
        let options = DetectOptions { top: self.top, region: self.roi.map(Into::into), ..plain };
        options.validate().map(|()| options)
    }

    /// The calibration's file or numbers.
    pub(crate) fn camera(&self) -> Option<&PathBuf> {
        self.search.pose.camera.as_ref()
    }

    /// The calibration for each input, if there is one.
    pub fn cameras(&self, inputs: &[PathBuf]) -> Result<Vec<Option<Calibration>>> {
        self.search.pose.cameras(inputs)
    }

    /// It starts with the first of the cameras.
    pub fn detector(&self, host: &Host, models: Vec<Model>, cameras: &[Option<Calibration>]) -> Result<Detector> {
        self.search.detector(host, models, self.options()?, cameras)
    }
}
