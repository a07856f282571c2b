//! The model while it is trained: templates, their weights, and the components that they make.

pub(super) mod parts;
pub(crate) mod template;

use glam::IVec2;
use serde::{Deserialize, Serialize};

use crate::dpm::Hit;
use crate::geometry::Viewpoint;
use crate::model::{CHANNELS, StarModel};
use crate::solver::{Block, Vector};
use template::{Template, Transform};

/// Training searches half as many levels as detection does.
pub(super) const INTERVAL: u32 = 5;

/// One use of a template's weights.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Component {
    pub template: usize,
    pub transform: Transform,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Mixture {
    pub templates: Vec<Template>,
    /// One for each template.
    pub weights: Vec<Block>,
    /// In the order of the model's.
    pub components: Vec<Component>,
}

impl Mixture {
    /// With `mirror`, each template also serves its mirror image.
    pub fn new(templates: Vec<Template>, mirror: bool) -> Self {
        let transforms = || [Transform::Identity].into_iter().chain(mirror.then_some(Transform::Mirror));
        let uses = |template: usize| transforms().map(move |transform| Component { template, transform });
        let components = (0..templates.len()).flat_map(uses).collect();
        Self { weights: templates.iter().map(Template::zero_weights).collect(), templates, components }
    }

    pub fn is_mirrored(&self) -> bool {
        self.components.iter().any(|component| component.transform == Transform::Mirror)
    }

    /// The index of a component, which must exist.
    pub fn index_of(&self, template: usize, transform: Transform) -> usize {
        self.components.iter().take_while(|own| **own != Component { template, transform }).count()
    }

    pub fn view(&self, Component { template, transform }: Component) -> Option<Viewpoint> {
        self.templates[template].view.map(|view| if transform == Transform::Mirror { view.mirrored() } else { view })
    }

    pub fn largest_root(&self) -> IVec2 {
        self.templates.iter().fold(IVec2::ZERO, |largest, template| largest.max(template.root))
    }

    pub fn vector(&self, hit: &Hit, cells: &[[u16; CHANNELS]]) -> Vector {
        let Component { template, transform } = self.components[hit.component];
        self.templates[template].vector(template, transform, cells, &hit.offsets().collect::<Vec<_>>())
    }

    /// The model as training searches with it.
    pub fn model(&self, class: &str) -> StarModel {
        let (mut filters, mut first_filters) = (Vec::new(), Vec::new());
        for (template, weights) in self.templates.iter().zip(&self.weights) {
            first_filters.push(filters.len());
            filters.extend(template.filters(weights));
        }
        let components = self.components.iter().map(|&own @ Component { template, transform }| {
            let mut component =
                self.templates[template].component(&self.weights[template], first_filters[template], transform);
            component.mirror_of =
                (transform == Transform::Mirror).then(|| self.index_of(template, Transform::Identity));
            component.azimuth = self.view(own).map(|view| view.azimuth);
            component
        });
        let mut model = StarModel::new(class, filters, components.collect());
        model.interval = INTERVAL;
        model
    }
}
