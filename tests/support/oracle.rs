//! The original DPM's arithmetic, as plain and slow loops.

use dpm3d::image::RgbImage;
use dpm3d::model::StarModel;
use dpm3d::model::{Component, FilterRef};

#[derive(Clone, Debug)]
pub struct Grid<T> {
    pub width: i32,
    pub height: i32,
    pub values: Vec<T>,
}

pub type Pixels = Grid<[f64; 3]>;
/// Cell (0, 0) here is cell (1, 1) of the level's grid.
pub type Features = Grid<[f32; 32]>;

impl<T> Grid<T> {
    pub fn from_fn(width: i32, height: i32, mut value: impl FnMut(i32, i32) -> T) -> Self {
        Self { width, height, values: (0..width.max(0) * height.max(0)).map(|i| value(i % width, i / width)).collect() }
    }

    pub fn get(&self, x: i32, y: i32) -> Option<&T> {
        (x >= 0 && y >= 0 && x < self.width && y < self.height).then(|| &self.values[(y * self.width + x) as usize])
    }
}

pub fn pixels(image: &RgbImage) -> Pixels {
    Grid::from_fn(image.width() as i32, image.height() as i32, |x, y| image[(x as u32, y as u32)].0.map(f64::from))
}

pub fn resize(image: &Pixels, scale: f64) -> Pixels {
    let [width, height] = [image.width, image.height].map(|side| (f64::from(side) * scale).round() as i32);
    let taps = |at: i32, from: i32, to: i32| {
        let ratio = f64::from(from) / f64::from(to);
        let (low, high) = (f64::from(at) * ratio, f64::from(at + 1) * ratio);
        let shares = (low as i32..=high as i32).map(move |p| (p, high.min(f64::from(p + 1)) - low.max(f64::from(p))));
        shares.filter(|&(_, share)| share > 0.001).map(move |(p, share)| (p, share / ratio))
    };
    Grid::from_fn(width, height, |x, y| {
        let mut sum = [0.0; 3];
        for (source_y, down) in taps(y, image.height, height) {
            for (source_x, across) in taps(x, image.width, width) {
                let pixel = image.get(source_x, source_y).unwrap();
                sum = [0, 1, 2].map(|c| sum[c] + pixel[c] * down * across);
            }
        }
        sum
    })
}

fn gradient(image: &Pixels, x: i32, y: i32) -> (usize, f64) {
    let at = |dx, dy| image.get(x.min(image.width - 2) + dx, y.min(image.height - 2) + dy).unwrap();
    let channels = [2, 1, 0].map(|c| (at(1, 0)[c] - at(-1, 0)[c], at(0, 1)[c] - at(0, -1)[c]));
    let energy = |&(dx, dy): &(f64, f64)| dx * dx + dy * dy;
    let (dx, dy) = channels.into_iter().max_by(|a, b| energy(a).total_cmp(&energy(b))).unwrap();
    let along = |o: usize| {
        let (sin, cos) = (20.0 * o as f64).to_radians().sin_cos();
        (cos * 1e4).round() * dx + (sin * 1e4).round() * dy
    };
    let o = (0..9).rev().max_by(|&a, &b| along(a).abs().total_cmp(&along(b).abs())).unwrap();
    (if along(o) < 0.0 { o + 9 } else { o }, energy(&(dx, dy)).sqrt())
}

pub fn features(image: &Pixels, cell: i32) -> Features {
    let [columns, rows] = [image.width, image.height].map(|side| (f64::from(side) / f64::from(cell)).round() as i32);
    let mut histograms = Grid::from_fn(columns, rows, |_, _| [0.0f64; 18]);
    for (x, y) in (1..rows * cell - 1).flat_map(|y| (1..columns * cell - 1).map(move |x| (x, y))) {
        let (bin, magnitude) = gradient(image, x, y);
        let [cx, cy] = [x, y].map(|p| (f64::from(p) + 0.5) / f64::from(cell) - 0.5);
        for (column, row) in
            [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(i, j)| (cx.floor() as i32 + i, cy.floor() as i32 + j))
        {
            if histograms.get(column, row).is_some() {
                let share = (1.0 - (cx - f64::from(column)).abs()) * (1.0 - (cy - f64::from(row)).abs());
                histograms.values[(row * columns + column) as usize][bin] += share * magnitude;
            }
        }
    }
    let energy = |x, y| histograms.get(x, y).map_or(0.0, |h| (0..9).map(|o| (h[o] + h[o + 9]).powi(2)).sum());
    Grid::from_fn(columns - 2, rows - 2, |x, y| {
        let (x, y) = (x + 1, y + 1);
        let h = histograms.get(x, y).unwrap();
        let mut cell = [0.0; 32];
        for (k, (dx, dy)) in [(1, 1), (1, -1), (-1, 1), (-1, -1)].into_iter().enumerate() {
            let norm =
                1.0 / (energy(x, y) + energy(x + dx, y) + energy(x, y + dy) + energy(x + dx, y + dy) + 1e-4).sqrt();
            for o in 0..18 {
                cell[o] += 0.5 * (h[o] * norm).min(0.2);
                cell[27 + k] += 0.2357 * (h[o] * norm).min(0.2);
            }
            for o in 0..9 {
                cell[18 + o] += 0.5 * ((h[o] + h[o + 9]) * norm).min(0.2);
            }
        }
        cell.map(|value| value as f32)
    })
}

