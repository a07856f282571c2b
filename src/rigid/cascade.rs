//! Refines many rough poses a little and few of them well, and keeps those that explain the photo best.

use bytemuck::pod_collect_to_vec;
use glam::{Quat, Vec2, Vec3, Vec4};

use super::refine::{Effort, Hypothesis, refine};
use super::{LEAST_CELL, PixelPyramid, Proposal};
use crate::Result;
use crate::engine::Engine;
use crate::geometry::{Calibration, Viewpoint, quantile};
use crate::gpu::Recorder;
use crate::model::body::{Body, CUES, Scoring, VIEW_GRID};

/// A pose may lie this far outside the bounds: as a factor of the distance, and in degrees.
const DISTANCE_SLACK: f32 = 1.15;
const ANGLE_SLACK: f32 = 15.0;
/// No camera is nearer to the object's centre, in diagonals.
const NEAREST: f32 = 0.6;
/// Poses whose centres are within this many cells of each other compete for one object.
const RIVAL_CELLS: f32 = 3.0;
/// Of these, so many may start again.
const RESTARTED_RIVALS: usize = 2;
/// A restart also changes the distance, by this share for each degree: a thin wall's two edges are easily confused.
const DISTANCE_A_DEGREE: f32 = 0.004;
/// Larger cells give a pose no higher score, in pixels.
const TRUSTED_CELL: f32 = 8.0;
/// A flat object that is seen edge-on matches any line. So a view that is narrower than this share of the median one
/// counts as smaller, by this power of its lack.
const NARROW_SHARE: f32 = 0.5;
const NARROW_POWER: i32 = 3;
/// A round passes on up to this many times its share of poses, while they score above 0. A photo may have many objects.
const MOST_SURPLUS: usize = 8;

/// The poses that are looked for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    /// From the camera to the object's centre, in diagonals.
    pub distance: [f32; 2],
    /// As in `Proposal`.
    pub cell_pixels: [f32; 2],
    /// In degrees.
    pub elevations: [f32; 2],
    pub roll: f32,
}

/// A refined pose. Lengths are in object diagonals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Posed {
    hypothesis: Hypothesis,
    pub score: f32,
}

/// A body on the GPU.
pub(crate) struct Cascade {
    pub likeness: wgpu::Buffer,
    points: wgpu::Buffer,
    scoring: Scoring,
    /// For each view, the share of its size that counts.
    size_shares: Vec<f32>,
}

/// One round of refinement, and what goes on from it.
struct Round {
    effort: Effort,
    /// In all, as a share of the proposals, and for each object.
    survivors: f32,
    rivals: usize,
    /// So many of the best, as a share of the proposals, start again, turned by this many degrees each way.
    restarts: f32,
    restart_degrees: f32,
}

const ROUNDS: [Round; 4] = [
    Round {
        effort: Effort { iterations: 4, points: 24, cell_steps: [3.0, 4.0], spread: [4.0, 2.5], verify_steps: 5.0 },
        survivors: 0.12,
        rivals: 24,
        restarts: 0.0,
        restart_degrees: 0.0,
    },
    Round {
        effort: Effort { iterations: 6, points: 48, cell_steps: [4.0, 8.0], spread: [3.0, 2.0], verify_steps: 8.0 },
        survivors: 0.02,
        rivals: 4,
        restarts: 0.008,
        restart_degrees: 22.0,
    },
    Round {
        effort: Effort { iterations: 8, points: 48, cell_steps: [3.0, 8.0], spread: [3.0, 2.0], verify_steps: 8.0 },
        survivors: 0.012,
        rivals: 3,
        restarts: 0.002,
        restart_degrees: 10.0,
    },
    Round {
        effort: Effort { iterations: 8, points: 128, cell_steps: [8.0, 24.0], spread: [2.5, 1.5], verify_steps: 8.0 },
        survivors: 0.03,
        rivals: 4,
        restarts: 0.0,
        restart_degrees: 0.0,
    },
];

