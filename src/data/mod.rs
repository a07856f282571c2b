//! Images, videos, labelled data sets and meshes.

#[cfg(feature = "datasets")]
mod bop_names;
#[cfg(feature = "datasets")]
mod calibration_file;
#[cfg(feature = "datasets")]
mod class_name;
#[cfg(feature = "video")]
mod clip;
#[cfg(feature = "datasets")]
mod dataset;
#[cfg(feature = "datasets")]
mod export;
mod image_file;
mod image_list;
#[cfg(feature = "datasets")]
mod labels;
#[cfg(feature = "mesh")]
mod mesh;
#[cfg(feature = "datasets")]
mod pairs;
#[cfg(feature = "datasets")]
mod path_index;
#[cfg(feature = "datasets")]
mod repeats;
#[cfg(feature = "video")]
mod video;

#[cfg(feature = "datasets")]
pub use bop_names::{bop_class, bop_ids, bop_number};
#[cfg(feature = "datasets")]
pub use calibration_file::CalibrationFile;
#[cfg(feature = "datasets")]
pub use class_name::same_class;
#[cfg(feature = "video")]
pub use clip::{Clip, ClipFrame};
#[cfg(feature = "datasets")]
pub use dataset::{Dataset, LabelledImage, Object, ViewRange};
#[cfg(feature = "datasets")]
pub(crate) use dataset::{Protocol, ReferenceMesh};
#[cfg(feature = "datasets")]
pub use export::{ExportFormat, Exporter};
pub use image_file::{image_size, read_image, write_image};
pub use image_list::{images_in, read_images};
#[cfg(feature = "datasets")]
pub use labels::{CocoIds, spreadsheet_text};
#[cfg(feature = "datasets")]
pub(crate) use labels::{KITTI_GRADES, are_of_other_splits};
#[cfg(feature = "mesh")]
pub(crate) use mesh::colour_at;
#[cfg(feature = "mesh")]
pub use mesh::{Axes, Axis, MAX_TRIANGLES, Mesh, Symmetry, meshes_in};
#[cfg(feature = "datasets")]
pub use pairs::{ImagePair, read_pairs};
#[cfg(feature = "datasets")]
pub(crate) use path_index::PathIndex;
#[cfg(feature = "video")]
pub use video::{Dropping, Frame, VideoOptions, VideoReader, VideoSource, VideoWriter, is_video};

pub use crate::pixels::{MAX_IMAGE_PIXELS, MAX_IMAGE_SIDE};
