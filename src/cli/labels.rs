//! `dpm3d labels`

use std::io::Write;
use std::path::PathBuf;

use super::output::Outcome;
use crate::data::Object;
use crate::draw::Palette;
use crate::jobs::{DATA_HELP, Host, check_pictures, image_paths, picture_paths, redraw};

/// Count and check a data set's labels, and draw them to see boxes and viewpoints before training
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dpm3d labels photos/labels.csv --class car --draw out")]
pub struct Arguments {
    #[arg(help = DATA_HELP)]
    data: PathBuf,
    /// Only this class
    #[arg(long, value_name = "NAME")]
    class: Option<String>,
    /// The split, where the data has splits; "all" takes every image
    #[arg(long, value_name = "NAME", default_value = "trainval")]
    split: String,
    /// Write each image that has objects into this folder; an arrow shows which way an object faces
    #[arg(long, value_name = "DIR")]
    draw: Option<PathBuf>,
}

pub fn run(arguments: Arguments, host: &Host) -> Outcome {
    let mut dataset = host.load_dataset(&arguments.data, &arguments.split)?;
    if let Some(class) = &arguments.class {
        dataset.require_class(class)?;
        dataset.images.iter_mut().for_each(|image| image.objects.retain(|object| object.is(class)));
    }
    let mut out = std::io::stdout().lock();
    writeln!(out, "{} images\n\nobjects  with azimuth  truncated  difficult  class", dataset.images.len())?;
    for class in dataset.classes() {
        let objects = || dataset.objects().filter(|object| object.is(class));
        let kinds: [fn(&&Object) -> bool; 4] = [|_| true, |o| o.azimuth.is_some(), |o| o.truncated, |o| o.difficult];
        let [all, angled, truncated, difficult] = kinds.map(|is_counted| objects().filter(is_counted).count());
        writeln!(out, "{all:>7}  {angled:>12}  {truncated:>9}  {difficult:>9}  {class}")?;
    }

    let sound = crate::train::check(&dataset, |event| host.report(event));
    if let Some(folder) = &arguments.draw {
        let images: Vec<_> = sound.into_iter().filter(|image| !image.objects.is_empty()).collect();
        let paths: Vec<PathBuf> = images.iter().map(|image| image.path.clone()).collect();
        let pictures = picture_paths(folder, &paths, |_| false, "labels");
        check_pictures(&pictures, image_paths(&dataset))?;
        let palette = Palette::new(dataset.classes().into_iter().map(String::from).collect());
        redraw(host, &paths, &pictures, |index, pixels| palette.draw_labels(pixels, &images[index].objects))?;
    }
    Ok(())
}