impl Bounds {
    pub fn allows_distance(&self, translation: Vec3) -> bool {
        let [near, far] = self.distance;
        translation.z > 0.0
            && ((near / DISTANCE_SLACK).max(NEAREST)..far * DISTANCE_SLACK).contains(&translation.length())
    }

    fn allows(&self, pose: &Posed) -> bool {
        let ((Viewpoint { elevation, .. }, roll), [low, high]) = (pose.angles(), self.elevations);
        // Near the poles, a small turn changes the roll a lot.
        let is_level = (roll.abs() - self.roll) * elevation.to_radians().cos() <= ANGLE_SLACK;
        let is_seen = pose.hypothesis.cell_pixels * DISTANCE_SLACK >= LEAST_CELL;
        is_seen
            && self.allows_distance(pose.translation())
            && is_level
            && (low - ANGLE_SLACK..=high + ANGLE_SLACK).contains(&elevation)
    }
}

impl Posed {
    pub fn rotation(&self) -> Quat {
        Quat::from_array(self.hypothesis.rotation)
    }

    pub fn translation(&self) -> Vec3 {
        Vec4::from(self.hypothesis.translation).truncate()
    }

    /// The camera's place in the object frame.
    pub fn eye(&self) -> Vec3 {
        self.rotation().inverse() * -self.translation()
    }

    /// The viewpoint, and the object's clockwise turn in degrees, for a camera that has turned to face it.
    pub fn angles(&self) -> (Viewpoint, f32) {
        let (view, facing) =
            (Viewpoint::of(self.eye()), Quat::from_rotation_arc(self.translation().normalize_or(Vec3::Z), Vec3::Z));
        let right = Vec2::from_angle(view.azimuth.to_radians()).extend(0.0);
        (view, (facing * self.rotation() * right).truncate().to_angle().to_degrees())
    }

    /// To refine it again in another photo.
    pub fn proposal(&self) -> Proposal {
        let Hypothesis { cell_pixels, template_score: score, .. } = self.hypothesis;
        Proposal { rotation: self.rotation(), translation: self.translation(), cell_pixels, score }
    }

    fn restarts(&self, degrees: f32) -> impl Iterator<Item = Hypothesis> {
        let facing = Quat::from_rotation_arc(Vec3::Z, self.translation().normalize());
        let axes = (0..6)
            .map(|step| Vec2::from_angle(step as f32 * std::f32::consts::FRAC_PI_3).extend(0.0))
            .chain([Vec3::Z, Vec3::NEG_Z]);
        let turned = axes.map(move |axis| {
            let rotation = Quat::from_axis_angle(facing * axis, degrees.to_radians()) * self.rotation();
            Hypothesis { rotation: rotation.into(), ..self.hypothesis }
        });
        turned.chain([-1.0, 1.0].map(|sign| {
            let factor = 1.0 + sign * degrees * DISTANCE_A_DEGREE;
            let translation = (self.translation() * factor).extend(0.0).into();
            Hypothesis { translation, cell_pixels: self.hypothesis.cell_pixels / factor, ..self.hypothesis }
        }))
    }
}

impl Cascade {
    pub fn new(recorder: &mut Recorder, body: &Body) -> Result<Self> {
        let widths: Vec<f32> = (0..VIEW_GRID.pow(2)).map(|view| body.width(view)).collect();
        let narrow = NARROW_SHARE * quantile(widths.iter().copied(), 0.5);
        Ok(Self {
            size_shares: widths.iter().map(|width| (width / narrow).min(1.0).powi(NARROW_POWER)).collect(),
            likeness: recorder.filled(&body.colours)?,
            points: recorder.filled(&body.points)?,
            scoring: body.scoring,
        })
    }

