//! Samples a rendering's silhouette, its inner edges and its surface.

use glam::{IVec2, Vec2, Vec3};

use crate::geometry::{Camera, bell};
use crate::model::body::{INNER_POINTS, SILHOUETTE_POINTS, SURFACE_POINTS, ViewPoint};
use crate::render::{Fragment, SurfaceMap};

/// In samples: the window that places the silhouette, and its deviation.
const WINDOW: i32 = 4;
const DEVIATION: f32 = 1.6;
/// The silhouette's colours are read this many samples inside it.
const INSET: f32 = 5.0;
/// Inner edges are found on blocks of this many samples a side. Finer ones would not show in photos.
const BLOCK: i32 = 3;
/// Changes of the normal, the colour and the depth that each make an edge of strength 1.
const CREASE: f32 = 0.8;
const COLOUR_STEP: f32 = 110.0;
const DEPTH_STEP: f32 = 0.07;
const WEAKEST_EDGE: f32 = 0.4;

const SIDES: [IVec2; 4] = [IVec2::X, IVec2::Y, IVec2::NEG_X, IVec2::NEG_Y];

/// The view's points, in the order that a body holds them.
pub(super) fn sample(map: &SurfaceMap, camera: &Camera) -> Vec<ViewPoint> {
    let sampler = Sampler { map, camera };
    let is_rim = |place: &IVec2| SIDES.iter().any(|&side| map.at(place + side).is_none());
    let rim: Vec<IVec2> = map.covered().filter(is_rim).collect();
    let edges = InnerEdges::new(map);
    let mut inside: Vec<IVec2> = edges.blocks().filter(|&block| edges.gradient(block).is_some()).map(middle).collect();
    if inside.len() < SURFACE_POINTS as usize {
        inside.extend(map.covered().step_by(3));
    }
    let ridges: Vec<IVec2> = edges.blocks().filter(|&block| edges.ridge(block).is_some()).map(middle).collect();
    let spacing = rim.len() as f32 / SILHOUETTE_POINTS as f32;

    let outer = spread(&rim, SILHOUETTE_POINTS, 0.0).into_iter().map(|place| sampler.silhouette(place?));
    let inner = spread(&ridges, INNER_POINTS, 0.6 * spacing).into_iter().map(|place| sampler.inner(place?, &edges));
    let surface = spread(&inside, SURFACE_POINTS, 0.0).into_iter().map(|place| sampler.surface(place?, &edges));
    outer.chain(inner).chain(surface).map(Option::unwrap_or_default).collect()
}

/// Each next place is the farthest from those before. None is left once that is under `spacing`.
fn spread(places: &[IVec2], count: u32, spacing: f32) -> Vec<Option<IVec2>> {
    let mut distances = vec![i32::MAX; places.len()];
    let next = |_| {
        let farthest = *distances.iter().max().filter(|&&square| square as f32 >= spacing * spacing)?;
        let chosen = places[distances.iter().position(|&square| square == farthest)?];
        distances
            .iter_mut()
            .zip(places)
            .for_each(|(square, place)| *square = place.distance_squared(chosen).min(*square));
        Some(chosen)
    };
    (0..count).map(next).collect()
}

fn square(reach: i32) -> impl Iterator<Item = IVec2> {
    (-reach..=reach).flat_map(move |y| (-reach..=reach).map(move |x| IVec2::new(x, y)))
}

fn middle(block: IVec2) -> IVec2 {
    block * BLOCK + BLOCK / 2
}

struct Sampler<'a> {
    map: &'a SurfaceMap,
    camera: &'a Camera,
}

