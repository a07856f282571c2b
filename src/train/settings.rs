//! What a user can choose about training.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::MAX_PARTS;
use crate::{Error, Result};

const MAX_VIEWS: usize = 72;
const MAX_ELEVATIONS: usize = 7;

/// The methods differ in their loss, in how objects are assigned to components, and in how parts are placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// The original latent SVM; components are found by aspect ratio
    Hinge,
    /// The latent SVM with one component for each view
    HingeVp,
    /// A structured SVM that punishes poor overlap; components are found by aspect ratio
    Voc,
    /// A structured SVM that punishes poor overlap and wrong views; one component for each view
    VocVp,
    /// Like voc-vp, with parts that are the same piece of the object in every view; it needs CAD models
    #[cfg_attr(feature = "cli", value(name = "3d"))]
    #[serde(rename = "3d")]
    ThreeD,
    /// The dense multi-view model; it needs a walk-around clip, and no viewpoint labels
    Dense,
}

impl Method {
    pub(super) fn has_views(self) -> bool {
        matches!(self, Self::HingeVp | Self::VocVp | Self::ThreeD)
    }

    pub(super) fn is_structured(self) -> bool {
        matches!(self, Self::Voc | Self::VocVp | Self::ThreeD)
    }
}

impl std::fmt::Display for Method {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// The sides from which a mesh is learnt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Poses {
    /// A row of views around it, at each of the elevations
    #[default]
    Upright,
    /// Every view from above: for things that stand on a table
    Hemisphere,
    /// Every view: for things that lie on any side
    Sphere,
}

/// Settings of `train`. Start from `new`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Settings {
    /// The class to learn, as the labels name it.
    pub class: String,
    /// `None` takes the best method that the data allows.
    pub method: Option<Method>,
    /// Azimuth bins or, for methods without them, components. `None` goes by the amount of data.
    pub views: Option<usize>,
    /// Elevations, in degrees, that get views of their own. Empty gives one row of views, rendered from about 10.
    pub elevations: Vec<f32>,
    /// Any but `Upright` gives a rigid model, and needs one mesh.
    pub poses: Poses,
    /// Degrees of rotation in the image's plane, either way. `None` takes 0, 45 and 180 for the three kinds of `poses`.
    /// With a mesh, more than 0 gives a rigid model. Photos are also learnt turned; with `None` and the default method,
    /// they are if their objects have no top.
    pub roll: Option<f32>,
    /// Parts in each component (8 by default) or, with the method 3d, on the whole object (20).
    pub parts: Option<usize>,
    /// Whether the class looks alike in a mirror, so that left and right views share their weights.
    /// CAD models that do not look so turn it off.
    pub mirror: bool,
    /// Whether the dense method morphs views between its key views. Otherwise it takes the nearest.
    pub morph: bool,
    /// The SVM's C, summed over one component's objects. Higher fits the training photos more closely.
    pub cost: f32,
    /// The same seed, data and adapter give the same model.
    pub seed: u64,
    /// Bytes of GPU memory for keeping pyramids between rounds. It changes only the speed.
    #[serde(skip)]
    pub cache_bytes: u64,
    /// A file that is written after each round. A run with the same data and settings resumes from it.
    #[serde(skip)]
    pub checkpoint: Option<PathBuf>,
}

impl Settings {
    /// The default of `cost`.
    pub const COST: f32 = 2.5;
    /// The default of `cache_bytes`.
    pub const CACHE_BYTES: u64 = 1536 << 20;

    /// The defaults for a class.
    pub fn new(class: &str) -> Self {
        Self {
            class: class.into(),
            method: None,
            views: None,
            elevations: Vec::new(),
            poses: Poses::Upright,
            roll: None,
            parts: None,
            mirror: true,
            morph: true,
            cost: Self::COST,
            seed: 0,
            cache_bytes: Self::CACHE_BYTES,
            checkpoint: None,
        }
    }

    /// Whether they give a rigid model with so many meshes. Its training writes no checkpoint.
    pub fn is_rigid(&self, meshes: usize) -> bool {
        self.poses != Poses::Upright || (self.roll > Some(0.0) && meshes > 0)
    }

    /// The files that a run on so many classes may leave: `checkpoint`, and then that path with `.2`, `.3` and so on.
    pub fn checkpoints(&self, classes: usize) -> Vec<PathBuf> {
        let later = |first: &PathBuf| {
            (2..=classes + classes / 2).map(|number| first.with_added_extension(number.to_string())).collect()
        };
        self.checkpoint.iter().flat_map(|first| [vec![first.clone()], later(first)].concat()).collect()
    }

    /// Checks that the numbers make sense.
    pub fn validate(&self) -> Result<()> {
        let problem = if self.views.is_some_and(|views| !(1..=MAX_VIEWS).contains(&views)) {
            format!("the number of views must be from 1 to {MAX_VIEWS}")
        } else if self.elevations.len() > MAX_ELEVATIONS || !self.elevations.iter().all(|e| e.abs() <= 90.0) {
            format!("there can be up to {MAX_ELEVATIONS} elevations, each from -90 to 90")
        } else if self.roll.is_some_and(|roll| !(0.0..=180.0).contains(&roll)) {
            "the roll must be from 0 to 180 degrees".into()
        } else if self.parts > Some(MAX_PARTS) {
            format!("the number of parts must be at most {MAX_PARTS}")
        } else if !(0.01..=100.0).contains(&self.cost) {
            "the cost must be from 0.01 to 100".into()
        } else {
            return Ok(());
        };
        Err(Error::InvalidSetting(problem))
    }
}
