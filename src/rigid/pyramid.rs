//! A photo's tones and gradients on the GPU, at two levels an octave.

use glam::{IVec2, UVec2};
use rayon::prelude::*;

use crate::gpu::{Binding, Cost, Kernel, Lease, Recorder, Scratch, TaskList, shader_struct};
use crate::model::body::COLOUR_STEPS;
use crate::{ImageView, Result};

/// A larger photo is reduced by a whole factor first.
const MOST_PIXELS: u64 = 5 << 20;
/// For each pixel of the first level: 8 bytes in it, and as many in all others.
const PYRAMID_BYTES: u64 = 17;
pub(super) const MAX_LEVELS: u32 = 24;
/// The coarsest level has at least so many pixels on its shorter side.
const LEAST_SIDE: i32 = 12;
/// Pixels of a thread in `edges`.
const COLUMN: u32 = 8;
const COLOURS: Scratch = Scratch::GradientsOrSpectra;

shader_struct! {
    struct PixelLevel {
        size: IVec2,
        first: i32,
        /// Its pixels for one of the first level.
        scale: f32,
    }
}

pub(super) const KERNELS: [Kernel; 2] = [
    Kernel::new("shrink", include_str!("../../shaders/rigid/shrink.wgsl"), &[PixelLevel::LAYOUT]),
    Kernel::new("edges", include_str!("../../shaders/rigid/edges.wgsl"), &[PixelLevel::LAYOUT])
        .with_constants(&[("COLUMN", COLUMN), ("COLOUR_STEPS", COLOUR_STEPS)]),
];

pub(crate) struct PixelPyramid {
    pub levels: Vec<PixelLevel>,
    /// The photo's pixels on the side of one of the first level.
    pub reduction: u32,
    pub(super) pixels: Lease,
}

impl PixelPyramid {
    /// With up to `most_levels`. `likeness` holds a body's table of colours. The image must not be empty.
    pub fn new(recorder: &mut Recorder, image: ImageView, likeness: &wgpu::Buffer, most_levels: u32) -> Result<Self> {
        let (size, room) =
            (UVec2::from(image.size()), MOST_PIXELS.min(recorder.gpu.tuning.buffer_bytes / PYRAMID_BYTES));
        let reduced = |factor: u32| (size / factor).max(UVec2::ONE);
        let reduction =
            (1..).find(|&factor| reduced(factor).as_u64vec2().element_product() <= room.max(1)).unwrap_or(1);
        let first = PixelLevel { size: reduced(reduction).as_ivec2(), first: 0, scale: 1.0 };
        let next = |level: &PixelLevel| {
            let scale = level.scale / std::f32::consts::SQRT_2;
            let size = (first.size.as_vec2() * scale).round().as_ivec2();
            (size.min_element() >= LEAST_SIDE).then(|| PixelLevel { size, first: level.end(), scale })
        };
        let levels: Vec<_> =
            std::iter::successors(Some(first), next).take(most_levels.min(MAX_LEVELS) as usize).collect();
        let count = levels.last().map_or(0, PixelLevel::end) as u64;

        recorder.reserve(COLOURS, 4 * count)?;
        recorder.upload(averaged(image, reduction, first.size.as_uvec2()).as_flattened(), COLOURS, 0)?;
        let mut tasks = TaskList::new(&recorder.gpu);
        for (index, level) in levels.iter().enumerate() {
            let (UVec2 { x: width, y: height }, lanes) = (level.size.as_uvec2(), recorder.gpu.tuning.lanes);
            if index > 0 {
                let bindings = [Binding::array(&levels[index - 1..=index]), Binding::whole(COLOURS)];
                let cost = Cost::new(90, 12) * (width * height).into();
                recorder.dispatch(&KERNELS[0], [(width * height).div_ceil(lanes), 1], cost, &bindings)?;
            }
            tasks.push(*level, width * height.div_ceil(COLUMN), Cost::new(160, 12) * (width * height).into());
        }
        let pixels = recorder.lease(8 * count)?;
        let bindings = [Binding::whole(COLOURS), Binding::whole(likeness), Binding::whole(&pixels.buffer)];
        recorder.dispatch_tasks(&KERNELS[1], &tasks, 1, &bindings)?;
        Ok(Self { levels, reduction, pixels })
    }

    /// With all its levels.
    pub fn whole(recorder: &mut Recorder, image: ImageView, likeness: &wgpu::Buffer) -> Result<Self> {
        Self::new(recorder, image, likeness, MAX_LEVELS)
    }
}

impl PixelLevel {
    fn end(&self) -> i32 {
        self.first + self.size.element_product()
    }
}

/// The mean of each square of `factor` pixels a side, with a spare fourth byte.
fn averaged(image: ImageView, factor: u32, size: UVec2) -> Vec<[u8; 4]> {
    let (mut pixels, [width, height]) = (vec![[0; 4]; size.element_product() as usize], image.size());
    let square = UVec2::new(width, height).min(UVec2::splat(factor));
    pixels.par_chunks_mut(size.x as usize).enumerate().with_min_len(256).for_each(|(y, row)| {
        let rows = image.packed_rows(y as u32 * square.y..(y as u32 + 1) * square.y);
        let source: &[[u8; 3]] = rows.as_chunks().0;
        if factor == 1 {
            return row.iter_mut().zip(source).for_each(|(pixel, &[r, g, b])| *pixel = [r, g, b, 0]);
        }
        for (x, pixel) in row.iter_mut().enumerate() {
            let own =
                source.chunks(width as usize).flat_map(|line| &line[x * square.x as usize..][..square.x as usize]);
            let (sum, count) =
                (own.map(|&rgb| glam::UVec3::from(rgb.map(u32::from))).sum::<glam::UVec3>(), square.element_product());
            *pixel = ((sum + count / 2) / count).extend(0).to_array().map(|value| value as u8);
        }
    });
    pixels
}
