//! The rendering passes, for a batch of views of one mesh.

use glam::{IVec2, UVec2, Vec2, Vec3};
use image::RgbImage;

use super::Look;
use crate::Result;
use crate::data::Mesh;
use crate::geometry::Camera;
use crate::gpu::{Binding, Gpu, Kernel, Recorder, Scratch, shader_struct};

/// Samples in a band of rows. Older lavapipe ends a thread's loops after 65,535 turns.
const BAND_SAMPLES: i32 = 48_000;
/// Triangles times bands in one submission.
const SUBMISSION_THREADS: u32 = 1 << 25;
/// These two mirror `fragment.wgsl`.
const NEARNESS_STEPS: f32 = 16383.0;
const DEPTH_RANGE: f32 = 1.02;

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
        focal: f32,
        first_sample: i32,
        /// A multiple of 4.
        first_pixel: i32,
        seed: u32,
        gloss: f32,
        lines: f32,
        shadow: f32,
        noise: f32,
        depth_map: f32,
        unused: f32,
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

pub(crate) const KERNELS: [Kernel; 3] = [
    Kernel::new("clear", include_str!("../../shaders/clear.wgsl"), &[]),
    Kernel::new("rasterise", include_str!("../../shaders/rasterise.wgsl"), &[ViewEntry::LAYOUT, RasterBatch::LAYOUT]),
    Kernel::new("shade", include_str!("../../shaders/shade.wgsl"), &[ViewEntry::LAYOUT]),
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
    pub fn new(gpu: &Gpu, mesh: &Mesh) -> Result<Self> {
        let most = (gpu.tuning.buffer_bytes as usize / size_of::<Triangle>()).max(1);
        let buffers = mesh.triangles.chunks(most).zip(mesh.pieces.chunks(most)).map(|(triangles, pieces)| {
            let triangles: Vec<Triangle> =
                triangles.iter().zip(pieces).map(|(&corners, &piece)| Triangle { corners, piece }).collect();
            let buffer = gpu.buffer(size_of_val(triangles.as_slice()) as u64)?;
            gpu.write(&buffer, bytemuck::cast_slice(&triangles))?;
            Ok((buffer, triangles.len() as u32))
        });
        Ok(Self { buffers: buffers.collect::<Result<_>>()?, extent: mesh.extent })
    }
}

/// One picture to draw. The camera must stand outside the mesh's sphere.
pub(crate) struct Shot {
    pub camera: Camera,
    pub look: Look,
    /// It gives the picture's size too.
    pub background: RgbImage,
}

/// Pictures on the GPU, valid until the next batch is drawn.
pub(crate) struct Drawn {
    /// RGB bytes.
    pub pixels: wgpu::Buffer,
    samples: wgpu::Buffer,
    views: Vec<ViewEntry>,
}

#[derive(Default)]
pub(crate) struct Rasteriser {
    views: Scratch,
    palettes: Scratch,
    samples: Scratch,
    pixels: Scratch,
}

