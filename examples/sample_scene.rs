//! Builds a car from triangles, and renders `assets/sample.jpg` with it.
//!
//! ```sh
//! cargo run --release --example sample_scene -- assets/sample.jpg
//! ```

use std::f32::consts::TAU;

use dpm3d::data::{Mesh, write_image};
use dpm3d::image::{Rgb, RgbImage};
use dpm3d::render::{Look, Renderer, Style, View};
use dpm3d::{BoundingBox, Gpu};

type Point = [f32; 3];
type Triangles = Vec<[Point; 3]>;

/// The skin between rings of equally many points, closed at both ends.
fn loft(rings: &[Vec<Point>]) -> Triangles {
    let (count, mut triangles) = (rings[0].len(), Vec::new());
    for (near, far) in rings.iter().zip(&rings[1..]) {
        for (i, j) in (0..count).map(|i| (i, (i + 1) % count)) {
            triangles.extend([[near[i], near[j], far[j]], [near[i], far[j], far[i]]]);
        }
    }
    for ring in [&rings[0], &rings[rings.len() - 1]] {
        triangles.extend((2..count).map(|i| [ring[0], ring[i - 1], ring[i]]));
    }
    triangles
}

/// A rounded cross-section at `y`, from `bottom` to `top`, which narrows upwards. Lengths are metres.
fn section([y, half_width, bottom, top, taper]: [f32; 5]) -> Vec<Point> {
    let point = |step: u8| {
        let (sin, cos) = (TAU * f32::from(step) / 40.0).sin_cos();
        let [across, up] = [cos, sin].map(|value| value.abs().powf(0.3).copysign(value));
        let height = (up + 1.0) / 2.0;
        [across * half_width * (1.0 - taper * height * height), y, bottom + (top - bottom) * height]
    };
    (0..40).map(point).collect()
}

fn disc([x, y, z]: Point, radius: f32, half_thickness: f32) -> Triangles {
    let ring = |x: f32| {
        (0..28u8)
            .map(|i| (TAU * f32::from(i) / 28.0).sin_cos())
            .map(|(s, c)| [x, y + radius * c, z + radius * s])
            .collect()
    };
    loft(&[ring(x - half_thickness), ring(x + half_thickness)])
}

fn slab([x, y, z]: Point, [width, depth, height]: Point) -> Triangles {
    let ring = |y: f32| {
        section([y, width / 2.0, z - height / 2.0, z + height / 2.0, 0.0])
            .iter()
            .map(|p| [p[0] + x, p[1], p[2]])
            .collect()
    };
    loft(&[ring(y - depth / 2.0), ring(y + depth / 2.0)])
}

/// A thin strut.
fn strut(from: Point, to: Point, length: f32) -> Triangles {
    let ring = |[x, y, z]: Point| {
        vec![[x - 0.04, y - length, z], [x + 0.04, y - length, z], [x + 0.04, y + length, z], [x - 0.04, y + length, z]]
    };
    loft(&[ring(from), ring(to)])
}

/// Makes shapes one piece, and so one colour, with hair-thin links to a point inside the car.
fn piece(number: u8, shapes: impl IntoIterator<Item = Triangles>) -> Triangles {
    let hub = [0.0, 0.01 * f32::from(number), 0.6];
    let link = |shape: &Triangles| [shape[0][0], hub, [hub[0], hub[1], hub[2] + 1e-5]];
    shapes.into_iter().flat_map(|shape| [vec![link(&shape)], shape].concat()).collect()
}