    /// Best first, with a few rivals for each object. `budget` is the number of proposals that the photo may have.
    pub async fn run(
        &self,
        engine: &Engine,
        pyramid: &PixelPyramid,
        (camera, bounds): (&Calibration, &Bounds),
        proposals: &[Proposal],
        budget: usize,
    ) -> Result<Vec<Posed>> {
        let start = |proposal: &Proposal| Hypothesis {
            rotation: proposal.rotation.into(),
            translation: proposal.translation.extend(0.0).into(),
            cell_pixels: proposal.cell_pixels,
            template_score: proposal.score,
            ..Hypothesis::default()
        };
        let (mut hypotheses, mut kept): (Vec<Hypothesis>, _) = (proposals.iter().map(start).collect(), Vec::new());
        for round in ROUNDS {
            if hypotheses.is_empty() {
                return Ok(Vec::new());
            }
            let download = engine
                .record(|recorder| refine(recorder, (pyramid, camera), &self.points, &hypotheses, round.effort))
                .await?;
            let (refined, cues): (Vec<Hypothesis>, Vec<[f32; CUES]>) =
                download.read(|[poses, cues]| (pod_collect_to_vec(poses), pod_collect_to_vec(cues))).await?;
            let scored = refined.into_iter().zip(cues).zip(&hypotheses).map(|((mut hypothesis, cues), before)| {
                hypothesis.cell_pixels *=
                    Vec4::from(before.translation).length() / Vec4::from(hypothesis.translation).length();
                self.scored(hypothesis, &cues)
            });
            let mut poses: Vec<Posed> = scored.filter(|pose| pose.score.is_finite() && bounds.allows(pose)).collect();
            poses.sort_by(|a, b| b.score.total_cmp(&a.score));
            let share = |share: f32| (share * budget as f32).ceil() as usize;
            kept = distinct(&poses, camera, round.rivals, share(round.survivors));
            let leaders = distinct(&kept, camera, RESTARTED_RIVALS, share(round.restarts));
            hypotheses = kept
                .iter()
                .map(|pose| pose.hypothesis)
                .chain(leaders.iter().flat_map(|pose| pose.restarts(round.restart_degrees)))
                .collect();
        }
        Ok(kept)
    }

    fn scored(&self, hypothesis: Hypothesis, cues: &[f32; CUES]) -> Posed {
        let Scoring { weights, template_weight, size_weight, bias } = self.scoring;
        let view = Body::nearest_view(Posed { hypothesis, score: 0.0 }.eye());
        let size = ((hypothesis.cell_pixels / TRUSTED_CELL).min(1.0) * self.size_shares[view as usize]).ln();
        let seen: f32 = weights.iter().zip(cues).map(|(weight, cue)| weight * cue).sum();
        Posed { hypothesis, score: bias + seen + template_weight * hypothesis.template_score + size_weight * size }
    }
}

/// Usually `count` of the poses, which come best first: no two alike, and up to `rivals` for one object.
fn distinct(poses: &[Posed], camera: &Calibration, rivals: usize, count: usize) -> Vec<Posed> {
    let mut kept: Vec<(Posed, Vec2)> = Vec::new();
    for pose in poses {
        if kept.len() >= if pose.score > 0.0 { MOST_SURPLUS * count } else { count } {
            break;
        }
        let (centre, cell, distance) =
            (camera.project(pose.translation()), pose.hypothesis.cell_pixels, pose.translation().length());
        let scale = |other: &Posed| (other.translation().length() / distance).ln().abs();
        let near = || {
            kept.iter().filter(|(other, place)| {
                place.distance_squared(centre) < (RIVAL_CELLS * cell).powi(2) && scale(other) < 0.4
            })
        };
        let is_twin = |(other, place): &(Posed, Vec2)| {
            place.distance(centre) < 0.5 * cell
                && scale(other) < 0.05
                && other.rotation().dot(pose.rotation()).abs() > 0.998
        };
        if near().count() < rivals && !near().any(is_twin) {
            kept.push((*pose, centre));
        }
    }
    kept.into_iter().map(|(pose, _)| pose).collect()
}
