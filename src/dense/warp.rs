//! Warps a photo by scattered control points, on the GPU.

use glam::{IVec2, UVec2, Vec2};
use image::RgbImage;

use crate::gpu::{Binding, Cost, Gpu, Kernel, Recorder, shader_struct};
use crate::{Error, Result};

/// Products of pixels and control points in one dispatch, which bounds its duration.
const WORK: usize = 1 << 29;
/// Of the polygon that stands for a convex hull.
const SIDES: usize = 32;

shader_struct! {
    struct Control {
        /// In the warped picture.
        place: Vec2,
        /// From there to its source.
        flow: Vec2,
        weight: f32,
        unused: f32,
    }
}

shader_struct! {
    struct WarpBand {
        size: IVec2,
        /// In groups of four pixels.
        first_group: i32,
        softness: f32,
    }
}

pub(super) const WARP: Kernel =
    Kernel::new("warp", include_str!("../../shaders/dense/warp.wgsl"), &[Control::LAYOUT, WarpBand::LAYOUT]);

/// Warps the convex hull of the `object`'s points, and what it uncovers, and blends that into the photo over `fade` pixels.
/// Control points within about `softness` pixels are averaged. There must be one.
pub(crate) fn warp(
    gpu: &Gpu,
    photo: &RgbImage,
    (controls, softness): (&[Control], f32),
    (object, fade): (&[Vec2], f32),
) -> Result<RgbImage> {
    let sides: [[f32; 4]; SIDES] = std::array::from_fn(|side| {
        let normal = Vec2::from_angle(std::f32::consts::TAU * side as f32 / SIDES as f32) / fade;
        [normal.x, normal.y, object.iter().map(|point| normal.dot(*point)).fold(f32::MIN, f32::max), 0.0]
    });
    let (size, mut recorder) = (UVec2::from(photo.dimensions()).as_ivec2(), Recorder::new(gpu));
    let groups = (size.element_product() as usize).div_ceil(4);
    let (source, table, output) =
        (recorder.filled(photo)?, recorder.filled(controls)?, gpu.buffer(12 * groups as u64)?);
    let polygon = recorder.filled(&sides)?;
    let step = (WORK / 4 / controls.len()).next_multiple_of(gpu.tuning.lanes as usize);
    for first in (0..groups).step_by(step) {
        let band = WarpBand { size, first_group: first as i32, softness };
        let table = Binding::slice(&table, 0..size_of_val(controls) as u64);
        let sides = Binding::slice(&polygon, 0..size_of_val(&sides) as u64);
        let bindings = [Binding::value(&band), table, Binding::whole(&source), sides, Binding::whole(&output)];
        let threads = step.min(groups - first) as u32;
        let cost = Cost::new(4 * 16 * controls.len() as u64, 24) * threads.into();
        recorder.dispatch(&WARP, [threads.div_ceil(gpu.tuning.lanes), 1], cost, &bindings)?;
    }
    let mut bytes = recorder.download_start(&output, 12 * groups as u64)?.wait()?;
    bytes.truncate(photo.len());
    RgbImage::from_raw(photo.width(), photo.height(), bytes).ok_or_else(|| Error::device("it returned too few pixels"))
}
