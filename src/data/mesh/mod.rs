//! Triangle meshes in the object frame: +Z up, front towards -Y, origin at the centre of the box, diagonal 1.

mod axes;
mod faces;
mod formats;
mod gltf;
mod off;
mod pieces;
mod ply;
mod symmetry;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use glam::Vec3;

pub use axes::{Axes, Axis};
pub use symmetry::Symmetry;

use crate::{Error, Result};

/// The most triangles in a mesh.
pub const MAX_TRIANGLES: usize = 20_000_000;
/// Vertices closer than the diagonal over this are one for the outline.
const OUTLINE_STEPS: f32 = 400.0;

/// A CAD model.
#[derive(Clone, Debug, PartialEq)]
pub struct Mesh {
    pub(crate) triangles: Vec<[Vec3; 3]>,
    /// For each triangle, the piece that it belongs to, numbered in order of appearance.
    pub(crate) pieces: Vec<u32>,
    /// The size of its box.
    pub(crate) extent: Vec3,
    /// Enough vertices to give its box in any view.
    pub(crate) outline: Vec<Vec3>,
}

impl Mesh {
    /// Reads an OFF, OBJ, PLY, STL, glTF or GLB file. `axes` says how the object stands in it.
    pub fn load(path: impl AsRef<Path>, axes: Axes) -> Result<Self> {
        let path = path.as_ref();
        let (mut faces, usual_up) = formats::read(path)?;
        let turn = axes.rotation(usual_up)?;
        faces.corners.as_flattened_mut().iter_mut().for_each(|corner| *corner = turn * *corner);
        Self::new(faces.corners, faces.numbers).map_err(|error| Error::content(path, error))
    }

    /// Centres and scales triangles that stand +Z up with their front towards -Y. Their winding does not matter, and
    /// those without area are dropped.
    pub fn from_triangles(triangles: impl IntoIterator<Item = [[f32; 3]; 3]>) -> Result<Self> {
        let triangles: Vec<_> =
            triangles.into_iter().take(MAX_TRIANGLES + 1).map(|corners| corners.map(Vec3::from)).collect();
        Self::new(triangles, Vec::new())
    }

    fn new(mut triangles: Vec<[Vec3; 3]>, mut numbers: Vec<[usize; 3]>) -> Result<Self> {
        faces::check_counts(0, triangles.len() as u64)?;
        let mut has_area = triangles.iter().map(|triangle| pieces::area(triangle).is_normal());
        numbers.retain(|_| has_area.next() == Some(true));
        triangles.retain(|triangle| pieces::area(triangle).is_normal());
        let corners = triangles.as_flattened().iter();
        let (low, high) =
            corners.fold((Vec3::MAX, Vec3::MIN), |(low, high), &corner| (low.min(corner), high.max(corner)));
        let (centre, diagonal) = (low.midpoint(high), (high - low).as_dvec3().length() as f32);
        if triangles.is_empty() || !diagonal.is_normal() {
            return Err(Error::UnusableData("it has no faces with an area; a point cloud must be meshed first".into()));
        }
        let pieces = pieces::pieces(&triangles, &numbers);
        triangles.as_flattened_mut().iter_mut().for_each(|corner| *corner = (*corner - centre) / diagonal);
        let mut seen = HashSet::new();
        let outline = triangles.as_flattened().iter().copied();
        let outline = outline.filter(|vertex| seen.insert((*vertex * OUTLINE_STEPS).round().as_ivec3())).collect();
        Ok(Self { triangles, pieces, extent: (high - low) / diagonal, outline })
    }

    /// The number of triangles.
    pub fn triangle_count(&self) -> usize {
        self.triangles.len()
    }

    /// The size of its box along X, Y and Z.
    pub fn extent(&self) -> [f32; 3] {
        self.extent.into()
    }
}

/// The mesh files in a folder and its subfolders, in order of their names.
pub fn meshes_in(folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    super::image_list::files_in(folder.as_ref(), formats::EXTENSIONS)
}
