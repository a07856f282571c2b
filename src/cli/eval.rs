//! `dpm3d eval`

use std::io::Write;
use std::path::{Path, PathBuf};

use dpm3d::data::{self, Dataset, bop_class, bop_number, same_class};
use dpm3d::detect::Threshold;
use dpm3d::eval::{self, Evaluation};
use dpm3d::geometry::Calibration;
use dpm3d::{DetectOptions, Detection, Detector, Model};

use super::output::{self, Failure, Outcome};
use super::pose::{PoseArguments, object_number};
use super::verify::VerifyArguments;
use super::{AdapterChoice, DATA_HELP, UniqueNames, check_pictures, image_paths, load_dataset, load_models};

/// Score a model, or saved detections, against labels
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dpm3d eval VOC2007 --model car --plots plots")]
#[command(group = clap::ArgGroup::new("source").required(true))]
pub struct Arguments {
    #[arg(help = DATA_HELP)]
    data: PathBuf,
    /// A model file, a voc-release5 .mat file or a built-in name; repeat it for several classes
    #[arg(long = "model", short, value_name = "M", group = "source")]
    models: Vec<PathBuf>,
    /// The output of `dpm3d detect --format jsonl` or, for a BOP folder, a .csv file of `--format bop`
    #[arg(long, value_name = "FILE", group = "source", conflicts_with = "verify")]
    results: Option<PathBuf>,
    /// The class to score [default: each one that both sides have]
    #[arg(long, value_name = "NAME")]
    class: Option<String>,
    /// The split, where the data has splits; "all" takes every image
    #[arg(long, value_name = "NAME", default_value = "test")]
    split: String,
    /// Search from coarse to fine, as `detect --fast` does
    #[arg(long, conflicts_with = "results")]
    fast: bool,
    #[command(flatten)]
    verify: VerifyArguments,
    /// Write plots into this folder
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
    /// Print one JSON object for each class
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pose: PoseArguments,
}

pub fn run(arguments: Arguments, adapter: &AdapterChoice) -> Outcome {
    let dataset = load_dataset(&arguments.data, &arguments.split)?;
    let class = arguments.class.map(|class| bop_name(&dataset, bop_number(&class)).unwrap_or(class));
    let (classes, detections, failed) = match &arguments.results {
        Some(path) => {
            let detections = read_saved(path, &dataset, class.as_deref())?;
            let mut classes: Vec<String> = dataset.classes().into_iter().map(String::from).collect();
            classes.retain(|class| detections.iter().flatten().any(|detection| same_class(&detection.class, class)));
            (class.map_or(classes, |class| vec![class]), detections, false)
        }
        None => {
            let (models, classes) = choose_models(&arguments.models, class, &dataset)?;
            classes.iter().try_for_each(|class| dataset.require_class(class))?;
            let given = arguments.pose.cameras(&image_paths(&dataset).cloned().collect::<Vec<_>>())?;
            let cameras: Vec<_> =
                given.into_iter().zip(&dataset.images).map(|(given, image)| given.or(image.camera)).collect();
            let mut options = DetectOptions::with_threshold(Threshold::HighRecall);
            options.fast = arguments.fast;
            arguments.pose.apply(&mut options, &cameras, &models)?;
            let (detections, failed) =
                detect_all(arguments.verify.detector(&adapter.open()?, models, options)?, &dataset, &cameras)?;
            (classes, detections, failed)
        }
    };
    if classes.is_empty() {
        return Err(dpm3d::Error::UnusableData(format!(
            "the results have none of the data's classes: {}",
            dataset.classes().join(", ")
        ))
        .into());
    }
    let (mut plots, mut sum) = (Vec::new(), 0.0);
    for (class, stem) in classes.iter().zip(plot_stems(&classes)) {
        let evaluation = eval::evaluate(&dataset, class, &detections)?;
        sum += evaluation.ap;
        let out = &mut std::io::stdout().lock();
        if arguments.json { output::json_line(out, &evaluation) } else { print(out, &evaluation) }?;
        if let Some(folder) = &arguments.plots {
            let drawn = dpm3d::draw::draw_plots(&evaluation)?.into_iter();
            plots.extend(drawn.map(|(name, plot)| (folder.join(format!("{stem}-{name}.png")), plot)));
        }
    }
    if classes.len() > 1 && !arguments.json {
        writeln!(
            std::io::stdout(),
            "mean AP (VOC2007) of {} classes: {:.1}",
            classes.len(),
            sum / classes.len() as f64
        )?;
    }
    let inputs = image_paths(&dataset).chain(&arguments.models).chain(&arguments.results).chain([&arguments.data]);
    check_pictures(plots.iter().map(|(path, _)| path), inputs)?;
    plots.iter().try_for_each(|(path, plot)| data::write_image(path, plot))?;
    if failed { Err(Failure::Reported) } else { Ok(()) }
}

