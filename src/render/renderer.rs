//! Single pictures of a mesh.

use glam::{UVec2, Vec2, Vec3};
use image::{Rgb, RgbImage};

use super::{GpuMesh, Look, Shot, Style};
use crate::data::Mesh;
use crate::geometry::{BoundingBox, Camera, Viewpoint};
use crate::gpu::{Gpu, Recorder};
use crate::{Error, Result};

/// The most pixels on a picture's side.
const MAX_SIDE: u32 = 8192;
/// The share of a picture that `render` fills.
const FILL: f32 = 0.85;

/// Where the camera stands. It looks at the object's centre.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct View {
    /// In degrees: 0 sees the front, and 90 has it pointing to image left.
    pub azimuth: f32,
    /// In degrees, positive looking down.
    pub elevation: f32,
    /// In diagonals of the object. Nearer gives stronger perspective.
    pub distance: f32,
}

impl View {
    /// The default of `distance`.
    pub const DISTANCE: f32 = Camera::USUAL_DISTANCE;

    /// A view from the default distance.
    pub fn new(azimuth: f32, elevation: f32) -> Self {
        Self { azimuth, elevation, distance: Self::DISTANCE }
    }

    /// Checks that the numbers make sense.
    pub fn validate(&self) -> Result<()> {
        if self.azimuth.is_finite() && self.elevation.abs() <= 90.0 && (0.6..=1000.0).contains(&self.distance) {
            return Ok(());
        }
        Err(Error::InvalidSetting(
            "a view needs an azimuth, an elevation from -90 to 90 and a distance from 0.6 to 1000".into(),
        ))
    }
}

/// Where a mesh was drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Placed {
    /// Its box.
    pub bounding_box: BoundingBox,
    /// The camera matrix, row by row: from `[X, Y, Z, 1]` in the object frame to homogeneous pixels.
    pub projection: [[f32; 4]; 3],
}

/// Draws one mesh, which it keeps on the GPU.
pub struct Renderer {
    mesh: GpuMesh,
    outline: Vec<Vec3>,
    recorder: Recorder,
}

impl Renderer {
    /// Uploads the mesh.
    pub fn new(gpu: &Gpu, mesh: &Mesh) -> Result<Self> {
        let (outline, mut recorder) = (mesh.outline.clone(), Recorder::new(gpu));
        Ok(Self { mesh: GpuMesh::new(&mut recorder, mesh)?, outline, recorder })
    }

    /// A picture of `[width, height]` pixels that the mesh nearly fills.
    pub fn render(&mut self, view: &View, style: Style, size: [u32; 2]) -> Result<RgbImage> {
        self.check_size(size)?;
        let mut image = RgbImage::from_pixel(size[0], size[1], Rgb([if style == Style::Depth { 0 } else { 255 }; 3]));
        let margin = UVec2::from(size).as_vec2() * (FILL - 1.0) / 2.0;
        self.render_onto(&mut image, view, &style.into(), BoundingBox::of_image(size).grown(margin.into()))?;
        Ok(image)
    }

    /// Draws the mesh over an image, as large as fits in `place`.
    pub fn render_onto(
        &mut self,
        image: &mut RgbImage,
        view: &View,
        look: &Look,
        place: BoundingBox,
    ) -> Result<Placed> {
        view.validate()?;
        self.check_size(image.dimensions().into())?;
        let camera = Camera::orbit(Viewpoint::new(view.azimuth, view.elevation), view.distance);
        let bounds = camera.bounds(self.outline.iter().copied());
        let scale = (place.width() / bounds.width()).min(place.height() / bounds.height());
        if !(scale > 0.0 && scale < 1e6) {
            return Err(Error::InvalidSetting("the place for the mesh has no usable size".into()));
        }
        let shift = Vec2::from(place.centre()) - Vec2::from(bounds.centre()) * scale;
        let camera = camera.zoomed(scale, shift);
        let shot = Shot { camera, look: look.clone(), background: image.clone() };
        let drawn = self.mesh.draw(&mut self.recorder, &[shot])?;
        *image = drawn.download(&mut self.recorder)?.swap_remove(0);
        Ok(Placed { bounding_box: bounds.scaled([scale; 2]).shifted(shift.into()), projection: camera.matrix() })
    }

    fn check_size(&self, [width, height]: [u32; 2]) -> Result<()> {
        if width == 0 || height == 0 {
            return Err(Error::InvalidSetting("a picture needs at least one pixel".into()));
        }
        Error::check_limit("pixels on a rendering's side", width.max(height).into(), MAX_SIDE.into())?;
        Error::check_limit(
            "pixels in a rendering",
            u64::from(width * height),
            self.recorder.gpu.tuning.buffer_bytes / 16,
        )
    }
}
