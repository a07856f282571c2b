//! A template is one block of the solver's weights. It serves a component and, in a mirror, that component's twin.
//!
//! Its dense features are the root's cells and then each part's, less a typical cell, which makes the solver converge
//! much faster. Its extra features are a constant, for the bias, and each part's four deformation terms.

use glam::{IVec2, Vec3};
use serde::{Deserialize, Serialize};

use crate::features::FEATURE_STEPS;
use crate::geometry::Viewpoint;
use crate::model::{CHANNELS, Component, Filter, FilterRef, MIRRORED_CHANNEL, Part, typical_feature};
use crate::solver::{Block, Vector, quantiser};

/// The larger this feature, the less the bias is regularised.
const BIAS_FEATURE: f32 = 5.0;
/// Regularises deformation costs ten times as strongly as filters.
const DEFORMATION_SCALE: f32 = 0.316;
/// The least quadratic cost, which keeps deformation convex and parts near their anchors.
const LEAST_STIFFNESS: f32 = 0.01;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Template {
    /// In cells.
    pub root: IVec2,
    pub parts: Vec<Slot>,
    /// In methods that have views.
    pub view: Option<Viewpoint>,
}

/// How a component uses its template.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Transform {
    Identity,
    /// Left to right.
    Mirror,
}

impl Transform {
    pub fn mirror_if(is_mirrored: bool) -> Self {
        if is_mirrored { Self::Mirror } else { Self::Identity }
    }
}

/// Where a part rests, in part cells.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub anchor: IVec2,
    pub size: IVec2,
    pub body: Option<Body>,
}

/// What a 3D part is, in every view.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Body {
    pub id: u32,
    /// The part that it looks like in a mirror: a left wheel's is the right one, and a central part's is itself.
    pub mirror_id: u32,
    pub position: Vec3,
}

impl Template {
    fn sizes(&self) -> impl Iterator<Item = IVec2> {
        [self.root].into_iter().chain(self.parts.iter().map(|slot| slot.size))
    }

    pub fn zero_weights(&self) -> Block {
        let (free, stiff) = (f32::MIN, LEAST_STIFFNESS / DEFORMATION_SCALE);
        let bounds = [free].into_iter().chain(self.parts.iter().flat_map(|_| [stiff, free, stiff, free]));
        Block::new(self.sizes().map(|size| size.element_product() as usize).sum(), bounds.collect())
    }

    /// The features of a window, from its gathered cells and its parts' offsets. A twin's are mirrored back.
    pub fn vector(
        &self,
        block: usize,
        transform: Transform,
        mut cells: &[[u16; CHANNELS]],
        offsets: &[IVec2],
    ) -> Vector {
        let (quantise, mirrored) = (quantiser(FEATURE_STEPS), transform == Transform::Mirror);
        let mut dense = Vec::with_capacity(cells.len());
        for size in self.sizes() {
            for row in cells.split_off(..size.element_product() as usize).unwrap_or_default().chunks(size.x as usize) {
                if mirrored {
                    dense.extend(row.iter().rev().map(|cell| quantise(MIRRORED_CHANNEL.map(|channel| cell[channel]))));
                } else {
                    dense.extend(row.iter().copied().map(&quantise));
                }
            }
        }
        let deformations = offsets.iter().flat_map(|offset| {
            let [dx, dy] = [if mirrored { -offset.x } else { offset.x }, offset.y].map(|cells| cells as f32);
            [dx * dx, dx, dy * dy, dy].map(|term| -DEFORMATION_SCALE * term)
        });
        Vector { block, dense, extra: [BIAS_FEATURE].into_iter().chain(deformations).collect() }
    }

    /// The root's filter, and then each part's.
    pub fn filters(&self, weights: &Block) -> Vec<Filter> {
        let mut cells = weights.dense.iter().copied();
        let filter = |size: IVec2| Filter {
            size: size.as_uvec2().into(),
            cells: cells.by_ref().take(size.element_product() as usize).collect(),
        };
        self.sizes().map(filter).collect()
    }

    /// The component, or its twin, for a model in which the template's filters start at `first_filter`.
    pub fn component(&self, weights: &Block, first_filter: usize, transform: Transform) -> Component {
        let (extra, mirrored): (Vec<f32>, _) = (weights.extra().collect(), transform == Transform::Mirror);
        let on_typical: f32 =
            weights.dense.iter().flat_map(|cell| cell.iter().enumerate().map(|(c, w)| w * typical_feature(c))).sum();
        let parts = self.parts.iter().zip(extra[1..].as_chunks::<4>().0).enumerate().map(|(index, (slot, costs))| {
            let (mut anchor, mut deformation) = (slot.anchor, costs.map(|cost| cost * DEFORMATION_SCALE));
            if mirrored {
                anchor.x = 2 * self.root.x - anchor.x - slot.size.x;
                deformation[1] = -deformation[1];
            }
            let id = slot.body.map_or(index as u32, |body| if mirrored { body.mirror_id } else { body.id });
            let position = slot
                .body
                .map(|Body { position, .. }| if mirrored { position.with_x(0.0 - position.x) } else { position });
            let filter = FilterRef { index: first_filter + 1 + index, mirrored };
            Part { id, filter, anchor: anchor.into(), deformation, position: position.map(Into::into) }
        });
        Component::new(
            FilterRef { index: first_filter, mirrored },
            extra[0] * BIAS_FEATURE - on_typical,
            parts.collect(),
        )
    }
}
