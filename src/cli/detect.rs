//! `dpm3d detect`

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use dpm3d::data::{CocoIds, VideoReader, VideoWriter};
use dpm3d::detect::{ImageDetections, Threshold};
use dpm3d::geometry::Calibration;
use dpm3d::image::RgbImage;
use dpm3d::{DetectOptions, Detection, Detector, Error, data};
use rayon::prelude::*;

use super::bop::BopRows;
use super::formats::{Format, Printer};
use super::ids::Ids;
use super::output::{self, Failure, Outcome};
use super::pose::PoseArguments;
use super::verify::VerifyArguments;
use super::{AdapterChoice, check_pictures, load_models, picture_paths};

/// A video that claims more frames a second has a variable rate, and gives its clock's. It is drawn at the second rate.
const HIGHEST_RATE: f32 = 240.0;
const DRAWN_RATE: f32 = 30.0;

/// Find objects in images and videos
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  dpm3d detect photo.jpg holiday/ --model car --draw out\n  \
                        dpm3d detect photo.jpg --model bracket.dpm --camera webcam.yaml --distance 200,800")]
pub struct Arguments {
    /// Images, folders of images, or videos
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// A model file, a voc-release5 .mat file or a built-in name; repeat it for several [default: car and bicycle]
    #[arg(long = "model", short, value_name = "M")]
    models: Vec<PathBuf>,
    /// Report scores above this [default: each model's own]
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    threshold: Option<f32>,
    /// Search from coarse to fine; it misses a few objects
    #[arg(long)]
    fast: bool,
    #[command(flatten)]
    verify: VerifyArguments,
    /// How to print the detections
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    /// With --format coco, take the ids of images and classes from this COCO file
    #[arg(long, value_name = "FILE")]
    coco_labels: Option<PathBuf>,
    /// Write each image or video with its detections into this folder
    #[arg(long, value_name = "DIR")]
    draw: Option<PathBuf>,
    /// Skip objects whose box has, on its longer side, fewer pixels; a large size saves time, and 30 makes the built-in car find far cars
    #[arg(long, value_name = "PX")]
    min_size: Option<f32>,
    /// Skip objects whose box has, on its longer side, more pixels
    #[arg(long, value_name = "PX")]
    max_size: Option<f32>,
    #[command(flatten)]
    pose: PoseArguments,
}

pub fn run(arguments: Arguments, adapter: &AdapterChoice) -> Outcome {
    let mut options = DetectOptions::with_threshold(arguments.threshold.map_or(Threshold::Default, Threshold::Score));
    (options.min_size, options.max_size, options.fast) = (arguments.min_size, arguments.max_size, arguments.fast);
    options.validate()?;
    let (mut paths, mut failed) = expand(&arguments.inputs);
    if arguments.format.has_ids() {
        // A scorer would count the second detections as false alarms.
        let mut seen = HashSet::new();
        paths.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
    }
    let is_video: Vec<bool> = paths.par_iter().map(data::is_video).collect();
    let pictures = arguments
        .draw
        .as_deref()
        .map(|folder| picture_paths(folder, &paths, |index| is_video[index], "detections"))
        .unwrap_or_default();
    check_pictures(
        &pictures,
        paths.iter().chain(&arguments.models).chain(&arguments.coco_labels).chain(&arguments.pose.camera),
    )?;
    let models = load_models(&arguments.models)?;
    let cameras = arguments.pose.cameras(&paths)?;
    if paths.is_empty() && arguments.pose.camera.is_some() {
        return Err(Failure::Reported);
    }
    arguments.pose.apply(&mut options, &cameras, &models)?;
    let classes: Vec<String> = models.iter().map(|model| model.class.clone()).collect();
    let ids = Ids::new(&paths, classes, arguments.coco_labels.as_ref().map(CocoIds::load).transpose()?)?;
    let gives_poses = options.camera.is_some() && models.iter().any(|model| model.mesh_diagonal().is_some());
    let bop = (arguments.format == Format::Bop).then(|| BopRows::new(&models, &paths, gives_poses)).transpose()?;
    let mut detector = arguments.verify.detector(&adapter.open()?, models, options)?;

    let (mut printer, mut first) =
        (Printer::start(std::io::stdout().lock(), arguments.format, ids, bop, gives_poses)?, 0);
    for videos in is_video.chunk_by(|a, b| !a && !b) {
        let (run, pictures) = (&paths[first..][..videos.len()], pictures.get(first..).unwrap_or_default());
        let cameras = &cameras[first..][..run.len()];
        first += run.len();
        if videos[0] {
            cameras[0].map_or(Ok(()), |camera| detector.set_camera(camera))?;
            match each_frame(&mut detector, &run[0], pictures.first(), &mut printer) {
                Err(Failure::Library(error @ (Error::Io { .. } | Error::Content { .. }))) => {
                    output::error(error);
                    failed = true;
                }
                Err(Failure::Library(error @ Error::InvalidSetting(_))) => {
                    output::error(format_args!("{}: {error}", run[0].display()));
                    failed = true;
                }
                other => other?,
            }
            continue;
        }
        failed |= each_image(&mut detector, run, cameras, |index, mut image, detections| -> Outcome {
            let line = ImageDetections::new(&run[index], image.dimensions(), detections);
            printer.print(&line)?;
            if let Some(picture) = pictures.get(index) {
                dpm3d::draw::draw_detections(&mut image, &line.detections)?;
                data::write_image(picture, &image)?;
            }
            Ok(())
        })?;
    }
    printer.finish()?;
    if failed { Err(Failure::Reported) } else { Ok(()) }
}

