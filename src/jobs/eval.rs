//! Scores models, or saved detections, against labels.

use std::path::{Path, PathBuf};

use super::images::detect_all;
use super::models::name_classes;
use super::search::Search;
use super::{DATA_HELP, Host, check_pictures, image_paths, object_number, picture_paths, redraw};
use crate::data::{self, Dataset, bop_class, bop_number, same_class};
use crate::detect::Threshold;
use crate::eval::{self, Evaluation};
use crate::outputs::UniqueNames;
use crate::{Detection, Error, Model, Result, draw};

#[derive(clap::Args)]
#[allow(missing_docs, reason = "clap would show it as the command's help")]
pub struct Scoring {
    #[arg(help = DATA_HELP)]
    data: PathBuf,
    /// The output of `dpm3d detect --format jsonl` or, for a BOP folder, a .csv file of `--format bop`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["verify", "fast", "min_size", "max_size"])]
    results: Option<PathBuf>,
    /// The class to score [default: each one that both sides have]
    #[arg(long = "class", value_name = "NAME")]
    class_name: Option<String>,
    /// The split, where the data has splits; "all" takes every image
    #[arg(long, value_name = "NAME", default_value = "test")]
    split: String,
    /// Write plots into this folder
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
    /// Write each image that has a miss or a false alarm into this folder
    #[arg(long, value_name = "DIR")]
    draw: Option<PathBuf>,
    #[command(flatten)]
    search: Search,
}

/// What scoring gives.
pub struct Scored {
    /// One for each class.
    pub evaluations: Vec<Evaluation>,
    dataset: Dataset,
    /// For each image: those that the models' own thresholds let through, or all saved ones.
    detections: Vec<Vec<Detection>>,
}

impl Scoring {
    /// It takes either models or saved results.
    pub fn run(&self, host: &Host, models: Vec<Model>) -> Result<Scored> {
        if models.is_empty() == self.results.is_none() {
            return Err(Error::InvalidSetting("give either models or saved results to score".into()));
        }
        let dataset = host.load_dataset(&self.data, &self.split)?;
        let class = self.class_name.clone().map(|class| bop_name(&dataset, bop_number(&class)).unwrap_or(class));
        let threshold =
            |model: &Model| model.verifier_threshold().filter(|_| self.search.verify.verify).unwrap_or(model.threshold);
        let (classes, mut detections, thresholds) = match &self.results {
            Some(path) => {
                let detections = read_saved(host, path, &dataset, class.as_deref())?;
                let mut classes: Vec<String> = dataset.classes().into_iter().map(String::from).collect();
                classes
                    .retain(|class| detections.iter().flatten().any(|detection| same_class(&detection.class, class)));
                (class.map_or(classes, |class| vec![class]), detections, Vec::new())
            }
            None => {
                let (models, classes) = choose_models(host, models, class, &dataset)?;
                let thresholds = models.iter().map(|model| (model.class.clone(), threshold(model))).collect();
                classes.iter().try_for_each(|class| dataset.require_class(class))?;
                let given = self.search.pose.cameras(&image_paths(&dataset).cloned().collect::<Vec<_>>())?;
                let cameras: Vec<_> =
                    given.into_iter().zip(&dataset.images).map(|(given, image)| given.or(image.camera)).collect();
                let detector =
                    self.search.detector(host, models, self.search.options(Threshold::HighRecall), &cameras)?;
                (classes, detect_all(host, detector, &dataset, &cameras)?, thresholds)
            }
        };
        if classes.is_empty() {
            let classes = dataset.classes().join(", ");
            return Err(Error::UnusableData(format!("the results have none of the data's classes: {classes}")));
        }
        let evaluations =
            classes.iter().map(|class| eval::evaluate(&dataset, class, &detections)).collect::<Result<_>>()?;
        let is_sure =
            |found: &Detection| thresholds.iter().all(|(class, least)| *class != found.class || found.score > *least);
        detections.iter_mut().for_each(|own| own.retain(is_sure));
        Ok(Scored { evaluations, dataset, detections })
    }

