//! Fewer triangles, by merging the vertices in each cell of a grid.

use std::collections::{HashMap, HashSet};

use glam::{IVec3, Vec3, Vec4};

use super::{Mesh, Paint};

/// Cells along the diagonal in the first grid that is tried, and the ratio of the next one's.
const FINEST_GRID: f32 = 1024.0;
const COARSER: f32 = 0.8;

impl Mesh {
    /// The mesh with at most `most` triangles. Their corners keep their colours.
    pub(crate) fn simplified(&self, most: usize) -> Self {
        if self.triangles.len() <= most {
            return self.clone();
        }
        let mut grid = FINEST_GRID;
        let kept = loop {
            let mut seen = HashSet::new();
            let is_new = |index: &usize| {
                let mut cells = self.triangles[*index].map(|corner| cell(corner, grid).to_array());
                cells.sort_unstable();
                cells[0] != cells[1] && cells[1] != cells[2] && seen.insert(cells)
            };
            let kept: Vec<usize> = (0..self.triangles.len()).filter(is_new).take(most + 1).collect();
            if kept.len() <= most {
                break kept;
            }
            grid *= COARSER;
        };
        let mut sums: HashMap<IVec3, Vec4> = HashMap::new();
        for &corner in kept.iter().flat_map(|&index| &self.triangles[index]) {
            *sums.entry(cell(corner, grid)).or_default() += corner.extend(1.0);
        }
        let merged = |corner: Vec3| sums[&cell(corner, grid)].project();
        let corners = kept.iter().filter_map(|&index| self.paint.corners.get(index).copied()).collect();
        Self {
            triangles: kept.iter().map(|&index| self.triangles[index].map(merged)).collect(),
            pieces: kept.iter().map(|&index| self.pieces[index]).collect(),
            paint: Paint { corners, textures: self.paint.textures.clone(), problems: self.paint.problems.clone() },
            outline: self.outline.clone(),
            ..*self
        }
    }

    /// Its distinct vertices, and the triangles by their numbers.
    pub(crate) fn indexed(&self) -> (Vec<[f32; 3]>, Vec<[u32; 3]>) {
        let (mut vertices, mut numbers) = (Vec::new(), HashMap::new());
        let mut number = |corner: Vec3| {
            *numbers.entry(corner.to_array().map(f32::to_bits)).or_insert_with(|| {
                vertices.push(corner.into());
                vertices.len() as u32 - 1
            })
        };
        let triangles = self.triangles.iter().map(|corners| corners.map(&mut number)).collect();
        (vertices, triangles)
    }
}

fn cell(point: Vec3, grid: f32) -> IVec3 {
    (point * grid).floor().as_ivec3()
}
