//! What a model that holds a mesh adds to a detection: its pose, its outline and its axes.

use futures_util::future::try_join_all;
use glam::{Mat3, Quat, Vec2, Vec3};

use super::{DetectOptions, Detection, Trace};
use crate::engine::Engine;
use crate::geometry::{BoundingBox, Calibration, Camera, Viewpoint};
use crate::model::body::{Body, RENDERING_DISTANCE};
use crate::model::{Common, Shape};
use crate::rigid::{Bounds, Cascade, PixelPyramid, Posed, Proposal};
use crate::{ImageView, Result};

/// Of a drawn axis, in diagonals.
const AXIS_LENGTH: f32 = 0.45;
/// A star model's detection is refined from every so many degrees of azimuth, with these changes of its elevation and
/// these factors of its distance.
const AZIMUTH_STEP: usize = 15;
const ELEVATION_CHANGES: [f32; 4] = [-15.0, 0.0, 15.0, 30.0];
const DISTANCE_FACTORS: [f32; 2] = [0.93, 1.07];
/// The cascade's budget for one such detection.
const BUDGET: usize = 600;
/// The side of a square of its box's area, in cells.
const BOX_CELLS: f32 = 11.0;
/// A pose whose box has a smaller IoU with the detection's has wandered to something else.
const LEAST_OVERLAP: f32 = 0.3;

/// What a model gives poses with.
#[derive(Clone, Copy)]
pub(super) struct Poser<'a> {
    pub model: &'a Common,
    pub body: &'a Body,
    pub shape: Option<&'a Shape>,
    pub cascade: &'a Cascade,
    /// What turns a pose's score into a detection's. In a star model, the components give that.
    pub gain: Option<f32>,
}

/// A photo, and a body to pose in it.
pub(super) struct Posing<'a> {
    engine: &'a Engine,
    pub poser: Poser<'a>,
    pub options: &'a DetectOptions,
    pub pyramid: PixelPyramid,
    /// For the photo, and for the pyramid's first level.
    camera: Calibration,
    pub reduced: Calibration,
    /// With any size and any angles.
    pub bounds: Bounds,
}

impl<'a> Posing<'a> {
    /// The image must not be empty.
    pub async fn new(
        engine: &'a Engine,
        poser @ Poser { body, cascade, .. }: Poser<'a>,
        image: ImageView<'_>,
        options: &'a DetectOptions,
    ) -> Result<Self> {
        let camera = options.camera.unwrap_or(Calibration::guessed(image.size()));
        let pyramid = engine.record(|recorder| PixelPyramid::whole(recorder, image, &cascade.likeness)).await?;
        let distance = options.distance.unwrap_or([0.0, f32::INFINITY]).map(|length| length / body.frame.diagonal);
        let bounds = Bounds { distance, cell_pixels: [0.0, f32::INFINITY], elevations: [-90.0, 90.0], roll: 180.0 };
        let reduced = camera.scaled(1.0 / pyramid.reduction as f32);
        Ok(Self { engine, poser, options, pyramid, camera, reduced, bounds })
    }

    /// As `Cascade::run`, at any angle.
    pub async fn poses(&self, proposals: &[Proposal], budget: usize) -> Result<Vec<Posed>> {
        self.poser.cascade.run(self.engine, &self.pyramid, (&self.reduced, &self.bounds), proposals, budget).await
    }

    /// Its points in the photo, in no order.
    pub fn silhouette(&self, rotation: Quat, translation: Vec3) -> impl Iterator<Item = Vec2> {
        let points = self.poser.body.silhouette(Body::nearest_view(rotation.inverse() * -translation)).iter();
        points.map(move |point| self.camera.project(rotation * point.position() + translation))
    }

    /// The silhouette's, unclipped.
    pub fn box_of(&self, rotation: Quat, translation: Vec3) -> BoundingBox {
        BoundingBox::enclosing(self.silhouette(rotation, translation))
    }

