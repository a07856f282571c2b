//! Triangle meshes in the object frame: +Z up, front towards -Y, origin at the centre of the box, diagonal 1.

mod axes;
mod faces;
mod formats;
mod gltf;
mod obj;
mod off;
mod paint;
mod pieces;
mod ply;
mod simplify;
mod surface;
mod symmetry;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use glam::{Mat3, Vec3};

pub use axes::{Axes, Axis};
pub(crate) use paint::{Paint, colour_at};
pub use symmetry::Symmetry;

use crate::geometry::MeshFrame;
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
    pub(crate) paint: Paint,
    pub(crate) frame: MeshFrame,
}

impl Mesh {
    /// Reads an OFF, OBJ, PLY, STL, glTF or GLB file. `axes` says how the object stands in it.
    pub fn load(path: impl AsRef<Path>, axes: Axes) -> Result<Self> {
        let path = path.as_ref();
        let (faces, usual_up) = formats::read(path)?;
        Self::new(faces, axes.rotation(usual_up)?).map_err(|error| Error::content(path, error))
    }

    /// Centres and scales triangles that stand +Z up with their front towards -Y. Their winding does not matter, and
    /// those without area are dropped.
    pub fn from_triangles(triangles: impl IntoIterator<Item = [[f32; 3]; 3]>) -> Result<Self> {
        let mut faces = faces::Triangles::default();
        faces.corners.extend(triangles.into_iter().take(MAX_TRIANGLES + 1).map(|corners| corners.map(Vec3::from)));
        Self::new(faces, Mat3::IDENTITY)
    }

    /// `turn` takes the file's axes to the object's.
    fn new(faces: faces::Triangles, turn: Mat3) -> Result<Self> {
        let faces::Triangles { corners: mut triangles, mut numbers, mut paint, origin, .. } = faces;
        triangles.as_flattened_mut().iter_mut().for_each(|corner| *corner = turn * *corner);
        faces::check_counts(0, triangles.len() as u64)?;
        let has_area = || triangles.iter().map(|triangle| pieces::area(triangle).is_normal());
        let [mut numbered, mut painted] = [has_area(), has_area()];
        numbers.retain(|_| numbered.next() == Some(true));
        paint.corners.retain(|_| painted.next() == Some(true));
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
        let centre = (origin.unwrap_or_default() + (turn.transpose() * centre).as_dvec3()).into();
        let frame = MeshFrame { rotation: turn.transpose().to_cols_array_2d(), centre, diagonal };
        Ok(Self { triangles, pieces, extent: (high - low) / diagonal, outline, paint, frame })
    }

    /// The mesh without its colours and textures, for an object that does not have them in reality.
    pub fn without_colours(self) -> Self {
        Self { paint: Paint::default(), ..self }
    }

    /// Its distinct vertices, in the file's own axes, origin and units.
    pub(crate) fn vertices_in_file(&self) -> Vec<glam::DVec3> {
        self.indexed().0.into_iter().map(|vertex| self.frame.in_file(vertex.into())).collect()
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