/// Classes such as `A+` and `a-` get plots of their own, on any file system.
fn plot_stems(classes: &[String]) -> Vec<String> {
    let (mut names, plain) = (UniqueNames::default(), |letter: char| !letter.is_alphanumeric());
    classes.iter().map(|class| names.take(&class.replace(plain, "_"), "")).collect()
}

/// What the data calls the object with this number, if it is a BOP folder.
fn bop_name(dataset: &Dataset, number: Option<u64>) -> Option<String> {
    number.filter(|_| dataset.is_bop()).map(bop_class)
}

/// In a BOP folder, detections whose class has no number are taken for `class`.
fn read_saved(path: &Path, dataset: &Dataset, class: Option<&str>) -> dpm3d::Result<Vec<Vec<Detection>>> {
    let mut lines = eval::read_results(path, dataset)?;
    for found in lines.iter_mut().flatten().flatten() {
        let number = bop_number(&found.class).or_else(|| bop_number(class?));
        bop_name(dataset, number).into_iter().for_each(|name| found.class = name);
    }
    let missing = lines.iter().filter(|line| line.is_none()).count();
    if missing > 0 {
        output::warning(format_args!(
            "{missing} of {} images have no results; their objects count as missed",
            lines.len()
        ));
    }
    Ok(lines.into_iter().map(Option::unwrap_or_default).collect())
}

/// The models to run, and the classes to score. `class` picks among several models, and tells a single one what the
/// data calls its objects.
fn choose_models(
    names: &[PathBuf],
    class: Option<String>,
    dataset: &Dataset,
) -> Result<(Vec<Model>, Vec<String>), Failure> {
    let mut models = load_models(names)?;
    for model in &mut models {
        bop_name(dataset, object_number(model)).into_iter().for_each(|name| model.class = name);
    }
    if let (Some(class), [only]) = (&class, models.as_mut_slice()) {
        only.class.clone_from(class);
    }
    let (all, labelled): (Vec<String>, _) =
        (models.iter().map(|model| model.class.clone()).collect(), dataset.classes());
    let wanted = class.as_deref().map_or(labelled, |class| vec![class]);
    let (mut scored, others): (Vec<String>, Vec<String>) =
        all.iter().cloned().partition(|own| wanted.iter().any(|class| same_class(own, class)));
    match (&class, scored.is_empty()) {
        (Some(class), true) => {
            return Err(Failure::Usage(format!("no model is of {class:?}; there are: {}", all.join(", "))));
        }
        // The data then says which classes it has.
        (None, true) => scored = others,
        (None, false) if !others.is_empty() => output::note(format_args!("the data has no {}", others.join(", "))),
        _ => {}
    }
    if (0..scored.len()).any(|at| scored[..at].iter().any(|earlier| same_class(earlier, &scored[at]))) {
        return Err(Failure::Usage("give exactly one model for each class to score".into()));
    }
    // Rivals may take objects from those that are scored.
    let is_rival =
        |model: &Model| model.rivals.iter().flat_map(|rivals| &rivals.classes).any(|own| scored.contains(own));
    models.retain(|model| scored.contains(&model.class) || is_rival(model));
    Ok((models, scored))
}

