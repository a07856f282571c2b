//! Trains models from files, and scores them on what was held out.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::clip::DenseArguments;
use super::images::detect_all;
use super::models::{MESH_KEY, name_classes};
use super::verify::{self, VerifyArguments};
use super::{DATA_HELP, Host, Notice, Orientation, image_paths, load_models};
use crate::data::{Dataset, LabelledImage, Mesh, same_class};
use crate::detect::Threshold;
use crate::eval::{Evaluation, evaluate};
use crate::outputs::{self, Kind};
use crate::train::{self, Event, Method, Poses, Settings};
use crate::{DetectOptions, Detector, Error, Model, Result};

const MOST_SCORE: f32 = 1000.0;
/// The arguments that shape a model's components, or what they have seen.
const FROM_SCRATCH: [&str; 10] =
    ["method", "views", "parts", "cad", "poses", "roll", "elevations", "no_mirror", "cost", "holdout"];

#[derive(clap::Args)]
#[allow(missing_docs, reason = "clap would show it as the command's help")]
pub struct Training {
    #[arg(help = DATA_HELP, required_unless_present_any = ["cad", "clip"])]
    data: Vec<PathBuf>,
    /// A class to learn, as the labels name it; repeat it for several [default: every class of the labels]
    #[arg(long = "class", value_name = "NAME")]
    classes: Vec<String>,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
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
    #[arg(long = "from", value_name = "MODEL", requires = "verify", conflicts_with_all = FROM_SCRATCH)]
    from_model: Option<PathBuf>,
    #[command(flatten)]
    dense: DenseArguments,
}

/// What training gives.
pub struct Trained {
    /// One for each class.
    pub models: Vec<Model>,
    /// For each class that the held-out images show.
    pub held_out: Vec<Evaluation>,
}

impl Training {
    /// With an output, it also saves the models, and resumes from that file's checkpoints.
    pub fn run(mut self, host: &Host) -> Result<Trained> {
        let trained = self.from_model.as_ref().map(|name| chosen_models(name, &self.classes)).transpose()?;
        if let Some(models) = &trained {
            self.classes = models.iter().map(|model| model.class.clone()).collect();
        }
        let settings = self.settings()?;
        let (dataset, held_out, inputs) = self.datasets(host)?;
        let checkpoints = settings.checkpoints(self.classes(&dataset).len());
        self.check_outputs(&checkpoints, inputs)?;
        for class in self.classes.iter().filter(|_| self.verify.verify) {
            train::require_photos(&dataset, class)?;
        }
        let (network, gpu, mut skipped) = (self.verify.network(host)?, host.open_gpu()?, HashSet::new());
        // The verifier reads the photos again.
        let mut report = |event: Event| match &event {
            Event::SkippedObject(reason) | Event::SkippedImage(reason) if !skipped.insert(reason.clone()) => {}
            _ => host.report(event),
        };
        let save = |models: &[Model]| self.output.iter().try_for_each(|path| Model::save_all(models, path));
        let models = if settings.method == Some(Method::Dense) {
            vec![self.dense.train(&gpu, &dataset, &settings, save, report)?]
        } else {
            let train = || train::train_classes(&gpu, &dataset, &self.classes, &settings, &mut report);
            let mut models = trained.map_or_else(train, Ok)?;
            models.iter_mut().for_each(|model| model.threshold = self.threshold.unwrap_or(model.threshold));
            if let Some(network) = &network {
                train::train_verifiers(&gpu, network, &dataset, &mut models, self.seed, report)?;
            }
            for model in models.iter_mut().filter(|model| model.mesh_diagonal().is_some()) {
                let mesh = self.cad.first().and_then(|path| path.file_name());
                model.provenance.extend(mesh.map(|name| (MESH_KEY.into(), name.to_string_lossy().into())));
            }
            save(&models)?;
            for path in checkpoints.iter().filter(|path| self.from_model.is_none() && path.exists()) {
                std::fs::remove_file(path)
                    .unwrap_or_else(|error| host.warn(format_args!("{}: {error}", path.display())));
            }
            models
        };
        self.output.iter().for_each(|path| host.tell(Notice::Step(format!("wrote {}", path.display()))));
        let Some(held_out) = held_out else { return Ok(Trained { models, held_out: Vec::new() }) };
        let options = DetectOptions::with_threshold(Threshold::HighRecall);
        let detector = verify::detector(&gpu, models.clone(), options, network.as_ref())?;
        Ok(Trained { held_out: score(host, detector, &models, &held_out)?, models })
    }

