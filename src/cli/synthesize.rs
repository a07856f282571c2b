//! `dpm3d synthesize`

use std::path::PathBuf;

use super::output::Outcome;
use crate::data;
use crate::jobs::{Host, check_pictures, load_model};

/// Show the object in a photo from another viewpoint
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dpm3d synthesize car.jpg --model dense.dpm --azimuth 60 -o turned.png")]
pub struct Arguments {
    /// A photo of the object
    image: PathBuf,
    /// A model that was trained with --method dense
    #[arg(long, short, value_name = "M")]
    model: PathBuf,
    /// In degrees, within 60 of the photo's own
    #[arg(long, value_name = "A", allow_negative_numbers = true)]
    azimuth: f32,
    /// In degrees, positive looking down [default: that of the model's clip]
    #[arg(long, value_name = "E", allow_negative_numbers = true)]
    elevation: Option<f32>,
    /// The picture to write
    #[arg(short, long, value_name = "IMAGE")]
    output: PathBuf,
}

pub fn run(Arguments { image, model, azimuth, elevation, output }: Arguments, host: &Host) -> Outcome {
    check_pictures([&output], [&image, &model])?;
    let (model, photo) = (load_model(&model)?, data::read_image(&image)?);
    let turned = crate::synthesis::synthesize(&host.open_gpu()?, &model, &photo, azimuth, elevation)?;
    Ok(data::write_image(output, &turned)?)
}
