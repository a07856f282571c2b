//! The options for a verifier, in jobs that detect or train.

use std::path::PathBuf;

use super::{Host, Notice, Unit, cache_folder};
use crate::{DetectOptions, Detector, Error, Gpu, Model, Network, Result};

#[derive(clap::Args)]
pub(crate) struct VerifyArguments {
    /// Use a verifier, which checks each box and its view with a pretrained network; its 88 MB are downloaded once
    #[arg(long)]
    pub verify: bool,
    /// A folder with the model.safetensors of facebook/dinov2-small; nothing is then downloaded [env: DPM3D_WEIGHTS]
    #[arg(long, value_name = "DIR", requires = "verify")]
    weights: Option<PathBuf>,
}

impl VerifyArguments {
    /// `None` without `--verify`.
    pub fn network(&self, host: &Host) -> Result<Option<Network>> {
        let from_environment = || std::env::var_os("DPM3D_WEIGHTS").filter(|path| !path.is_empty()).map(PathBuf::from);
        let folder = match self.weights.clone().or_else(from_environment) {
            _ if !self.verify => return Ok(None),
            Some(path) => return Ok(Some(Network::load(path)?)),
            None => cache_folder().map(|folder| folder.join("dinov2-small")),
        };
        let folder =
            folder.ok_or_else(|| Error::InvalidSetting("this user has no cache folder; give --weights".into()))?;
        let mut is_new = true;
        let progress = |bytes: u64, total: u64| {
            if std::mem::take(&mut is_new) {
                host.note(format_args!("downloading the verifier's network into {}", folder.display()));
            }
            host.tell(Notice::Progress(bytes, total, Unit::Bytes));
        };
        Ok(Some(Network::fetch(&folder, progress)?))
    }

    /// Nothing is downloaded for models that cannot use it.
    pub fn detector(&self, host: &Host, gpu: &Gpu, models: Vec<Model>, options: DetectOptions) -> Result<Detector> {
        models.iter().filter(|_| self.verify).try_for_each(Model::require_verifier)?;
        detector(gpu, models, options, self.network(host)?.as_ref())
    }
}

pub(super) fn detector(
    gpu: &Gpu,
    models: Vec<Model>,
    options: DetectOptions,
    network: Option<&Network>,
) -> Result<Detector> {
    match network {
        Some(network) => Detector::verifying(gpu, models, options, network),
        None => Detector::new(gpu, models, options),
    }
}
