//! What a model knows of a rigid object's surface: its mesh, and points that were sampled from renderings of it.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec2Swizzles, Vec3, Vec3Swizzles};
use serde::{Deserialize, Serialize};

use super::validate::{Checked, positive, sane, within};
use crate::geometry::MeshFrame;

/// The views lie on a square of this side, which is an octahedron's surface unfolded: about 5 degrees apart.
pub(crate) const VIEW_GRID: u32 = 40;
/// A view has so many points on its silhouette, then on edges inside it, and then on its surface. Any first few of a
/// kind are evenly spread.
pub(crate) const SILHOUETTE_POINTS: u32 = 128;
pub(crate) const INNER_POINTS: u32 = 64;
pub(crate) const SURFACE_POINTS: u32 = 128;
pub(crate) const VIEW_POINTS: u32 = SILHOUETTE_POINTS + INNER_POINTS + SURFACE_POINTS;
/// Steps of red, green and blue in the table of colours.
pub(crate) const COLOUR_STEPS: u32 = 32;
/// The measures of how well a pose explains a photo, as `verify.wgsl` lists them.
pub(crate) const CUES: usize = 20;
/// The renderings' camera is this many diagonals away.
pub(crate) const RENDERING_DISTANCE: f32 = 4.0;

/// `points.wgsl` reads it.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub(crate) struct ViewPoint {
    /// In the object frame, in steps of 2^-15.
    position: [i16; 3],
    /// Likewise. An edge's strength, which is 0 where there is none, or a surface's smoothness.
    weight: i16,
    /// In steps of 1/127. The normal of a surface, or an edge's across the line of sight, outwards on the silhouette.
    normal: [i8; 4],
    colour: [u8; 4],
}

/// A rigid object's surface.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Body {
    pub frame: MeshFrame,
    pub scoring: Scoring,
    /// In the object frame.
    pub vertices: Vec<[f32; 3]>,
    pub triangles: Vec<[u32; 3]>,
    /// `VIEW_POINTS` for each view.
    pub points: Vec<ViewPoint>,
    /// For each colour, how likely a pixel of it is the object's, from 0 to 255. Red runs fastest. It is 0 throughout for
    /// a mesh without colours.
    pub colours: Vec<u8>,
}

/// A refined pose's score is the bias and its weighted cues.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scoring {
    pub weights: [f32; CUES],
    /// For the score of the template that proposed it.
    pub template_weight: f32,
    /// For the logarithm of its size, up to some 80 pixels: small objects match by chance.
    pub size_weight: f32,
    pub bias: f32,
}

impl ViewPoint {
    pub fn new(position: Vec3, normal: Vec3, [r, g, b]: [u8; 3], weight: f32) -> Self {
        let fixed = |value: f32| (value * 32768.0).round() as i16;
        let normal = normal.extend(0.0).to_array().map(|value| (value * 127.0).round() as i8);
        Self { position: position.to_array().map(fixed), weight: fixed(weight), normal, colour: [r, g, b, 0] }
    }

    pub fn position(&self) -> Vec3 {
        Vec3::from(self.position.map(f32::from)) / 32768.0
    }

    pub fn normal(&self) -> Vec3 {
        Vec3::from_slice(&self.normal.map(f32::from)) / 127.0
    }
}

impl Body {
    /// From the object towards a view's camera.
    pub fn view_direction(view: u32) -> Vec3 {
        let flat = (glam::uvec2(view % VIEW_GRID, view / VIEW_GRID).as_vec2() + 0.5) * 2.0 / VIEW_GRID as f32 - 1.0;
        let height = 1.0 - flat.abs().element_sum();
        folded(flat, height).extend(height).normalize()
    }

    /// The view nearest to a direction. `points.wgsl` finds it likewise.
    pub fn nearest_view(direction: Vec3) -> u32 {
        let on_octahedron = direction / direction.abs().element_sum();
        let place = (folded(on_octahedron.xy(), direction.z) + 1.0) * VIEW_GRID as f32 / 2.0;
        let place = place.as_uvec2().min(glam::UVec2::splat(VIEW_GRID - 1));
        place.y * VIEW_GRID + place.x
    }

    pub fn silhouette(&self, view: u32) -> &[ViewPoint] {
        &self.points[(view * VIEW_POINTS) as usize..][..SILHOUETTE_POINTS as usize]
    }

    /// The standard deviation of a view's silhouette along its minor axis.
    pub fn width(&self, view: u32) -> f32 {
        let (first, second) = Self::view_direction(view).any_orthonormal_pair();
        let flat = |point: &ViewPoint| Vec2::new(first.dot(point.position()), second.dot(point.position()));
        let (places, count) = (self.silhouette(view).iter().map(flat), SILHOUETTE_POINTS as f32);
        let mean = places.clone().sum::<Vec2>() / count;
        let moments = places.map(|place| place - mean).map(|away| (away * away).extend(away.element_product()));
        let [xx, yy, xy] = (moments.sum::<Vec3>() / count).to_array();
        (xx.midpoint(yy) - xy.hypot((xx - yy) / 2.0)).max(0.0).sqrt()
    }

    pub(super) fn check(&self) -> Checked {
        let [points, colours] = [VIEW_GRID.pow(2) * VIEW_POINTS, COLOUR_STEPS.pow(3)].map(|count| count as usize);
        within("the number of points of its views", self.points.len(), points, points)?;
        within("the length of its table of colours", self.colours.len(), colours, colours)?;
        let last_vertex = self.triangles.as_flattened().iter().max().map_or(0, |&last| last as usize);
        within("the number of vertices", self.vertices.len(), last_vertex + 1, u32::MAX as usize)?;
        let Scoring { weights, template_weight, size_weight, bias } = self.scoring;
        sane(self.vertices.as_flattened().iter().copied().chain(weights).chain([template_weight, size_weight, bias]))?;
        let MeshFrame { rotation, centre, diagonal } = self.frame;
        sane(rotation.into_iter().flatten())?;
        positive([if centre.iter().all(|value| value.is_finite()) && diagonal.is_normal() {
            diagonal.signum()
        } else {
            0.0
        }])
    }
}

/// Between the octahedron's lower half and the corners of the square.
fn folded(flat: Vec2, height: f32) -> Vec2 {
    if height < 0.0 { (1.0 - flat.yx().abs()) * flat.signum() } else { flat }
}
