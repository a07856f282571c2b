//! The errors of 6-DoF poses, as the BOP benchmark measures them.

use glam::{DAffine3, DVec3};
use rayon::prelude::*;
use serde::Serialize;

use crate::Result;
use crate::data::{Axes, Dataset, LabelledImage, Mesh, Object, ReferenceMesh, same_class};
use crate::detect::Detection;
use crate::geometry::Calibration;

/// About so many of the mesh's vertices are measured, and one in the second number for the nearest vertex.
const POINTS: usize = 1500;
const NEAREST_STRIDE: usize = 4;
/// An object is clear if this share of it is seen.
const CLEAR: f32 = 0.9;
/// The first limits of the four measures, in diameters and pixels, and how many of their multiples are averaged over.
const LIMITS: [(f64, u32); 4] = [(0.1, 1), (5.0, 1), (0.05, 10), (5.0, 10)];

/// How well the poses of a class were found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PoseScores {
    /// Of the objects of which a tenth is seen.
    pub all: PoseRecalls,
    /// Of those of which 90% is seen.
    pub clear: Option<PoseRecalls>,
}

/// The percentages of objects with a right pose. An image's best answers count, as many as it has objects.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PoseRecalls {
    /// Their number.
    pub objects: usize,
    /// The vertices are on average within a tenth of the diameter; for a symmetric object, of the nearest vertex.
    pub add: f64,
    /// Their projections are on average within 5 pixels.
    pub proj5: f64,
    /// The average recall of the largest distance, for limits from 5% to 50% of the diameter.
    pub mssd: f64,
    /// The average recall of the largest projection error, for limits from 5 to 50 pixels at any image size.
    pub mspd: f64,
}

struct Ruler<'a> {
    reference: &'a ReferenceMesh,
    points: Vec<DVec3>,
}

/// `None` unless both the labels and the detections have poses.
pub(super) fn score(dataset: &Dataset, class: &str, detections: &[Vec<Detection>]) -> Result<Option<PoseScores>> {
    let has_poses = detections.iter().flatten().any(|found| found.pose.is_some());
    let reference = dataset.references.iter().find(|(name, _)| has_poses && same_class(name, class));
    let Some((_, reference)) = reference else { return Ok(None) };
    let vertices = Mesh::load(&reference.path, Axes::default())?.vertices_in_file();
    let ruler =
        Ruler { reference, points: vertices.iter().copied().step_by((vertices.len() / POINTS).max(1)).collect() };
    let images = dataset.images.par_iter().zip(detections);
    let outcomes: Vec<_> = images.flat_map_iter(|(image, found)| ruler.judge(image, class, found)).collect();
    let recalls = |least: f32| {
        let own: Vec<_> = outcomes.iter().filter(|(object, _)| object.visible >= Some(least)).collect();
        let [add, proj5, mssd, mspd] =
            [0, 1, 2, 3].map(|at| 100.0 * own.iter().map(|one| one.1[at]).sum::<f64>() / own.len() as f64);
        (!own.is_empty()).then_some(PoseRecalls { objects: own.len(), add, proj5, mssd, mspd })
    };
    Ok(recalls(0.0).map(|all| PoseScores { all, clear: recalls(CLEAR) }))
}

impl Ruler<'_> {
    /// Each object, with the share of each measure's limits at which an answer found it.
    fn judge<'a>(&self, image: &'a LabelledImage, class: &str, found: &[Detection]) -> Vec<(&'a Object, [f64; 4])> {
        let counted = image.objects.iter().filter(|object| object.is(class) && !object.difficult);
        let mut outcomes: Vec<_> = counted.map(|object| (object, [0.0; 4])).collect();
        let mut answers: Vec<&Detection> = found.iter().filter(|one| same_class(&one.class, class)).collect();
        answers.sort_by(|a, b| b.score.total_cmp(&a.score));
        let errors = |answer: &Detection, object: &Object| {
            Some(self.errors(answer.pose?.affine(), object.pose?.affine(), &image.camera?))
        };
        let row = |answer: &&Detection| {
            outcomes.iter().map(|(object, _)| errors(answer, object).unwrap_or([f64::NAN; 4])).collect()
        };
        let table: Vec<Vec<[f64; 4]>> = answers.iter().take(outcomes.len()).map(row).collect();
        for (measure, (first, count)) in LIMITS.into_iter().enumerate() {
            for limit in (1..=count).map(|step| first * f64::from(step)) {
                let mut free: Vec<usize> = (0..outcomes.len()).collect();
                for row in &table {
                    let near = free.iter().copied().filter(|&object| row[object][measure] < limit);
                    if let Some(object) = near.min_by(|&a, &b| row[a][measure].total_cmp(&row[b][measure])) {
                        outcomes[object].1[measure] += 1.0 / f64::from(count);
                        free.retain(|&other| other != object);
                    }
                }
            }
        }
        outcomes
    }

    /// In the order of `LIMITS`.
    fn errors(&self, answer: DAffine3, truth: DAffine3, camera: &Calibration) -> [f64; 4] {
        let ReferenceMesh { diameter, symmetries, .. } = self.reference;
        let moved = |pose: DAffine3| self.points.iter().map(move |&point| pose.transform_point3(point));
        let (ours, count, project) = (moved(answer).collect::<Vec<_>>(), self.points.len() as f64, |point: DVec3| {
            camera.project(point.as_vec3())
        });
        let mut least = [f64::INFINITY; 4];
        for symmetry in symmetries {
            let apart = moved(truth * symmetry)
                .zip(&ours)
                .map(|(a, &b)| (a.distance(b) / diameter, f64::from(project(a).distance(project(b)))));
            let own = apart.fold([0.0f64; 4], |[a, b, c, d], (space, image)| {
                [a + space / count, b + image / count, c.max(space), d.max(image)]
            });
            // The means are not numbers where an answer has none.
            least = if own[0].is_finite() { std::array::from_fn(|at| least[at].min(own[at])) } else { least };
        }
        if symmetries.len() > 1 {
            let nearest = |point: DVec3| {
                ours.iter().fold(f64::INFINITY, |least, own| least.min(own.distance_squared(point))).sqrt()
            };
            let distances = moved(truth).step_by(NEAREST_STRIDE).map(nearest);
            least[0] = distances.clone().sum::<f64>() / distances.len() as f64 / diameter;
        }
        least
    }
}
