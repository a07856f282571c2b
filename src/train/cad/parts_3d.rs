//! Chooses parts as cubes in the object frame: greedily, by the energy of the roots where the cube shows, summed over
//! all views. Depth buffers tell how much of each cube a view sees, and so which parts it keeps.

use std::collections::BTreeMap;

use glam::{IVec2, IVec3, Vec2, Vec3};
use image::RgbImage;

use super::scene_renderer::SceneRenderer;
use crate::Result;
use crate::data::Mesh;
use crate::geometry::{Camera, PosePriors};
use crate::gpu::Recorder;
use crate::model::{Filter, Shape};
use crate::render::{Shot, Style};
use crate::train::mixture::Mixture;
use crate::train::mixture::parts::{COVERED, PART_SIZE, attach, doubled, energy, window};
use crate::train::mixture::template::{Body, Slot, Template};

/// Parts are centred on a grid of this step, in object diagonals.
const VOXEL: f32 = 0.03;
/// Voxels from a cube's centre to its side.
const CUBE_REACH: i32 = 2;
/// The least distance between two parts' centres.
const SPACING: f32 = 0.11;
/// A view keeps the parts that show at least this share of a cube's face, and at most this share of all parts.
const LEAST_VISIBLE: f32 = 0.15;
const KEPT_SHARE: f32 = 2.0 / 3.0;
/// Meshes whose depth buffers are averaged, and those buffers' side in pixels.
const DEPTH_MESHES: usize = 12;
const DEPTH_SIDE: u32 = 160;

/// The mean of the meshes' sizes, and of their outlines.
pub(crate) fn mean_shape(meshes: &[Mesh], priors: PosePriors) -> Shape {
    let shapes: Vec<Shape> = meshes.iter().map(|mesh| Shape::around(&mesh.outline)).collect();
    let mean = |value: &dyn Fn(&Shape) -> [f32; 3]| {
        (shapes.iter().map(|shape| Vec3::from(value(shape))).sum::<Vec3>() / shapes.len() as f32).to_array()
    };
    let points = 0..shapes.first().map_or(0, |shape| shape.outline.len());
    Shape {
        extent: mean(&|shape| shape.extent),
        outline: points.map(|point| mean(&|shape| shape.outline[point])).collect(),
        priors,
    }
}

/// How much larger a mesh is than the mean shape, along each axis.
pub(crate) fn stretch(mesh: &Mesh, shape: &Shape) -> Vec3 {
    (mesh.extent + 1e-3) / (Vec3::from(shape.extent) + 1e-3)
}

fn cube(reach: i32) -> impl Iterator<Item = IVec3> {
    let side = 2 * reach + 1;
    (0..side.pow(3)).map(move |index| IVec3::new(index % side, index / side % side, index / side / side) - reach)
}

/// What one template sees of the mean shape.
struct Projection {
    /// Its image is in part cells from the root's corner, before `squeeze`.
    camera: Camera,
    corner: Vec2,
    squeeze: Vec2,
    fine: Filter,
    /// The visible area in each voxel.
    areas: BTreeMap<[i32; 3], f32>,
    /// The energy that parts have not covered yet.
    fresh: BTreeMap<[i32; 2], f32>,
}

/// A candidate's anchor and visibility in one view.
type Showing = (IVec2, f32);

impl Projection {
    fn new(template: &Template, root: &Filter, shape: &Shape) -> Self {
        let camera = Camera::orbit(template.view.unwrap_or_default(), Camera::USUAL_DISTANCE);
        let bounds = camera.bounds(shape.outline.iter().copied().map(Vec3::from));
        let (fine, size) = (doubled(root), 2 * template.root);
        let cells = || (0..size.y).flat_map(|y| (0..size.x).map(move |x| IVec2::new(x, y)));
        let total = cells().map(|at| energy(&fine, at)).sum::<f32>().max(f32::MIN_POSITIVE);
        let fresh = cells().map(|at| (at.into(), energy(&fine, at) / total)).collect();
        let squeeze = size.as_vec2() / Vec2::new(bounds.width(), bounds.height()).max(Vec2::splat(1e-3));
        Self { camera, corner: Vec2::new(bounds.x1, bounds.y1), squeeze, fine, areas: BTreeMap::new(), fresh }
    }

    fn showing(&self, voxel: IVec3) -> Showing {
        let centre = (self.camera.project(voxel.as_vec3() * VOXEL) - self.corner) * self.squeeze;
        let centre = centre.round().as_ivec2().clamp(IVec2::ZERO, glam::UVec2::from(self.fine.size).as_ivec2());
        let area: f32 = cube(CUBE_REACH).filter_map(|step| self.areas.get(&(voxel + step).to_array())).sum();
        (centre - PART_SIZE / 2, area / ((2 * CUBE_REACH + 1) as f32 * VOXEL).powi(2))
    }

    fn gain(&self, (anchor, visible): Showing) -> f32 {
        let fresh = || window(anchor).filter_map(|at| self.fresh.get(&at.to_array())).sum::<f32>();
        if visible < LEAST_VISIBLE { 0.0 } else { visible.min(0.6) * fresh() }
    }

    fn cover(&mut self, (anchor, visible): Showing) {
        for at in window(anchor).filter(|_| visible >= LEAST_VISIBLE) {
            self.fresh.entry(at.into()).and_modify(|energy| *energy *= COVERED.sqrt());
        }
    }
}

/// One part, or a left and a right one, with how each shows in each view.
type Candidate = Vec<(IVec3, Vec<Showing>)>;

