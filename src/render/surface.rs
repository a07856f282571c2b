//! Renderings that tell each sample's place, normal and colour, to be lit or measured later.

use glam::{UVec2, Vec2, Vec3};
use image::RgbImage;
use rayon::prelude::*;

use super::GpuMesh;
use super::passes::TRIANGLE_BITS;
use crate::Result;
use crate::data::{Mesh, colour_at};
use crate::geometry::Camera;
use crate::gpu::Recorder;

/// Pixels that are rendered together.
const BATCH_PIXELS: u32 = 1 << 20;
/// The colour of a mesh that has none.
const GREY: Vec3 = Vec3::splat(128.0);

/// What a sample sees, in the camera's frame.
#[derive(Clone, Copy)]
pub(crate) struct Fragment {
    pub position: Vec3,
    /// Facing the camera.
    pub normal: Vec3,
    /// sRGB, up to 255.
    pub colour: Vec3,
}

/// A square rendering, with two samples on a pixel's side.
pub(crate) struct SurfaceMap {
    /// In samples.
    pub side: usize,
    pub fragments: Vec<Option<Fragment>>,
}

pub(crate) struct SurfaceRenderer {
    /// Simplified until a sample can name its triangle.
    pub mesh: Mesh,
    pub textures: Vec<RgbImage>,
    /// Why it is rendered grey.
    pub colourless: Option<String>,
    loaded: GpuMesh,
}

impl SurfaceRenderer {
    pub fn new(recorder: &mut Recorder, mesh: &Mesh) -> Result<Self> {
        let (mesh, textures) = (mesh.simplified(1 << TRIANGLE_BITS), mesh.paint.usable_textures());
        let mesh = if textures.is_ok() { mesh } else { mesh.without_colours() };
        let colourless = textures.as_ref().err().cloned();
        Ok(Self {
            loaded: GpuMesh::numbered(recorder, &mesh)?,
            textures: textures.unwrap_or_default(),
            colourless,
            mesh,
        })
    }

    pub fn has_colours(&self) -> bool {
        self.colourless.is_none()
    }

    /// What `read` makes of each camera's number and its rendering of `side` pixels.
    pub fn render<T: Send>(
        &self,
        recorder: &mut Recorder,
        cameras: &[Camera],
        side: u32,
        read: impl Fn(usize, SurfaceMap) -> T + Sync,
    ) -> Result<Vec<T>> {
        let room = BATCH_PIXELS.min((recorder.gpu.tuning.buffer_bytes / 16) as u32);
        let mut results = Vec::with_capacity(cameras.len());
        for batch in cameras.chunks((room / side.pow(2)).max(1) as usize) {
            let (words, done) = (self.loaded.samples(recorder, batch, UVec2::splat(side))?, results.len());
            let maps =
                words.par_chunks(4 * side.pow(2) as usize).zip(batch).map(|(words, camera)| self.map(words, camera));
            results.par_extend(maps.enumerate().map(|(index, map)| read(done + index, map)));
        }
        Ok(results)
    }

    fn map(&self, words: &[u32], camera: &Camera) -> SurfaceMap {
        let (side, rotation, translation) = (words.len().isqrt(), camera.rotation(), camera.translation());
        let fragment = |(index, &word): (usize, &u32)| {
            let triangle = (word & ((1 << TRIANGLE_BITS) - 1)) as usize;
            let [a, b, c] =
                self.mesh.triangles.get(triangle).filter(|_| word != 0)?.map(|corner| rotation * corner + translation);
            let pixel = (Vec2::new((index % side) as f32, (index / side) as f32) + 0.5) / 2.0;
            let ray = Vec3::from_array(camera.intrinsics.ray(&pixel.to_array().into()).into());
            let position = ray * (super::passes::depth_of(word) + translation.z);
            let perpendicular = (b - a).cross(c - a);
            let share = |from: Vec3, to: Vec3| {
                (from - position).cross(to - position).dot(perpendicular).max(0.0) + f32::MIN_POSITIVE
            };
            let colour = self.mesh.paint.corners.get(triangle).map_or(GREY, |corners| {
                let shares = Vec3::new(share(b, c), share(c, a), share(a, b));
                colour_at(corners, shares / shares.element_sum(), &self.textures)
            });
            Some(Fragment {
                position,
                normal: perpendicular.normalize_or(Vec3::Z) * -perpendicular.dot(ray).signum(),
                colour,
            })
        };
        SurfaceMap { side, fragments: words.iter().enumerate().map(fragment).collect() }
    }
}

impl SurfaceMap {
    /// Nothing lies past the edge.
    pub fn at(&self, place: glam::IVec2) -> Option<&Fragment> {
        let [x, y] = place.to_array().map(|value| value as usize);
        self.fragments
            .get(y.wrapping_mul(self.side).wrapping_add(x))
            .filter(|_| x < self.side && y < self.side)?
            .as_ref()
    }

    /// The places of the samples that see the mesh.
    pub fn covered(&self) -> impl Iterator<Item = glam::IVec2> {
        let indices = (0..self.fragments.len()).filter(|&index| self.fragments[index].is_some());
        indices.map(|index| glam::IVec2::new((index % self.side) as i32, (index / self.side) as i32))
    }
}
