//! The views that get a template each: azimuth bins at one or more elevations, less those that symmetry makes alike.

use fastrand::Rng;

use crate::geometry::{Period, Viewpoint, wrap_azimuth};

/// The height of an elevation bin in degrees, where there is only one.
const SINGLE_ROW: f32 = 20.0;
/// A short period gets this many bins, but none narrower than so many degrees.
const FEWEST_BINS: usize = 6;
const NARROWEST_BIN: f32 = 5.0;

#[derive(Clone, Debug)]
pub(crate) struct ViewGrid {
    pub mirror: bool,
    pub period: Period,
    /// Azimuth bins before the object looks the same again.
    bins: usize,
    /// Sorted.
    elevations: Vec<f32>,
}

impl ViewGrid {
    /// `views` counts bins in a full turn.
    pub fn new(views: usize, mut elevations: Vec<f32>, mirror: bool, period: Period) -> Self {
        elevations.sort_by(f32::total_cmp);
        elevations.dedup();
        let degrees = period.degrees().unwrap_or(360.0);
        let fewest = ((degrees / NARROWEST_BIN) as usize).min(FEWEST_BINS).min(views).max(1);
        let bins = ((views as f32 * degrees / 360.0).round() as usize).max(fewest);
        Self { mirror, period, bins, elevations }
    }

    /// In degrees.
    pub fn bin_width(&self) -> f32 {
        self.period.span() / self.bins as f32
    }

    pub fn has_rows(&self) -> bool {
        self.elevations.len() > 1
    }

    /// In degrees.
    pub fn row_height(&self) -> f32 {
        match self.elevations[..] {
            [lowest, .., highest] => (highest - lowest) / (self.elevations.len() - 1) as f32,
            _ => SINGLE_ROW,
        }
    }

    /// With mirroring, only those on one side.
    pub fn views(&self) -> Vec<Viewpoint> {
        let bins = 0..if self.mirror { self.bins / 2 + 1 } else { self.bins };
        self.elevations
            .iter()
            .flat_map(|&elevation| {
                bins.clone().map(move |bin| Viewpoint::new(bin as f32 * self.bin_width(), elevation))
            })
            .collect()
    }

    /// Anywhere in the view's bin. A tall bin reaches below the horizon no farther than a single row would, since few
    /// cameras are under the ground.
    pub fn jittered(&self, Viewpoint { azimuth, elevation }: Viewpoint, rng: &mut Rng) -> Viewpoint {
        let (above, is_lowest) = (self.row_height() / 2.0, self.elevations.first() == Some(&elevation));
        let below = if is_lowest { above.min(elevation.max(SINGLE_ROW / 2.0)) } else { above };
        let elevation = elevation - below + (below + above) * rng.f32();
        Viewpoint::new(wrap_azimuth(azimuth + self.bin_width() * (rng.f32() - 0.5)), elevation.clamp(-90.0, 90.0))
    }

    /// In bins. It is 0 where there is one row, or no label.
    pub fn row_distance(&self, row: f32, elevation: Option<f32>) -> f32 {
        elevation.filter(|_| self.has_rows()).map_or(0.0, |elevation| (elevation - row).abs() / self.row_height())
    }

    /// Whether `row` is the nearest one to the elevation. Without a label, every row is.
    pub fn is_nearest_row(&self, row: f32, elevation: Option<f32>) -> bool {
        self.elevations.iter().all(|&other| self.row_distance(other, elevation) >= self.row_distance(row, elevation))
    }
}
