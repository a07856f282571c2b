//! `dpm3d detect`

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::ValueEnum;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::bop::BopRows;
use super::console::Console;
use super::finder::Finder;
use super::formats::{Columns, Format, Printer};
use super::ids::Ids;
use super::inputs::Inputs;
use super::output::{Failure, Outcome};
use super::results::Results;
use crate::Tracker;
use crate::data::{CocoIds, ExportFormat, Exporter, VideoSource};
use crate::jobs::{Detecting, FrameArguments, Host, check_pictures, load_models, picture_paths};

/// Find objects in images, videos and live streams
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  dpm3d detect photo.jpg holiday/ --model car --draw out\n  \
                        dpm3d detect /dev/video0 --model bracket.dpm --camera webcam.yaml --track\n  \
                        dpm3d detect unlabelled/ --model mug.dpm --export yolo prelabelled")]
pub struct Arguments {
    /// Images, folders of images, videos, a camera's device or number, a stream's URL, or - for a piped video
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// A model file, a voc-release5 .mat file or a built-in name; repeat it for several [default: car and bicycle]
    #[arg(long = "model", short, value_name = "M")]
    models: Vec<PathBuf>,
    /// Follow objects from frame to frame, and give each an id; a folder's images are one video
    #[arg(long)]
    track: bool,
    #[command(flatten)]
    frames: FrameArguments,
    /// How to print the detections
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    /// With --format coco, take the ids of images and classes from this COCO file
    #[arg(long, value_name = "FILE")]
    coco_labels: Option<PathBuf>,
    /// Write each image or video with its detections into this folder
    #[arg(long, value_name = "DIR")]
    draw: Option<PathBuf>,
    /// Write the images and their detections into a new folder, as a yolo, coco or voc data set for a labelling tool
    #[arg(long, num_args = 2, action = clap::ArgAction::Set, value_names = ["FORMAT", "DIR"])]
    export: Vec<PathBuf>,
    #[command(flatten)]
    detecting: Detecting,
}

pub fn run(arguments: Arguments, host: &Host, console: &Console) -> Outcome {
    let Arguments { detecting, format, track, .. } = &arguments;
    let mut inputs = detecting.options().map(|_| Inputs::find(host, &arguments.inputs, *track))?;
    // A scorer would count the second detections as false alarms.
    if format.has_ids() || !arguments.export.is_empty() {
        inputs.drop_repeats();
    }
    if *format == Format::Mot && inputs.sequences(true).count() > 1 {
        return Err(Failure::Usage("--format mot holds one video, or one folder of frames".into()));
    }
    let Inputs { names, sources } = &inputs;
    let pictures = |folder: &PathBuf| picture_paths(folder, names, |index| sources[index].is_some(), "detections");
    let pictures = arguments.draw.as_ref().map(pictures).unwrap_or_default();
    check_pictures(
        &pictures,
        names.iter().chain(&arguments.models).chain(&arguments.coco_labels).chain(detecting.camera()),
    )?;
    let (models, cameras) = (load_models(&arguments.models)?, detecting.cameras(names)?);
    if names.is_empty() && (detecting.camera().is_some() || !arguments.export.is_empty()) {
        return Ok(());
    }
    let classes: Vec<String> = models.iter().map(|model| model.class.clone()).collect();
    let ids = Ids::new(names, classes.clone(), arguments.coco_labels.as_ref().map(CocoIds::load).transpose()?)?;
    let poses = detecting.camera().is_some() && models.iter().any(|model| model.mesh_diagonal().is_some());
    let bop = (*format == Format::Bop).then(|| BopRows::new(&models, names, poses)).transpose()?;
    let export = arguments.export()?;
    let detector = detecting.detector(host, models, &cameras)?;
    let mut finder = if *track { Finder::Tracker(Tracker::new(detector)) } else { Finder::Detector(detector) };

    let options = arguments.frames.options();
    if sources.iter().flatten().any(|source| !matches!(source, VideoSource::File(_))) {
        // A live source has no end of its own. Ctrl-C gives it one, so that the outputs are finished.
        raise_on_signals(&options.stop)?;
    } else if export.is_some() {
        // The copies so far are then removed.
        raise_on_signals(&host.interrupt)?;
    }
    let exporter = export.map(|(format, folder)| Exporter::create(folder, format, &classes)).transpose()?;
    let printer = Printer::start(std::io::stdout(), *format, ids, bop, Columns { poses, tracks: *track })?;
    let mut results = Results::new(console, names, printer, (pictures, classes), exporter);
    for run in inputs.sequences(*track).take_while(|_| !options.is_stopped()) {
        if let Some(source) = &sources[run.start] {
            let outcome = finder.in_video(source, cameras[run.start], &options, |frame, found| {
                results.add_frame(run.start, frame, found)
            });
            results.end_video(run.start)?;
            match outcome {
                Err(Failure::Library(error)) => host.skip_input(&names[run.start], error)?,
                other => other?,
            }
        } else {
            let images = (&names[run.clone()], &cameras[run.clone()]);
            finder.in_images(host, images, |at, image, found| results.add_image(run.start + at, image, found))?;
        }
    }
    results.finish()
}

/// A second signal ends the process.
fn raise_on_signals(flag: &Arc<AtomicBool>) -> std::io::Result<()> {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, flag.clone())?;
        signal_hook::flag::register(signal, flag.clone())?;
    }
    Ok(())
}

impl Arguments {
    fn export(&self) -> Result<Option<(ExportFormat, &Path)>, Failure> {
        let [format, folder] = &self.export[..] else { return Ok(None) };
        let format = ExportFormat::from_str(&format.to_string_lossy(), true)
            .map_err(|_| Failure::Usage("--export takes yolo, coco or voc, and then a folder".into()))?;
        let whole = |path: &PathBuf| std::path::absolute(path).unwrap_or(path.clone());
        if self.draw.as_ref().is_some_and(|pictures| whole(pictures).starts_with(whole(folder))) {
            return Err(Failure::Usage("give --draw a folder outside that of --export".into()));
        }
        Ok(Some((format, folder)))
    }
}
