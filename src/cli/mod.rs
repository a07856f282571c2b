//! The command line: flags in, a library call, output. Results go to standard output and all else to standard error.

mod bench;
mod bop;
mod clip;
mod detect;
mod devices;
mod eval;
mod formats;
mod ids;
mod labels;
mod matching;
mod meshes;
mod output;
mod pose;
mod render;
mod show;
mod synthesize;
mod train;
mod verify;

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use dpm3d::data::Dataset;
use dpm3d::model::BUILT_IN_MODELS;
use dpm3d::outputs::{self, Kind};
use dpm3d::{Gpu, Model};

use output::Outcome;

const DATA_HELP: &str = "A CSV file, a COCO JSON file, a YOLO data.yaml, or a folder with those or with VOC, LabelMe, KITTI, PASCAL3D+ or BOP labels";

/// Finds objects in photos, with their viewpoints, parts and 6-DoF poses.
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
    Labels(labels::Arguments),
    Match(matching::Arguments),
    Render(render::Arguments),
    Synthesize(synthesize::Arguments),
    Show(show::Arguments),
    Bench(bench::Arguments),
    Devices(devices::Arguments),
    /// Print a script that completes commands and options in a shell
    #[command(after_help = "Example:\n  dpm3d completions bash > ~/.local/share/bash-completion/completions/dpm3d")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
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
        Ok(match cache_folder() {
            Some(folder) => gpu.with_pipeline_cache(&folder).with_saved_tile_shapes(&folder),
            None => gpu,
        })
    }
}

fn cache_folder() -> Option<PathBuf> {
    dirs::cache_dir().map(|folder| folder.join("dpm3d"))
}

pub fn run() -> ExitCode {
    let Arguments { adapter, command } = Arguments::parse();
    output::finish(match command {
        Command::Detect(arguments) => detect::run(arguments, &adapter),
        Command::Train(arguments) => train::run(arguments, &adapter),
        Command::Eval(arguments) => eval::run(arguments, &adapter),
        Command::Labels(arguments) => labels::run(arguments),
        Command::Completions { shell } => print_completions(shell),
        Command::Match(arguments) => matching::run(arguments, &adapter),
        Command::Render(arguments) => render::run(arguments, &adapter),
        Command::Synthesize(arguments) => synthesize::run(arguments, &adapter),
        Command::Show(arguments) => show::run(arguments),
        Command::Bench(arguments) => bench::run(arguments, &adapter),
        Command::Devices(_) => devices::run(&adapter),
    })
}

fn print_completions(shell: clap_complete::Shell) -> Outcome {
    // The generator panics where it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "dpm3d", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

/// The built-in model of that name, unless there is such a file.
fn built_in(name: &Path) -> Option<Model> {
    Model::built_in(name.to_str().filter(|_| !name.is_file())?)
}

/// For commands that work on one class.
fn load_model(name: &Path) -> dpm3d::Result<Model> {
    built_in(name).map_or_else(|| Model::load(name), Ok)
}

/// Every class of the named models, or the built-in one of each class.
fn load_models(names: &[PathBuf]) -> dpm3d::Result<Vec<Model>> {
    if names.is_empty() {
        return Ok(BUILT_IN_MODELS.into_iter().filter_map(Model::built_in).collect());
    }
    let load = |name: &PathBuf| built_in(name).map_or_else(|| Model::load_all(name), |model| Ok(vec![model]));
    Ok(names.iter().map(load).collect::<dpm3d::Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// Loads labels, and tells what was left out of them.
fn load_dataset(path: &Path, split: &str) -> dpm3d::Result<Dataset> {
    Dataset::load(path, split).inspect(|dataset| dataset.warnings.iter().for_each(output::warning))
}

fn image_paths(dataset: &Dataset) -> impl Iterator<Item = &PathBuf> {
    dataset.images.iter().map(|image| &image.path)
}

/// Applies the rule for outputs to pictures, and to the videos among them.
fn check_pictures<'a>(
    pictures: impl IntoIterator<Item = &'a PathBuf>,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> dpm3d::Result<()> {
    let kind =
        |path: &Path| if path.extension().is_some_and(|found| found == "mp4") { Kind::Video } else { Kind::Picture };
    outputs::check(pictures.into_iter().map(|path| (path.as_path(), kind(path))), inputs)
}

/// `photo.jpg` is drawn as `photo.TAG.jpg`, so that a picture never replaces a photo. Repeated names are numbered.
fn picture_paths(folder: &Path, inputs: &[PathBuf], is_video: impl Fn(usize) -> bool, tag: &str) -> Vec<PathBuf> {
    let mut names = UniqueNames::default();
    let picture = |(index, input): (usize, &PathBuf)| {
        let stem = input.file_stem().unwrap_or_default().to_string_lossy();
        let is_png = input.extension().is_some_and(|found| found.eq_ignore_ascii_case("png"));
        let extension = if is_video(index) {
            "mp4"
        } else if is_png {
            "png"
        } else {
            "jpg"
        };
        folder.join(names.take(&stem, &format!(".{tag}.{extension}")))
    };
    inputs.iter().enumerate().map(picture).collect()
}

/// The names that are taken, in lower case, each with the number that its last namesake got.
#[derive(Default)]
struct UniqueNames(HashMap<String, u64>);

impl UniqueNames {
    fn take(&mut self, stem: &str, ending: &str) -> String {
        let plain = format!("{stem}{ending}");
        let mut name = plain.clone();
        while self.0.contains_key(&name.to_lowercase()) {
            let number = self.0.entry(plain.to_lowercase()).and_modify(|number| *number += 1).or_default();
            name = format!("{stem}-{number}{ending}");
        }
        self.0.insert(name.to_lowercase(), 1);
        name
    }
}
