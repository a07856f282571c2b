//! The options and the loading that rendering and training share.

use std::path::PathBuf;

use crate::Error;
use crate::data::{self, Axes, Axis, Mesh};
use rayon::prelude::*;

#[derive(clap::Args, Default)]
pub(crate) struct Orientation {
    /// The direction that is up in the mesh files [default: z, or y in glTF]
    #[arg(long, value_name = "AXIS", value_enum, ignore_case = true, allow_hyphen_values = true)]
    up: Option<Axis>,
    /// The direction that the object faces in them [default: -y where z is vertical, else z]
    #[arg(long, value_name = "AXIS", value_enum, ignore_case = true, allow_hyphen_values = true)]
    front: Option<Axis>,
}

impl Orientation {
    /// The meshes in the files and folders, with their paths.
    pub fn load(&self, inputs: &[PathBuf]) -> crate::Result<(Vec<PathBuf>, Vec<Mesh>)> {
        let mut paths = Vec::new();
        for input in inputs {
            match if input.is_dir() { data::meshes_in(input)? } else { vec![input.clone()] } {
                found if found.is_empty() => {
                    return Err(Error::UnusableData(format!("{}: the folder has no meshes", input.display())));
                }
                found => paths.extend(found),
            }
        }
        let meshes: Vec<_> =
            paths.par_iter().map(|path| Mesh::load(path, Axes { up: self.up, front: self.front })).collect();
        Ok((paths, meshes.into_iter().collect::<crate::Result<_>>()?))
    }
}