    fn check_outputs(&self, checkpoints: &[PathBuf], mut inputs: Vec<PathBuf>) -> Result<()> {
        inputs.extend(self.dense.inputs().chain(self.from_model.clone()));
        let labels = self.dense.outputs();
        let kinds = [(self.output.as_slice(), Kind::Model), (checkpoints, Kind::Checkpoint), (&labels, Kind::Labels)];
        outputs::check(kinds.iter().flat_map(|&(paths, kind)| paths.iter().map(move |path| (&**path, kind))), inputs)
    }

    /// Those that may be learnt.
    fn classes<'a>(&'a self, dataset: &'a Dataset) -> Vec<&'a str> {
        if self.classes.is_empty() { dataset.classes() } else { self.classes.iter().map(String::as_str).collect() }
    }

    fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::new(self.classes.first().map_or("", String::as_str));
        (settings.method, settings.views, settings.parts) = (self.method, self.views, self.parts);
        (settings.mirror, settings.cost, settings.seed) = (!self.no_mirror, self.cost, self.seed);
        (settings.cache_bytes, settings.checkpoint) =
            (u64::from(self.cache) << 20, self.output.as_ref().map(|path| path.with_added_extension("checkpoint")));
        settings.elevations.clone_from(&self.elevations);
        (settings.poses, settings.roll) = (self.poses, self.roll);
        settings.morph = !self.dense.no_morph;
        settings.validate()?;
        if self.threshold.is_some_and(|threshold| !(-MOST_SCORE..=MOST_SCORE).contains(&threshold)) {
            return Err(Error::InvalidSetting(format!("the threshold must be from -{MOST_SCORE} to {MOST_SCORE}")));
        }
        if self.dense.is_used() && *settings.method.get_or_insert(Method::Dense) != Method::Dense {
            return Err(Error::InvalidSetting("--clip and --update are for the method dense".into()));
        }
        let is_rigid = settings.is_rigid(self.cad.len());
        if self.verify.verify && (is_rigid || settings.method == Some(Method::Dense)) {
            return Err(Error::InvalidSetting("rigid and dense models cannot have a verifier".into()));
        }
        if self.classes.len() != 1 && (self.dense.is_used() || !self.cad.is_empty()) {
            return Err(Error::InvalidSetting("a mesh or a clip shows one class; name it with --class".into()));
        }
        Ok(settings)
    }

    /// What to train on, what to hold out, and the files that they come from.
    fn datasets(&self, host: &Host) -> Result<(Dataset, Option<Dataset>, Vec<PathBuf>)> {
        let mut dataset = Dataset::default();
        for path in &self.data {
            dataset.images.extend(host.load_dataset(path, &self.split)?.images);
        }
        let negatives = self.negatives(host, &dataset)?;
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
    fn negatives(&self, host: &Host, chosen: &Dataset) -> Result<Vec<LabelledImage>> {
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
                host.note(format_args!(
                    "{left_out} photos in {} have labels that rule them out as negatives",
                    folder.display()
                ));
            }
            negatives.extend(images);
        }
        Ok(negatives)
    }
}

fn chosen_models(name: &Path, classes: &[String]) -> Result<Vec<Model>> {
    let mut models = load_models(&[name.into()])?;
    name_classes(&mut models, classes)?;
    models.retain(|model| classes.is_empty() || classes.iter().any(|class| same_class(&model.class, class)));
    Ok(models)
}

fn score(host: &Host, detector: Detector, models: &[Model], held_out: &Dataset) -> Result<Vec<Evaluation>> {
    let (count, mut evaluations) = (held_out.images.len(), Vec::new());
    let detections = detect_all(host, detector, held_out, &vec![None; count])?;
    host.note(format_args!("the scores are on {count} held-out images"));
    for class in models.iter().map(|model| &model.class) {
        if held_out.objects().any(|object| object.is(class) && !object.difficult) {
            evaluations.push(evaluate(held_out, class, &detections)?);
        } else {
            host.note(format_args!("no held-out image shows \"{class}\""));
        }
    }
    Ok(evaluations)
}
