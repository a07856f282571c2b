//! Azimuths of an object that looks the same after a part of a turn.

use super::{azimuth_distance, mean_azimuth, wrap_azimuth};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Period {
    /// How often the object looks the same in a full turn. It is 0 for a round one.
    pub order: u32,
}

impl Period {
    /// In degrees: `None` for a full turn, and 0 for a round object.
    pub fn new(degrees: Option<f32>) -> Self {
        let order = |degrees: f32| if degrees > 0.0 { ((360.0 / degrees).round() as u32).max(1) } else { 0 };
        Self { order: degrees.map_or(1, order) }
    }

    /// The inverse of `new`.
    pub fn degrees(self) -> Option<f32> {
        (self.order != 1).then(|| if self.order > 0 { self.span() } else { 0.0 })
    }

    /// The degrees that hold every view once. A round object has one view, which spans them all.
    pub fn span(self) -> f32 {
        self.folded(360.0)
    }

    /// Stretches one period to a full turn.
    fn unfolded(self, degrees: f32) -> f32 {
        degrees * self.order as f32
    }

    fn folded(self, degrees: f32) -> f32 {
        degrees / self.order.max(1) as f32
    }

    /// From `a` to the nearest azimuth that looks like `b`.
    pub fn distance(self, a: f32, b: f32) -> f32 {
        self.folded(azimuth_distance(self.unfolded(a), self.unfolded(b)))
    }

    /// The azimuth nearest to `other` that looks like `azimuth`.
    pub fn nearest(self, azimuth: f32, other: f32) -> f32 {
        match self.order {
            0 => other,
            1 => azimuth,
            _ => wrap_azimuth(azimuth + ((other - azimuth) / self.span()).round() * self.span()),
        }
    }

    /// The circular mean of `(azimuth, weight)` pairs over one period, or `None` where they cancel.
    pub fn mean(self, weighted: impl Iterator<Item = (f32, f32)>) -> Option<f32> {
        Some(self.folded(mean_azimuth(weighted.map(|(azimuth, weight)| (self.unfolded(azimuth), weight)))?))
    }
}
