//! Fits cameras to what a 3D model saw: its parts, its box and its viewpoint.
//!
//! A dozen noisy points fix no camera by themselves, so the fit is a maximum a posteriori one. It also knows that photos
//! are roughly upright and taken with ordinary lenses. Photos of one object share that object's departure from the
//! model's mean shape, which is the same on its left and right: this ties together even opposite views.

use glam::{Quat, Vec2, Vec3};
use nalgebra::{DMatrix, DVector};

use super::{BoundingBox, Camera};

/// Standard deviations. Of angles, in degrees:
const ELEVATION_SPREAD: f32 = 4.0;
const ROLL_SPREAD: f32 = 2.5;
/// Of a part's centre and of a box's edge, as shares of a part's size:
const PART_SPREAD: f32 = 0.05;
const EDGE_SPREAD: f32 = 0.3;
/// Of logarithms: the focal length around the image's longer side, and the object's width and height.
const FOCAL_SPREAD: f32 = 0.25;
const STRETCH_SPREAD: f32 = 0.08;
/// Of lengths in object diagonals: a part's place, and the difference between two cameras' heights.
const SHAPE_SPREAD: f32 = 0.02;
const HEIGHT_SPREAD: f32 = 0.05;

const CAMERA_PARAMETERS: usize = 7;
const ITERATIONS: usize = 12;

/// One detection.
pub(crate) struct Sighting {
    pub image_size: Vec2,
    pub bounding_box: BoundingBox,
    pub azimuth: f32,
    /// Its standard deviation, in degrees.
    pub azimuth_spread: f32,
    pub elevation: f32,
    /// Each part's place in the object frame, and its centre in the image.
    pub parts: Vec<(Vec3, Vec2)>,
    /// In pixels.
    pub part_size: f32,
}

pub(crate) struct Pose {
    /// One for each sighting.
    pub cameras: Vec<Camera>,
    /// The object's size relative to the mean shape.
    pub stretch: Vec3,
}

/// `outline` is the mean shape's. All sightings must be of one object.
pub(crate) fn fit_pose(outline: &[[f32; 3]], sightings: &[Sighting]) -> Pose {
    let outline: Vec<Vec3> = outline.iter().copied().map(Vec3::from).collect();
    let scale = |sighting: &Sighting| {
        let unit = Camera::orbit(sighting.azimuth, sighting.elevation, 2.0).bounds(outline.iter().copied());
        (sighting.bounding_box.longer_side() / unit.longer_side().max(1e-3)).max(1.0)
    };
    // With one photo, a part's own freedom would only add to its noise.
    let mut movable: Vec<Vec3> = Vec::new();
    for (place, _) in sightings.iter().flat_map(|sighting| &sighting.parts).filter(|_| sightings.len() > 1) {
        movable.extend(Some(place.with_x(place.x.abs())).filter(|place| !movable.contains(place)));
    }
    let problem = Problem { scales: sightings.iter().map(scale).collect(), outline, sightings, movable };
    let parameters =
        minimise(CAMERA_PARAMETERS * sightings.len() + 2 + 3 * problem.movable.len(), |p| problem.residuals(p));
    problem.pose(parameters.as_slice())
}

/// Parameters are each camera's, the stretch's, and then the movable parts'. All start at 0, in units of their spread.
struct Problem<'a> {
    outline: Vec<Vec3>,
    sightings: &'a [Sighting],
    /// First guesses of the pixels in an object diagonal.
    scales: Vec<f32>,
    /// Places of parts, folded onto positive x.
    movable: Vec<Vec3>,
}

impl Problem<'_> {
    fn pose(&self, parameters: &[f32]) -> Pose {
        let (own, shared) = parameters.split_at(CAMERA_PARAMETERS * self.sightings.len());
        let views = own.as_chunks::<CAMERA_PARAMETERS>().0.iter().zip(self.sightings).zip(&self.scales);
        let cameras = views.map(|((&[azimuth, elevation, focal, roll, x, y, size], sighting), scale)| {
            let focal = sighting.image_size.max_element() * (FOCAL_SPREAD * focal).exp();
            let principal = sighting.image_size / 2.0;
            let centre = Vec2::from(sighting.bounding_box.centre()) + Vec2::new(x, y) * 0.05 * scale;
            let ray = ((centre - principal) / focal).extend(1.0);
            let distance = (focal * ray.length() / (scale * (0.1 * size).exp())).max(0.6);
            let turn = Quat::from_rotation_arc(Vec3::Z, ray.normalize())
                * Quat::from_rotation_z((ROLL_SPREAD * roll).to_radians());
            let (azimuth, elevation) = (
                sighting.azimuth + sighting.azimuth_spread * azimuth,
                sighting.elevation + ELEVATION_SPREAD * elevation,
            );
            Camera { focal, principal, ..Camera::orbit(azimuth, elevation, distance).turned(turn) }
        });
        Pose { cameras: cameras.collect(), stretch: (Vec3::new(shared[0], 0.0, shared[1]) * STRETCH_SPREAD).exp() }
    }

    fn residuals(&self, parameters: &[f32]) -> Vec<f32> {
        let Pose { cameras, stretch } = self.pose(parameters);
        let (own, shared) = parameters.split_at(CAMERA_PARAMETERS * cameras.len());
        let (own, shifts) = (own.as_chunks::<CAMERA_PARAMETERS>().0, shared[2..].as_chunks::<3>().0);
        let mut residuals = shared.to_vec();
        for ((camera, sighting), own) in cameras.iter().zip(self.sightings).zip(own) {
            residuals.extend(&own[..3]);
            // In an upright photo the image's x axis is level.
            residuals.push(robust(camera.rotation.row(0).z / ROLL_SPREAD.to_radians()));
            for &(place, centre) in &sighting.parts {
                let index = self.movable.iter().position(|movable| *movable == place.with_x(place.x.abs()));
                let side = Vec3::new(if place.x == 0.0 { 0.0 } else { place.x.signum() }, 1.0, 1.0);
                let shift = index.map_or(Vec3::ZERO, |index| Vec3::from(shifts[index]) * side * SHAPE_SPREAD);
                let error = (camera.project(place * stretch + shift) - centre) / (PART_SPREAD * sighting.part_size);
                residuals.extend(error.to_array().map(robust));
            }
            let projected: [f32; 4] = camera.bounds(self.outline.iter().map(|point| point * stretch)).into();
            let (seen, frame): ([f32; 4], _) = (sighting.bounding_box.into(), [Vec2::ZERO, sighting.image_size]);
            // An edge on the image's border says nothing about the object.
            let edges = (0..4).filter(|&edge| (seen[edge] - frame[edge / 2][edge % 2]).abs() > 1.0);
            residuals
                .extend(edges.map(|edge| robust((projected[edge] - seen[edge]) / (EDGE_SPREAD * sighting.part_size))));
        }
        // Photos of one size are probably from one camera, held at one height.
        for other in
            (1..cameras.len()).filter(|&other| self.sightings[other].image_size == self.sightings[0].image_size)
        {
            residuals.push(robust(4.0 * (own[other][2] - own[0][2])));
            residuals.push(robust((cameras[other].position().z - cameras[0].position().z) / HEIGHT_SPREAD));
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
