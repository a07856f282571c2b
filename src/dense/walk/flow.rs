//! The per-pixel work of tracking: grey pyramids, corners and Lucas-Kanade.

use glam::{IVec2, UVec2, Vec2};
use image::RgbImage;

use crate::Result;
use crate::gpu::{Binding, Cost, Kernel, Recorder, shader_struct};

const GREY_LEVELS: usize = 3;
/// Each block of this many pixels a side offers one corner.
const CORNER_BLOCK: i32 = 9;
/// Pixels at the frame's edge in which nothing is tracked.
pub(super) const BORDER: i32 = 6;
/// The least squared slope of a corner, in grey levels.
const LEAST_STRENGTH: f32 = 3.0;
/// Attempts in a workgroup.
const TEAMS: u32 = 8;

shader_struct! {
    struct GreyLevel {
        size: IVec2,
        first: i32,
        unused: i32,
    }
}

shader_struct! {
    /// One try at following a point.
    struct Attempt {
        start: Vec2,
        /// A guess, and afterwards the result.
        end: Vec2,
        /// The level that the search starts on.
        coarsest: i32,
        /// Afterwards, the correlation of the two windows.
        likeness: f32,
    }
}

const fn kernel(name: &'static str, source: &'static str) -> Kernel {
    const CONSTANTS: &[(&str, u32)] = &[
        ("GREY_LEVELS", GREY_LEVELS as u32),
        ("CORNER_BLOCK", CORNER_BLOCK as u32),
        ("BORDER", BORDER as u32),
        ("TEAMS", TEAMS),
    ];
    Kernel::new(name, source, &[GreyLevel::LAYOUT, Attempt::LAYOUT]).with_constants(CONSTANTS)
}

pub(crate) const GREY: Kernel = kernel("grey", include_str!("../../../shaders/dense/grey.wgsl"));
pub(crate) const CORNERS: Kernel = kernel("corners", include_str!("../../../shaders/dense/corners.wgsl"));
pub(crate) const TRACK: Kernel = kernel("track", include_str!("../../../shaders/dense/track.wgsl"));

pub(crate) struct GreyPyramid {
    levels: [GreyLevel; GREY_LEVELS],
    pixels: wgpu::Buffer,
}

impl GreyPyramid {
    pub fn new(recorder: &mut Recorder, frame: &RgbImage) -> Result<Self> {
        let (gpu, mut total) = (recorder.gpu.clone(), 0);
        let levels = std::array::from_fn(|depth| {
            let size = (UVec2::from(frame.dimensions()).as_ivec2() >> depth as i32).max(IVec2::ONE);
            total += size.element_product();
            GreyLevel { size, first: total - size.element_product(), unused: 0 }
        });
        let (bytes, pixels) = (recorder.filled(frame)?, gpu.buffer(4 * total as u64)?);
        let groups = |level: &GreyLevel| [(level.size.element_product() as u32).div_ceil(gpu.tuning.lanes), 1];
        let cost = |level: &GreyLevel| Cost::new(32, 20) * level.size.element_product() as u64;
        let bindings = [Binding::array(&levels), Binding::whole(&pixels), Binding::whole(&bytes)];
        recorder.dispatch(&GREY, groups(&levels[0]), cost(&levels[0]), &bindings)?;
        for pair in levels.windows(2) {
            recorder.dispatch(
                &GREY.variant(1),
                groups(&pair[1]),
                cost(&pair[1]),
                &[Binding::array(pair), Binding::whole(&pixels)],
            )?;
        }
        Ok(Self { levels, pixels })
    }

    /// Strongest first.
    pub fn corners(&self, recorder: &mut Recorder) -> Result<Vec<Vec2>> {
        let blocks = ((self.levels[0].size - 2 * BORDER) / CORNER_BLOCK).max(IVec2::ZERO).element_product() as u32;
        let (bytes, groups) = (16 * u64::from(blocks), blocks.div_ceil(recorder.gpu.tuning.lanes));
        let output = recorder.gpu.buffer(bytes)?;
        let bindings = [Binding::value(&self.levels[0]), Binding::whole(&self.pixels), Binding::whole(&output)];
        let cost = Cost::new(100, 4) * self.levels[0].size.element_product() as u64;
        recorder.dispatch(&CORNERS, [groups, 1], cost, &bindings)?;
        let mut corners: Vec<[f32; 4]> = recorder.download_start(&output, bytes)?.wait()?;
        corners.retain(|corner| corner[2] > LEAST_STRENGTH);
        corners.sort_by(|a, b| b[2].total_cmp(&a[2]));
        Ok(corners.iter().map(|corner| Vec2::from_slice(corner)).collect())
    }

    /// `next` has the same size.
    pub fn follow(&self, recorder: &mut Recorder, next: &Self, attempts: &[Attempt]) -> Result<Vec<Attempt>> {
        let (buffer, bytes) = (recorder.filled(attempts)?, size_of_val(attempts) as u64);
        let [before, after] = [self, next].map(|frame| Binding::whole(&frame.pixels));
        let bindings = [Binding::array(&self.levels), before, after, Binding::slice(&buffer, 0..bytes)];
        let groups = (attempts.len() as u32).div_ceil(TEAMS);
        recorder.dispatch(&TRACK, [groups, 1], Cost::new(60_000, 2_000) * attempts.len() as u64, &bindings)?;
        recorder.download_start(&buffer, bytes)?.wait()
    }
}
