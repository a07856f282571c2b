//! Generated meshes.

use std::f32::consts::TAU;

use dpm3d::data::Mesh;

pub type Triangles = Vec<[[f32; 3]; 3]>;

pub fn cuboid(low: [f32; 3], high: [f32; 3]) -> Triangles {
    let corner = |index: usize| [0, 1, 2].map(|axis| if index >> axis & 1 == 0 { low[axis] } else { high[axis] });
    let faces = [[0, 1, 3, 2], [4, 5, 7, 6], [0, 1, 5, 4], [2, 3, 7, 6], [0, 2, 6, 4], [1, 3, 7, 5]];
    faces.iter().flat_map(|&[a, b, c, d]| [[a, b, c].map(corner), [a, c, d].map(corner)]).collect()
}

/// An upright prism with `sides` sides.
pub fn prism(sides: u32) -> Triangles {
    let rim =
        |step: u32, z: f32| [(TAU * step as f32 / sides as f32).sin(), (TAU * step as f32 / sides as f32).cos(), z];
    let side = |i: u32| [[rim(i, 0.0), rim(i + 1, 0.0), rim(i, 1.0)], [rim(i + 1, 0.0), rim(i + 1, 1.0), rim(i, 1.0)]];
    (0..sides)
        .flat_map(|i| side(i).into_iter().chain([0.0, 1.0].map(|z| [[0.0, 0.0, z], rim(i, z), rim(i + 1, z)])))
        .collect()
}

/// A sphere of radius 1 with `4 * rings²` triangles.
pub fn sphere(rings: u32) -> Triangles {
    let point = |ring: u32, step: u32| {
        let [(sin, cos), (y, x)] =
            [ring, step % (2 * rings)].map(|index| (TAU * index as f32 / (2 * rings) as f32).sin_cos());
        [sin * x, sin * y, cos]
    };
    let quad = move |r: u32, s: u32| {
        [[point(r, s), point(r + 1, s), point(r, s + 1)], [point(r + 1, s), point(r + 1, s + 1), point(r, s + 1)]]
    };
    (0..rings).flat_map(|ring| (0..2 * rings).flat_map(move |step| quad(ring, step))).collect()
}

/// A blocky lorry, the same on its left and right, with its cab at the front.
pub fn lorry() -> Mesh {
    Mesh::from_triangles(lorry_blocks()).unwrap()
}

pub fn lorry_blocks() -> Triangles {
    let mut blocks = vec![cuboid([-1.0, -2.0, 0.5], [1.0, 2.0, 1.2]), cuboid([-0.9, -1.9, 1.2], [0.9, -0.8, 2.4])];
    blocks.extend([cuboid([-0.7, -1.95, 1.6], [0.7, -1.8, 2.2]), cuboid([-0.2, 1.5, 1.2], [0.2, 1.9, 1.9])]);
    for (x, y) in [(-1.1, -1.7), (0.7, -1.7), (-1.1, 0.9), (0.7, 0.9)] {
        blocks.push(cuboid([x, y, 0.0], [x + 0.4, y + 0.8, 0.8]));
    }
    blocks.concat()
}

/// A handed machine part: a plate with a wall along one side and a post in one corner.
pub fn bracket() -> Triangles {
    [
        cuboid([0.0; 3], [3.0, 4.0, 0.4]),
        cuboid([0.0, 1.5, 0.4], [0.4, 4.0, 2.5]),
        cuboid([2.0, 0.3, 0.4], [2.7, 1.0, 1.5]),
    ]
    .concat()
}

pub fn ascii_stl(triangles: &Triangles) -> String {
    let facet = |corners: &[[f32; 3]; 3]| {
        let vertices: String = corners.iter().map(|[x, y, z]| format!("vertex {x} {y} {z}\n")).collect();
        format!("facet normal 0 0 0\nouter loop\n{vertices}endloop\nendfacet\n")
    };
    format!("solid shape\n{}endsolid shape\n", triangles.iter().map(facet).collect::<String>())
}