/// What could be read of a damaged video is still printed and drawn.
fn each_frame(
    detector: &mut Detector,
    path: &Path,
    picture: Option<&PathBuf>,
    printer: &mut Printer<impl Write>,
) -> Outcome {
    let (bar, mut writer, mut damage) = (output::counter("frames"), None, Ok(()));
    let frames = VideoReader::open(path)?.map_while(|frame| frame.map_err(|error| damage = Err(error)).ok());
    for result in bar.wrap_iter(detector.detect_stream(frames.map(Ok))) {
        let (mut frame, detections) = result?;
        let mut line = ImageDetections::new(path, frame.pixels.dimensions(), detections);
        (line.frame, line.time) = (Some(frame.number), Some(frame.time));
        bar.suspend(|| printer.print(&line))?;
        if let Some(picture) = picture.filter(|_| writer.is_none()) {
            let rate = if frame.rate > HIGHEST_RATE { DRAWN_RATE } else { frame.rate };
            writer = Some(VideoWriter::create(picture, frame.pixels.dimensions(), rate)?);
        }
        if let Some(writer) = &mut writer {
            dpm3d::draw::draw_detections(&mut frame.pixels, &line.detections)?;
            writer.write_at(&frame.pixels, frame.time)?;
        }
    }
    writer.map_or(Ok(()), VideoWriter::finish)?;
    Ok(damage?)
}

/// Detects in each file, with its camera, under a progress bar, and hands `take` its index, pixels and detections.
/// A file that fails is reported and skipped; the result tells whether any did.
pub fn each_image<E: From<Error>>(
    detector: &mut Detector,
    paths: &[PathBuf],
    cameras: &[Option<Calibration>],
    mut take: impl FnMut(usize, RgbImage, Vec<Detection>) -> Result<(), E>,
) -> Result<bool, E> {
    let (bar, mut failed, mut first) = (output::progress_bar(paths.len(), "{pos}/{len} images"), false, 0);
    for alike in cameras.chunk_by(PartialEq::eq) {
        alike[0].map_or(Ok(()), |camera| detector.set_camera(camera))?;
        for (result, index) in
            detector.detect_stream(data::read_images(paths[first..][..alike.len()].to_vec())).zip(first..)
        {
            bar.inc(1);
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
        first += alike.len();
    }
    Ok(failed)
}

/// The images behind the inputs, and whether a folder failed.
fn expand(inputs: &[PathBuf]) -> (Vec<PathBuf>, bool) {
    let (mut paths, mut failed) = (Vec::new(), false);
    for input in inputs {
        match if input.is_dir() { data::images_in(input) } else { Ok(vec![input.clone()]) } {
            Ok(found) if found.is_empty() => output::error(format_args!(
                "{}: the folder has no images; videos are named one by one",
                input.display()
            )),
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
