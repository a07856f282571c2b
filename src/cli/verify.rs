//! `--verify`, for the commands that detect or train.

use std::path::PathBuf;

use dpm3d::{DetectOptions, Detector, Gpu, Model, Network};

use super::cache_folder;
use super::output::{self, Failure};

#[derive(clap::Args)]
pub struct VerifyArguments {
    /// Use a verifier, which checks each box and its view with a pretrained network; its 88 MB are downloaded once
    #[arg(long)]
    pub verify: bool,
    /// A folder with the model.safetensors of facebook/dinov2-small; nothing is then downloaded [env: DPM3D_WEIGHTS]
    #[arg(long, value_name = "DIR", requires = "verify")]
    weights: Option<PathBuf>,
}

impl VerifyArguments {
    /// `None` without `--verify`.
    pub fn network(&self) -> Result<Option<Network>, Failure> {
        let from_environment = || std::env::var_os("DPM3D_WEIGHTS").filter(|path| !path.is_empty()).map(PathBuf::from);
        let folder = match self.weights.clone().or_else(from_environment) {
            _ if !self.verify => return Ok(None),
            Some(path) => return Ok(Some(Network::load(path)?)),
            None => cache_folder().map(|folder| folder.join("dinov2-small")),
        };
        let folder = folder.ok_or_else(|| Failure::Usage("this user has no cache folder; give --weights".into()))?;
        let mut bar = None;
        let progress = |bytes: u64, total: u64| {
            let start = || {
                output::note(format_args!("downloading the verifier's network into {}", folder.display()));
                output::progress_bar(total as usize, "{decimal_bytes}/{decimal_total_bytes}")
            };
            bar.get_or_insert_with(start).set_position(bytes);
        };
        Ok(Some(Network::fetch(&folder, progress)?))
    }

    /// Nothing is downloaded for models that cannot use it.
    pub fn detector(&self, gpu: &Gpu, models: Vec<Model>, options: DetectOptions) -> Result<Detector, Failure> {
        models.iter().filter(|_| self.verify).try_for_each(Model::require_verifier)?;
        Ok(detector(gpu, models, options, self.network()?.as_ref())?)
    }
}

pub fn detector(
    gpu: &Gpu,
    models: Vec<Model>,
    options: DetectOptions,
    network: Option<&Network>,
) -> dpm3d::Result<Detector> {
    match network {
        Some(network) => Detector::verifying(gpu, models, options, network),
        None => Detector::new(gpu, models, options),
    }
}
