//! The model, and its files.

pub(crate) mod dense;
mod file;
mod filter;
mod table;
mod validate;
mod view_classifier;
mod voc_release;

use std::collections::BTreeMap;

use glam::{IVec2, UVec2, Vec3};
use serde::{Deserialize, Serialize};

pub use dense::{DenseModel, MAX_KEY_VIEWS};
pub use file::{BUILT_IN_MODELS, FORMAT_VERSION};
pub use filter::{CHANNELS, Filter, FilterRef};
pub(crate) use filter::{MIRRORED_CHANNEL, typical_feature};
pub(crate) use table::{Table, table_of};
pub use validate::{MAX_COMPONENTS, MAX_FILTER_SIDE, MAX_PARTS};
pub use view_classifier::ViewClassifier;

/// Pixels on a side of a root filter's cell, at the image's own scale. Parts see cells of half that size.
pub const CELL_SIZE: u32 = 8;

/// A model of one class: a mixture of star-shaped deformable part models, or a dense multi-view model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Model {
    /// The name that detections get.
    pub class: String,
    /// Pyramid levels in an octave.
    pub interval: u32,
    /// Whether objects of half the usual smallest size are searched for too.
    pub extra_octave: bool,
    /// How many cells, as `[x, y]`, a filter may reach past the image.
    pub padding: [u32; 2],
    /// Whether the windows on one object are pooled into its score and box. Otherwise the best one stands alone.
    #[serde(default)]
    pub pooled: bool,
    /// How much large detections are favoured, in a pooled or dense model.
    pub size_bias: f32,
    /// The default threshold for showing detections to a person.
    pub threshold: f32,
    /// A threshold low enough for a whole precision-recall curve.
    pub recall_threshold: f32,
    /// The templates that roots and parts refer to.
    #[serde(skip)]
    pub filters: Vec<Filter>,
    /// The mixture's components.
    pub components: Vec<Component>,
    /// For a symmetric object: the turn, in degrees, after which it looks the same. It is 0 for a round one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub azimuth_period: Option<f32>,
    /// For a second look at each detection's viewpoint, in models that learnt from many azimuths.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub view_classifier: Option<Box<ViewClassifier>>,
    /// The class's mean shape, in models with 3D parts.
    pub shape: Option<Shape>,
    /// A dense model has these statistics and a shape, and no filters or components.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dense: Option<Box<DenseModel>>,
    /// Where the model came from.
    pub provenance: BTreeMap<String, String>,
}

/// A shape in the object frame: +Z up, front towards -Y, origin at the centre of its box, diagonal 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    /// The size of its box.
    pub extent: [f32; 3],
    /// Points on its convex hull, which give its 2D box in any view.
    pub outline: Vec<[f32; 3]>,
}

impl Shape {
    /// The outermost of some centred points in 98 directions, and their box.
    pub(crate) fn around(points: &[Vec3]) -> Self {
        let steps = (0..125).map(|index| glam::IVec3::new(index % 5, index / 5 % 5, index / 25) - 2);
        let directions = steps.filter(|step| step.abs().max_element() == 2).map(|step| step.as_vec3());
        let outermost = |way: Vec3| points.iter().copied().max_by(|a, b| a.dot(way).total_cmp(&b.dot(way)));
        let outline = directions.map(|way| outermost(way).unwrap_or_default().into()).collect();
        Self { extent: (2.0 * points.iter().fold(Vec3::ZERO, |most, point| most.max(point.abs()))).into(), outline }
    }

    /// The corners of its box. Bits 0, 1 and 2 of the index are set on the side of positive X, Y and Z.
    pub(crate) fn corners(&self) -> [Vec3; 8] {
        std::array::from_fn(|index| {
            Vec3::from([0, 1, 2].map(|axis| (index >> axis & 1) as f32 - 0.5)) * Vec3::from(self.extent)
        })
    }
}

