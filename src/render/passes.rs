//! The rendering passes, for a batch of views of one mesh.

use glam::{IVec2, UVec2, Vec2, Vec3};
use image::RgbImage;

use super::Look;
use crate::Result;
use crate::data::Mesh;
use crate::features::SPARE_BYTES;
use crate::geometry::Camera;
use crate::gpu::{Binding, Cost, Kernel, Recorder, Scratch, Tuning, shader_struct};

/// Samples in a band of rows. Older lavapipe ends a thread's loops after 65,535 turns.
const BAND_SAMPLES: u32 = 48_000;
/// Bands of a mesh with few triangles shrink, until each lane of a workgroup stands for `THREADS_A_LANE` threads.
const FEWEST_BAND_ROWS: u32 = 16;
const MOST_BAND_ROWS: u32 = 1024;
const THREADS_A_LANE: u32 = 1024;
/// Triangles times bands in one dispatch.
const DISPATCH_THREADS: u32 = 1 << 25;
const SAMPLES: Scratch = Scratch::GradientsOrSpectra;
/// These three mirror `fragment.wgsl`.
const NEARNESS_STEPS: f32 = 16383.0;
const DEPTH_RANGE: f32 = 1.02;
pub(super) const TRIANGLE_BITS: u32 = 18;

shader_struct! {
    struct ViewEntry {
        /// The rows of the camera's rotation, each with its part of the translation.
        right: [f32; 4],
        down: [f32; 4],
        ahead: [f32; 4],
        /// The direction towards the sun, and the ambient share.
        light: [f32; 4],
        half_extent: [f32; 4],
        principal: Vec2,
        /// In pixels.
        size: IVec2,
        focal: Vec2,
        first_sample: i32,
        /// A multiple of 4.
        first_pixel: i32,
        seed: u32,
        gloss: f32,
        lines: f32,
        shadow: f32,
        noise: f32,
        depth_map: f32,
        unused_too: Vec2,
    }
}

shader_struct! {
    struct RasterBatch {
        triangles: u32,
        first_band: u32,
        /// For each view.
        bands: u32,
        band_rows: i32,
    }
}

const RASTERISE: Kernel =
    Kernel::new("rasterise", include_str!("../../shaders/rasterise.wgsl"), &[ViewEntry::LAYOUT, RasterBatch::LAYOUT]);
pub(crate) const KERNELS: [Kernel; 3] = [
    RASTERISE,
    Kernel::new("shade", include_str!("../../shaders/shade.wgsl"), &[ViewEntry::LAYOUT]),
    RASTERISE.variant(1),
];

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Triangle {
    corners: [Vec3; 3],
    piece: u32,
}

/// A mesh in as many buffers as it needs, each with its number of triangles.
pub(crate) struct GpuMesh {
    buffers: Vec<(wgpu::Buffer, u32)>,
    extent: Vec3,
}

impl GpuMesh {
    pub fn new(recorder: &mut Recorder, mesh: &Mesh) -> Result<Self> {
        Self::with_pieces(recorder, mesh, &mesh.pieces)
    }

    /// For `samples`. The triangles' numbers must fit `TRIANGLE_BITS`.
    pub(super) fn numbered(recorder: &mut Recorder, mesh: &Mesh) -> Result<Self> {
        Self::with_pieces(recorder, mesh, &Vec::from_iter(0..mesh.triangles.len() as u32))
    }

    fn with_pieces(recorder: &mut Recorder, mesh: &Mesh, pieces: &[u32]) -> Result<Self> {
        let most = (recorder.gpu.tuning.buffer_bytes as usize / size_of::<Triangle>()).max(1);
        let buffers = mesh.triangles.chunks(most).zip(pieces.chunks(most)).map(|(triangles, pieces)| {
            let triangles: Vec<Triangle> =
                triangles.iter().zip(pieces).map(|(&corners, &piece)| Triangle { corners, piece }).collect();
            Ok((recorder.filled(&triangles)?, triangles.len() as u32))
        });
        let buffers = buffers.collect::<Result<_>>()?;
        recorder.submit()?;
        Ok(Self { buffers, extent: mesh.extent })
    }