/// Detections for each image, and whether an image was unreadable. Its objects then count as missed.
pub fn detect_all(
    mut detector: Detector,
    dataset: &Dataset,
    cameras: &[Option<Calibration>],
) -> dpm3d::Result<(Vec<Vec<Detection>>, bool)> {
    let paths: Vec<PathBuf> = image_paths(dataset).cloned().collect();
    let mut all = vec![Vec::new(); paths.len()];
    let failed = super::detect::each_image(
        &mut detector,
        &paths,
        cameras,
        |index, pixels, mut detections| -> dpm3d::Result<()> {
            dataset.images[index].check_size(pixels.dimensions().into()).unwrap_or_else(output::warning);
            // Scoring needs no parts or outlines, and they are most of the memory.
            detections.iter_mut().for_each(|detection| (detection.parts, detection.outline) = Default::default());
            all[index] = detections;
            Ok(())
        },
    )?;
    Ok((all, failed))
}

pub fn print(out: &mut impl Write, evaluation: &Evaluation) -> std::io::Result<()> {
    writeln!(out, "{}: {} objects", evaluation.class, evaluation.objects)?;
    let mut row = |name: &str, value: f64| writeln!(out, "  {name:<32}{value:>6.1}");
    row("AP (VOC2007, 11 points)", evaluation.ap)?;
    row("AP (all points)", evaluation.ap_all_points)?;
    row("recall", evaluation.recall)?;
    row("top-1 hit rate", evaluation.top1)?;
    for [overlap, recall] in evaluation.recall_at_90_precision.iter().step_by(4).take(2) {
        row(&format!("recall at 90% precision, IoU {overlap}"), *recall)?;
    }
    if let Some(coco) = &evaluation.coco {
        for (overlaps, ap) in [("0.5 to 0.95", coco.ap), ("0.5", coco.ap50), ("0.75", coco.ap75)] {
            row(&format!("AP (COCO, IoU {overlaps})"), ap)?;
        }
    }
    if let Some(kitti) = &evaluation.kitti {
        for (grade, ap) in [("easy", kitti.easy), ("moderate", kitti.moderate), ("hard", kitti.hard)] {
            row(&format!("AP (KITTI {grade}, IoU {})", kitti.min_overlap), ap)?;
        }
    }
    if let Some(scores) = &evaluation.viewpoint {
        row("MPPE (8 bins)", scores.mppe)?;
        row("median azimuth error (degrees)", scores.median_error)?;
        row("errors under 30 degrees", scores.within_30)?;
        for (bins, avp) in &scores.avp {
            row(&format!("AVP ({bins} bins)"), *avp)?;
        }
    }
    let groups =
        evaluation.pose.iter().flat_map(|scores| [("all", Some(&scores.all)), ("clear", scores.clear.as_ref())]);
    for (group, own) in groups.filter_map(|(group, own)| Some((group, own?))) {
        for (measure, recall) in [("ADD", own.add), ("5 px", own.proj5), ("MSSD", own.mssd), ("MSPD", own.mspd)] {
            row(&format!("poses, {} {group}: {measure}", own.objects), recall)?;
        }
    }
    let eval::Mistakes { localisation, other_classes, background, opposite_views, .. } = &evaluation.mistakes;
    let mut others: Vec<_> = other_classes.iter().collect();
    others.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let commonest: String = others.iter().take(4).map(|(class, count)| format!("  {class} {count}")).collect();
    writeln!(out, "  mistakes among the best {} detections:", evaluation.objects)?;
    writeln!(out, "    {:<30}{localisation:>6}\n    {:<30}{background:>6}", "poor or second box", "background")?;
    writeln!(out, "    {:<30}{:>6}{commonest}", "other classes", other_classes.values().sum::<usize>())?;
    writeln!(out, "    {:<30}{opposite_views:>6}", "opposite view")
}