/// Its pieces are the paint, the glass, the black parts, the bright parts and the rear lights.
fn car() -> dpm3d::Result<Mesh> {
    let lofted = |sections: &[[f32; 5]]| loft(&sections.iter().copied().map(section).collect::<Vec<_>>());
    let body = lofted(&[
        [-2.2, 0.62, 0.28, 0.62, 0.1],
        [-2.1, 0.78, 0.22, 0.72, 0.1],
        [-1.7, 0.87, 0.2, 0.85, 0.1],
        [-0.95, 0.89, 0.2, 0.97, 0.08],
        [1.4, 0.89, 0.2, 1.02, 0.08],
        [2.0, 0.83, 0.27, 1.0, 0.1],
        [2.15, 0.72, 0.33, 0.88, 0.1],
    ]);
    let roof = lofted(&[
        [-0.3, 0.56, 1.33, 1.38, 0.0],
        [0.2, 0.6, 1.36, 1.45, 0.0],
        [0.7, 0.6, 1.36, 1.45, 0.0],
        [1.15, 0.56, 1.33, 1.39, 0.0],
    ]);
    let glass = lofted(&[
        [-1.05, 0.76, 0.85, 0.95, 0.05],
        [-0.28, 0.82, 0.85, 1.37, 0.28],
        [1.12, 0.82, 0.85, 1.38, 0.28],
        [1.75, 0.72, 0.85, 1.01, 0.05],
    ]);
    let (mut paint, mut black, mut bright, mut red) = (vec![body, roof], Vec::new(), Vec::new(), Vec::new());
    black.extend([slab([0.0, -2.16, 0.58], [0.7, 0.12, 0.13]), slab([0.0, -2.15, 0.35], [1.1, 0.14, 0.11])]);
    bright.extend([slab([0.0, -2.2, 0.46], [0.48, 0.06, 0.1]), slab([0.0, 2.15, 0.68], [0.48, 0.04, 0.12])]);
    for side in [-1.0, 1.0] {
        for [low, high, length] in [[-0.98, -0.27, 0.05], [0.3, 0.34, 0.05], [1.6, 1.06, 0.13]] {
            paint.push(strut([0.77 * side, low, 0.95], [0.57 * side, high, 1.38], length));
        }
        paint.push(slab([0.93 * side, -0.7, 1.02], [0.2, 0.1, 0.12]));
        bright.push(slab([0.57 * side, -2.02, 0.67], [0.36, 0.26, 0.13]));
        red.push(slab([0.58 * side, 2.02, 0.83], [0.38, 0.24, 0.14]));
        for axle in [-1.35, 1.3] {
            black.extend([disc([0.78 * side, axle, 0.33], 0.33, 0.13), disc([0.8 * side, axle, 0.38], 0.37, 0.095)]);
            black.push(disc([0.9 * side, axle, 0.33], 0.06, 0.03));
            bright.push(disc([0.89 * side, axle, 0.33], 0.22, 0.03));
        }
    }
    Mesh::from_triangles(
        [paint, vec![glass], black, bright, red].into_iter().zip(0..).flat_map(|(shapes, n)| piece(n, shapes)),
    )
}

/// Sky, a row of houses and a grainy square.
fn backdrop(width: u32, height: u32) -> RgbImage {
    let (horizon, mut rng) = (height * 3 / 8, fastrand::Rng::with_seed(1));
    RgbImage::from_fn(width, height, |x, y| {
        let (house, grain) = (x / 90, rng.u32(..7));
        let colour = if y >= horizon {
            [118, 120, 124].map(|base| base + (y - horizon) / 8 + grain)
        } else if y < 30 + house * 37 % 60 {
            [150 + y / 2, 190 + y / 3, 240]
        } else if (14..32).contains(&(x % 45)) && (12..34).contains(&((horizon - y) % 40)) {
            [95, 110, 128]
        } else {
            [205, 190, 170].map(|base| base + house * 23 % 35 + grain / 2)
        };
        Rgb(colour.map(|value| value as u8))
    })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("name the picture to write")?;
    let (mut renderer, mut image) = (Renderer::new(&Gpu::open()?, &car()?)?, backdrop(800, 450));
    let mut look = Look::from(Style::Shaded);
    (look.gloss, look.lines, look.shadow, look.noise) = (0.08, 0.35, 0.75, 0.008);
    look.colours[1..5].copy_from_slice(&[[0.1, 0.14, 0.18], [0.03; 3], [1.1; 3], [0.9, 0.1, 0.1]]);
    for (azimuth, elevation, paint, place) in [
        (275.0, 5.0, [1.0, 0.8, 0.2], [300.0, 140.0, 510.0, 220.0]),
        (140.0, 10.0, [0.25, 0.5, 0.95], [490.0, 220.0, 770.0, 370.0]),
        (322.0, 11.0, [0.95, 0.25, 0.2], [40.0, 240.0, 380.0, 420.0]),
    ] {
        look.colours[0] = paint;
        renderer.render_onto(&mut image, &View::new(azimuth, elevation), &look, BoundingBox::from(place))?;
    }
    Ok(write_image(path, &image)?)
}
