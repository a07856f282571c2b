//! A triangle mesh over the view sphere, and the morph that makes any view within it from key views.

use glam::{Mat2, Mat3, Vec2, Vec3};

use super::Viewpoint;

/// The largest circle around a triangle, as a radius in degrees, and the longest edge outside the triangles.
const MAX_RADIUS: f64 = 40.0;
const MAX_EDGE: f64 = 70.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ViewMesh {
    /// The key views.
    pub views: Vec<Viewpoint>,
    /// Where the views lie along a line, as on a walk at one height, triangles are flat: their last corner repeats.
    pub triangles: Vec<[usize; 3]>,
}

/// A view within the mesh.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MorphedView {
    /// The paper's T.
    pub corners: [usize; 3],
    /// The paper's S, which sums to 1.
    pub weights: [f32; 3],
    /// Each corner's pre-warp into this view's plane, times its weight.
    pub warps: [Mat2; 3],
    pub angles: Viewpoint,
}

impl ViewMesh {
    /// The Delaunay triangles that are not too large, and the short edges that they leave out.
    pub fn new(views: Vec<Viewpoint>) -> Self {
        // A nudge breaks the ties of regular grids.
        let mut rng = fastrand::Rng::with_seed(0);
        let mut nudged = |view: &Viewpoint| {
            Viewpoint::new(view.azimuth + 0.01 * rng.f32(), view.elevation + 0.01 * rng.f32()).direction().as_dvec3()
        };
        let points: Vec<_> = views.iter().map(|view| nudged(view).normalize()).collect();
        let is_empty_cap = |centre: glam::DVec3, rim: [usize; 3], most: f64| {
            let level = centre.dot(points[rim[0]]);
            let is_outside = |other: usize| rim.contains(&other) || centre.dot(points[other]) < level;
            level >= most.to_radians().cos() && (0..points.len()).all(is_outside)
        };
        let pairs = || (0..points.len()).flat_map(|b| (0..b).map(move |a| [a, b]));
        let triples = pairs().flat_map(|[a, b]| (b + 1..points.len()).map(move |c| [a, b, c]));
        let is_delaunay = |&[a, b, c]: &[usize; 3]| {
            let normal = (points[b] - points[a]).cross(points[c] - points[a]).normalize_or_zero();
            is_empty_cap(normal * normal.dot(points[a]).signum(), [a, b, c], MAX_RADIUS)
        };
        let mut triangles: Vec<[usize; 3]> = triples.filter(is_delaunay).collect();
        for [a, b] in pairs().chain((0..points.len()).map(|alone| [alone; 2])) {
            let is_new = !triangles.iter().any(|corners| corners.contains(&a) && corners.contains(&b));
            if is_new && is_empty_cap((points[a] + points[b]).normalize_or_zero(), [a, b, b], MAX_EDGE / 2.0) {
                triangles.push([a, b, b]);
            }
        }
        Self { views, triangles }
    }

    /// Sorted pairs of neighbouring key views.
    pub fn edges(&self) -> std::collections::BTreeSet<[usize; 2]> {
        self.triangles.iter().flat_map(|&[a, b, c]| [[a, b], [a, c], [b, c]]).filter(|[a, b]| a != b).collect()
    }

    /// The view in the mesh that is nearest to a direction. The mesh must have a triangle.
    pub fn locate(&self, wanted: Vec3) -> MorphedView {
        let directions: Vec<Vec3> = self.views.iter().copied().map(Viewpoint::direction).collect();
        let options = self.triangles.iter().flat_map(|&corners| {
            let basis = Mat3::from_cols_array_2d(&corners.map(|corner| directions[corner].to_array()));
            let on_edge = |a: usize, b: usize| {
                let ([to_a, to_b], between) =
                    ([a, b].map(|end| basis.col(end).dot(wanted)), basis.col(a).dot(basis.col(b)));
                Vec3::AXES[a] * (to_a - between * to_b) + Vec3::AXES[b] * (to_b - between * to_a)
            };
            let inside = basis.try_inverse().map_or(Vec3::ZERO, |inverse| inverse * wanted);
            let mixes = Vec3::AXES.into_iter().chain([on_edge(0, 1), on_edge(0, 2), on_edge(1, 2), inside]);
            let usable = mixes.filter(|mix| mix.min_element() >= 0.0 && mix.element_sum().is_normal());
            usable.map(move |mix| (corners, mix / (basis * mix).length(), (basis * mix).normalize_or_zero()))
        });
        let nearest = options.min_by(|a, b| a.2.distance(wanted).total_cmp(&b.2.distance(wanted)));
        nearest.map_or_else(
            || self.key_view(0),
            |(corners, mix, direction)| self.blend(corners, mix, Viewpoint::of(direction)),
        )
    }

    pub fn key_view(&self, index: usize) -> MorphedView {
        self.blend([index; 3], Vec3::X, self.views[index])
    }

    /// `mix` adds the corners' directions up to the view's own. Each corner's image is slid along its line of sight
    /// onto the view's plane; their weighted sum is then that view exactly, were there no perspective.
    fn blend(&self, corners: [usize; 3], mix: Vec3, angles: Viewpoint) -> MorphedView {
        let turn = |corner: usize| angles.rotation() * self.views[corner].rotation().inverse();
        let turns = corners.map(|corner| Mat3::from_cols_slice(turn(corner).matrix().as_slice()));
        let warps = std::array::from_fn(|index| {
            let Mat3 { x_axis, y_axis, z_axis: sight } = turns[index];
            let [right, down] = [x_axis, y_axis].map(|axis| (axis * sight.z - sight * axis.z).truncate());
            Mat2::from_cols(right, down) * mix[index]
        });
        MorphedView { corners, weights: std::array::from_fn(|index| mix[index] * turns[index].z_axis.z), warps, angles }
    }
}

impl MorphedView {
    /// Where a point is in this view, from where it is in each key view.
    pub fn morph(&self, position: impl Fn(usize) -> Vec2) -> Vec2 {
        self.corners.iter().zip(&self.warps).map(|(&corner, warp)| *warp * position(corner)).sum()
    }

    /// The key view with most weight.
    pub fn nearest(&self) -> usize {
        self.corners[Vec3::from(self.weights).max_position()]
    }
}
