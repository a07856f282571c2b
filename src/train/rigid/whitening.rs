//! Linear discriminant analysis against the backgrounds, and a basis for all templates.

use fastrand::Rng;
use glam::{IVec2, Vec2};
use image::RgbImage;
use nalgebra::Cholesky;

use super::appearance::Cell;
use crate::gpu::Recorder;
use crate::model::Table;
use crate::model::rigid::{BASIS_BLOCK, CELL_CHANNELS, WINDOW_RADIUS, window_cells};
use crate::rigid::{CellGrid, LEAST_CELL, PixelPyramid, read_cells};
use crate::solver::leading_axes;
use crate::{AsImageView, Error, Result};

/// The windows that the covariance is estimated from.
const WINDOWS: usize = 16_000;
/// Added to each channel's variance. The colours get more, since a mesh's are only roughly the object's.
const RIDGES: [f32; CELL_CHANNELS] = [0.002, 0.002, 0.002, 0.002, 0.002, 0.002, 0.002, 0.1];
const FILTERS: usize = 64;

/// The statistics of windows on backgrounds.
pub(super) struct Whitening {
    pub mean: Cell,
    /// L, with a covariance of L L'.
    factor: Table,
}

impl Whitening {
    pub fn new(
        recorder: &mut Recorder,
        backgrounds: &[RgbImage],
        likeness: &wgpu::Buffer,
        rng: &mut Rng,
    ) -> Result<Self> {
        let (mut values, reach) = (Vec::<[f32; CELL_CHANNELS]>::new(), WINDOW_RADIUS as i32);
        for image in backgrounds {
            let pyramid = PixelPyramid::whole(recorder, image.as_view(), likeness)?;
            let cell = LEAST_CELL * (1.5 * rng.f32()).exp2();
            let size = (pyramid.levels[0].size.as_vec2() / cell).as_ivec2().max(IVec2::splat(2 * reach + 1));
            let cells = read_cells(
                recorder,
                &pyramid,
                &mut [CellGrid::new(&pyramid, cell, cell, Vec2::splat(cell / 2.0), size)],
            )?;
            for count in 0..WINDOWS.div_ceil(backgrounds.len()) {
                // Quarter turns keep the backgrounds' own horizon out of the statistics.
                let (middle, turn) = (
                    size.map(|side| rng.i32(reach..side - reach)),
                    [IVec2::X, IVec2::Y, IVec2::NEG_X, IVec2::NEG_Y][count % 4],
                );
                let signs =
                    [-1.0, -1.0, 1.0, 1.0, -1.0, -1.0, 1.0, 1.0].map(|sign| if turn.x == 0 { sign } else { 1.0 });
                let places = window_cells().map(|place| middle + turn.rotate(place));
                values.extend(places.map(|at| {
                    std::array::from_fn(|channel| signs[channel] * cells[(at.y * size.x + at.x) as usize][channel])
                }));
            }
        }
        let length = window_cells().count();
        let mut mean =
            values.chunks(length).map(|window| window.iter().map(|&cell| Cell::from(cell)).sum::<Cell>()).sum::<Cell>()
                / values.len() as f32;
        // No orientation is special, since templates are turned.
        mean.rows_mut(0, 6).fill(0.0);
        let count = values.len() / length;
        let centred = values.into_iter().flat_map(|cell| <[f32; CELL_CHANNELS]>::from(Cell::from(cell) - mean));
        let windows = Table::from_iterator(length * CELL_CHANNELS, count, centred);
        let mut covariance = &windows * windows.transpose() / count as f32;
        (0..covariance.nrows()).for_each(|at| covariance[(at, at)] += RIDGES[at % CELL_CHANNELS]);
        let factor = Cholesky::new(covariance)
            .ok_or_else(|| Error::UnusableData("the backgrounds have no usable statistics".into()))?;
        Ok(Self { mean, factor: factor.unpack() })
    }

    /// The basis and the coefficients, as a bank holds them, for templates with these mean windows.
    pub fn factorise(&self, means: Table, rng: &mut Rng) -> (Table, Table) {
        let identity = Table::identity(self.factor.nrows(), self.factor.ncols());
        let whiten = self.factor.solve_lower_triangular_unchecked(&identity);
        let white = unit_columns(&whiten * means);
        let axes = leading_axes(&white, FILTERS, rng);
        let filters = axes.ncols().next_multiple_of(BASIS_BLOCK);
        let axes = axes.resize_horizontally(filters, 0.0);
        let places = axes.transpose() * white;
        (whiten.transpose() * axes, unit_columns(places))
    }
}

fn unit_columns(mut table: Table) -> Table {
    table.column_iter_mut().for_each(|mut column| column /= column.norm().max(1e-9));
    table
}