    /// Writes the plots and the pictures that are asked for, over none of the `inputs`.
    pub fn draw(&self, host: &Host, scored: &Scored, inputs: &[PathBuf]) -> Result<()> {
        let inputs = || image_paths(&scored.dataset).chain(inputs).chain(&self.results).chain([&self.data]);
        if let Some(folder) = &self.plots {
            let (mut plots, mut stems) = (Vec::new(), UniqueNames::default());
            for evaluation in &scored.evaluations {
                // Classes such as `A+` and `a-` get plots of their own, on any file system.
                let stem = stems.take(&evaluation.class.replace(|letter: char| !letter.is_alphanumeric(), "_"), "");
                let drawn = draw::draw_plots(evaluation)?.into_iter();
                plots.extend(drawn.map(|(name, plot)| (folder.join(format!("{stem}-{name}.png")), plot)));
            }
            check_pictures(plots.iter().map(|(path, _)| path), inputs())?;
            plots.iter().try_for_each(|(path, plot)| data::write_image(path, plot))?;
        }
        let Some(folder) = &self.draw else { return Ok(()) };
        let classes: Vec<&str> = scored.evaluations.iter().map(|own| own.class.as_str()).collect();
        let all =
            image_paths(&scored.dataset).cloned().zip(eval::review(&scored.dataset, &classes, &scored.detections)?);
        let (paths, reviews): (Vec<PathBuf>, Vec<_>) = all.filter(|(_, review)| review.has_mistakes()).unzip();
        let pictures = picture_paths(folder, &paths, |_| false, "mistakes");
        check_pictures(&pictures, inputs())?;
        redraw(host, &paths, &pictures, |index, pixels| draw::draw_review(pixels, &reviews[index]))?;
        host.note(format_args!("{} of {} images have a miss or a false alarm", paths.len(), scored.detections.len()));
        Ok(())
    }
}

/// What the data calls the object with this number, if it is a BOP folder.
fn bop_name(dataset: &Dataset, number: Option<u64>) -> Option<String> {
    number.filter(|_| dataset.is_bop()).map(bop_class)
}

/// In a BOP folder, detections whose class has no number are taken for `class`.
fn read_saved(host: &Host, path: &Path, dataset: &Dataset, class: Option<&str>) -> Result<Vec<Vec<Detection>>> {
    let mut lines = eval::read_results(path, dataset)?;
    for found in lines.iter_mut().flatten().flatten() {
        let number = bop_number(&found.class).or_else(|| bop_number(class?));
        bop_name(dataset, number).into_iter().for_each(|name| found.class = name);
    }
    let missing = lines.iter().filter(|line| line.is_none()).count();
    if missing > 0 {
        host.warn(format_args!("{missing} of {} images have no results; their objects count as missed", lines.len()));
    }
    Ok(lines.into_iter().map(Option::unwrap_or_default).collect())
}

/// The models to run, and the classes to score. `class` picks among several models, and tells a single one what the
/// data calls its objects.
fn choose_models(
    host: &Host,
    mut models: Vec<Model>,
    class: Option<String>,
    dataset: &Dataset,
) -> Result<(Vec<Model>, Vec<String>)> {
    for model in &mut models {
        bop_name(dataset, object_number(model)).into_iter().for_each(|name| model.class = name);
    }
    name_classes(&mut models, class.as_slice())?;
    let (all, labelled): (Vec<String>, _) =
        (models.iter().map(|model| model.class.clone()).collect(), dataset.classes());
    let wanted = class.as_deref().map_or(labelled, |class| vec![class]);
    let (mut scored, others): (Vec<String>, Vec<String>) =
        all.iter().cloned().partition(|own| wanted.iter().any(|class| same_class(own, class)));
    if scored.is_empty() {
        // The data then says which classes it has.
        scored = others;
    } else if class.is_none() && !others.is_empty() {
        host.note(format_args!("the data has no {}", others.join(", ")));
    }
    if (0..scored.len()).any(|at| scored[..at].iter().any(|earlier| same_class(earlier, &scored[at]))) {
        return Err(Error::InvalidSetting("give exactly one model for each class to score".into()));
    }
    // Rivals may take objects from those that are scored.
    let is_rival =
        |model: &Model| model.rivals.iter().flat_map(|rivals| &rivals.classes).any(|own| scored.contains(own));
    models.retain(|model| scored.contains(&model.class) || is_rival(model));
    Ok((models, scored))
}
