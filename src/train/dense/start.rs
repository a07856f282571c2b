//! The start of a dense model: its key views and candidate parts, from a walk.

use fastrand::Rng;
use glam::{Mat3, Vec3, Vec4};

use crate::dense::generative::Parts;
use crate::dense::walk::{Stop, Walk};
use crate::dense::{INTERVAL, candidates};
use crate::geometry::{ViewMesh, Viewpoint, degrees_between, quantile};
use crate::model::dense::POINT_FIELDS;
use crate::model::{Common, DenseModel, MAX_KEY_VIEWS, Table};
use crate::train::Settings;
use crate::train::scenes::scene::usual_grid;

/// The defaults: key views in a full turn, and parts on the whole object.
const VIEWS: usize = 24;
const PARTS: usize = 20;
const SIZE_BIAS: f32 = 0.4;
const THRESHOLD: f32 = -0.2;
const RECALL_THRESHOLD: f32 = -1.3;
/// Cells of the grid that boxes are sampled on.
const GRID_CELLS: f32 = 120.0;
/// Mirroring needs each key view's mirror image within this many degrees of the mesh.
const MIRROR_DEGREES: f32 = 25.0;

/// It lacks all that is learnt from appearance.
pub(crate) fn model(walk: &Walk, settings: &Settings, may_mirror: bool, rng: &mut Rng) -> DenseModel {
    let mut model = DenseModel {
        common: Common {
            interval: INTERVAL,
            extra_octave: true,
            size_bias: SIZE_BIAS,
            threshold: THRESHOLD,
            recall_threshold: RECALL_THRESHOLD,
            ..Common::new(&settings.class)
        },
        shape: walk.shape.clone(),
        settings: Default::default(),
        mesh: ViewMesh::new(key_views(&walk.stops, 360.0 / settings.views.unwrap_or(VIEWS) as f32)),
        distance: quantile(walk.stops.iter().map(|stop| stop.camera.translation().length()), 0.5).clamp(0.8, 100.0),
        pivot: pivot(&walk.stops).into(),
        morph: settings.morph,
        mirror: false,
        parts: settings.parts.unwrap_or(PARTS).min(walk.points.len() / 4),
        grid: usual_grid(walk.stops.iter().map(|stop| stop.bounding_box), GRID_CELLS)
            .to_array()
            .map(|side| side as usize),
        tables: Default::default(),
    };
    let mirrored = model.mesh.views.iter().map(|view| view.mirrored().direction());
    let is_covered = |direction| {
        degrees_between(direction, Viewpoint::direction(model.mesh.locate(direction).angles)) < MIRROR_DEGREES
    };
    model.mirror = may_mirror && mirrored.into_iter().all(is_covered);
    model.shape.priors.mirror = model.mirror;
    let points = candidates::points(&model, walk, rng);
    model.tables.points = Table::from_column_slice(POINT_FIELDS, points.len(), bytemuck::cast_slice(&points));
    model.tables.parts = Parts::from_candidates(&model).table();
    model
}

/// The point whose place across and down the cameras' frames varies least. On a turntable it is on the axis.
fn pivot(stops: &[Stop]) -> Vec3 {
    let (mut normal, mut pull) = (Mat3::IDENTITY * 0.01 * stops.len() as f32, Vec3::ZERO);
    for axis in 0..2 {
        let mean = stops.iter().map(|stop| stop.camera.rows()[axis]).sum::<Vec4>() / stops.len() as f32;
        for row in stops.iter().map(|stop| stop.camera.rows()[axis] - mean) {
            normal += Mat3::from_cols(row.truncate() * row.x, row.truncate() * row.y, row.truncate() * row.z);
            pull -= row.truncate() * row.w;
        }
    }
    (normal.inverse() * pull).clamp_length_max(0.3)
}

/// Frames about `spacing` degrees from each other.
fn key_views(stops: &[Stop], spacing: f32) -> Vec<Viewpoint> {
    let mut chosen: Vec<Vec3> = Vec::new();
    for direction in stops.iter().map(Stop::direction) {
        if chosen.len() < MAX_KEY_VIEWS
            && chosen.iter().all(|&other| degrees_between(direction, other) > 0.85 * spacing)
        {
            chosen.push(direction);
        }
    }
    chosen.into_iter().map(Viewpoint::of).collect()
}
