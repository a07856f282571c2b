//! `dpm3d train`

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use dpm3d::data::{Dataset, LabelledImage, Mesh, same_class};
use dpm3d::detect::Threshold;
use dpm3d::outputs::{self, Kind};
use dpm3d::train::{Event, Method, Poses, Settings};
use dpm3d::{DetectOptions, Model};

use super::clip::DenseArguments;
use super::meshes::Orientation;
use super::output::{self, Failure, Outcome};
use super::verify::{self, VerifyArguments};
use super::{AdapterChoice, DATA_HELP, image_paths, load_dataset, load_models};

const PROGRESS_STEPS: usize = 1000;
const MOST_SCORE: f32 = 1000.0;
/// The arguments that shape a model's components, or what they have seen.
const FROM_SCRATCH: [&str; 10] =
    ["method", "views", "parts", "cad", "poses", "roll", "elevations", "no_mirror", "cost", "holdout"];

/// Learn a detector from labelled photos, CAD models or a walk-around clip
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  dpm3d train photos/ -o things.dpm --holdout 0.2\n  \
                        dpm3d train --cad bracket.stl --class bracket --poses sphere -o bracket.dpm\n  \
                        dpm3d train photos/ --class car --clip walk.mp4 --clip-box 125,158,426,306 -o car.dpm")]
pub struct Arguments {
    #[arg(help = DATA_HELP, required_unless_present_any = ["cad", "clip"])]
    data: Vec<PathBuf>,
    /// A class to learn, as the labels name it; repeat it for several [default: every class of the labels]
    #[arg(long = "class", value_name = "NAME")]
    classes: Vec<String>,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// The split of each data set that has splits; "all" takes every image
    #[arg(long, value_name = "NAME", default_value = "trainval")]
    split: String,
    /// How to train [default: the best that the data allows, with a box classifier in the case of voc]
    #[arg(long, value_enum)]
    method: Option<Method>,
    /// Azimuth bins (hinge-vp, voc-vp, 3d), key views (dense) or components (hinge, voc) [default: by the amount of data]
    #[arg(long, value_name = "N")]
    views: Option<usize>,
    /// Parts in each component [default: 8] or, with 3d and dense, on the whole object [default: 20]
    #[arg(long, value_name = "N")]
    parts: Option<usize>,
    /// A mesh of the class, or a folder of them; repeat it for several
    #[arg(long, value_name = "MESH_OR_DIR")]
    cad: Vec<PathBuf>,
    #[command(flatten)]
    orientation: Orientation,
    /// The sides from which to learn the mesh; hemisphere and sphere need a single one
    #[arg(long, value_enum, default_value_t = Poses::Upright)]
    poses: Poses,
    /// Rotation in the image's plane, either way; 180 is all [default: by the photos; for a mesh, 0 for upright, 45 for hemisphere, 180 for sphere]
    #[arg(long, value_name = "DEGREES", allow_negative_numbers = true)]
    roll: Option<f32>,
    /// Do not use the mesh's colours and textures: for an object that does not have them
    #[arg(long, alias = "no-color")]
    no_colour: bool,
    /// The camera's elevations in degrees; each gets a row of azimuth bins [default: one row, for about 0 to 20]
    #[arg(long, value_name = "E,E...", value_delimiter = ',', allow_hyphen_values = true)]
    elevations: Vec<f32>,
    /// Do not share weights between left and right: for classes that differ from their mirror image
    #[arg(long)]
    no_mirror: bool,
    /// A folder of photos without the class; repeat it for several
    #[arg(long, value_name = "DIR")]
    negatives: Vec<PathBuf>,
    /// Leave this share of the photos out of training, and end with the score on them
    #[arg(long, value_name = "SHARE")]
    holdout: Option<f64>,
    /// The SVM's C, summed over one component's objects; higher fits the training photos more closely
    #[arg(long, value_name = "C", default_value_t = Settings::COST)]
    cost: f32,
    /// The model's default threshold, for use without --verify [default: calibrated on the photos]
    #[arg(long, value_name = "T", allow_negative_numbers = true, conflicts_with_all = ["clip", "update"])]
    threshold: Option<f32>,
    /// The same seed, data and adapter give the same model
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// GPU memory for keeping pyramids between rounds
    #[arg(long, value_name = "MIB", default_value_t = (Settings::CACHE_BYTES >> 20) as u32)]
    cache: u32,
    #[command(flatten)]
    verify: VerifyArguments,
    /// With --verify: keep this model's components, and only learn a new verifier
    #[arg(long, value_name = "MODEL", requires = "verify", conflicts_with_all = FROM_SCRATCH)]
    from: Option<PathBuf>,
    #[command(flatten)]
    dense: DenseArguments,
}

