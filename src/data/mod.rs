//! Images, videos, labelled data sets and meshes.

mod clip;
mod dataset;
mod image_file;
mod image_list;
mod labels;
mod mesh;
mod pairs;
mod pixels;
mod video;

pub use clip::{Clip, ClipFrame};
pub use dataset::{Dataset, LabelledImage, Object, ViewRange};
pub(crate) use image_file::check_image_size;
pub use image_file::{MAX_IMAGE_PIXELS, MAX_IMAGE_SIDE, image_size, read_image, write_image};
pub use image_list::{images_in, read_images};
pub use labels::{CocoIds, spreadsheet_text};
pub use mesh::{Axes, Axis, MAX_TRIANGLES, Mesh, Symmetry, meshes_in};
pub use pairs::{ImagePair, read_pairs};
pub(crate) use pixels::{cut_out, resized};
pub use video::{Frame, VideoReader, VideoWriter, is_video};
