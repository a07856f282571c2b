//! The kinds of model, and their files.

pub(crate) mod body;
pub(crate) mod box_classifier;
#[cfg(feature = "dense")]
pub(crate) mod dense;
mod file;
mod filter;
mod post_processing;
pub(crate) mod rigid;
mod shape;
mod star;
mod table;
mod validate;
pub(crate) mod verifier;
mod viewpoint_classifier;

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

#[cfg(feature = "dense")]
pub use dense::{DenseModel, MAX_KEY_VIEWS};
#[cfg(feature = "builtin-models")]
pub use file::BUILT_IN_MODELS;
pub use file::FORMAT_VERSION;
pub use filter::{CHANNELS, Filter, FilterRef};
pub(crate) use filter::{MIRRORED_CHANNEL, typical_feature};
pub use post_processing::{Nms, Pooling, Rivals, Support};
pub use rigid::RigidModel;
pub use shape::Shape;
pub use star::{Component, Part, StarModel};
pub(crate) use table::{Table, rounded, table_of};
pub use validate::{MAX_COMPONENTS, MAX_FILTER_SIDE, MAX_INTERVAL, MAX_PARTS};
pub(crate) use viewpoint_classifier::VIEWS;
pub use viewpoint_classifier::{ClassifierSettings, ViewpointClassifier};

use crate::geometry::SymmetryGroup;

/// Pixels on a side of a root filter's cell, at the image's own scale. Parts see cells of half that size.
pub const CELL_SIZE: u32 = 8;

/// A model of one class. The fields of `Common` can be read and set on it directly, as in `model.threshold`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Model {
    /// A deformable part model, as in Felzenszwalb et al. and Pepik et al.
    Star(Box<StarModel>),
    /// One rigid object from any side, with its 6-DoF pose.
    Rigid(Box<RigidModel>),
    /// The dense multi-view model of Su et al.
    #[cfg(feature = "dense")]
    Dense(Box<DenseModel>),
}

/// What every kind of model has.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Common {
    /// The name that detections get.
    pub class: String,
    /// Pyramid levels in an octave.
    pub interval: u32,
    /// Whether objects of half the usual smallest size are searched for too.
    pub extra_octave: bool,
    /// How much large detections are favoured, in a dense model or one with pooling.
    pub size_bias: f32,
    /// The default threshold for showing detections to a person.
    pub threshold: f32,
    /// A threshold low enough for a whole precision-recall curve.
    pub recall_threshold: f32,
    /// The limits of non-maximum suppression.
    pub nms: Nms,
    /// The classes that compete with it for objects, where a detector has their models too.
    pub rivals: Option<Rivals>,
    /// The rotations after which the object looks the same.
    pub symmetry: SymmetryGroup,
    /// Where the model came from.
    pub provenance: BTreeMap<String, String>,
}

impl Common {
    /// With voc-release5's pyramid and non-maximum suppression.
    pub(crate) fn new(class: &str) -> Self {
        Self { class: class.into(), interval: 10, threshold: -0.5, recall_threshold: -1.1, ..Self::default() }
    }

    /// Rises from 0 on the level of the smallest objects to 1 at four times their size.
    pub(crate) fn size_share(&self, level: i32) -> f32 {
        ((level - self.finest_level()) as f32 / (2 * self.interval) as f32).clamp(0.0, 1.0)
    }

    /// The pyramid level of the smallest objects. Level 0 has cells of `CELL_SIZE` pixels.
    pub(crate) fn finest_level(&self) -> i32 {
        if self.extra_octave { -(self.interval as i32) } else { 0 }
    }
}

impl Model {
    /// Whether the model tells azimuths.
    pub fn has_viewpoints(&self) -> bool {
        self.as_star().is_none_or(StarModel::has_viewpoints)
    }

    /// The default threshold for verified scores, if the model has a verifier.
    pub fn verifier_threshold(&self) -> Option<f32> {
        Some(self.as_star()?.verifier.as_ref()?.settings.threshold)
    }

    /// Says what to do if it has no verifier.
    pub fn require_verifier(&self) -> crate::Result<()> {
        let advice = match self.as_star() {
            Some(star) if star.verifier.is_some() => return Ok(()),
            Some(_) => "add one with train --verify --from",
            None => "rigid and dense models cannot have one",
        };
        Err(crate::Error::InvalidSetting(format!("a model of {:?} has no verifier; {advice}", self.class)))
    }

    /// The class's mean shape, in models that know it in 3D.
    pub fn shape(&self) -> Option<&Shape> {
        match self {
            Self::Star(star) => star.shape.as_ref(),
            Self::Rigid(rigid) => Some(&rigid.shape),
            #[cfg(feature = "dense")]
            Self::Dense(dense) => Some(&dense.shape),
        }
    }

    /// The size of the mesh's box along its diagonal, in the units of its file. Only models that give poses have one.
    pub fn mesh_diagonal(&self) -> Option<f32> {
        let body = self.as_rigid().map(|rigid| &rigid.body).or_else(|| self.as_star()?.body.as_deref());
        body.map(|body| body.frame.diagonal)
    }

    /// The model, if it is a deformable part model.
    pub fn as_star(&self) -> Option<&StarModel> {
        if let Self::Star(star) = self { Some(star) } else { None }
    }

    /// The model, if it is a rigid one.
    pub fn as_rigid(&self) -> Option<&RigidModel> {
        if let Self::Rigid(rigid) = self { Some(rigid) } else { None }
    }

    /// The model, if it is a dense one.
    #[cfg(feature = "dense")]
    pub fn as_dense(&self) -> Option<&DenseModel> {
        if let Self::Dense(dense) = self { Some(dense) } else { None }
    }
}

/// For each kind: its way into `Model`, and the way from both to `Common`.
macro_rules! kinds {
    ($($variant:ident($kind:ty)),*) => {
        $(impl From<$kind> for Model {
            fn from(model: $kind) -> Self {
                Self::$variant(Box::new(model))
            }
        }

        impl Deref for $kind {
            type Target = Common;

            fn deref(&self) -> &Common {
                &self.common
            }
        }

        impl DerefMut for $kind {
            fn deref_mut(&mut self) -> &mut Common {
                &mut self.common
            }
        })*

        impl Deref for Model {
            type Target = Common;

            fn deref(&self) -> &Common {
                match self { $(Self::$variant(model) => &model.common),* }
            }
        }

        impl DerefMut for Model {
            fn deref_mut(&mut self) -> &mut Common {
                match self { $(Self::$variant(model) => &mut model.common),* }
            }
        }
    };
}

#[cfg(feature = "dense")]
kinds!(Star(StarModel), Rigid(RigidModel), Dense(DenseModel));
#[cfg(not(feature = "dense"))]
kinds!(Star(StarModel), Rigid(RigidModel));
