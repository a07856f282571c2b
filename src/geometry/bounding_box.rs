//! Boxes in continuous pixel coordinates.

use glam::{Affine2, Vec2};
use serde::{Deserialize, Serialize};

/// A box in pixels of the upright image. The image's top left corner is (0, 0) and the width is `x2 - x1`.
/// It is serialised as `[x1, y1, x2, y2]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "[f32; 4]", into = "[f32; 4]")]
pub struct BoundingBox {
    /// The left edge.
    pub x1: f32,
    /// The top edge.
    pub y1: f32,
    /// The right edge.
    pub x2: f32,
    /// The bottom edge.
    pub y2: f32,
}

impl BoundingBox {
    /// A box from its edges.
    pub fn new(x1: f32, y1: f32, x2: f32, y2: f32) -> Self {
        Self { x1, y1, x2, y2 }
    }

    /// The box of a whole image of `[width, height]` pixels.
    pub fn of_image([width, height]: [u32; 2]) -> Self {
        Self::new(0.0, 0.0, width as f32, height as f32)
    }

    /// `x2 - x1`.
    pub fn width(&self) -> f32 {
        self.x2 - self.x1
    }

    /// `y2 - y1`.
    pub fn height(&self) -> f32 {
        self.y2 - self.y1
    }

    /// The larger of width and height.
    pub fn longer_side(&self) -> f32 {
        self.width().max(self.height())
    }

    /// The area, which is 0 for a box whose edges have crossed.
    pub fn area(&self) -> f32 {
        self.width().max(0.0) * self.height().max(0.0)
    }

    /// The centre, as `[x, y]`.
    pub fn centre(&self) -> [f32; 2] {
        [(self.x1 + self.x2) / 2.0, (self.y1 + self.y2) / 2.0]
    }

    pub(crate) fn around(centre: Vec2, size: Vec2) -> Self {
        let (low, high) = (centre - size / 2.0, centre + size / 2.0);
        Self::new(low.x, low.y, high.x, high.y)
    }

    pub(crate) fn enclosing(points: impl Iterator<Item = Vec2>) -> Self {
        let (low, high) = points.fold((Vec2::MAX, Vec2::MIN), |(low, high), point| (low.min(point), high.max(point)));
        Self::new(low.x, low.y, high.x, high.y)
    }

    /// The top left one.
    pub(crate) fn corner(&self) -> Vec2 {
        Vec2::new(self.x1, self.y1)
    }

    /// The top left one, and the bottom right one.
    pub(crate) fn corners(&self) -> [Vec2; 2] {
        [self.corner(), Vec2::new(self.x2, self.y2)]
    }

    /// The upright box around this one, once it is turned about its centre.
    pub(crate) fn rotated(&self, degrees: f32) -> Self {
        if degrees == 0.0 {
            return *self;
        }
        let turn = glam::DMat2::from_angle(f64::from(degrees).to_radians()).abs();
        Self::around(self.centre().into(), (turn * self.size().abs().as_dvec2()).as_vec2())
    }

    /// With its surroundings, so that it takes this share of each side.
    pub(crate) fn in_context(&self, share: f32) -> Self {
        Self::around(self.centre().into(), self.size() / share)
    }

    pub(crate) fn size(&self) -> Vec2 {
        Vec2::new(self.width(), self.height())
    }

    pub(crate) fn contains(&self, point: Vec2) -> bool {
        (self.x1..=self.x2).contains(&point.x) && (self.y1..=self.y2).contains(&point.y)
    }

    /// The stretch and shift that take this box to the other.
    pub(crate) fn onto(&self, other: &Self) -> Affine2 {
        let scale = other.size() / self.size();
        Affine2::from_scale_angle_translation(scale, 0.0, other.corner() - self.corner() * scale)
    }

    /// The part that lies in both boxes.
    pub fn intersection(&self, other: &Self) -> Self {
        Self::new(self.x1.max(other.x1), self.y1.max(other.y1), self.x2.min(other.x2), self.y2.min(other.y2))
    }

    /// Intersection over union.
    pub fn iou(&self, other: &Self) -> f32 {
        let common = self.intersection(other).area();
        if common > 0.0 { common / (self.area() + other.area() - common) } else { 0.0 }
    }

    /// The share of this box that lies in the other.
    pub(crate) fn share_in(&self, other: &Self) -> f32 {
        let common = self.intersection(other).area();
        if common > 0.0 { common / self.area() } else { 0.0 }
    }

    /// The box with its coordinates multiplied by `[x, y]`.
    pub fn scaled(&self, [x, y]: [f32; 2]) -> Self {
        Self::new(self.x1 * x, self.y1 * y, self.x2 * x, self.y2 * y)
    }

    /// The box moved by `[x, y]`.
    pub fn shifted(&self, [x, y]: [f32; 2]) -> Self {
        Self::new(self.x1 + x, self.y1 + y, self.x2 + x, self.y2 + y)
    }

    /// The box with `[x, y]` added on each side.
    pub fn grown(&self, [x, y]: [f32; 2]) -> Self {
        Self::new(self.x1 - x, self.y1 - y, self.x2 + x, self.y2 + y)
    }
}

impl From<[f32; 4]> for BoundingBox {
    fn from([x1, y1, x2, y2]: [f32; 4]) -> Self {
        Self { x1, y1, x2, y2 }
    }
}

impl From<BoundingBox> for [f32; 4] {
    fn from(b: BoundingBox) -> Self {
        [b.x1, b.y1, b.x2, b.y2]
    }
}
