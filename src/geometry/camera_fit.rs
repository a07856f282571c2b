//! Fits cameras to what a 3D model saw: its parts, its box and its viewpoint.
//!
//! A dozen noisy points fix no camera by themselves, so the fit is a maximum a posteriori one, under the model's
//! priors. Photos of one object share that object's departure from the model's mean shape. Where that is the same on
//! its left and right, it ties together even opposite views.

use glam::{Vec2, Vec3};
use nalgebra::{DMatrix, DVector, Rotation3, Vector3};
use serde::{Deserialize, Serialize};

use super::{BoundingBox, Camera, Intrinsics, Viewpoint};

/// What a unit of a camera's parameters does: to the object's place, in its diagonals, and to the log of its size.
const SHIFT_UNIT: f32 = 0.05;
const SIZE_UNIT: f32 = 0.1;
/// A camera stays outside the object, whose diagonal is 1.
const LEAST_DISTANCE: f32 = 0.6;
const ITERATIONS: usize = 12;

/// Standard deviations for fitting a camera to a detection.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PosePriors {
    /// Of the azimuth around the detector's estimate, in degrees.
    pub azimuth: f32,
    /// Of the elevation, likewise.
    pub elevation: f32,
    /// Of the camera's roll around 0, in degrees.
    pub roll: f32,
    /// Of a part's centre in the image, as a share of a part's size.
    pub part: f32,
    /// Of a box's edge, likewise.
    pub edge: f32,
    /// Of the log of the focal length, around the image's longer side.
    pub focal: f32,
    /// Of the difference in that log between two photos of one size.
    pub focal_change: f32,
    /// Of the difference in the camera's height between such photos, in object diagonals. `None` leaves it free.
    pub height_change: Option<f32>,
    /// Of the logs of an object's width and height, relative to the mean shape.
    pub stretch: f32,
    /// Of a part's place on an object, in diagonals.
    pub shape: f32,
    /// Whether an object's left and right parts depart from the mean shape alike.
    pub mirror: bool,
}

impl Default for PosePriors {
    /// For upright photos of a class of which nothing more is known.
    fn default() -> Self {
        Self {
            azimuth: 6.0,
            elevation: 4.0,
            roll: 2.5,
            part: 0.05,
            edge: 0.3,
            focal: 0.25,
            focal_change: 0.0625,
            height_change: None,
            stretch: 0.08,
            shape: 0.02,
            mirror: false,
        }
    }
}

/// One detection.
pub(crate) struct Sighting {
    pub image_size: Vec2,
    pub bounding_box: BoundingBox,
    pub viewpoint: Viewpoint,
    /// Each part's place in the object frame, and its centre in the image.
    pub parts: Vec<(Vec3, Vec2)>,
    /// In pixels.
    pub part_size: f32,
}

pub(crate) struct CameraFit {
    /// One for each sighting.
    pub cameras: Vec<Camera>,
    /// The object's size relative to the mean shape.
    pub stretch: Vec3,
}

/// `outline` is the mean shape's. All sightings must be of one object.
pub(crate) fn fit_cameras(outline: &[[f32; 3]], priors: &PosePriors, sightings: &[Sighting]) -> CameraFit {
    let outline: Vec<Vec3> = outline.iter().copied().map(Vec3::from).collect();
    let scale = |sighting: &Sighting| {
        let unit = Camera::orbit(sighting.viewpoint, Camera::USUAL_DISTANCE).bounds(outline.iter().copied());
        (sighting.bounding_box.longer_side() / unit.longer_side().max(1e-3)).max(1.0)
    };
    let scales = sightings.iter().map(scale).collect();
    let mut problem = Problem { outline, priors, sightings, scales, movable: Vec::new() };
    // With one photo, a part's own freedom would only add to its noise.
    for &(place, _) in sightings.iter().flat_map(|sighting| &sighting.parts).filter(|_| sightings.len() > 1) {
        let place = problem.folded(place);
        problem.movable.extend((!problem.movable.contains(&place)).then_some(place));
    }
    let count = size_of::<CameraParameters>() / 4 * sightings.len() + 2 + 3 * problem.movable.len();
    let best = minimise(count, |numbers| problem.residuals(&Parameters::split(numbers, sightings.len())));
    problem.fit(&Parameters::split(best.as_slice(), sightings.len()))
}

/// All start at 0, and count in units of their standard deviation.
struct Parameters<'a> {
    cameras: &'a [CameraParameters],
    /// Of the width and the height.
    stretch: Vec2,
    /// One for each movable part.
    shifts: &'a [Vec3],
}

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct CameraParameters {
    azimuth: f32,
    elevation: f32,
    focal: f32,
    roll: f32,
    shift: Vec2,
    size: f32,
}

impl<'a> Parameters<'a> {
    fn split(numbers: &'a [f32], cameras: usize) -> Self {
        let (own, shared) = numbers.split_at(size_of::<CameraParameters>() / 4 * cameras);
        let (stretch, shifts) = (Vec2::from_slice(shared), bytemuck::cast_slice(&shared[2..]));
        Self { cameras: bytemuck::cast_slice(own), stretch, shifts }
    }
}

struct Problem<'a> {
    outline: Vec<Vec3>,
    priors: &'a PosePriors,
    sightings: &'a [Sighting],
    /// First guesses of the pixels in an object diagonal.
    scales: Vec<f32>,
    /// Places of parts, folded.
    movable: Vec<Vec3>,
}

