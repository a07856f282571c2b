//! A view's mean cells over lights, backgrounds and small changes of pose.

use fastrand::Rng;
use glam::{IVec2, Quat, Vec2, Vec3};
use image::RgbImage;

use super::coverage::STEP;
use super::lighting::Light;
use crate::geometry::{Camera, Intrinsics, Viewpoint};
use crate::gpu::Recorder;
use crate::model::body::RENDERING_DISTANCE;
use crate::model::rigid::{CELL_CHANNELS, Template, WINDOW_RADIUS, window_cells};
use crate::render::{SurfaceMap, SurfaceRenderer};
use crate::rigid::{CellGrid, PixelPyramid, read_cells};
use crate::{ImageView, Result};

pub(super) type Cell = nalgebra::SVector<f32, CELL_CHANNELS>;

/// A silhouette covers this many cells, unless it would then reach farther than so many from its middle.
const AREA_CELLS: f32 = 75.0;
const RADIUS_CELLS: f32 = 5.8;
/// Pixels on a cell's side in the renderings, and on theirs.
const CELL: f32 = 6.0;
const SIDE: u32 = 16 * CELL as u32;
/// Poses, places and scales vary by this share of the steps of the search.
const JITTER: f32 = 0.7;
/// Renderings of a view, and photos of each.
const POSES: usize = 12;
const LIGHTS: usize = 6;
/// The mean has two places for each cell, so that it can be turned. It reaches so many from its middle.
const REACH: i32 = (2.0 * WINDOW_RADIUS) as i32 + 1;

/// How a view's silhouette fills the window. Lengths are in diagonals.
#[derive(Clone, Copy)]
pub(super) struct Framing {
    view: Viewpoint,
    /// From the window's middle to the object's centre.
    offset: Vec2,
    cell: f32,
}

/// What renderings are made with.
pub(super) struct Studio<'a> {
    pub renderer: &'a SurfaceRenderer,
    pub backgrounds: &'a [RgbImage],
    pub likeness: &'a wgpu::Buffer,
}

pub(super) struct Appearance {
    framing: Framing,
    /// Row by row, less the backgrounds' mean.
    cells: Vec<Cell>,
}

/// It shows `pixels` for a diagonal, in a rendering of `side` pixels whose middle is `offset` from the object's centre.
pub(super) fn camera(rotation: Quat, offset: Vec2, pixels: f32, side: u32) -> Camera {
    let intrinsics = Intrinsics::square(pixels * RENDERING_DISTANCE, side as f32 / 2.0 + offset * pixels);
    Camera::new(glam::Mat3::from_quat(rotation), Vec3::Z * RENDERING_DISTANCE, intrinsics)
}

impl Framing {
    pub fn of_views(recorder: &mut Recorder, renderer: &SurfaceRenderer, views: &[Viewpoint]) -> Result<Vec<Self>> {
        let pixels = 0.95 * SIDE as f32;
        let cameras: Vec<Camera> = views.iter().map(|&view| camera(view.upright(), Vec2::ZERO, pixels, SIDE)).collect();
        renderer.render(recorder, &cameras, SIDE, |index, map| {
            let places: Vec<Vec2> =
                map.covered().map(|place| (place.as_vec2() + 0.5 - SIDE as f32) / (2.0 * pixels)).collect();
            let [low, high] =
                [Vec2::min, Vec2::max].map(|side| places.iter().copied().reduce(side).unwrap_or_default());
            let middle = low.midpoint(high);
            let radius = places.iter().fold(0.05, |most, place| place.distance(middle).max(most));
            let area = places.len() as f32 / (2.0 * pixels).powi(2);
            Self { view: views[index], offset: -middle, cell: (area / AREA_CELLS).sqrt().max(radius / RADIUS_CELLS) }
        })
    }
}

