//! Collects a file's faces as triangles, within the limits.

use std::collections::HashSet;

use glam::{DVec2, DVec3, Vec3};

use super::MAX_TRIANGLES;
use super::paint::{Corner, Paint};
use crate::Error;

pub(super) const MAX_FILE_BYTES: u64 = 2 << 30;
pub(super) const MAX_VERTICES: u64 = 3 * MAX_TRIANGLES as u64;
const MAX_CORNERS: u64 = 10_000;
/// Ear clipping takes cubic time on a face that crosses or repeats itself. Up to this many corners, that is harmless.
const FEW_CORNERS: usize = 32;
/// How often a face may pass each of its points, on average. A cut that joins a hole to the rim passes some twice.
const MOST_VISITS: usize = 2;
/// Coarser steps than this share of a mesh's size show in its renderings.
const MOST_ROUNDING: f64 = 0.01;

pub(super) type Parsed<T> = Result<T, Box<dyn std::error::Error>>;

#[derive(Default)]
pub(super) struct Triangles {
    /// From `origin`, so that a survey's large coordinates leave the shape its precision.
    pub corners: Vec<[Vec3; 3]>,
    /// The first corner.
    pub origin: Option<DVec3>,
    /// The step between the coordinates that the file could have stored.
    rounding: f64,
    /// The corners' vertex numbers, in formats that have them.
    pub numbers: Vec<[usize; 3]>,
    /// The number of the first vertex in the list that faces now refer to.
    pub first_number: usize,
    pub paint: Paint,
}

/// For counts that a file announces, before anything is made of them.
pub(super) fn check_counts(vertices: u64, triangles: u64) -> crate::Result<()> {
    Error::check_limit("triangles in a mesh", triangles, MAX_TRIANGLES as u64)?;
    Error::check_limit("vertices in a mesh", vertices, MAX_VERTICES)
}

impl Triangles {
    pub fn add_triangle(&mut self, corners: [DVec3; 3]) {
        self.origin = self.origin.or(corners[0].is_finite().then_some(corners[0]));
        self.corners.push(corners.map(|corner| (corner - self.origin.unwrap_or_default()).as_vec3()));
    }

    /// Notes that the file stores points as far out as this one in 32 bits. `None` stands for the first corner.
    pub fn note_single_precision(&mut self, point: Option<DVec3>) {
        let farthest = point.or(self.origin).unwrap_or_default().abs().max_element();
        self.rounding = self.rounding.max(farthest * f64::from(f32::EPSILON));
    }

    pub fn check_precision(&self) -> Parsed<()> {
        let reach = self.corners.as_flattened().iter().fold(0.0, |most, corner| corner.length().max(most));
        if self.rounding > MOST_ROUNDING * f64::from(reach) && !self.corners.is_empty() {
            return Err(format!(
                "it lies so far from the origin that the file's 32-bit numbers keep only steps of {:.2}; move it to the \
                 origin before you export it, or export it as OBJ",
                self.rounding
            )
            .into());
        }
        Ok(())
    }

    /// Adds a polygon, which may be concave. `paint` gets the place of a corner in `face`.
    pub fn add_face(
        &mut self,
        vertices: &[DVec3],
        face: &[usize],
        paint: impl Fn(usize) -> Option<Corner>,
    ) -> Parsed<()> {
        Error::check_limit("corners in one face", face.len() as u64, MAX_CORNERS)?;
        check_counts(0, (self.corners.len() + face.len().saturating_sub(2)) as u64)?;
        if let Some(missing) = face.iter().find(|&&index| index >= vertices.len()) {
            return Err(format!("a face uses the missing vertex {missing}").into());
        }
        let mut add = |triangle: [usize; 3]| {
            self.add_triangle(triangle.map(|corner| vertices[face[corner]]));
            self.numbers.push(triangle.map(|corner| self.first_number + face[corner]));
            let (corners, painted) = (triangle.map(&paint), &mut self.paint.corners);
            if corners[0].is_some() || !painted.is_empty() {
                painted.resize(self.corners.len() - 1, Default::default());
                painted.push(corners.map(Option::unwrap_or_default));
            }
        };
        if face.len() == 3 {
            add([0, 1, 2]);
        } else if let Some(flat) = flattened(&face.iter().map(|&index| vertices[index]).collect::<Vec<_>>()) {
            if flat.len() > FEW_CORNERS && is_tangled(&flat) {
                // It has no inside, so any triangles are as right as others.
                (2..flat.len()).for_each(|corner| add([0, corner - 1, corner]));
            } else {
                earcutr::earcut::<f64>(bytemuck::cast_slice(&flat), &[], 2)?
                    .as_chunks()
                    .0
                    .iter()
                    .copied()
                    .for_each(add);
            }
        }
        Ok(())
    }
}

/// The corners in the face's own plane. `None` if it has no area.
fn flattened(corners: &[DVec3]) -> Option<Vec<DVec2>> {
    let first = *corners.first()?;
    let normal: DVec3 = corners.windows(2).map(|edge| (edge[0] - first).cross(edge[1] - first)).sum();
    let (u, v) = normal.try_normalize()?.any_orthonormal_pair();
    Some(corners.iter().map(|&corner| DVec2::from([u, v].map(|axis| axis.dot(corner - first)))).collect())
}

fn is_tangled(corners: &[DVec2]) -> bool {
    let points: HashSet<[u64; 2]> = corners.iter().map(|corner| corner.to_array().map(f64::to_bits)).collect();
    let edges: Vec<[DVec2; 2]> =
        (0..corners.len()).map(|at| [corners[at], corners[(at + 1) % corners.len()]]).collect();
    let straddles = |[a, b]: [DVec2; 2], [c, d]: [DVec2; 2]| (b - a).perp_dot(c - a) * (b - a).perp_dot(d - a) < 0.0;
    let crosses =
        |at: usize| edges[..at].iter().any(|&other| straddles(edges[at], other) && straddles(other, edges[at]));
    // Rounding makes a few neighbours cross in sound faces.
    corners.len() > MOST_VISITS * points.len() || (0..edges.len()).filter(|&at| crosses(at)).nth(FEW_CORNERS).is_some()
}
