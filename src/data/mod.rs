//! Images, labelled data sets and meshes.

mod coco;
mod dataset;
mod image_file;
mod image_list;
mod labels_csv;
mod mesh;
mod pairs;
mod voc;

pub use dataset::{Dataset, LabelledImage, Object, ViewRange};
pub(crate) use image_file::check_image_size;
pub use image_file::{MAX_IMAGE_PIXELS, MAX_IMAGE_SIDE, read_image, write_image};
pub use image_list::{images_in, read_images};
pub use mesh::{Axes, Axis, MAX_TRIANGLES, Mesh, Symmetry, meshes_in};
pub use pairs::{ImagePair, read_pairs};
