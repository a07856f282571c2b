//! Section 3.2: candidate parts. Tracks are grouped into planes between each pair of neighbouring key views, and then
//! merged into parts that are compact, seen together and seldom split between planes.

use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;
use glam::Vec3;
use rayon::prelude::*;

use super::walk::Walk;
use super::{VISIBLE_DEGREES, linkage};
use crate::geometry::degrees_between;
use crate::model::DenseModel;
use crate::model::dense::Point;

/// Of the tracks in one cube of this side, in diagonals, that are seen from alike directions, the longest is kept.
const VOXEL: f32 = 0.012;
const MOST_POINTS: usize = 3000;
/// How far a point may be from its plane's map, in diagonals.
const TOLERANCE: f32 = 0.004;
const MOST_LINKED: usize = 250;
/// Points that are seen from directions a radian apart count as this many diagonals further apart.
const DIRECTION_WEIGHT: f32 = 0.1;

/// The walk's tracks, thinned, each with its part.
pub(crate) fn points(model: &DenseModel, walk: &Walk, rng: &mut Rng) -> Vec<Point> {
    let mut longest = BTreeMap::new();
    for point in &walk.points {
        let seen_from =
            point.frames.iter().map(|&stop| walk.stops[stop].direction()).sum::<Vec3>().normalize_or(Vec3::Z);
        let key = [point.position / VOXEL, seen_from * 3.0].map(|place| place.round().as_ivec3().to_array());
        let candidate = (point.frames.len(), Point { position: point.position, seen_from, part: 0.0 });
        let kept = longest.entry(key).or_insert(candidate);
        *kept = std::cmp::max_by_key(candidate, *kept, |(length, _)| *length);
    }
    let mut points = rng.choose_multiple(longest.into_values().map(|(_, point)| point), MOST_POINTS);

    let split_shares = split_shares(model, &points, rng);
    let pairs = (0..points.len()).flat_map(|a| (a + 1..points.len()).map(move |b| (a, b)));
    let distances = pairs.map(|(a, b)| {
        let split = split_shares.get(&(a, b)).map_or(0.5, |[split, all]| split / all);
        points[a].position.distance(points[b].position) * (1.0 + split)
            + DIRECTION_WEIGHT * points[a].seen_from.distance(points[b].seen_from)
    });
    let tree = kodama::linkage(&mut distances.collect::<Vec<f32>>(), points.len(), kodama::Method::Ward);
    let mut clusters: Vec<Vec<usize>> = (0..points.len()).map(|point| vec![point]).collect();
    for step in tree.steps().iter().take(points.len().saturating_sub(model.forests())) {
        let merged = [step.cluster1, step.cluster2].map(|cluster| std::mem::take(&mut clusters[cluster]));
        clusters.push(merged.concat());
    }
    for (part, cluster) in clusters.iter().filter(|cluster| !cluster.is_empty()).enumerate() {
        cluster.iter().for_each(|&point| points[point].part = part as f32);
    }
    points
}

/// For two points: the pairs of key views that put them on different planes, and all pairs that see both.
fn split_shares(model: &DenseModel, points: &[Point], rng: &mut Rng) -> HashMap<(usize, usize), [f32; 2]> {
    let edges: Vec<([usize; 2], u64)> = model.mesh.edges().into_iter().map(|edge| (edge, rng.u64(..))).collect();
    let planes = edges.par_iter().map(|&(edge, seed)| {
        let (views, rng) = (edge.map(|view| model.mesh.views[view]), &mut Rng::with_seed(seed));
        let middle = (views[0].direction() + views[1].direction()).normalize_or_zero();
        let visible =
            (0..points.len()).filter(|&index| degrees_between(points[index].seen_from, middle) < VISIBLE_DEGREES);
        let (indices, cameras) = (rng.choose_multiple(visible, MOST_LINKED), views.map(|view| model.camera(view)));
        let pairs: Vec<_> =
            indices.iter().map(|&index| cameras.map(|camera| camera.project(points[index].position))).collect();
        indices.into_iter().zip(linkage::groups(&pairs, TOLERANCE, rng)).collect::<Vec<_>>()
    });
    let mut shares: HashMap<(usize, usize), [f32; 2]> = HashMap::new();
    for members in planes.collect::<Vec<_>>() {
        for (a, b) in members.iter().flat_map(|a| members.iter().map(move |b| (a, b))).filter(|(a, b)| a.0 < b.0) {
            let [split, all] = shares.entry((a.0, b.0)).or_default();
            (*split, *all) = (*split + f32::from(a.1 != b.1), *all + 1.0);
        }
    }
    shares
}