pub fn run(mut arguments: Arguments, adapter: &AdapterChoice) -> Outcome {
    let trained = arguments.from.as_ref().map(|name| chosen_models(name, &arguments.classes)).transpose()?;
    if let Some(models) = &trained {
        arguments.classes = models.iter().map(|model| model.class.clone()).collect();
    }
    let settings = arguments.settings()?;
    let (dataset, held_out, mut inputs) = arguments.datasets()?;
    let checkpoints = settings.checkpoints(arguments.classes(&dataset).len());
    inputs.extend(arguments.dense.inputs().chain(arguments.from.clone()));
    let labels = arguments.dense.outputs();
    let written = checkpoints.iter().map(|path| (path.as_path(), Kind::Checkpoint));
    outputs::check(
        [(arguments.output.as_path(), Kind::Model)]
            .into_iter()
            .chain(written)
            .chain(labels.iter().map(|path| (path.as_path(), Kind::Labels))),
        inputs,
    )?;
    for class in arguments.classes.iter().filter(|_| arguments.verify.verify) {
        dpm3d::train::require_photos(&dataset, class)?;
    }
    let (network, gpu) = (arguments.verify.network()?, adapter.open()?);
    let (start, bar, mut failed) = (Instant::now(), output::progress_bar(PROGRESS_STEPS, "{percent}%"), false);
    let mut skipped = HashSet::new();
    let mut report = |event: Event| {
        // The verifier reads the photos again.
        if let Event::SkippedObject(reason) | Event::SkippedImage(reason) = &event
            && skipped.insert(reason.clone())
        {
            failed |= bar.suspend(|| output::skipped(&event));
        }
        show(event, &bar, start);
    };
    let models = if settings.method == Some(Method::Dense) {
        vec![arguments.dense.train(&gpu, &dataset, &settings, &arguments.output, report)?]
    } else {
        let train = || dpm3d::train::train_classes(&gpu, &dataset, &arguments.classes, &settings, &mut report);
        let mut models = trained.map_or_else(train, Ok)?;
        models.iter_mut().for_each(|model| model.threshold = arguments.threshold.unwrap_or(model.threshold));
        if let Some(network) = &network {
            bar.reset();
            dpm3d::train::train_verifiers(&gpu, network, &dataset, &mut models, arguments.seed, report)?;
        }
        for model in models.iter_mut().filter(|model| model.mesh_diagonal().is_some()) {
            let mesh = arguments.cad.first().and_then(|path| path.file_name());
            model.provenance.extend(mesh.map(|name| (super::pose::MESH_KEY.into(), name.to_string_lossy().into())));
        }
        Model::save_all(&models, &arguments.output)?;
        for path in checkpoints.iter().filter(|path| arguments.from.is_none() && path.exists()) {
            std::fs::remove_file(path)
                .unwrap_or_else(|error| output::warning(format_args!("{}: {error}", path.display())));
        }
        models
    };
    drop(bar);
    output::say(format_args!("wrote {} after {:.0} s", arguments.output.display(), start.elapsed().as_secs_f64()));
    if let Some(held_out) = held_out {
        let classes: Vec<String> = models.iter().map(|model| model.class.clone()).collect();
        let detector =
            verify::detector(&gpu, models, DetectOptions::with_threshold(Threshold::HighRecall), network.as_ref())?;
        let (detections, unreadable) =
            super::eval::detect_all(detector, &held_out, &vec![None; held_out.images.len()])?;
        output::say(format_args!("on {} held-out images:", held_out.images.len()));
        for class in &classes {
            if held_out.objects().any(|object| object.is(class) && !object.difficult) {
                super::eval::print(&mut std::io::stdout(), &dpm3d::eval::evaluate(&held_out, class, &detections)?)?;
            } else {
                output::note(format_args!("no held-out image shows \"{class}\""));
            }
        }
        failed |= unreadable;
    }
    if failed { Err(Failure::Reported) } else { Ok(()) }
}

/// `classes` picks among several models, and tells a single one what the data calls its objects.
fn chosen_models(name: &Path, classes: &[String]) -> Result<Vec<Model>, Failure> {
    let mut models = load_models(&[name.into()])?;
    if let ([only], [class]) = (&mut models[..], classes) {
        only.class.clone_from(class);
    }
    if let Some(class) = classes.iter().find(|class| !models.iter().any(|model| same_class(&model.class, class))) {
        return Err(Failure::Usage(format!("{} has no model of {class:?}", name.display())));
    }
    models.retain(|model| classes.is_empty() || classes.iter().any(|class| same_class(&model.class, class)));
    Ok(models)
}