    pub fn draw(&self, recorder: &mut Recorder, shots: &[Shot]) -> Result<Drawn> {
        let (mut views, mut backgrounds) = (Vec::new(), Vec::<u8>::new());
        for shot in shots {
            views.push(entry(shot, self.extent, backgrounds.len() as i32 / 3));
            backgrounds.extend(shot.background.as_raw());
            backgrounds.resize(backgrounds.len().next_multiple_of(12), 0);
        }
        let pixel_count = backgrounds.len() as u64 / 3;
        let pixels = recorder.reserve(Scratch::Renderings, backgrounds.len() as u64 + SPARE_BYTES)?;
        recorder.upload(&backgrounds, pixels, 0)?;
        let largest = views.iter().fold(UVec2::ONE, |largest, view| largest.max(view.size.as_uvec2()));
        self.rasterise(recorder, &KERNELS[0], &views, largest, pixel_count)?;

        let colours: Vec<[f32; 4]> =
            shots.iter().flat_map(|shot| shot.look.colours).map(|[r, g, b]| [r, g, b, 0.0]).collect();
        let bindings =
            [Binding::array(&views), Binding::array(&colours), Binding::whole(SAMPLES), Binding::whole(pixels)];
        let groups = largest.element_product().div_ceil(4).div_ceil(recorder.gpu.tuning.lanes);
        recorder.dispatch(&KERNELS[1], [groups, shots.len() as u32], Cost::new(1200, 22) * pixel_count, &bindings)?;
        Ok(Drawn { views })
    }

    /// For each camera, its depth buffer of `size` pixels: each sample's depth and the number of its triangle.
    pub(super) fn samples(&self, recorder: &mut Recorder, cameras: &[Camera], size: UVec2) -> Result<Vec<u32>> {
        let firsts = (0..).step_by(size.element_product() as usize);
        let views: Vec<ViewEntry> =
            cameras.iter().zip(firsts).map(|(camera, first)| bare_entry(camera, size, first)).collect();
        let pixel_count = views.len() as u64 * u64::from(size.element_product());
        self.rasterise(recorder, &KERNELS[2], &views, size, pixel_count)?;
        recorder.download_start(SAMPLES, 16 * pixel_count)?.wait()
    }

    /// `largest` bounds the views' sizes.
    fn rasterise(
        &self,
        recorder: &mut Recorder,
        kernel: &Kernel,
        views: &[ViewEntry],
        largest: UVec2,
        pixel_count: u64,
    ) -> Result<()> {
        recorder.reserve(SAMPLES, 16 * pixel_count)?;
        recorder.clear(SAMPLES, 0..16 * pixel_count);
        let (Tuning { lanes, grid_width, .. }, samples) = (recorder.gpu.tuning, 2 * largest);
        for (buffer, triangles) in &self.buffers {
            let busy_bands =
                (THREADS_A_LANE * lanes / views.len().max(1) as u32).div_ceil(triangles.next_multiple_of(lanes));
            let band_rows = (samples.y / busy_bands.max(1))
                .clamp(FEWEST_BAND_ROWS, MOST_BAND_ROWS)
                .min(BAND_SAMPLES / samples.x)
                .max(1);
            let bands = samples.y.div_ceil(band_rows);
            let (all, step) = (bands * views.len() as u32, (DISPATCH_THREADS / triangles).clamp(1, grid_width));
            for first_band in (0..all).step_by(step as usize) {
                let batch = RasterBatch { triangles: *triangles, first_band, bands, band_rows: band_rows as i32 };
                let bindings =
                    [Binding::value(&batch), Binding::array(views), Binding::whole(buffer), Binding::whole(SAMPLES)];
                let band_cost = Cost::new(200, size_of::<Triangle>() as u64) * (*triangles).into()
                    + Cost::new(40, 8) * (band_rows * samples.x).into();
                let layers = step.min(all - first_band);
                recorder.dispatch(kernel, [triangles.div_ceil(lanes), layers], band_cost * layers.into(), &bindings)?;
            }
        }
        Ok(())
    }
}

