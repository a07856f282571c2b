//! Where an object has spots of another colour than its body, such as a car's tail lights. HOG cannot see them.

use glam::{IVec2, UVec2, Vec3, Vec4};

use crate::ImageView;
use crate::geometry::{Area, quantile};
use crate::model::CELL_SIZE;

/// Added to a pixel's brightness, so that noise in the dark has no hue.
const DARK: f32 = 60.0;
/// The strengths at which a hue starts to count, and counts fully.
const FAINT: f32 = 0.02;
const STRONG: f32 = 0.12;
/// A hue that covers this share of the cells is no spot, and counts half.
const COMMON_SHARE: f32 = 0.12;
/// Pixels on a side of the blocks that are averaged first.
const BLOCK: u32 = 2;

/// For each of some cells of an image, row by row: the strongest red, green, blue and yellow in it, from 0 to 1.
pub(super) fn hues(image: ImageView, first_cell: UVec2, cells: UVec2) -> Vec<Vec4> {
    let within = |side: u32| Area::new(IVec2::ZERO, IVec2::splat(side as i32)).positions().map(|at| at.as_uvec2());
    let hue = |corner: UVec2| {
        let pixels = within(BLOCK).map(|at| Vec3::from(image.rgb(corner.x + at.x, corner.y + at.y).map(f32::from)));
        let [r, g, b] = (pixels.sum::<Vec3>() / (BLOCK * BLOCK) as f32).to_array();
        Vec4::new(r - g.max(b), g - r.max(b), b - r.max(g), r.min(g) - b) / (r + g + b + DARK)
    };
    let corners =
        Area::new(IVec2::ZERO, cells.as_ivec2()).positions().map(|at| (first_cell + at.as_uvec2()) * CELL_SIZE);
    let blocks: Vec<Vec4> =
        corners.flat_map(|corner| within(CELL_SIZE / BLOCK).map(move |at| hue(corner + at * BLOCK))).collect();
    let body = Vec4::from(std::array::from_fn(|index| quantile(blocks.iter().map(|block| block[index]), 0.5).max(0.0)));
    let spot = |blocks: &[Vec4]| {
        let strongest = blocks.iter().fold(Vec4::ZERO, |most, block| most.max(*block));
        ((strongest - body - FAINT) / (STRONG - FAINT)).clamp(Vec4::ZERO, Vec4::ONE)
    };
    let spots: Vec<Vec4> = blocks.chunks((CELL_SIZE / BLOCK).pow(2) as usize).map(spot).collect();
    let commonness = spots.iter().sum::<Vec4>() / (spots.len() as f32 * COMMON_SHARE);
    spots.iter().map(|spot| spot / (1.0 + commonness * commonness)).collect()
}
