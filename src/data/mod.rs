//! Images, videos, labelled data sets and meshes.

mod class_name;
mod clip;
mod dataset;
mod image_file;
mod image_list;
mod labels;
mod mesh;
mod pairs;
mod path_index;
mod pixels;
mod repeats;
mod video;

pub use class_name::same_class;
pub use clip::{Clip, ClipFrame};
pub(crate) use dataset::Protocol;
pub use dataset::{Dataset, LabelledImage, Object, ViewRange};
pub(crate) use image_file::check_image_size;
pub use image_file::{MAX_IMAGE_PIXELS, MAX_IMAGE_SIDE, image_size, read_image, write_image};
pub use image_list::{images_in, read_images};
pub use labels::{CocoIds, spreadsheet_text};
pub(crate) use labels::{KITTI_GRADES, are_of_other_splits};
pub use mesh::{Axes, Axis, MAX_TRIANGLES, Mesh, Symmetry, meshes_in};
pub use pairs::{ImagePair, read_pairs};
pub(crate) use path_index::PathIndex;
pub(crate) use pixels::{cut_out, resized};
pub use video::{Frame, VideoReader, VideoWriter, is_video};
