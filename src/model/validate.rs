//! What a model must satisfy before anything runs it.

use super::{Component, Filter, FilterRef, Model, Table};
use crate::{Error, Result};

/// The most components in a model.
pub const MAX_COMPONENTS: usize = 1024;
/// The most parts in a component.
pub const MAX_PARTS: usize = 64;
/// The most cells on a side of a filter, or of the padding.
pub const MAX_FILTER_SIDE: u32 = 48;
const MAX_INTERVAL: u32 = 32;
const MAX_OUTLINE: usize = 1024;
/// Far above any trained weight, and low enough that no sum overflows.
const MAX_MAGNITUDE: f32 = 1e6;

pub(super) type Checked = std::result::Result<(), String>;

impl Model {
    /// Checks sizes, references and weights. Loading, saving and detecting all do this.
    pub fn validate(&self) -> Result<()> {
        self.check().map_err(Error::InvalidModel)
    }

    fn check(&self) -> Checked {
        within("the interval", self.interval as usize, 1, MAX_INTERVAL as usize)?;
        match &self.dense {
            None => within("the number of components", self.components.len(), 1, MAX_COMPONENTS)?,
            Some(dense) if self.shape.is_some() && self.components.is_empty() => dense.check()?,
            Some(_) => return Err("a dense model needs a shape, and no components".into()),
        }
        for padding in self.padding {
            within("the padding", padding as usize, 0, MAX_FILTER_SIDE as usize)?;
        }
        sane([self.size_bias, self.threshold, self.recall_threshold])?;
        if let Some(period) = self.azimuth_period.filter(|period| *period != 0.0 && !(1.0..=360.0).contains(period)) {
            return Err(format!("the azimuth's period is {period}, and neither 0 nor from 1 to 360"));
        }
        if let Some(shape) = &self.shape {
            within("the number of points in the outline", shape.outline.len(), 1, MAX_OUTLINE)?;
            sane(shape.outline.iter().flatten().copied().chain(shape.extent))?;
        }
        self.view_classifier.iter().try_for_each(|classifier| classifier.check())?;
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
    match values.into_iter().find(|value| value.is_nan() || value.abs() > MAX_MAGNITUDE) {
        Some(value) => Err(format!("{value} is not a usable weight")),
        None => Ok(()),
    }
}
