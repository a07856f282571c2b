//! The geometry of the pyramid.
//!
//! Level 0 has cells of 8 pixels on the image itself, and each further level is `2^(1/interval)` times coarser.
//! Negative levels have cells of 4 and then 2 pixels, so the image is never enlarged. Levels that are whole octaves
//! apart form a chain, whose images are made by repeated halving.

use glam::{IVec2, UVec2};

use crate::geometry::Area;
use crate::model::CELL_SIZE;

/// A set of chains, with a bit for each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Chains(u32);

impl Chains {
    pub const ALL: Self = Self(u32::MAX);
    pub const NONE: Self = Self(0);

    /// The one that a level belongs to.
    pub fn of(level: i32, interval: u32) -> Self {
        Self(1 << level.rem_euclid(interval as i32))
    }

    pub fn has(self, level: i32, interval: u32) -> bool {
        self.0 & Self::of(level, interval).0 != 0
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn others(self) -> Self {
        Self(!self.0)
    }
}

/// Names a resized image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ImageId {
    pub chain: i32,
    pub halvings: i32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Level {
    pub index: i32,
    pub image: ImageId,
    pub image_size: IVec2,
    /// Pixels of its own image on a cell's side.
    pub cell: i32,
    /// Cells across and down. The outermost ones have no features.
    pub grid: IVec2,
}

impl Level {
    pub fn feature_area(&self) -> Area {
        Area::new(IVec2::ONE, self.grid - 1)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pyramid {
    pub size: IVec2,
    pub interval: i32,
}

impl Pyramid {
    pub fn new(size: [u32; 2], interval: u32) -> Self {
        Self { size: UVec2::from(size).as_ivec2(), interval: interval as i32 }
    }

    /// Pixels of the original image on the side of a level's cell, nominally.
    pub fn cell_pixels(level: i32, interval: u32) -> f32 {
        (f64::from(CELL_SIZE) * (f64::from(level) / f64::from(interval)).exp2()) as f32
    }

    /// One past the coarsest level: the last with five cells on its shorter side, but at least a full octave.
    pub fn end_level(&self) -> i32 {
        let octaves = (f64::from(self.size.min_element().max(1)) / f64::from(5 * CELL_SIZE)).log2();
        (1 + (octaves * f64::from(self.interval)).floor() as i32).max(self.interval)
    }

    pub fn image_size(&self, image: ImageId) -> IVec2 {
        let scale = (-f64::from(image.chain) / f64::from(self.interval)).exp2();
        (0..image.halvings).fold((self.size.as_dvec2() * scale).round().as_ivec2(), |size, _| (size + 1) / 2)
    }

    pub fn level(&self, index: i32) -> Level {
        let octave = index.div_euclid(self.interval);
        let image = ImageId { chain: index.rem_euclid(self.interval), halvings: octave.max(0) };
        let (image_size, cell) = (self.image_size(image), CELL_SIZE as i32 >> (-octave).max(0));
        Level { index, image, image_size, cell, grid: (image_size + cell / 2) / cell }
    }
}
