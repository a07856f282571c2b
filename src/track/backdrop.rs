//! A thumbnail of a frame, which tells whether the camera has moved.

use glam::{UVec2, Vec2};

use crate::ImageView;
use crate::geometry::BoundingBox;

/// Cells on a side, each the mean of so many pixels on a side.
const CELLS: u32 = 40;
const SAMPLES: u32 = 3;
/// A cell shows motion only if it differs from a neighbour by so many grey levels.
const LEAST_CONTRAST: f32 = 10.0;
/// It is unchanged if it differs from what it was by less than this share of that contrast.
const MOST_CHANGE: f32 = 0.2;
/// The camera is still if this share of such cells is unchanged. Other objects may move.
const STILL_SHARE: f32 = 0.6;
const FEWEST_CELLS: usize = 20;

#[derive(Default)]
pub(super) struct Backdrop {
    /// The frame's.
    pub size: [u32; 2],
    /// Row by row. An empty frame has none.
    greys: Vec<f32>,
}

fn cell(index: u32) -> UVec2 {
    UVec2::new(index % CELLS, index / CELLS)
}

impl Backdrop {
    pub fn of(image: ImageView<'_>) -> Self {
        let size = UVec2::from(image.size());
        let grey = |index: u32| {
            let sample = |at: u32| {
                let place = (SAMPLES * cell(index) + UVec2::new(at % SAMPLES, at / SAMPLES)).as_u64vec2();
                let pixel = (place * size.as_u64vec2() / u64::from(SAMPLES * CELLS)).as_uvec2();
                image.rgb(pixel.x, pixel.y).map(f32::from).iter().sum::<f32>()
            };
            (0..SAMPLES.pow(2)).map(sample).sum::<f32>() / (3 * SAMPLES.pow(2)) as f32
        };
        Self { size: size.into(), greys: (0..CELLS.pow(2)).filter(|_| image.pixel_count() > 0).map(grey).collect() }
    }

    /// Judged outside the boxes. The frames must have one size.
    pub fn is_still_since(&self, earlier: &Self, boxes: [BoundingBox; 2]) -> bool {
        let (cell_size, mut judged, mut unchanged) = (UVec2::from(self.size).as_vec2() / CELLS as f32, 0, 0);
        for (index, around) in (0..).zip(self.greys.windows(CELLS as usize + 1)) {
            let contrast = (around[0] - around[1]).abs().max((around[0] - around[CELLS as usize]).abs());
            let place: Vec2 = (cell(index).as_vec2() + 0.5) * cell_size;
            if contrast >= LEAST_CONTRAST && cell(index).x + 1 < CELLS && !boxes.iter().any(|own| own.contains(place)) {
                judged += 1;
                unchanged += usize::from((around[0] - earlier.greys[index as usize]).abs() < MOST_CHANGE * contrast);
            }
        }
        judged >= FEWEST_CELLS && unchanged as f32 >= STILL_SHARE * judged as f32
    }
}
