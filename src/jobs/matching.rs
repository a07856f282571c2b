//! From options to a matcher.

use super::Host;
use super::verify::VerifyArguments;
use crate::detect::Threshold;
use crate::matching::Matcher;
use crate::{DetectOptions, Detector, Model, Result};

#[derive(clap::Args)]
#[allow(missing_docs, reason = "clap would show it as the command's help")]
pub struct Matching {
    /// The score that the object must exceed [default: 0.4 below the model's own]
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    threshold: Option<f32>,
    #[command(flatten)]
    verify: VerifyArguments,
}

impl Matching {
    /// The built-in model that matches best.
    pub const MODEL: &str = "street-car";

    /// With the detector that finds its objects.
    pub fn matcher(&self, host: &Host, model: Model) -> Result<(Matcher, Detector)> {
        let matcher = Matcher::new(&model)?;
        let options = DetectOptions::with_threshold(Threshold::Score(self.threshold.unwrap_or(matcher.threshold())));
        Ok((matcher, self.verify.detector(host, &host.open_gpu()?, vec![model], options)?))
    }
}
