//! `dpm3d render`

use std::path::PathBuf;

use super::output::{Failure, Outcome};
use crate::jobs::{Host, Orientation, check_pictures};
use crate::render::{Renderer, Style, View};

/// Draw a mesh, or a contact sheet to check the up and front axes of meshes
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  dpm3d render car.obj --azimuth 30 --elevation 15 -o car.png\n  \
                        dpm3d render meshes/ --sheet --up y -o sheet.png")]
pub struct Arguments {
    /// An OFF, OBJ, PLY, STL, glTF or GLB file; with --sheet, any number of files and folders
    #[arg(required = true, value_name = "MESH")]
    meshes: Vec<PathBuf>,
    /// The picture to write
    #[arg(short, long, value_name = "IMAGE")]
    output: PathBuf,
    /// In degrees: 0 sees the front, and 90 has it pointing left
    #[arg(long, value_name = "A", default_value_t = 30.0, allow_negative_numbers = true)]
    azimuth: f32,
    /// In degrees, positive looking down
    #[arg(long, value_name = "E", default_value_t = 15.0, allow_negative_numbers = true)]
    elevation: f32,
    /// The camera's distance, in diagonals of the object
    #[arg(long, value_name = "D", default_value_t = View::DISTANCE)]
    distance: f32,
    /// How to paint it
    #[arg(long, value_enum, default_value_t = Style::Gradient)]
    style: Style,
    /// The picture's width
    #[arg(long, value_name = "PX", default_value_t = 640)]
    width: u32,
    /// The picture's height
    #[arg(long, value_name = "PX", default_value_t = 480)]
    height: u32,
    /// Show each mesh from the front, the side, the rear and above
    #[arg(long, conflicts_with_all = ["azimuth", "elevation", "distance", "width", "height"])]
    sheet: bool,
    #[command(flatten)]
    orientation: Orientation,
}

pub fn run(arguments: Arguments, host: &Host) -> Outcome {
    let mut view = View::new(arguments.azimuth, arguments.elevation);
    view.distance = arguments.distance;
    view.validate()?;
    let (paths, meshes) = arguments.orientation.load(&arguments.meshes)?;
    check_pictures([&arguments.output], &paths)?;
    let picture = if arguments.sheet {
        let names = paths.iter().map(|path| path.file_name().unwrap_or_default().to_string_lossy().into_owned());
        crate::draw::draw_contact_sheet(&host.open_gpu()?, &names.zip(meshes).collect::<Vec<_>>(), arguments.style)?
    } else if let [mesh] = &meshes[..] {
        Renderer::new(&host.open_gpu()?, mesh)?.render(&view, arguments.style, [arguments.width, arguments.height])?
    } else {
        return Err(Failure::Usage("several meshes need --sheet".into()));
    };
    Ok(crate::data::write_image(&arguments.output, &picture)?)
}