impl Arguments {
    /// Those that may be learnt.
    fn classes<'a>(&'a self, dataset: &'a Dataset) -> Vec<&'a str> {
        if self.classes.is_empty() { dataset.classes() } else { self.classes.iter().map(String::as_str).collect() }
    }

    fn settings(&self) -> Result<Settings, Failure> {
        let mut settings = Settings::new(self.classes.first().map_or("", String::as_str));
        (settings.method, settings.views, settings.parts) = (self.method, self.views, self.parts);
        (settings.mirror, settings.cost, settings.seed) = (!self.no_mirror, self.cost, self.seed);
        (settings.cache_bytes, settings.checkpoint) =
            (u64::from(self.cache) << 20, Some(self.output.with_added_extension("checkpoint")));
        settings.elevations.clone_from(&self.elevations);
        (settings.poses, settings.roll) = (self.poses, self.roll);
        settings.morph = !self.dense.no_morph;
        settings.validate()?;
        if self.threshold.is_some_and(|threshold| !(-MOST_SCORE..=MOST_SCORE).contains(&threshold)) {
            return Err(Failure::Usage(format!("the threshold must be from -{MOST_SCORE} to {MOST_SCORE}")));
        }
        if self.dense.is_used() && *settings.method.get_or_insert(Method::Dense) != Method::Dense {
            return Err(Failure::Usage("--clip and --update are for the method dense".into()));
        }
        let is_rigid = settings.is_rigid(self.cad.len());
        if self.verify.verify && (is_rigid || settings.method == Some(Method::Dense)) {
            return Err(Failure::Usage("rigid and dense models cannot have a verifier".into()));
        }
        if self.classes.len() != 1 && (self.dense.is_used() || !self.cad.is_empty()) {
            return Err(Failure::Usage("a mesh or a clip shows one class; name it with --class".into()));
        }
        Ok(settings)
    }

    /// What to train on, what to hold out, and the files that they come from.
    fn datasets(&self) -> Result<(Dataset, Option<Dataset>, Vec<PathBuf>), Failure> {
        let mut dataset = Dataset::default();
        for path in &self.data {
            dataset.images.extend(load_dataset(path, &self.split)?.images);
        }
        let negatives = self.negatives(&dataset)?;
        let hold_out = |share: f64| {
            dataset.images = dataset.without_copies();
            let classes: Vec<String> = self.classes(&dataset).into_iter().map(String::from).collect();
            dataset.hold_out_classes(&classes, share, self.seed)
        };
        let held_out = self.holdout.map(hold_out).transpose()?;
        dataset.images.extend(negatives);
        let mesh_paths;
        (mesh_paths, dataset.meshes) = self.orientation.load(&self.cad)?;
        if self.no_colour {
            dataset.meshes = dataset.meshes.into_iter().map(Mesh::without_colours).collect();
        }
        let images = image_paths(&dataset).chain(held_out.iter().flat_map(image_paths));
        let inputs = self.data.iter().chain(images).cloned().chain(mesh_paths).collect();
        Ok((dataset, held_out, inputs))
    }

    /// Without the photos of the data, in any of its splits, that may show a class to learn.
    fn negatives(&self, chosen: &Dataset) -> dpm3d::Result<Vec<LabelledImage>> {
        if self.negatives.is_empty() {
            return Ok(Vec::new());
        }
        let (mut labelled, mut negatives, classes) = (chosen.clone(), Vec::new(), self.classes(chosen));
        for path in &self.data {
            let all = Dataset::load(path, Dataset::ALL_SPLITS).unwrap_or_default().images;
            labelled.images.extend(all.into_iter().filter(|image| classes.iter().any(|class| image.may_show(class))));
        }
        for folder in &self.negatives {
            let (images, left_out) = labelled.negatives_in(folder, &classes)?;
            if left_out > 0 {
                output::note(format_args!(
                    "{left_out} photos in {} have labels that rule them out as negatives",
                    folder.display()
                ));
            }
            negatives.extend(images);
        }
        Ok(negatives)
    }
}

fn show(event: Event, bar: &indicatif::ProgressBar, start: Instant) {
    match event {
        Event::Note(note) => bar.suspend(|| output::note(note)),
        Event::Progress(share) => {
            // A resumed run starts part of the way.
            let is_first = bar.position() == 0;
            bar.set_position((share * PROGRESS_STEPS as f64) as u64);
            if is_first {
                bar.reset_eta();
            }
        }
        Event::Round { stage, round, rounds, objective, gap, positives, negatives } => bar.suspend(|| {
            output::say(format_args!(
                "round {round}/{rounds} ({stage}): objective {objective:.4} (gap {:.2}%), {positives} objects, \
                 {negatives} negatives, {:.0} s",
                100.0 * gap,
                start.elapsed().as_secs_f64()
            ));
        }),
        _ => {}
    }
}
