//! What the last placements teach beyond the filters: box prediction, and each component's viewpoint.

use nalgebra::{DMatrix, DVector};

use crate::geometry::{azimuth_distance, mean_azimuth, mirror_azimuth};
use crate::model::StarModel;
use crate::train::Method;
use crate::train::mining::box_sample::BoxSample;
use crate::train::mining::examples::Examples;
use crate::train::mixture::Mixture;
use crate::train::scenes::scene::Scene;

/// Keeps the prediction near the window where a component has few objects.
const RIDGE: f32 = 0.1;
/// Azimuths this close vote together.
const VOTE_DEGREES: f32 = 22.5;
/// A vote holds if it has this many voters, and two thirds of them are within twice those degrees.
const FEWEST_VOTES: usize = 3;

/// Fills in the components' box regression, elevation and, where the method gave none, azimuth.
pub(crate) fn describe_components(
    model: &mut StarModel,
    method: Method,
    mixture: &Mixture,
    examples: &Examples,
    scenes: &[Scene],
) {
    for (index, component) in model.components.iter_mut().enumerate() {
        let (mut samples, mut azimuths, mut elevations) = (Vec::new(), Vec::new(), Vec::new());
        // A twin's objects count too, as their mirror images.
        let own = examples
            .placements
            .iter()
            .filter(|(_, p)| mixture.components[p.component].template == mixture.components[index].template);
        for (id, placement) in own {
            let (object, is_twins) = (id.of(scenes), placement.component != index);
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