impl Rasteriser {
    pub fn draw(&mut self, recorder: &mut Recorder, mesh: &GpuMesh, shots: &[Shot]) -> Result<Drawn> {
        // Queued work may still read the last batch.
        recorder.submit()?;
        let (gpu, [clear, rasterise, shade]) = (recorder.gpu.clone(), &KERNELS);
        let (mut entries, mut backgrounds) = (Vec::new(), Vec::<u8>::new());
        for shot in shots {
            entries.push(entry(shot, mesh.extent, backgrounds.len() as i32 / 3));
            backgrounds.extend(shot.background.as_raw());
            backgrounds.resize(backgrounds.len().next_multiple_of(12), 0);
        }
        let colours: Vec<[f32; 4]> =
            shots.iter().flat_map(|shot| shot.look.colours).map(|[r, g, b]| [r, g, b, 0.0]).collect();
        let sample_bytes = 16 * (backgrounds.len() as u64 / 3);
        let (samples, pixels) = (self.samples.reserve(&gpu, sample_bytes)?, self.pixels.fill(&gpu, &backgrounds)?);
        let (views, palettes) = (self.views.fill(&gpu, &entries)?, self.palettes.fill(&gpu, &colours)?);
        let groups = |threads: u32| threads.div_ceil(gpu.tuning.lanes);
        recorder.dispatch(
            clear,
            groups((sample_bytes / 64) as u32),
            1,
            &[Binding::Slice(&samples, 0, sample_bytes)],
        )?;

        let largest = entries.iter().fold(IVec2::ONE, |largest, view| largest.max(view.size));
        let band_rows = (BAND_SAMPLES / (2 * largest.x)).max(1);
        let bands = (2 * largest.y as u32).div_ceil(band_rows as u32);
        for (buffer, triangles) in &mesh.buffers {
            let (all, step) = (bands * shots.len() as u32, (SUBMISSION_THREADS / triangles).clamp(1, 128));
            for first_band in (0..all).step_by(step as usize) {
                let batch = RasterBatch { triangles: *triangles, first_band, bands, band_rows };
                let bindings = [
                    Binding::value(&batch),
                    Binding::Buffer(&views),
                    Binding::Buffer(buffer),
                    Binding::Buffer(&samples),
                ];
                recorder.dispatch(rasterise, groups(*triangles), step.min(all - first_band), &bindings)?;
                recorder.submit()?;
            }
        }
        let bindings = [&views, &palettes, &samples, &pixels].map(Binding::Buffer);
        recorder.dispatch(
            shade,
            groups((largest.element_product() as u32).div_ceil(4)),
            shots.len() as u32,
            &bindings,
        )?;
        Ok(Drawn { pixels, samples, views: entries })
    }
}

fn entry(Shot { camera, look, background }: &Shot, extent: Vec3, first_pixel: i32) -> ViewEntry {
    let [right, down, ahead] = camera.rows().map(Into::into);
    ViewEntry {
        right,
        down,
        ahead,
        light: Vec3::from(look.sun).normalize_or(Vec3::Z).extend(look.ambient).into(),
        half_extent: (extent / 2.0).extend(0.0).into(),
        principal: camera.principal,
        size: UVec2::from(background.dimensions()).as_ivec2(),
        focal: camera.focal,
        first_sample: 4 * first_pixel,
        first_pixel,
        seed: look.seed,
        gloss: look.gloss,
        lines: look.lines,
        shadow: look.shadow,
        noise: look.noise,
        depth_map: look.is_depth_map.into(),
        ..Default::default()
    }
}

impl Drawn {
    /// Each picture's first pixel in `pixels`, and its size.
    pub fn places(&self) -> impl Iterator<Item = (i32, IVec2)> {
        self.views.iter().map(|view| (view.first_pixel, view.size))
    }

    pub fn download(&self, recorder: &mut Recorder) -> Result<Vec<RgbImage>> {
        recorder.download(&self.pixels, 3 * self.pixel_count())?.read(|bytes| {
            let image = |(first, size): (i32, IVec2)| {
                let mut image = RgbImage::new(size.x as u32, size.y as u32);
                let length = image.len();
                image.copy_from_slice(&bytes[3 * first as usize..][..length]);
                image
            };
            self.places().map(image).collect()
        })
    }

    /// For each shot, the points of the mesh that its pixels see, in the object frame.
    pub fn visible_points(&self, recorder: &mut Recorder, shots: &[Shot]) -> Result<Vec<Vec<Vec3>>> {
        let samples: Vec<u32> =
            recorder.download(&self.samples, 16 * self.pixel_count())?.read(bytemuck::pod_collect_to_vec)?;
        let points = |(view, Shot { camera, .. }): (&ViewEntry, &Shot)| {
            let pixels = (0..view.size.y).flat_map(|y| (0..view.size.x).map(move |x| IVec2::new(x, y)));
            let point = |at: IVec2| {
                let word = samples[(view.first_sample + 4 * at.y * view.size.x + 2 * at.x) as usize];
                let depth = (0.5 - (word >> 18) as f32 / NEARNESS_STEPS) * DEPTH_RANGE + camera.translation.z;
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