/// `x` and `y` are in the level's grid.
pub fn padded_cell(level: &Features, x: i32, y: i32) -> [f32; 32] {
    level.get(x - 1, y - 1).copied().unwrap_or(std::array::from_fn(|c| if c == 31 { 1.0 } else { 0.0 }))
}

/// A filter's response at every position where it lies within the padded level.
pub struct Responses {
    grid: Grid<f64>,
    padding: [i32; 2],
}

impl Responses {
    pub fn new(model: &StarModel, filter: FilterRef, level: &Features) -> Self {
        let stored = &model.filters[filter.index];
        let ([columns, rows], padding) = (stored.size.map(|side| side as i32), model.padding.map(|side| side as i32));
        let mirror = |c: usize| match c {
            0..18 => (27 - c) % 18,
            18..27 => 18 + (27 - c) % 9,
            27..31 => 27 + (c - 25) % 4,
            _ => c,
        };
        let weights = Grid::from_fn(columns, rows, |x, y| match filter.mirrored {
            true => std::array::from_fn(|c| stored.cells[(y * columns + columns - 1 - x) as usize][mirror(c)]),
            false => stored.cells[(y * columns + x) as usize],
        });
        let [width, height] = [level.width + 3 + 2 * padding[0] - columns, level.height + 3 + 2 * padding[1] - rows];
        let grid = Grid::from_fn(width, height, |x, y| {
            let products = weights.values.iter().zip(0..).map(|(weights, i)| {
                let cell = padded_cell(level, x - padding[0] + i % columns, y - padding[1] + i / columns);
                f64::from(weights.iter().zip(cell).map(|(w, f)| w * f).sum::<f32>())
            });
            products.sum()
        });
        Self { grid, padding }
    }

    pub fn at(&self, x: i32, y: i32) -> Option<f64> {
        self.grid.get(x + self.padding[0], y + self.padding[1]).copied()
    }
}

/// One component on one level.
pub struct Scorer<'a> {
    component: &'a Component,
    root: Responses,
    parts: Vec<Responses>,
    first_anchor: [i32; 2],
    last_anchor: [i32; 2],
}

impl<'a> Scorer<'a> {
    /// `finer` is needed only if the component has parts.
    pub fn new(model: &'a StarModel, component: usize, level: &Features, finer: Option<&Features>) -> Self {
        let component = &model.components[component];
        let parts = component.parts.iter().map(|part| Responses::new(model, part.filter, finer.unwrap())).collect();
        let smallest = |axis: usize| model.filters.iter().map(|filter| filter.size[axis] as i32).min().unwrap();
        let grid = finer.map_or([0; 2], |finer| [finer.width + 2, finer.height + 2]);
        let last_anchor = [0, 1].map(|axis| grid[axis] + model.padding[axis] as i32 - smallest(axis));
        let first_anchor = model.padding.map(|side| -(side as i32));
        Self { component, root: Responses::new(model, component.root, level), parts, first_anchor, last_anchor }
    }

    /// A part's response less its cost, where `offset` is its anchor minus its placement.
    pub fn part_score(&self, part: usize, root: [i32; 2], offset: [i32; 2]) -> Option<f64> {
        let (anchor, cost) = (self.component.parts[part].anchor, self.component.parts[part].deformation.map(f64::from));
        let anchor = [0, 1].map(|axis| 2 * root[axis] + anchor[axis]);
        if (0..2).any(|axis| anchor[axis] < self.first_anchor[axis] || anchor[axis] > self.last_anchor[axis]) {
            return None;
        }
        let [dx, dy] = offset.map(f64::from);
        let response = self.parts[part].at(anchor[0] - offset[0], anchor[1] - offset[1])?;
        Some(response - cost[0] * dx * dx - cost[1] * dx - cost[2] * dy * dy - cost[3] * dy)
    }

    pub fn best_part_score(&self, part: usize, root: [i32; 2]) -> Option<f64> {
        (0..81).filter_map(|i| self.part_score(part, root, [i % 9 - 4, i / 9 - 4])).reduce(f64::max)
    }

    /// Without the biases that depend on the level. `None` where the window is not legal.
    pub fn score(&self, root: [i32; 2]) -> Option<f64> {
        let parts: Option<f64> = (0..self.parts.len()).map(|part| self.best_part_score(part, root)).sum();
        Some(f64::from(self.component.bias) + self.root.at(root[0], root[1])? + parts?)
    }
}
