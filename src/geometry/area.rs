//! Rectangles of whole pixels or cells.

use glam::IVec2;

/// The positions from `min` up to, but without, `max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Area {
    pub min: IVec2,
    pub max: IVec2,
}

impl Area {
    /// Larger than any image, yet safe to double and to offset.
    pub const EVERYWHERE: Self = Self { min: IVec2::splat(-(1 << 24)), max: IVec2::splat(1 << 24) };
    pub const NOWHERE: Self = Self { min: IVec2::ZERO, max: IVec2::ZERO };

    pub fn new(min: IVec2, max: IVec2) -> Self {
        Self { min, max }
    }

    pub fn size(self) -> IVec2 {
        (self.max - self.min).max(IVec2::ZERO)
    }

    pub fn count(self) -> u64 {
        self.size().as_u64vec2().element_product()
    }

    /// Row by row.
    pub fn positions(self) -> impl Iterator<Item = IVec2> {
        (self.min.y..self.max.y).flat_map(move |y| (self.min.x..self.max.x).map(move |x| IVec2::new(x, y)))
    }

    /// The place of one of its positions among `positions`.
    pub fn index(self, at: IVec2) -> usize {
        ((at.y - self.min.y) * self.size().x + at.x - self.min.x) as usize
    }

    /// The area must not be empty.
    #[cfg(feature = "dense")]
    pub fn random_position(self, rng: &mut fastrand::Rng) -> IVec2 {
        [0, 1].map(|axis| rng.i32(self.min[axis]..self.max[axis])).into()
    }

    pub fn is_empty(self) -> bool {
        self.count() == 0
    }

    pub fn intersection(self, other: Self) -> Self {
        Self::new(self.min.max(other.min), self.max.min(other.max))
    }

    /// The smallest area that holds both.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.min.min(other.min), self.max.max(other.max))
    }

    pub fn grown(self, margin: i32) -> Self {
        Self::new(self.min - margin, self.max + margin)
    }
}
