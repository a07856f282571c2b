//! The model while it is trained: templates, their weights, and the components that they make.

use glam::IVec2;
use serde::{Deserialize, Serialize};

use super::template::Template;
use crate::dpm::Hit;
use crate::geometry::mirror_azimuth;
use crate::model::{CHANNELS, Model};
use crate::solver::{Block, Vector};

/// Training searches half as many levels as detection does.
pub(super) const INTERVAL: u32 = 5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Mixture {
    pub templates: Vec<Template>,
    pub weights: Vec<Block>,
    /// Whether each template has a mirrored twin. Twins follow their templates among the components.
    pub mirror: bool,
}

impl Mixture {
    pub fn new(templates: Vec<Template>, mirror: bool) -> Self {
        Self { weights: templates.iter().map(Template::zero_weights).collect(), templates, mirror }
    }

    pub fn components(&self) -> usize {
        self.templates.len() << usize::from(self.mirror)
    }

    /// The inverse of `source`.
    pub fn component(&self, template: usize, mirrored: bool) -> usize {
        if self.mirror { 2 * template + usize::from(mirrored) } else { template }
    }

    /// A component's template, and whether the component is its twin.
    pub fn source(&self, component: usize) -> (usize, bool) {
        if self.mirror { (component / 2, component % 2 == 1) } else { (component, false) }
    }

    /// A component's azimuth and elevation.
    pub fn view(&self, component: usize) -> Option<[f32; 2]> {
        let (template, mirrored) = self.source(component);
        self.templates[template]
            .view
            .map(|[azimuth, elevation]| [if mirrored { mirror_azimuth(azimuth) } else { azimuth }, elevation])
    }

    pub fn largest_root(&self) -> IVec2 {
        self.templates.iter().fold(IVec2::ZERO, |largest, template| largest.max(template.root))
    }

    pub fn vector(&self, hit: &Hit, cells: &[[u16; CHANNELS]]) -> Vector {
        let (template, mirrored) = self.source(hit.component);
        self.templates[template].vector(template, mirrored, cells, &hit.offsets().collect::<Vec<_>>())
    }

    /// The model as training searches with it.
    pub fn model(&self, class: &str) -> Model {
        let (mut filters, mut first_filters) = (Vec::new(), Vec::new());
        for (template, weights) in self.templates.iter().zip(&self.weights) {
            first_filters.push(filters.len());
            filters.extend(template.filters(weights));
        }
        let components = (0..self.components()).map(|index| {
            let (template, mirrored) = self.source(index);
            let mut component =
                self.templates[template].component(&self.weights[template], first_filters[template], mirrored);
            component.mirror_of = mirrored.then(|| index - 1);
            component.azimuth = self.view(index).map(|[azimuth, _]| azimuth);
            component
        });
        Model { interval: INTERVAL, ..Model::new(class, filters, components.collect()) }
    }
}