impl Appearance {
    /// `interval` is the number of scales in an octave of the search.
    pub fn new(
        recorder: &mut Recorder,
        studio: &Studio,
        framing: Framing,
        mean: &Cell,
        interval: u32,
        seed: u64,
    ) -> Result<Self> {
        let rng = &mut Rng::with_seed(seed);
        let (Framing { view, offset, cell }, mut jitter) = (framing, || JITTER * (rng.f32() - 0.5));
        let mut turned =
            || Quat::from_scaled_axis(Vec3::new(jitter(), jitter(), jitter()) * STEP.to_radians()) * view.upright();
        let cameras: Vec<Camera> = (0..POSES).map(|_| camera(turned(), offset, CELL / cell, SIDE)).collect();
        let photograph = |index: usize, map: SurfaceMap| {
            let rng = &mut Rng::with_seed(seed.wrapping_add(1 + index as u64));
            let photo = |_| {
                let background = &studio.backgrounds[rng.usize(..studio.backgrounds.len())];
                Light::random(studio.renderer.has_colours(), rng).photograph(&map, background, rng)
            };
            ((0..LIGHTS).flat_map(photo).collect::<Vec<_>>(), map.covered().step_by(5).collect::<Vec<_>>())
        };
        let (photos, covered): (Vec<_>, Vec<_>) =
            studio.renderer.render(recorder, &cameras, SIDE, photograph)?.into_iter().unzip();
        let (pixels, count) = (photos.concat(), POSES * LIGHTS);
        let column = ImageView::packed(pixels.as_flattened(), [SIDE, SIDE * count as u32]);
        let pyramid = PixelPyramid::new(recorder, column, studio.likeness, 1)?;
        let grid = |index: usize| {
            let cell = CELL * (jitter() / interval as f32).exp2();
            let middle = Vec2::new(0.5, index as f32 + 0.5) * SIDE as f32 + Vec2::new(jitter(), jitter()) * cell;
            CellGrid::new(&pyramid, cell, cell / 2.0, middle - REACH as f32 * cell / 2.0, IVec2::splat(2 * REACH + 1))
        };
        let all = read_cells(recorder, &pyramid, &mut (0..count).map(grid).collect::<Vec<_>>())?;

        let mut cells = vec![Cell::zeros(); all.len() / count];
        for photo in all.chunks(cells.len()) {
            cells.iter_mut().zip(photo).for_each(|(sum, &cell)| *sum += (Cell::from(cell) - mean) / count as f32);
        }
        // Away from the object, the mean is only the noise of the backgrounds that were drawn.
        let mut is_near = vec![false; cells.len()];
        for place in covered.concat() {
            let at = ((place.as_vec2() + 0.5 - SIDE as f32) / CELL).round().as_ivec2();
            (-2..=2)
                .flat_map(|y| (-2..=2).map(move |x| at + IVec2::new(x, y)))
                .for_each(|near| is_near[index_of(near)] = true);
        }
        cells.iter_mut().zip(is_near).for_each(|(cell, is_near)| *cell *= f32::from(is_near));
        Ok(Self { framing, cells })
    }

    /// The template for a clockwise roll in degrees, and its window's channels.
    pub fn rolled(&self, [roll, least_roll]: [f32; 2]) -> (Template, Vec<f32>) {
        let (angle, Framing { view, offset, cell }) = (roll.to_radians(), self.framing);
        let channels = |place: IVec2| {
            let source = 2.0 * Vec2::from_angle(-angle).rotate(place.as_vec2());
            let (corner, share) = (source.floor().as_ivec2(), source.fract_gl());
            let row = |y: i32| {
                self.cells[index_of(corner + IVec2::new(0, y))]
                    .lerp(&self.cells[index_of(corner + IVec2::new(1, y))], share.x)
            };
            let mut channels: [f32; CELL_CHANNELS] = row(0).lerp(&row(1), share.y).into();
            for (pair, harmonic) in channels.as_chunks_mut::<2>().0.iter_mut().zip([2.0, 4.0, 6.0]) {
                *pair = Vec2::from_angle(harmonic * angle).rotate(Vec2::from(*pair)).into();
            }
            channels
        };
        let rotation = (Quat::from_rotation_z(angle) * view.upright()).into();
        (
            Template { rotation, offset: Vec2::from_angle(angle).rotate(offset), cell, least_roll },
            window_cells().flat_map(channels).collect(),
        )
    }
}

fn index_of(place: IVec2) -> usize {
    let inside = place.clamp(IVec2::splat(-REACH), IVec2::splat(REACH)) + REACH;
    (inside.y * (2 * REACH + 1) + inside.x) as usize
}
