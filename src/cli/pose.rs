//! The flags for 6-DoF poses that `detect` and `eval` share.

use std::path::{Path, PathBuf};

use dpm3d::data::{CalibrationFile, bop_number};
use dpm3d::geometry::{Calibration, Intrinsics};
use dpm3d::{DetectOptions, Model};

use super::output::{self, Failure};

/// The key of a model's provenance under which `train` notes a single mesh's file name.
pub const MESH_KEY: &str = "mesh";

#[derive(clap::Args)]
#[command(next_help_heading = "6-DoF pose")]
pub struct PoseArguments {
    /// OpenCV's intrinsics, or a calibration file of OpenCV, ROS or BOP; models of one mesh then give its pose
    #[arg(long, value_name = "FX,FY,CX,CY | FILE", allow_hyphen_values = true)]
    pub camera: Option<PathBuf>,
    /// How far the object's centre is from the camera, in the mesh's units; this saves time
    #[arg(long, value_name = "NEAR,FAR", allow_hyphen_values = true, value_parser = |text: &str| numbers::<2>(text).ok_or("give two numbers, as in 500,1500"))]
    distance: Option<[f32; 2]>,
    /// Search only this much rotation in the image's plane, either way [default: all that the model has]
    #[arg(long, value_name = "DEGREES", allow_hyphen_values = true)]
    roll: Option<f32>,
}

fn numbers<const N: usize>(text: &str) -> Option<[f32; N]> {
    text.split(',').map(|word| word.trim().parse().ok()).collect::<Option<Vec<f32>>>()?.try_into().ok()
}

impl PoseArguments {
    /// One for each input, if there is a `--camera`.
    pub fn cameras(&self, inputs: &[PathBuf]) -> Result<Vec<Option<Calibration>>, Failure> {
        let Some(path) = &self.camera else { return Ok(vec![None; inputs.len()]) };
        let text = path.to_string_lossy();
        if let Some([fx, fy, cx, cy]) = numbers(&text) {
            return Ok(vec![Some(Calibration::pinhole(Intrinsics::from_opencv(fx, fy, cx, cy))); inputs.len()]);
        } else if text.contains([',', ' ']) && !path.exists() {
            return Err(Failure::Usage(
                "--camera takes four numbers with commas, FX,FY,CX,CY, or a calibration file".into(),
            ));
        }
        let file = CalibrationFile::load(path)?;
        inputs.iter().map(|input| Ok(Some(file.of_image(input)?))).collect()
    }

    /// With the first of the cameras. It tells of flags that do nothing for a model.
    pub fn apply(
        &self,
        options: &mut DetectOptions,
        cameras: &[Option<Calibration>],
        models: &[Model],
    ) -> dpm3d::Result<()> {
        (options.camera, options.distance, options.roll) =
            (cameras.first().copied().flatten(), self.distance, self.roll);
        options.validate()?;
        for model in models {
            let own_roll = model.as_rigid().map_or(0.0, |rigid| rigid.roll());
            if self.camera.is_some() && model.mesh_diagonal().is_none() {
                output::warning(format_args!(
                    "\"{}\" gives no pose; that takes a model trained on a single mesh",
                    model.class
                ));
            } else if self.roll.is_some() && model.mesh_diagonal().is_none() {
                output::warning(format_args!(
                    "--roll is for models of a single mesh, and \"{}\" ignores it",
                    model.class
                ));
            } else if self.roll > Some(own_roll) {
                output::warning(format_args!(
                    "\"{}\" has only {own_roll} degrees of roll; train it with --roll for more",
                    model.class
                ));
            }
        }
        Ok(())
    }
}

/// The number in the model's class or, failing that, in the name of its mesh.
pub fn object_number(model: &Model) -> Option<u64> {
    let of_mesh = || bop_number(Path::new(model.provenance.get(MESH_KEY)?).file_stem()?.to_str()?);
    bop_number(&model.class).or_else(of_mesh)
}
