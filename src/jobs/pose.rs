//! The options for 6-DoF poses.

use std::path::PathBuf;

use super::{Host, numbers};
use crate::data::CalibrationFile;
use crate::geometry::{Calibration, Distortion, Intrinsics};
use crate::{DetectOptions, Error, Model, Result};

/// Of numbers in `--camera`: the intrinsics, and each of the lens models that OpenCV has.
const COUNTS: [usize; 6] = [4, 8, 9, 12, 16, 18];

#[derive(clap::Args)]
#[command(next_help_heading = "6-DoF pose")]
pub(super) struct PoseArguments {
    /// OpenCV's intrinsics and any distortion coefficients after them, or a calibration file of OpenCV, ROS or BOP; models of one mesh then give its pose
    #[arg(long, value_name = "FX,FY,CX,CY | FILE", allow_hyphen_values = true)]
    pub camera: Option<PathBuf>,
    /// How far the object's centre is from the camera, in the mesh's units; this saves time
    #[arg(long, value_name = "NEAR,FAR", allow_hyphen_values = true, value_parser = parse_range)]
    distance: Option<[f32; 2]>,
    /// Search only this much rotation in the image's plane, either way [default: all that the model has]
    #[arg(long, value_name = "DEGREES", allow_hyphen_values = true)]
    roll: Option<f32>,
}

fn parse_range(text: &str) -> Result<[f32; 2], &'static str> {
    numbers(text).and_then(|all| all.try_into().ok()).ok_or("give two numbers, as in 500,1500")
}

impl PoseArguments {
    /// One for each input, if there is a `--camera`.
    pub fn cameras(&self, inputs: &[PathBuf]) -> Result<Vec<Option<Calibration>>> {
        let Some(path) = &self.camera else { return Ok(vec![None; inputs.len()]) };
        let text = path.to_string_lossy();
        if let Some(&[fx, fy, cx, cy, ref lens @ ..]) =
            numbers(&text).filter(|all| COUNTS.contains(&all.len())).as_deref()
        {
            let pinhole = Calibration::pinhole(Intrinsics::from_opencv(fx, fy, cx, cy));
            return Ok(vec![Some(Calibration { distortion: Distortion::from_opencv(lens)?, ..pinhole }); inputs.len()]);
        } else if text.contains([',', ' ']) && !path.exists() {
            return Err(Error::InvalidSetting(
                "--camera takes four numbers with commas, FX,FY,CX,CY, or a calibration file".into(),
            ));
        }
        let file = CalibrationFile::load(path)?;
        inputs.iter().map(|input| Ok(Some(file.of_image(input)?))).collect()
    }

    /// With the first of the cameras. It tells of flags that do nothing for a model.
    pub fn apply(
        &self,
        host: &Host,
        options: &mut DetectOptions,
        cameras: &[Option<Calibration>],
        models: &[Model],
    ) -> Result<()> {
        (options.camera, options.distance, options.roll) =
            (cameras.first().copied().flatten(), self.distance, self.roll);
        options.validate()?;
        for model in models {
            let own_roll = model.as_rigid().map_or(0.0, |rigid| rigid.roll());
            if self.camera.is_some() && model.mesh_diagonal().is_none() {
                host.warn(format_args!(
                    "\"{}\" gives no pose; that takes a model trained on a single mesh",
                    model.class
                ));
            } else if self.roll.is_some() && model.mesh_diagonal().is_none() {
                host.warn(format_args!("--roll is for models of a single mesh, and \"{}\" ignores it", model.class));
            } else if self.roll > Some(own_roll) {
                host.warn(format_args!(
                    "\"{}\" has only {own_roll} degrees of roll; train it with --roll for more",
                    model.class
                ));
            }
        }
        Ok(())
    }
}
