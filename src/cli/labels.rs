//! `dpm3d labels`

use std::io::Write;
use std::path::PathBuf;

use dpm3d::data::{self, Dataset, Object};

use super::output::{self, Failure, Outcome};
use super::{picture_paths, protect_inputs};

/// Count a data set's labels, and draw them to check boxes and viewpoints before training
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dpm3d labels photos/labels.csv --class car --draw out")]
pub struct Arguments {
    /// A labels.csv, a COCO JSON file, or a folder with VOC, YOLO, KITTI or PASCAL3D+ labels
    data: PathBuf,
    /// Only this class
    #[arg(long, value_name = "NAME")]
    class: Option<String>,
    /// The split, where the data has splits
    #[arg(long, value_name = "NAME", default_value = "trainval")]
    split: String,
    /// Write each image that has objects into this folder; an arrow shows which way an object faces
    #[arg(long, value_name = "DIR")]
    draw: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Outcome {
    let mut dataset = Dataset::load(&arguments.data, &arguments.split)?;
    if let Some(class) = &arguments.class {
        dataset.require_class(class)?;
        dataset.images.iter_mut().for_each(|image| image.objects.retain(|object| object.class == *class));
    }
    let mut out = std::io::stdout().lock();
    writeln!(out, "{} images\n\nobjects  with azimuth  truncated  difficult  class", dataset.images.len())?;
    for class in dataset.classes() {
        let objects = || dataset.images.iter().flat_map(|image| &image.objects).filter(|object| object.class == class);
        let kinds: [fn(&&Object) -> bool; 4] = [|_| true, |o| o.azimuth.is_some(), |o| o.truncated, |o| o.difficult];
        let [all, angled, truncated, difficult] = kinds.map(|is_counted| objects().filter(is_counted).count());
        writeln!(out, "{all:>7}  {angled:>12}  {truncated:>9}  {difficult:>9}  {class}")?;
    }

    let Some(folder) = &arguments.draw else { return Ok(()) };
    let images: Vec<_> = dataset.images.iter().filter(|image| !image.objects.is_empty()).collect();
    let paths: Vec<PathBuf> = images.iter().map(|image| image.path.clone()).collect();
    let (pictures, mut failed) = (picture_paths(folder, &paths, "labels"), false);
    protect_inputs(&pictures, dataset.images.iter().map(|image| &image.path))?;
    let bar = output::progress_bar(paths.len(), "{pos}/{len} images");
    for ((pixels, image), picture) in bar.wrap_iter(data::read_images(paths)).zip(images).zip(pictures) {
        match pixels.and_then(|pixels| image.check_size(pixels.dimensions().into()).map(|()| pixels)) {
            Ok(mut pixels) => {
                dpm3d::draw::draw_labels(&mut pixels, &image.objects)?;
                data::write_image(picture, &pixels)?;
            }
            Err(error) => {
                bar.suspend(|| output::error(error));
                failed = true;
            }
        }
    }
    if failed { Err(Failure::Reported) } else { Ok(()) }
}