pub(crate) fn add_parts(
    mixture: &mut Mixture,
    count: usize,
    (meshes, shape): (&[Mesh], &Shape),
    renderer: &SceneRenderer,
    recorder: &mut Recorder,
) -> Result<()> {
    let templates = mixture.templates.iter().zip(&mixture.weights);
    let mut projections: Vec<Projection> =
        templates.map(|(t, weights)| Projection::new(t, &t.filters(weights)[0], shape)).collect();
    measure_areas(&mut projections, meshes, shape, renderer, recorder)?;
    let candidates = candidates(&projections, mixture.is_mirrored());
    let chosen = choose(&mut projections, &candidates, count);

    let mut parts: Vec<(Body, &[Showing])> = Vec::new();
    for candidate in chosen {
        let first = parts.len() as u32;
        for ((voxel, showings), index) in candidate.iter().zip(0..) {
            let mirror_id = first + candidate.len() as u32 - 1 - index;
            parts.push((Body { id: first + index, mirror_id, position: voxel.as_vec3() * VOXEL }, showings));
        }
    }
    for (view, (template, weights)) in mixture.templates.iter_mut().zip(&mut mixture.weights).enumerate() {
        parts.sort_by(|a, b| b.1[view].1.total_cmp(&a.1[view].1));
        let visible = parts.iter().filter(|(_, showings)| showings[view].1 >= LEAST_VISIBLE).count();
        let most = (KEPT_SHARE * count as f32).ceil() as usize;
        // Thin things fill no cube, and still need parts.
        let mut kept: Vec<_> = parts.iter().take(visible.clamp(most.div_ceil(2), most)).collect();
        kept.sort_by_key(|(body, _)| body.id);
        let slots =
            kept.iter().map(|(body, showings)| Slot { anchor: showings[view].0, size: PART_SIZE, body: Some(*body) });
        attach(template, weights, &projections[view].fine, slots.collect());
    }
    Ok(())
}

fn measure_areas(
    projections: &mut [Projection],
    meshes: &[Mesh],
    shape: &Shape,
    renderer: &SceneRenderer,
    recorder: &mut Recorder,
) -> Result<()> {
    let side = DEPTH_SIDE as f32;
    let shot = |projection: &Projection| Shot {
        camera: projection.camera.zoomed(side / 1.1, Vec2::splat(side / 2.0)),
        look: Style::Depth.into(),
        background: RgbImage::new(DEPTH_SIDE, DEPTH_SIDE),
    };
    let sample: Vec<usize> = (0..meshes.len()).step_by(meshes.len().div_ceil(DEPTH_MESHES)).collect();
    let pixel_area = (1.1 / side).powi(2) / sample.len() as f32;
    for projections in projections.chunks_mut(32) {
        let shots: Vec<Shot> = projections.iter().map(shot).collect();
        for &mesh in &sample {
            let views = renderer.draw(recorder, mesh, &shots)?.visible_points(recorder, &shots)?;
            for (projection, points) in projections.iter_mut().zip(views) {
                let voxels =
                    points.iter().map(|point| (point / stretch(&meshes[mesh], shape) / VOXEL).round().as_ivec3());
                voxels.for_each(|voxel| *projection.areas.entry(voxel.into()).or_default() += pixel_area);
            }
        }
    }
    Ok(())
}

/// Voxels on the mean surface. With mirroring, a part lies in the middle plane or has a twin on the other side.
fn candidates(projections: &[Projection], mirror: bool) -> Vec<Candidate> {
    let mut totals: BTreeMap<[i32; 3], f32> = BTreeMap::new();
    for (&[x, y, z], area) in projections.iter().flat_map(|projection| &projection.areas) {
        let x = if !mirror {
            x
        } else if 2.0 * x.abs() as f32 * VOXEL < SPACING {
            0
        } else {
            x.abs()
        };
        *totals.entry([x, y, z]).or_default() += area;
    }
    // Half of what a typical visible point's voxel has: this leaves out where only some meshes reach.
    let least = 0.5 * totals.values().map(|area| area * area).sum::<f32>() / totals.values().sum::<f32>();
    let voxels = totals.into_iter().filter(|&(_, area)| area >= least).map(|(voxel, _)| IVec3::from(voxel));
    let candidate = |voxel: IVec3| {
        let sides = [voxel].into_iter().chain((mirror && voxel.x != 0).then(|| voxel.with_x(-voxel.x)));
        sides.map(|voxel| (voxel, projections.iter().map(|projection| projection.showing(voxel)).collect())).collect()
    };
    voxels.map(candidate).collect()
}

fn choose<'a>(projections: &mut [Projection], candidates: &'a [Candidate], count: usize) -> Vec<&'a Candidate> {
    let mut chosen: Vec<&Candidate> = Vec::new();
    loop {
        let taken: Vec<IVec3> = chosen.iter().copied().flatten().map(|(voxel, _)| *voxel).collect();
        let merit = |candidate: &Candidate| {
            let nearest =
                taken.iter().map(|other| (candidate[0].0 - other).as_vec3().length() * VOXEL).fold(SPACING, f32::min);
            let showings = candidate.iter().flat_map(|(_, showings)| projections.iter().zip(showings));
            let gain = showings.map(|(projection, showing)| projection.gain(*showing) + 1e-6 * showing.1).sum::<f32>();
            // A part comes closer than the spacing only where there is no other room.
            (nearest, gain / candidate.len() as f32)
        };
        let fitting = candidates.iter().filter(|candidate| taken.len() + candidate.len() <= count);
        let best = fitting
            .map(|candidate| (merit(candidate), candidate))
            .max_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let Some((_, best)) = best.filter(|((nearest, _), _)| *nearest > 0.0) else { return chosen };
        for (_, showings) in best {
            projections.iter_mut().zip(showings).for_each(|(projection, showing)| projection.cover(*showing));
        }
        chosen.push(best);
    }
}
