//! What the last placements teach beyond the filters: box prediction, and each component's viewpoint.

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::Method;
use super::examples::Examples;
use super::mixture::Mixture;
use super::scene::Scene;
use crate::detect::regression_inputs;
use crate::dpm::Hit;
use crate::geometry::{azimuth_distance, mean_azimuth, mirror_azimuth};
use crate::model::Model;

/// Keeps the prediction near the window where a component has few objects.
const RIDGE: f32 = 0.1;
/// Azimuths this close vote together.
const VOTE_DEGREES: f32 = 22.5;
/// A vote holds if it has this many voters, and two thirds of them are within twice those degrees.
const FEWEST_VOTES: usize = 3;

/// The inputs of the box regression for one object, and the shifts of the four edges that they should give.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct BoxSample {
    inputs: Vec<f32>,
    shifts: [f32; 4],
}

impl BoxSample {
    pub fn new(model: &Model, hit: &Hit, scene: &Scene, object: usize) -> Self {
        let window = hit.window(model).intersection(&scene.frame());
        let (unit, inputs) = regression_inputs(model, hit, &window);
        let [from, to]: [[f32; 4]; 2] = [window.into(), scene.objects[object].bounding_box.into()];
        Self { inputs, shifts: std::array::from_fn(|edge| (to[edge] - from[edge]) / unit[edge % 2]) }
    }

    fn mirrored(&self) -> Self {
        let (mut inputs, [x1, y1, x2, y2]) = (self.inputs.clone(), self.shifts);
        inputs.as_chunks_mut().0.iter_mut().for_each(|[x, _]| *x = -*x);
        Self { inputs, shifts: [-x2, y1, -x1, y2] }
    }
}

/// Fills in the components' box regression, elevation and, where the method gave none, azimuth.
pub(super) fn describe_components(
    model: &mut Model,
    method: Method,
    mixture: &Mixture,
    examples: &Examples,
    scenes: &[Scene],
) {
    for (index, component) in model.components.iter_mut().enumerate() {
        let (mut samples, mut azimuths, mut elevations) = (Vec::new(), Vec::new(), Vec::new());
        // A twin's objects count too, as their mirror images.
        let own = examples.placements.iter().filter(|(_, p)| mixture.source(p.component).0 == mixture.source(index).0);
        for (&(scene, object), placement) in own {
            let (object, is_twins) = (&scenes[scene].objects[object], placement.component != index);
            samples.push(if is_twins { placement.sample.mirrored() } else { placement.sample.clone() });
            azimuths.extend(object.azimuth.map(|azimuth| if is_twins { mirror_azimuth(azimuth) } else { azimuth }));
            elevations.extend(object.elevation);
        }
        component.box_regression = fit(&samples);
        // The paper's baseline names an azimuth however scattered the votes are.
        let voted = || vote(&azimuths).filter(|&winner| method == Method::Hinge || most_agree(&azimuths, winner));
        component.azimuth = component.azimuth.or_else(voted);
        component.elevation =
            (!elevations.is_empty()).then(|| elevations.iter().sum::<f32>() / elevations.len() as f32);
    }
}

fn fit(samples: &[BoxSample]) -> Option<[Vec<f32>; 4]> {
    let width = samples.first()?.inputs.len();
    let inputs = DMatrix::from_fn(samples.len(), width, |row, column| samples[row].inputs[column]);
    let normal = (inputs.tr_mul(&inputs) + DMatrix::identity(width, width) * RIDGE).cholesky()?;
    Some(std::array::from_fn(|edge| {
        let shifts = DVector::from_fn(samples.len(), |row, _| samples[row].shifts[edge]);
        normal.solve(&inputs.tr_mul(&shifts)).data.into()
    }))
}

fn most_agree(azimuths: &[f32], winner: f32) -> bool {
    let near = azimuths.iter().filter(|&&azimuth| azimuth_distance(azimuth, winner) <= 2.0 * VOTE_DEGREES).count();
    azimuths.len() >= FEWEST_VOTES && 3 * near >= 2 * azimuths.len()
}

/// The mean of the largest cluster.
fn vote(azimuths: &[f32]) -> Option<f32> {
    let near =
        |centre: f32| azimuths.iter().copied().filter(move |&other| azimuth_distance(centre, other) <= VOTE_DEGREES);
    let winner = azimuths.iter().copied().max_by_key(|&azimuth| near(azimuth).count())?;
    mean_azimuth(near(winner).map(|azimuth| (azimuth, 1.0)))
}
