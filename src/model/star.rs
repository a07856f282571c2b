//! Mixtures of star-shaped deformable part models.

use std::sync::Arc;

use glam::{IVec2, UVec2};
use serde::{Deserialize, Serialize};

use super::box_classifier::BoxClassifier;
use super::verifier::Verifier;
use super::{Common, Filter, FilterRef, Pooling, Shape, Support, ViewpointClassifier};

/// A mixture of components, each of which is a root filter with parts around it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StarModel {
    /// What every kind of model has. Its fields can also be read as this model's own.
    pub common: Common,
    /// How many cells, as `[x, y]`, a filter may reach past the image.
    pub padding: [u32; 2],
    /// The templates that roots and parts refer to.
    pub filters: Vec<Filter>,
    /// The mixture's components.
    pub components: Vec<Component>,
    /// Which other windows have a say in a detection.
    pub support: Support,
    /// How they make its score and box. With `None`, the best window stands alone.
    pub pooling: Option<Pooling>,
    /// In models that learnt from many azimuths.
    pub viewpoint_classifier: Option<Box<ViewpointClassifier>>,
    /// In models with 3D parts.
    pub shape: Option<Shape>,
    /// In models of a single mesh.
    pub(crate) body: Option<Box<super::body::Body>>,
    /// In models that learnt from photos by the default method. The classes that share it share their components too.
    pub(crate) box_classifier: Option<Arc<BoxClassifier>>,
    /// The index among its classes.
    pub(crate) label: usize,
    /// It has the same classes.
    pub(crate) verifier: Option<Arc<Verifier>>,
    /// In models that have seen many objects too small for them: an image with at most so many pixels is searched
    /// with the extra octave, and so is any whose `DetectOptions::min_size` asks for it.
    pub small_image_pixels: Option<u32>,
}

impl StarModel {
    /// A model that detects by voc-release5's rules, with padding as wide as its largest filter.
    pub fn new(class: &str, filters: Vec<Filter>, components: Vec<Component>) -> Self {
        Self {
            common: Common::new(class),
            padding: filters.iter().fold(UVec2::ZERO, |largest, filter| largest.max(filter.size.into())).into(),
            filters,
            components,
            support: Support::default(),
            pooling: None,
            viewpoint_classifier: None,
            shape: None,
            body: None,
            box_classifier: None,
            label: 0,
            verifier: None,
            small_image_pixels: None,
        }
    }

    /// Whether the model tells azimuths.
    pub fn has_viewpoints(&self) -> bool {
        self.components.iter().any(|component| component.azimuth.is_some())
    }

    /// The number of classes that its box classifier tells apart, if it has one.
    pub fn box_classes(&self) -> Option<usize> {
        self.box_classifier.as_ref().map(|classifier| classifier.classes())
    }

    /// Whether one search serves both: they differ only in which of the box classifier's classes they report.
    pub(crate) fn shares_search(&self, other: &Self) -> bool {
        let Common { class, threshold, provenance, .. } = self.common.clone();
        let common = Common { class, threshold, provenance, ..other.common.clone() };
        self.box_classifier.is_some()
            && self.box_classifier == other.box_classifier
            && *self == Self { common, label: self.label, ..other.clone() }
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
