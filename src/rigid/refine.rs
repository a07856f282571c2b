//! The passes that refine and verify poses against a body's view points.

use glam::Vec2;

use super::pyramid::{MAX_LEVELS, PixelLevel, PixelPyramid};
use crate::Result;
use crate::geometry::{Calibration, Distortion};
use crate::gpu::{Binding, Cost, Download, Kernel, Layout, Recorder, Scratch, shader_struct};
use crate::model::body::{CUES, INNER_POINTS, SILHOUETTE_POINTS, VIEW_GRID, VIEW_POINTS};

/// For reading one line across an edge.
const LINE_COST: Cost = Cost::new(1200, 16);
/// As `Stage::spread`.
const VERIFY_SPREAD: f32 = 1.5;

shader_struct! {
    /// Lengths are in object diagonals.
    struct Hypothesis {
        /// A quaternion.
        rotation: [f32; 4],
        translation: [f32; 4],
        /// The tone that the photo adds to the body's, and 1 once that is estimated.
        light: [f32; 4],
        /// As in `Proposal`.
        cell_pixels: f32,
        template_score: f32,
        unused: Vec2,
    }
}

shader_struct! {
    struct Lens {
        radial: [f32; 4],
        divisor: [f32; 4],
        focal: Vec2,
        principal: Vec2,
        tangential: Vec2,
        is_fisheye: u32,
        unused: u32,
    }
}

shader_struct! {
    /// Pairs hold for the first iteration and for the last.
    struct Stage {
        lens: Lens,
        /// The wanted pixels in a cell, which choose the pyramid's level.
        cell_steps: Vec2,
        /// How far from a point an edge is expected, in those pixels.
        spread: Vec2,
        silhouette_points: u32,
        inner_points: u32,
        surface_points: u32,
        iterations: u32,
        hypotheses: u32,
        last_level: f32,
        /// At 1, a silhouette's edge is judged only by what lies outside it. Its inside is often in shade, and an edge
        /// with the expected tone inside would make the object too small.
        outward: f32,
        unused: f32,
    }
}

const STRUCTS: [Layout; 4] = [Hypothesis::LAYOUT, Lens::LAYOUT, Stage::LAYOUT, PixelLevel::LAYOUT];
const CONSTANTS: [(&str, u32); 5] = [
    ("MAX_LEVELS", MAX_LEVELS),
    ("VIEW_GRID", VIEW_GRID),
    ("VIEW_POINTS", VIEW_POINTS),
    ("SILHOUETTE_POINTS", SILHOUETTE_POINTS),
    ("INNER_POINTS", INNER_POINTS),
];
pub(super) const KERNELS: [Kernel; 2] = [
    Kernel::new("refine", include_str!("../../shaders/rigid/refine.wgsl"), &STRUCTS).with_constants(&CONSTANTS),
    Kernel::new("verify", include_str!("../../shaders/rigid/verify.wgsl"), &STRUCTS).with_constants(&CONSTANTS),
];

/// How thoroughly poses are refined.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    pub iterations: u32,
    /// On the silhouette. Inner edges get half as many. With all of them, it is a pose's last polish.
    pub points: u32,
    pub cell_steps: [f32; 2],
    pub spread: [f32; 2],
    /// For the cues.
    pub verify_steps: f32,
}

impl Lens {
    fn of(camera: &Calibration) -> Self {
        let [focal, principal] = camera.pinhole_parts();
        let plain = Self { focal, principal, ..Self::default() };
        match camera.distortion {
            Distortion::Standard { radial: [k1, k2, k3, k4, k5, k6], tangential } => {
                Self { radial: [k1, k2, k3, 0.0], divisor: [k4, k5, k6, 0.0], tangential: tangential.into(), ..plain }
            }
            Distortion::Fisheye(radial) => Self { radial, is_fisheye: 1, ..plain },
        }
    }
}

/// Records both passes, and starts fetching the new poses and their cues. There must be some hypotheses.
pub(super) fn refine(
    recorder: &mut Recorder,
    (pyramid, camera): (&PixelPyramid, &Calibration),
    points: &wgpu::Buffer,
    hypotheses: &[Hypothesis],
    effort: Effort,
) -> Result<Download<2>> {
    let count = hypotheses.len() as u32;
    let refining = Stage {
        lens: Lens::of(camera),
        cell_steps: effort.cell_steps.into(),
        spread: effort.spread.into(),
        silhouette_points: effort.points,
        inner_points: effort.points / 2,
        iterations: effort.iterations,
        hypotheses: count,
        outward: f32::from(effort.points == SILHOUETTE_POINTS),
        last_level: (pyramid.levels.len() - 1) as f32,
        ..Stage::default()
    };
    let most = (2 * effort.points).min(SILHOUETTE_POINTS);
    let verifying = Stage {
        silhouette_points: most,
        inner_points: most / 2,
        surface_points: most,
        iterations: 1,
        cell_steps: Vec2::splat(effort.verify_steps),
        spread: Vec2::splat(VERIFY_SPREAD),
        ..refining
    };
    let [pose_bytes, cue_bytes] = [size_of::<Hypothesis>(), 4 * CUES].map(|size| size as u64 * u64::from(count));
    let poses = recorder.reserve(Scratch::HistogramsOrResponses, pose_bytes)?;
    let cues = recorder.reserve(Scratch::Products, cue_bytes)?;
    recorder.upload(bytemuck::cast_slice(hypotheses), poses, 0)?;
    let tuning = recorder.gpu.tuning;
    let groups = if tuning.shared_units > 0 { count } else { count.div_ceil(tuning.lanes) };
    for (kernel, stage, outputs) in [(&KERNELS[0], refining, 1), (&KERNELS[1], verifying, 2)] {
        let inputs = [
            Binding::value(&stage),
            Binding::array(&pyramid.levels),
            Binding::whole(&pyramid.pixels.buffer),
            Binding::whole(points),
        ];
        let bindings = [&inputs, &[poses, cues].map(Binding::whole)[..outputs]].concat();
        let lines = stage.iterations * (stage.silhouette_points + stage.inner_points);
        recorder.dispatch(kernel, [groups, 1], LINE_COST * lines.into() * count.into(), &bindings)?;
    }
    recorder.download([(poses.into(), 0..pose_bytes), (cues.into(), 0..cue_bytes)])
}