/// One root filter with its parts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Component {
    /// The filter that covers the detection window.
    pub root: FilterRef,
    /// Added to every score.
    pub bias: f32,
    /// Also added in the octave of the smallest objects.
    pub finest_octave_bias: f32,
    /// The parts, at twice the root's resolution.
    pub parts: Vec<Part>,
    /// The component of which this one is the mirror image.
    pub mirror_of: Option<usize>,
    /// The azimuth, in degrees, of the objects that the component finds.
    pub azimuth: Option<f32>,
    /// Their elevation, in degrees.
    pub elevation: Option<f32>,
    /// Weights that predict `x1`, `y1`, `x2` and `y2` from where the root and the parts lie.
    pub box_regression: Option<[Vec<f32>; 4]>,
}

/// A filter that may move around its anchor, at a cost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Part {
    /// The number that detections report.
    pub id: u32,
    /// The part's template.
    pub filter: FilterRef,
    /// The resting place of its top left corner, as `[x, y]` in part cells from the root's top left corner.
    pub anchor: [i32; 2],
    /// The cost of `dx²`, `dx`, `dy²` and `dy`, where `d` is the anchor minus the placement.
    pub deformation: [f32; 4],
    /// Its place in the object frame, for parts that live in 3D.
    pub position: Option<[f32; 3]>,
}

impl Model {
    /// A model with the usual pyramid, and padding as wide as its largest filter.
    pub fn new(class: &str, filters: Vec<Filter>, components: Vec<Component>) -> Self {
        Self {
            class: class.into(),
            interval: 10,
            extra_octave: false,
            padding: filters.iter().fold(UVec2::ZERO, |largest, filter| largest.max(filter.size.into())).into(),
            pooled: false,
            size_bias: 0.0,
            threshold: -0.5,
            recall_threshold: -1.1,
            filters,
            components,
            azimuth_period: None,
            view_classifier: None,
            shape: None,
            dense: None,
            provenance: BTreeMap::new(),
        }
    }

    pub(crate) fn from_dense(class: &str, dense: DenseModel, shape: Shape, interval: u32) -> Self {
        let blank = Self {
            size_bias: 0.4,
            threshold: -0.2,
            recall_threshold: -1.3,
            ..Self::new(class, Vec::new(), Vec::new())
        };
        Self { interval, extra_octave: true, shape: Some(shape), dense: Some(Box::new(dense)), ..blank }
    }

    /// Whether the model tells azimuths.
    pub fn has_viewpoints(&self) -> bool {
        self.dense.is_some() || self.components.iter().any(|component| component.azimuth.is_some())
    }

    /// In cells. The model must be valid.
    pub(crate) fn size_of(&self, filter: FilterRef) -> IVec2 {
        UVec2::from(self.filters[filter.index].size).as_ivec2()
    }

    /// The filter as it is applied. The model must be valid.
    pub(crate) fn oriented(&self, filter: FilterRef) -> Filter {
        let stored = &self.filters[filter.index];
        if filter.mirrored { stored.mirrored() } else { stored.clone() }
    }

    /// Rises from 0 on the level of the smallest objects to 1 at four times their size.
    pub(crate) fn size_share(&self, level: i32) -> f32 {
        ((level - self.finest_level()) as f32 / (2 * self.interval) as f32).min(1.0)
    }

    /// The pyramid level of the smallest objects. Level 0 has cells of `CELL_SIZE` pixels.
    pub(crate) fn finest_level(&self) -> i32 {
        if self.extra_octave { -(self.interval as i32) } else { 0 }
    }
}

impl Component {
    /// A component without a viewpoint or box regression.
    pub fn new(root: FilterRef, bias: f32, parts: Vec<Part>) -> Self {
        Self { root, bias, parts, ..Self::default() }
    }
}

impl Part {
    /// A part without a place in 3D.
    pub fn new(id: u32, filter: FilterRef, anchor: [i32; 2], deformation: [f32; 4]) -> Self {
        Self { id, filter, anchor, deformation, position: None }
    }
}