impl Problem<'_> {
    /// Left and right parts that move alike get one place.
    fn folded(&self, place: Vec3) -> Vec3 {
        if self.priors.mirror { place.with_x(place.x.abs()) } else { place }
    }

    fn camera(&self, own: &CameraParameters, sighting: &Sighting, scale: f32) -> Camera {
        let (priors, Viewpoint { azimuth, elevation }) = (self.priors, sighting.viewpoint);
        let focal = sighting.image_size.max_element() * (priors.focal * own.focal).exp();
        let intrinsics = Intrinsics::square(focal, sighting.image_size / 2.0);
        let centre = Vec2::from(sighting.bounding_box.centre()) + own.shift * SHIFT_UNIT * scale;
        let ray = intrinsics.ray(&centre.to_array().into());
        let distance = (focal * ray.norm() / (scale * (SIZE_UNIT * own.size).exp())).max(LEAST_DISTANCE);
        // Unlike an arc cosine, this keeps its precision for rays near the axis.
        let towards_ray = nalgebra::Quaternion::from_parts(ray.norm() + 1.0, Vector3::z().cross(&ray));
        let turn = nalgebra::UnitQuaternion::new_normalize(towards_ray).to_rotation_matrix()
            * Rotation3::from_axis_angle(&Vector3::z_axis(), (priors.roll * own.roll).to_radians());
        let view = Viewpoint::new(azimuth + priors.azimuth * own.azimuth, elevation + priors.elevation * own.elevation);
        Camera { intrinsics, ..Camera::orbit(view, distance).turned(turn) }
    }

    fn fit(&self, Parameters { cameras, stretch, .. }: &Parameters) -> CameraFit {
        let views = cameras.iter().zip(self.sightings).zip(&self.scales);
        CameraFit {
            cameras: views.map(|((own, sighting), &scale)| self.camera(own, sighting, scale)).collect(),
            stretch: (Vec3::new(stretch.x, 0.0, stretch.y) * self.priors.stretch).exp(),
        }
    }

    fn part_shift(&self, place: Vec3, shifts: &[Vec3]) -> Vec3 {
        let index = self.movable.iter().position(|movable| *movable == self.folded(place));
        let side = if self.priors.mirror { f32::from(place.x > 0.0) - f32::from(place.x < 0.0) } else { 1.0 };
        index.map_or(Vec3::ZERO, |index| shifts[index] * Vec3::ONE.with_x(side) * self.priors.shape)
    }

    fn residuals(&self, parameters: &Parameters) -> Vec<f32> {
        let (CameraFit { cameras, stretch }, priors) = (self.fit(parameters), self.priors);
        let mut residuals = [&parameters.stretch.to_array(), bytemuck::cast_slice(parameters.shifts)].concat();
        for ((camera, sighting), own) in cameras.iter().zip(self.sightings).zip(parameters.cameras) {
            residuals.extend([own.azimuth, own.elevation, own.focal]);
            // In an upright photo the image's x axis is level.
            residuals.push(robust(camera.rotation().row(0).z / priors.roll.to_radians()));
            for &(place, centre) in &sighting.parts {
                let projected = camera.project(place * stretch + self.part_shift(place, parameters.shifts));
                residuals.extend(((projected - centre) / (priors.part * sighting.part_size)).to_array().map(robust));
            }
            let projected: [f32; 4] = camera.bounds(self.outline.iter().map(|point| point * stretch)).into();
            let (seen, frame): ([f32; 4], _) = (sighting.bounding_box.into(), [Vec2::ZERO, sighting.image_size]);
            // An edge on the image's border says nothing about the object.
            let edges = (0..4).filter(|&edge| (seen[edge] - frame[edge / 2][edge % 2]).abs() > 1.0);
            residuals
                .extend(edges.map(|edge| robust((projected[edge] - seen[edge]) / (priors.edge * sighting.part_size))));
        }
        // Photos of one size are probably from one camera.
        for other in
            (1..cameras.len()).filter(|&other| self.sightings[other].image_size == self.sightings[0].image_size)
        {
            let zoom = priors.focal * (parameters.cameras[other].focal - parameters.cameras[0].focal);
            let rise = cameras[other].position().z - cameras[0].position().z;
            residuals.push(robust(zoom / priors.focal_change));
            residuals.extend(priors.height_change.map(|deviation| robust(rise / deviation)));
        }
        residuals
    }
}

/// Its square is the Cauchy loss with 4 degrees of freedom, so a gross error has little pull.
fn robust(residual: f32) -> f32 {
    (4.0 * (residual * residual / 4.0).ln_1p()).sqrt().copysign(residual)
}

/// Levenberg-Marquardt from zero, with numerical derivatives.
fn minimise(count: usize, residuals: impl Fn(&[f32]) -> Vec<f32>) -> DVector<f32> {
    const STEP: f32 = 0.02;
    let evaluate = |parameters: &DVector<f32>| DVector::from_vec(residuals(parameters.as_slice()));
    let (mut parameters, mut damping) = (DVector::zeros(count), 0.3);
    let mut errors = evaluate(&parameters);
    for _ in 0..ITERATIONS {
        let slope = |index: usize| {
            let mut moved = parameters.clone();
            moved[index] += STEP;
            (evaluate(&moved) - &errors) / STEP
        };
        let jacobian = DMatrix::from_columns(&(0..count).map(slope).collect::<Vec<_>>());
        let Some(normal) = (jacobian.tr_mul(&jacobian) + DMatrix::identity(count, count) * damping).cholesky() else {
            break;
        };
        let trial = &parameters - normal.solve(&jacobian.tr_mul(&errors));
        let trial_errors = evaluate(&trial);
        let gain = errors.norm_squared() - trial_errors.norm_squared();
        if gain > 0.0 {
            (parameters, errors) = (trial, trial_errors);
        }
        if gain.abs() < 1e-3 {
            break;
        }
        damping *= if gain > 0.0 { 0.5 } else { 8.0 };
    }
    parameters
}
