//! `dpm3d detect`

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use dpm3d::detect::{ImageDetections, Threshold};
use dpm3d::image::RgbImage;
use dpm3d::{DetectOptions, Detection, Detector, Error, data};

use super::output::{self, Failure, Outcome};
use super::{AdapterChoice, load_models, protect_inputs};

/// Find objects in images
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dpm3d detect photo.jpg holiday/ --model car --draw out")]
pub struct Arguments {
    /// Images, or folders of images
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// A model file, a voc-release5 .mat file or a built-in name; repeat it for several [default: the built-in models]
    #[arg(long = "model", short, value_name = "M")]
    models: Vec<PathBuf>,
    /// Report scores above this [default: each model's own]
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    threshold: Option<f32>,
    /// How to print the detections
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    /// Write each image with its detections into this folder
    #[arg(long, value_name = "DIR")]
    draw: Option<PathBuf>,
    /// Skip objects whose longer side has fewer pixels; this saves a lot of time
    #[arg(long, value_name = "PX")]
    min_size: Option<f32>,
    /// Skip objects whose longer side has more pixels
    #[arg(long, value_name = "PX")]
    max_size: Option<f32>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// For people
    Table,
    /// One JSON object for each image
    Jsonl,
}

pub fn run(arguments: Arguments, adapter: &AdapterChoice) -> Outcome {
    let mut options = DetectOptions::with_threshold(arguments.threshold.map_or(Threshold::Default, Threshold::Score));
    (options.min_size, options.max_size) = (arguments.min_size, arguments.max_size);
    options.validate()?;
    let (paths, failed) = expand(&arguments.inputs);
    let pictures = arguments.draw.as_deref().map(|folder| picture_paths(folder, &paths)).unwrap_or_default();
    protect_inputs(&pictures, &paths)?;
    let models = load_models(&arguments.models)?;
    let mut detector = Detector::new(&adapter.open()?, models, options)?;

    let mut out = std::io::stdout().lock();
    if arguments.format == Format::Table {
        writeln!(
            out,
            "{:<12} {:>6} {:>7} {:>7} {:>7} {:>7} {:>7}  image",
            "class", "score", "x1", "y1", "x2", "y2", "azimuth"
        )?;
    }
    let unreadable = each_image(&mut detector, &paths, |index, mut image, detections| -> Outcome {
        let line = ImageDetections::new(&paths[index], image.dimensions(), detections);
        print(&mut out, arguments.format, &line)?;
        if let Some(picture) = pictures.get(index) {
            dpm3d::draw::draw_detections(&mut image, &line.detections)?;
            data::write_image(picture, &image)?;
        }
        Ok(())
    })?;
    if failed || unreadable { Err(Failure::Reported) } else { Ok(()) }
}

/// Detects in each file under a progress bar, and hands `take` its index, pixels and detections.
/// A file that fails is reported and skipped; the result tells whether any did.
pub fn each_image<E: From<Error>>(
    detector: &mut Detector,
    paths: &[PathBuf],
    mut take: impl FnMut(usize, RgbImage, Vec<Detection>) -> Result<(), E>,
) -> Result<bool, E> {
    let (bar, mut failed) = (output::progress_bar(paths.len(), "{pos}/{len} images"), false);
    for (index, result) in bar.wrap_iter(detector.detect_stream(data::read_images(paths.to_vec()))).enumerate() {
        failed |= result.is_err();
        bar.suspend(|| {
            match result {
                Ok((image, detections)) => return take(index, image, detections),
                Err(error @ Error::Device(_)) => return Err(error.into()),
                Err(error @ (Error::Io { .. } | Error::Content { .. })) => output::error(error),
                Err(error) => output::error(format_args!("{}: {error}", paths[index].display())),
            }
            Ok(())
        })?;
    }
    Ok(failed)
}

/// The images behind the inputs, and whether a folder failed.
fn expand(inputs: &[PathBuf]) -> (Vec<PathBuf>, bool) {
    let (mut paths, mut failed) = (Vec::new(), false);
    for input in inputs {
        match if input.is_dir() { data::images_in(input) } else { Ok(vec![input.clone()]) } {
            Ok(found) if found.is_empty() => {
                output::error(format_args!("{}: the folder has no images", input.display()))
            }
            Ok(found) => {
                paths.extend(found);
                continue;
            }
            Err(error) => output::error(error),
        }
        failed = true;
    }
    (paths, failed)
}

/// `photo.jpg` is drawn as `photo.detections.jpg`, so that a picture never replaces a photo. Repeated names are numbered.
fn picture_paths(folder: &Path, inputs: &[PathBuf]) -> Vec<PathBuf> {
    let mut taken = HashSet::new();
    let picture = |input: &PathBuf| {
        let stem = input.file_stem().unwrap_or_default().to_string_lossy();
        let extension =
            if input.extension().is_some_and(|found| found.eq_ignore_ascii_case("png")) { "png" } else { "jpg" };
        let numbers = [String::new()].into_iter().chain((2u64..).map(|number| format!("-{number}")));
        let mut names = numbers.map(|number| format!("{stem}{number}.detections.{extension}"));
        folder.join(names.find(|name| taken.insert(name.to_lowercase())).unwrap_or_default())
    };
    inputs.iter().map(picture).collect()
}

fn print(out: &mut impl Write, format: Format, line: &ImageDetections) -> std::io::Result<()> {
    if format == Format::Jsonl {
        return output::json_line(out, line);
    }
    if line.detections.is_empty() {
        writeln!(out, "{:<59}  {}", "(nothing)", line.image)?;
    }
    for detection in &line.detections {
        let [x1, y1, x2, y2] = detection.bounding_box.into();
        let azimuth = detection.azimuth.map_or("-".into(), |azimuth| format!("{azimuth:.0}"));
        let (class, score, image) = (&detection.class, detection.score, &line.image);
        writeln!(out, "{class:<12} {score:>6.2} {x1:>7.1} {y1:>7.1} {x2:>7.1} {y2:>7.1} {azimuth:>7}  {image}")?;
    }
    Ok(())
}
