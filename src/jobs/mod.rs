//! Whole tasks, from names, paths and options, as both the command and the Python package run them.
//!
//! The options are clap's arguments, so that each has one name, default and check. A job prints nothing: it tells its
//! `Host` what a person should know.

mod clip;
mod eval;
mod frames;
mod host;
mod images;
mod matching;
mod meshes;
mod models;
mod pictures;
mod pose;
mod search;
mod train;
mod verify;

pub use eval::{Scored, Scoring};
pub use frames::FrameArguments;
pub(crate) use host::cache_folder;
pub use host::{AdapterChoice, Host, Notice, Unit};
pub(crate) use images::{each_image, image_paths};
pub use matching::Matching;
pub(crate) use meshes::Orientation;
pub(crate) use models::object_number;
pub use models::{load_model, load_models};
pub(crate) use pictures::{check_pictures, picture_paths, redraw};
pub use search::Detecting;
pub(crate) use search::Effort;
pub use train::{Trained, Training};
pub(crate) use verify::VerifyArguments;

pub(crate) const DATA_HELP: &str = "A CSV file, a COCO JSON file, a YOLO data.yaml, or a folder with those or with VOC, LabelMe, KITTI, PASCAL3D+ or BOP labels";

/// Numbers with commas between them.
fn numbers(text: &str) -> Option<Vec<f32>> {
    text.split(',').map(|word| word.trim().parse().ok().filter(|number: &f32| !number.is_nan())).collect()
}

fn parse_box(text: &str) -> Result<[f32; 4], &'static str> {
    let finite = numbers(text).filter(|all| all.iter().all(|number| number.is_finite()));
    finite.ok_or("not a number")?.try_into().map_err(|_| "not four numbers")
}
