//! What a model must satisfy before anything runs it.

use super::{Common, Component, Filter, FilterRef, Model, Pooling, Shape, StarModel, Support, Table};
use crate::geometry::PosePriors;
use crate::{Error, Result};

/// The most components in a model.
pub const MAX_COMPONENTS: usize = 1024;
/// The most parts in a component.
pub const MAX_PARTS: usize = 64;
/// The most cells on a side of a filter, or of the padding.
pub const MAX_FILTER_SIDE: u32 = 48;
/// The most pyramid levels in an octave.
pub const MAX_INTERVAL: u32 = 32;
const MAX_OUTLINE: usize = 1024;
const MAX_SYMMETRY_AXES: usize = 8;
const MAX_SYMMETRY_ORDER: usize = 360;
/// Far above any trained weight, and low enough that no sum overflows.
const MAX_MAGNITUDE: f32 = 1e6;

pub(super) type Checked = std::result::Result<(), String>;

impl Model {
    /// Checks sizes, references and weights. Loading, saving and detecting all do this.
    pub fn validate(&self) -> Result<()> {
        match self {
            Self::Star(star) => star.validate(),
            Self::Rigid(rigid) => rigid.validate(),
            #[cfg(feature = "dense")]
            Self::Dense(dense) => dense.validate(),
        }
    }
}

impl Common {
    pub(super) fn check(&self) -> Checked {
        within("the interval", self.interval as usize, 1, MAX_INTERVAL as usize)?;
        sane([self.size_bias, self.threshold, self.recall_threshold])?;
        not_negative([self.nms.max_covered, self.nms.max_iou])?;
        not_negative(self.rivals.iter().map(|rivals| rivals.max_iou))?;
        within("the number of symmetry axes", self.symmetry.axes.len(), 0, MAX_SYMMETRY_AXES)?;
        for axis in &self.symmetry.axes {
            within("the order of a symmetry", axis.order as usize, 0, MAX_SYMMETRY_ORDER)?;
            sane(axis.direction)?;
        }
        self.symmetry.rotations().map(drop).ok_or_else(|| "its symmetry axes generate no finite group".into())
    }
}

impl Shape {
    pub(super) fn check(&self) -> Checked {
        within("the number of points in the outline", self.outline.len(), 1, MAX_OUTLINE)?;
        sane(self.outline.iter().flatten().copied().chain(self.extent))?;
        let PosePriors {
            azimuth, elevation, roll, part, edge, focal, focal_change, height_change, stretch, shape, ..
        } = self.priors;
        not_negative([azimuth, elevation, focal, stretch, shape])?;
        positive([roll, part, edge, focal_change].into_iter().chain(height_change))
    }
}

impl StarModel {
    /// As `Model::validate`.
    pub fn validate(&self) -> Result<()> {
        self.check().map_err(Error::InvalidModel)
    }

    fn check(&self) -> Checked {
        self.common.check()?;
        self.body.iter().try_for_each(|body| body.check())?;
        within("the number of components", self.components.len(), 1, MAX_COMPONENTS)?;
        for padding in self.padding {
            within("the padding", padding as usize, 0, MAX_FILTER_SIDE as usize)?;
        }
        let Support { score_range, min_iou, view_degrees } = self.support;
        positive([score_range, view_degrees])?;
        if !(0.5..=1.0).contains(&min_iou) {
            return Err(format!("the least IoU of a supporting window is {min_iou}, outside 0.5 to 1"));
        }
        if let Some(Pooling { temperature, max_gain, offset, size_bias_from }) = self.pooling {
            positive([temperature])?;
            not_negative([max_gain])?;
            sane([offset, size_bias_from])?;
        }
        self.shape.iter().try_for_each(Shape::check)?;
        self.viewpoint_classifier.iter().try_for_each(|classifier| classifier.check())?;
        self.box_classifier.iter().try_for_each(|classifier| classifier.check(self.label))?;
        self.verifier.iter().try_for_each(|verifier| verifier.check(self.box_classes().unwrap_or(1)))?;
        for (index, filter) in self.filters.iter().enumerate() {
            check_filter(filter).map_err(|reason| format!("filter {index}: {reason}"))?;
        }
        for (index, component) in self.components.iter().enumerate() {
            self.check_component(component).map_err(|reason| format!("component {index}: {reason}"))?;
        }
        Ok(())
    }

    fn check_component(&self, component: &Component) -> Checked {
        let exists = |filter: FilterRef| match self.filters.get(filter.index) {
            Some(_) => Ok(()),
            None => Err(format!("filter {} does not exist", filter.index)),
        };
        exists(component.root)?;
        within("the number of parts", component.parts.len(), 0, MAX_PARTS)?;
        within("its mirror's number", component.mirror_of.unwrap_or(0), 0, self.components.len() - 1)?;
        sane([component.bias, component.finest_octave_bias])?;
        sane(component.azimuth.into_iter().chain(component.elevation))?;
        for part in &component.parts {
            exists(part.filter)?;
            for offset in part.anchor {
                within(
                    "a part's distance from the root",
                    offset.unsigned_abs() as usize,
                    0,
                    2 * MAX_FILTER_SIDE as usize,
                )?;
            }
            sane(part.deformation.into_iter().chain(part.position.into_iter().flatten()))?;
        }
        for weights in component.box_regression.iter().flatten() {
            let inputs = 2 * component.parts.len() + 3;
            within("the number of box regression weights", weights.len(), inputs, inputs)?;
            sane(weights.iter().copied())?;
        }
        Ok(())
    }
}

fn check_filter(filter: &Filter) -> Checked {
    for side in filter.size {
        within("a side", side as usize, 1, MAX_FILTER_SIDE as usize)?;
    }
    let cells = (filter.size[0] * filter.size[1]) as usize;
    within("the number of cells", filter.cells.len(), cells, cells)?;
    sane(filter.cells.as_flattened().iter().copied())
}

/// `items` bounds its number of columns.
pub(super) fn check_table(name: &str, table: &Table, width: usize, items: [usize; 2]) -> Checked {
    within(&format!("the width of \"{name}\""), table.nrows(), width, width)?;
    within(&format!("the length of \"{name}\""), table.ncols(), items[0], items[1])?;
    if table.as_slice().iter().any(|value| value.is_nan() || value.abs() > 1e12) {
        return Err(format!("\"{name}\" holds a number that is not usable"));
    }
    Ok(())
}

pub(super) fn within(what: &str, value: usize, low: usize, high: usize) -> Checked {
    if (low..=high).contains(&value) { Ok(()) } else { Err(format!("{what} is {value}, outside {low} to {high}")) }
}

pub(super) fn sane(values: impl IntoIterator<Item = f32>) -> Checked {
    at_least(-MAX_MAGNITUDE, "weight", values)
}

pub(super) fn not_negative(settings: impl IntoIterator<Item = f32>) -> Checked {
    at_least(0.0, "setting", settings)
}

/// For settings that are divided by.
pub(super) fn positive(settings: impl IntoIterator<Item = f32>) -> Checked {
    at_least(1.0 / MAX_MAGNITUDE, "setting", settings)
}

fn at_least(least: f32, what: &str, values: impl IntoIterator<Item = f32>) -> Checked {
    match values.into_iter().find(|value| !(least..=MAX_MAGNITUDE).contains(value)) {
        Some(value) => Err(format!("{value} is not a usable {what}")),
        None => Ok(()),
    }
}
