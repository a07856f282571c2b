//! `dpm3d train`

use super::output::Outcome;
use crate::jobs::{Host, Training};

/// Learn a detector from labelled photos, CAD models or a walk-around clip
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  dpm3d train photos/ -o things.dpm --holdout 0.2\n  \
                        dpm3d train --cad bracket.stl --class bracket --poses sphere -o bracket.dpm\n  \
                        dpm3d train photos/ --class car --clip walk.mp4 --clip-box 125,158,426,306 -o car.dpm")]
#[command(mut_arg("output", |output| output.required(true)))]
pub struct Arguments {
    #[command(flatten)]
    job: Training,
}

pub fn run(Arguments { job }: Arguments, host: &Host) -> Outcome {
    Ok(job.run(host)?.held_out.iter().try_for_each(|own| super::eval::print(&mut std::io::stdout(), own))?)
}
