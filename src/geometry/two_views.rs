//! Robust fits to correspondences between two images.

use fastrand::Rng;
use glam::{Affine2, Mat2, Mat3, Vec2};
use nalgebra::{SMatrix, SVector};

/// A point in the first image and in the second.
pub(crate) type Correspondence = [Vec2; 2];

const SAMPLES: usize = 400;
const REFITS: usize = 3;

/// A fundamental matrix, for coordinates divided by `unit`.
#[derive(Clone, Copy)]
pub(crate) struct Epipolar {
    matrix: Mat3,
    unit: f32,
}

impl Epipolar {
    /// RANSAC over eight-point fits. `tolerance` is a Sampson distance in pixels.
    pub fn find(pairs: &[Correspondence], tolerance: f32) -> Option<Self> {
        let unit = pairs.as_flattened().iter().map(|point| point.abs().max_element()).fold(1.0, f32::max);
        let mut rng = Rng::with_seed(0);
        let inliers = |fit: Self| pairs.iter().filter(move |pair| fit.distance(pair) < tolerance);
        let mut best: Option<(usize, Self)> = None;
        for _ in (0..SAMPLES).filter(|_| pairs.len() >= 8) {
            let mut fit = Self::fit((0..8).map(|_| &pairs[rng.usize(..pairs.len())]), unit);
            for _ in 0..=REFITS {
                let count = inliers(fit).count();
                if best.is_some_and(|(most, _)| count <= most) {
                    break;
                }
                best = Some((count, fit));
                fit = Self::fit(inliers(fit), unit);
            }
        }
        best.map(|(_, fit)| fit)
    }

    /// The rank is left free: the fit only has to tell inliers.
    fn fit<'a>(pairs: impl Iterator<Item = &'a Correspondence>, unit: f32) -> Self {
        let mut normal = SMatrix::<f64, 9, 9>::zeros();
        for pair in pairs {
            let [a, b] = pair.map(|point| (point / unit).extend(1.0).as_dvec3());
            let row = SVector::<f64, 9>::from_fn(|index, _| a[index / 3] * b[index % 3]);
            normal += row * row.transpose();
        }
        let eigen = normal.symmetric_eigen();
        let least = eigen.eigenvectors.column(eigen.eigenvalues.imin());
        Self { matrix: Mat3::from_cols_array(&std::array::from_fn(|index| least[index] as f32)), unit }
    }

    /// Sampson's, in pixels.
    pub fn distance(&self, pair: &Correspondence) -> f32 {
        let [a, b] = pair.map(|point| (point / self.unit).extend(1.0));
        let (in_b, in_a) = (self.matrix * a, self.matrix.transpose() * b);
        self.unit * b.dot(in_b).abs() / (in_b.truncate().length_squared() + in_a.truncate().length_squared()).sqrt()
    }
}

/// The least-squares map from the first image to the second. `stiffness`, a squared length, draws it towards a shift.
pub(crate) fn fit_affine(pairs: &[Correspondence], stiffness: f32) -> Affine2 {
    let [from, to] = [0, 1].map(|side| pairs.iter().map(|pair| pair[side]).sum::<Vec2>() / pairs.len().max(1) as f32);
    let moment = |side: usize, centre: Vec2| -> Mat2 {
        pairs.iter().map(|pair| outer(pair[side] - centre, pair[0] - from)).sum::<Mat2>() + Mat2::IDENTITY * stiffness
    };
    let linear = moment(1, to) * moment(0, from).inverse();
    Affine2::from_mat2_translation(linear, to - linear * from)
}

/// `a bᵀ`.
pub(crate) fn outer(a: Vec2, b: Vec2) -> Mat2 {
    Mat2::from_cols(a * b.x, a * b.y)
}
