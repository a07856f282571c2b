//! A grey thumbnail of a frame, which tells whether the camera has moved, and where a new object came from.

use glam::{IVec2, UVec2, Vec2};

use crate::ImageView;
use crate::geometry::BoundingBox;

/// Samples on a side, and on the side of a cell.
const SIDE: i32 = 160;
const CELL: i32 = 4;
/// A cell shows motion only if it differs from a neighbour by so many grey levels.
const LEAST_CONTRAST: f32 = 10.0;
/// It is unchanged if it differs from what it was by less than this share of that contrast.
const MOST_CHANGE: f32 = 0.2;
/// The camera is still if this share of such cells is unchanged. Other objects may move.
const STILL_SHARE: f32 = 0.6;
const FEWEST_CELLS: usize = 20;
/// An object is looked for with so many samples on a side, up to this share of its size away.
const PATCH: i32 = 12;
const REACH: f32 = 0.5;
/// It has moved if it then differs by under this share of what it does in its own place.
const MOST_RESIDUE: f32 = 0.55;

#[derive(Default)]
pub(super) struct Thumbnail {
    /// The frame's.
    pub size: [u32; 2],
    /// Row by row. An empty frame has none.
    greys: Vec<u8>,
}

/// The points of a rectangle, row by row.
fn grid(size: IVec2) -> impl Iterator<Item = IVec2> + Clone {
    (0..size.element_product()).map(move |index| IVec2::new(index % size.x, index / size.x))
}

impl Thumbnail {
    pub fn of(image: ImageView<'_>) -> Self {
        let size = UVec2::from(image.size());
        let grey = |at: IVec2| {
            let pixel = (at.as_u64vec2() * size.as_u64vec2() / SIDE as u64).as_uvec2();
            (image.rgb(pixel.x, pixel.y).map(u16::from).iter().sum::<u16>() / 3) as u8
        };
        let samples = grid(IVec2::splat(if image.pixel_count() > 0 { SIDE } else { 0 }));
        Self { size: size.into(), greys: samples.map(grey).collect() }
    }

    fn grey(&self, at: IVec2) -> f32 {
        let inside = at.clamp(IVec2::ZERO, IVec2::splat(SIDE - 1));
        self.greys.get((inside.y * SIDE + inside.x) as usize).map_or(0.0, |&grey| grey.into())
    }

    /// The frame's pixels from one sample to the next.
    fn step(&self) -> Vec2 {
        UVec2::from(self.size).as_vec2() / SIDE as f32
    }

    /// Judged outside the boxes. The frames must have one size.
    pub fn is_still_since(&self, earlier: &Self, boxes: [BoundingBox; 2]) -> bool {
        let mean = |frame: &Self, cell: IVec2| {
            grid(IVec2::splat(CELL)).map(|at| frame.grey(CELL * cell + at)).sum::<f32>() / CELL.pow(2) as f32
        };
        let (mut judged, mut unchanged) = (0, 0);
        for cell in grid(IVec2::splat(SIDE / CELL - 1)) {
            let [own, right, below] = [IVec2::ZERO, IVec2::X, IVec2::Y].map(|side| mean(self, cell + side));
            let (contrast, place) =
                ((own - right).abs().max((own - below).abs()), (CELL * cell).as_vec2() * self.step());
            if contrast >= LEAST_CONTRAST && !boxes.iter().any(|object| object.contains(place)) {
                judged += 1;
                unchanged += usize::from((own - mean(earlier, cell)).abs() < MOST_CHANGE * contrast);
            }
        }
        judged >= FEWEST_CELLS && unchanged as f32 >= STILL_SHARE * judged as f32
    }

    /// The pixels by which the content of a box has moved, if it clearly has.
    pub fn shift_since(&self, earlier: &Self, object: BoundingBox) -> Option<Vec2> {
        let own = object.scaled(self.step().recip().into());
        let places =
            grid(IVec2::splat(PATCH)).map(|at| own.corner() + own.size() * (at.as_vec2() + 0.5) / PATCH as f32);
        let patch: Vec<(IVec2, f32)> = places.map(|at| (at.as_ivec2(), self.grey(at.as_ivec2()))).collect();
        let residue =
            |shift: IVec2| patch.iter().map(|&(at, grey)| (grey - earlier.grey(at - shift)).abs()).sum::<f32>();
        let reach = (REACH * own.size()).as_ivec2().clamp(IVec2::ZERO, IVec2::splat(SIDE / 8));
        let shifts = grid(2 * reach + 1).map(|at| (residue(at - reach), at - reach));
        let (least, shift) = shifts.min_by(|a, b| a.0.total_cmp(&b.0))?;
        (least < MOST_RESIDUE * residue(IVec2::ZERO)).then(|| shift.as_vec2() * self.step())
    }
}
