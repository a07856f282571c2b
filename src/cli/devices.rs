//! `dpm3d devices`

use std::io::Write;

use super::Outcome;
use crate::jobs::AdapterChoice;

/// List the adapters, best first; a star marks the one in use
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dpm3d devices")]
pub struct Arguments {}

pub fn run(choice: &AdapterChoice) -> Outcome {
    let gpu = crate::Gpu::open_adapter(choice.adapter.as_deref(), None)?;
    let lines: Vec<String> = crate::gpu::adapters().iter().map(ToString::to_string).collect();
    let chosen = lines.iter().position(|line| *line == gpu.adapter().to_string());
    for (index, line) in lines.iter().enumerate() {
        writeln!(std::io::stdout(), "{} {line}", if Some(index) == chosen { '*' } else { ' ' })?;
    }
    Ok(())
}