impl Sampler<'_> {
    /// `place` is in samples, and `normal` in the camera's frame.
    fn point(&self, place: Vec2, depth: f32, normal: Vec3, colour: Vec3, weight: f32) -> ViewPoint {
        let (position, normal) =
            (self.camera.unproject((place + 0.5) / 2.0, depth), self.camera.rotation().transpose() * normal);
        ViewPoint::new(position, normal, colour.to_array().map(|value| value as u8), weight)
    }

    fn silhouette(&self, place: IVec2) -> Option<ViewPoint> {
        let (mut outwards, mut total, mut cover) = (Vec2::ZERO, 0.0, 0.0);
        for step in square(WINDOW) {
            let (weight, is_covered) = (bell(step.as_vec2().length(), DEVIATION), self.map.at(place + step).is_some());
            total += weight;
            cover += weight * f32::from(is_covered);
            outwards -= weight * f32::from(is_covered) * step.as_vec2();
        }
        // The silhouette is where half the window is covered.
        let slope = outwards.length() / (total * DEVIATION * DEVIATION);
        let (outwards, own) = (outwards.normalize_or(Vec2::X), self.map.at(place)?);
        let edge = place.as_vec2() + outwards * ((cover / total - 0.5) / slope.max(1e-3)).clamp(0.0, 1.0);
        let colour = self.map.at((edge - INSET * outwards).round().as_ivec2()).unwrap_or(own).colour;
        Some(self.point(edge, own.position.z, outwards.extend(0.0), colour, 1.0))
    }

    fn inner(&self, place: IVec2, edges: &InnerEdges) -> Option<ViewPoint> {
        let (gradient, offset) = edges.ridge(place / BLOCK)?;
        let (own, across) = (self.map.at(place)?, gradient.normalize());
        // Where one surface hides another, the edge is the nearer one's.
        let nearest =
            square(BLOCK).filter_map(|step| Some(self.map.at(place + step)?.position.z)).fold(f32::MAX, f32::min);
        let depth = if own.position.z - nearest > DEPTH_STEP / 2.0 { nearest } else { own.position.z };
        Some(self.point(
            place.as_vec2() + across * offset * BLOCK as f32,
            depth,
            across.extend(0.0),
            own.colour,
            gradient.length().min(1.0),
        ))
    }

    fn surface(&self, place: IVec2, edges: &InnerEdges) -> Option<ViewPoint> {
        let own = self.map.at(place)?;
        let around = square(1).map(|step| edges.gradient(place / BLOCK + step).map_or(1.0, Vec2::length));
        let smoothness = (1.0 - around.fold(0.0, f32::max) / (1.5 * WEAKEST_EDGE)).max(0.0);
        let block = edges.mean(place / BLOCK).unwrap_or(*own);
        Some(self.point(
            place.as_vec2(),
            own.position.z,
            block.normal.normalize_or(own.normal),
            block.colour,
            smoothness,
        ))
    }
}

/// Creases, occlusions and changes of colour, on blocks of samples.
struct InnerEdges {
    means: SurfaceMap,
    /// For the blocks that are well inside the silhouette. Its length is the strength, and its sign is arbitrary.
    gradients: Vec<Option<Vec2>>,
}

impl InnerEdges {
    fn new(map: &SurfaceMap) -> Self {
        let side = map.side / BLOCK as usize;
        let blocks = || (0..side * side).map(|index| IVec2::new((index % side) as i32, (index / side) as i32));
        let mean = |block: IVec2| {
            let sum = square(BLOCK / 2).try_fold([Vec3::ZERO; 3], |[a, b, c], step| {
                map.at(middle(block) + step).map(|one| [a + one.position, b + one.normal, c + one.colour])
            });
            let [position, normal, colour] = sum?.map(|sum| sum / (BLOCK * BLOCK) as f32);
            Some(Fragment { position, normal, colour })
        };
        let means = SurfaceMap { side, fragments: blocks().map(mean).collect() };
        let gradient = |block: IVec2| {
            let mut changes = [Vec2::ZERO; 7];
            for step in square(1) {
                let Fragment { position, normal, colour } = means.at(block + step)?;
                let (normal, colour) = (normal / CREASE, colour / COLOUR_STEP);
                let sobel = step.as_vec2() / (2 * step.length_squared().max(1)) as f32;
                let values = [normal.x, normal.y, normal.z, colour.x, colour.y, colour.z, position.z / DEPTH_STEP];
                changes.iter_mut().zip(values).for_each(|(change, value)| *change += sobel * value);
            }
            // A steep slope is no occlusion.
            changes[6] = changes[6].normalize_or_zero() * (changes[6].length() - 1.0).clamp(0.0, 1.0);
            let doubled: Vec2 = changes.iter().map(|change| change.rotate(*change)).sum();
            Some(Vec2::from_angle(doubled.to_angle() / 2.0) * doubled.length().sqrt())
        };
        Self { gradients: blocks().map(gradient).collect(), means }
    }

    fn blocks(&self) -> impl Iterator<Item = IVec2> {
        self.means.covered()
    }

    fn mean(&self, block: IVec2) -> Option<Fragment> {
        self.means.at(block).copied()
    }

    fn gradient(&self, block: IVec2) -> Option<Vec2> {
        self.means.at(block)?;
        self.gradients[block.y as usize * self.means.side + block.x as usize]
    }

    /// The gradient of a block on an edge's crest, and the crest's offset along it, in blocks.
    fn ridge(&self, block: IVec2) -> Option<(Vec2, f32)> {
        let gradient = self.gradient(block).filter(|gradient| gradient.length() >= WEAKEST_EDGE)?;
        let step = (gradient / gradient.abs().max_element()).round();
        let drop = |side: Vec2| Some(gradient.length() - self.gradient(block + side.as_ivec2())?.length());
        let (rise, fall) = (drop(-step)?, drop(step)?);
        (rise >= 0.0 && fall > 0.0)
            .then(|| (gradient, 0.5 * (rise - fall) / (rise + fall) * step.dot(gradient.normalize())))
    }
}