/// One picture to draw. The camera must stand outside the mesh's sphere.
pub(crate) struct Shot {
    pub camera: Camera,
    pub look: Look,
    /// It gives the picture's size too.
    pub background: RgbImage,
}

/// Pictures on the GPU, valid until the recorder draws again.
pub(crate) struct Drawn {
    views: Vec<ViewEntry>,
}

/// Along the camera's axis, from the object's centre.
pub(super) fn depth_of(sample: u32) -> f32 {
    (0.5 - (sample >> TRIANGLE_BITS) as f32 / NEARNESS_STEPS) * DEPTH_RANGE
}

/// All that the rasteriser reads.
fn bare_entry(camera: &Camera, size: UVec2, first_pixel: i32) -> ViewEntry {
    let [right, down, ahead] = camera.rows().map(Into::into);
    ViewEntry {
        right,
        down,
        ahead,
        principal: Vec2::from_array(camera.intrinsics.principal_point.into()),
        size: size.as_ivec2(),
        focal: Vec2::from_array(camera.intrinsics.focal.into()),
        first_sample: 4 * first_pixel,
        first_pixel,
        ..Default::default()
    }
}

fn entry(Shot { camera, look, background }: &Shot, extent: Vec3, first_pixel: i32) -> ViewEntry {
    ViewEntry {
        light: Vec3::from(look.sun).normalize_or(Vec3::Z).extend(look.ambient).into(),
        half_extent: (extent / 2.0).extend(0.0).into(),
        seed: look.seed,
        gloss: look.gloss,
        lines: look.lines,
        shadow: look.shadow,
        noise: look.noise,
        depth_map: look.is_depth_map.into(),
        ..bare_entry(camera, background.dimensions().into(), first_pixel)
    }
}

impl Drawn {
    /// Each picture's first pixel in `Scratch::Renderings`, and its size.
    pub fn places(&self) -> impl Iterator<Item = (i32, IVec2)> {
        self.views.iter().map(|view| (view.first_pixel, view.size))
    }

    pub fn download(&self, recorder: &mut Recorder) -> Result<Vec<RgbImage>> {
        pollster::block_on(recorder.download_start(Scratch::Renderings, 3 * self.pixel_count())?.read(|[bytes]| {
            let image = |(first, size): (i32, IVec2)| {
                let mut image = RgbImage::new(size.x as u32, size.y as u32);
                let length = image.len();
                image.copy_from_slice(&bytes[3 * first as usize..][..length]);
                image
            };
            self.places().map(image).collect()
        }))
    }

    /// For each shot, the points of the mesh that its pixels see, in the object frame. No other pass may have run since.
    pub fn visible_points(&self, recorder: &mut Recorder, shots: &[Shot]) -> Result<Vec<Vec<Vec3>>> {
        let samples: Vec<u32> = recorder.download_start(SAMPLES, 16 * self.pixel_count())?.wait()?;
        let points = |(view, Shot { camera, .. }): (&ViewEntry, &Shot)| {
            let pixels = (0..view.size.y).flat_map(|y| (0..view.size.x).map(move |x| IVec2::new(x, y)));
            let point = |at: IVec2| {
                let word = samples[(view.first_sample + 4 * at.y * view.size.x + 2 * at.x) as usize];
                let depth = depth_of(word) + camera.translation().z;
                (word != 0).then(|| camera.unproject(at.as_vec2() + 0.25, depth))
            };
            pixels.filter_map(point).collect()
        };
        Ok(self.views.iter().zip(shots).map(points).collect())
    }

    fn pixel_count(&self) -> u64 {
        self.places().last().map_or(0, |(first, size)| (first + size.element_product()) as u64).next_multiple_of(4)
    }
}
