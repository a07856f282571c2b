//! The command line: flags in, a library call, output. Results go to standard output and all else to standard error.

mod bench;
mod clip;
mod detect;
mod devices;
mod eval;
mod formats;
mod matching;
mod meshes;
mod output;
mod render;
mod show;
mod synthesize;
mod train;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use dpm3d::model::BUILT_IN_MODELS;
use dpm3d::{Gpu, Model};

use output::{Failure, Outcome};

/// Finds objects in photos, with their viewpoints and parts.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(flatten)]
    adapter: AdapterChoice,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Detect(detect::Arguments),
    Train(train::Arguments),
    Eval(eval::Arguments),
    Match(matching::Arguments),
    Render(render::Arguments),
    Synthesize(synthesize::Arguments),
    Show(show::Arguments),
    Bench(bench::Arguments),
    Devices(devices::Arguments),
}

#[derive(clap::Args)]
struct AdapterChoice {
    /// Use the adapter whose line in `dpm3d devices` contains this text
    #[arg(long, global = true, value_name = "NAME", env = "DPM3D_ADAPTER")]
    adapter: Option<String>,
}

impl AdapterChoice {
    fn open(&self) -> dpm3d::Result<Gpu> {
        let gpu = Gpu::open_adapter(self.adapter.as_deref(), None)?;
        if gpu.adapter().is_software() {
            output::note(format_args!("using a software adapter, {}; a GPU is much faster", gpu.adapter().name));
        }
        Ok(match dirs::cache_dir() {
            Some(folder) => gpu.with_pipeline_cache(folder.join("dpm3d")),
            None => gpu,
        })
    }
}

pub fn run() -> ExitCode {
    let Arguments { adapter, command } = Arguments::parse();
    output::finish(match command {
        Command::Detect(arguments) => detect::run(arguments, &adapter),
        Command::Train(arguments) => train::run(arguments, &adapter),
        Command::Eval(arguments) => eval::run(arguments, &adapter),
        Command::Match(arguments) => matching::run(arguments, &adapter),
        Command::Render(arguments) => render::run(arguments, &adapter),
        Command::Synthesize(arguments) => synthesize::run(arguments, &adapter),
        Command::Show(arguments) => show::run(arguments),
        Command::Bench(arguments) => bench::run(arguments, &adapter),
        Command::Devices(_) => devices::run(&adapter),
    })
}

/// A file, or else a built-in model of that name.
fn load_model(name: &Path) -> dpm3d::Result<Model> {
    match name.to_str().and_then(Model::built_in) {
        Some(model) if !name.is_file() => Ok(model),
        _ => Model::load(name),
    }
}

/// The named models, or all built-in ones.
fn load_models(names: &[PathBuf]) -> dpm3d::Result<Vec<Model>> {
    if names.is_empty() {
        return Ok(BUILT_IN_MODELS.into_iter().filter_map(Model::built_in).collect());
    }
    names.iter().map(|name| load_model(name)).collect()
}

/// Refuses an output that is one of the inputs.
fn protect_inputs<'a>(
    outputs: impl IntoIterator<Item = &'a PathBuf>,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Outcome {
    let existing: std::collections::HashSet<PathBuf> =
        outputs.into_iter().flat_map(|path| path.canonicalize()).collect();
    if existing.is_empty() {
        return Ok(());
    }
    match inputs.into_iter().find(|path| path.canonicalize().is_ok_and(|path| existing.contains(&path))) {
        Some(input) => Err(Failure::Usage(format!("the output would overwrite the input {}", input.display()))),
        None => Ok(()),
    }
}