    pub fn describe(&self, pose: &Posed, detection: Detection) -> Detection {
        let (rotation, translation, (view, roll)) =
            (Mat3::from_quat(pose.rotation()), pose.translation(), pose.angles());
        let project = |point: Vec3| self.camera.project(rotation * point + translation);
        let rim = self.poser.body.silhouette(Body::nearest_view(pose.eye())).iter().map(|point| {
            let pixel = project(point.position());
            (pixel, (project(point.position() + 0.01 * point.normal()) - pixel).normalize_or_zero().perp())
        });
        let mut trace = Trace::default();
        if self.options.for_tracking {
            trace.is_weak = detection.score <= self.options.sure_threshold(self.poser.model);
            (trace.posed, trace.searched_score) = (Some(*pose), pose.score);
        }
        Detection {
            azimuth: Some(view.azimuth).filter(|_| detection.azimuth_period != Some(0.0)),
            elevation: Some(view.elevation),
            roll: Some(roll),
            pose: self.options.camera.map(|_| self.poser.body.frame.metric(rotation, translation)),
            box3d: self.poser.shape.map(|shape| shape.corners().map(|corner| project(corner).into())),
            camera: Some(Camera::new(rotation, translation, self.camera.intrinsics)),
            outline: joined(&rim.collect::<Vec<_>>()),
            axes: Some(self.poser.body.frame.axes(AXIS_LENGTH).map(|point| project(point).into())),
            trace,
            ..detection
        }
    }

    /// A star model's detections with their poses. Those that are not at a wanted distance are dropped.
    pub async fn refine(&self, detections: Vec<Detection>) -> Result<Vec<Detection>> {
        let posed = async |detection: Detection| {
            let proposals = self.proposals(&detection);
            if !proposals.iter().any(|proposal| self.bounds.allows_distance(proposal.translation)) {
                return Ok(None);
            }
            let poses = self.poses(&proposals, BUDGET).await?;
            let overlap = |pose: &Posed| self.box_of(pose.rotation(), pose.translation()).iou(&detection.bounding_box);
            Result::Ok(Some(match poses.iter().find(|pose| overlap(pose) >= LEAST_OVERLAP) {
                Some(pose) => self.describe(pose, detection),
                None => detection,
            }))
        };
        Ok(try_join_all(detections.into_iter().map(posed)).await?.into_iter().flatten().collect())
    }

    /// Upright poses whose silhouettes fill the detection's box.
    fn proposals(&self, detection: &Detection) -> Vec<Proposal> {
        let (wanted, mut proposals) = (detection.bounding_box, Vec::new());
        let (middle, side) = (Vec2::from(wanted.centre()), wanted.area().sqrt());
        let ray = self.camera.sight(middle).0;
        let cell_pixels = side / BOX_CELLS / self.pyramid.reduction as f32;
        for (azimuth, change) in
            (0..360u16).step_by(AZIMUTH_STEP).flat_map(|azimuth| ELEVATION_CHANGES.map(|change| (azimuth, change)))
        {
            let view = Viewpoint::new(azimuth.into(), detection.elevation.unwrap_or_default() + change);
            let rotation = Quat::from_rotation_arc(Vec3::Z, ray) * view.upright();
            let own = self.box_of(rotation, ray * RENDERING_DISTANCE);
            let zoom = side / own.area().sqrt().max(1e-3);
            let towards = self.camera.sight(middle - (Vec2::from(own.centre()) - middle) * zoom).0;
            let proposal = |factor: f32| Proposal {
                rotation,
                translation: towards * factor * RENDERING_DISTANCE / zoom,
                cell_pixels,
                score: 0.0,
            };
            proposals.extend(DISTANCE_FACTORS.map(proposal));
        }
        proposals
    }
}

/// Lines from each of a silhouette's points, which come with their tangents, to the next one on it.
fn joined(points: &[(Vec2, Vec2)]) -> Vec<[[f32; 2]; 2]> {
    let to_next = |&(from, tangent): &(Vec2, Vec2)| {
        let ahead = points.iter().filter(|(to, own)| (*to - from).dot(tangent + *own) > 0.0);
        let effort = |(to, own): &(Vec2, Vec2)| {
            to.distance(from) * (2.0 - (*to - from).normalize_or_zero().dot((tangent + *own) / 2.0))
        };
        Some([from, ahead.min_by(|a, b| effort(a).total_cmp(&effort(b)))?.0])
    };
    let lines: Vec<[Vec2; 2]> = points.iter().filter_map(to_next).collect();
    let longest = 3.0 * crate::geometry::quantile(lines.iter().map(|[from, to]| from.distance(*to)), 0.7);
    lines.into_iter().filter(|[from, to]| from.distance(*to) <= longest).map(|line| line.map(Into::into)).collect()
}
