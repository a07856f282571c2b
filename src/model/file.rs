//! Model files: a safetensors container with a tensor for each filter or table, and the rest as JSON in its metadata.

use std::collections::HashMap;
use std::path::Path;

use safetensors::{Dtype, SafeTensors, tensor::TensorView};
use serde::{Deserialize, Serialize};

use super::table::Compact;
use super::{CHANNELS, Filter, Model, Table, voc_release};
use crate::{Error, Result, files};

/// The version of the files that this library writes.
pub const FORMAT_VERSION: u32 = 1;
/// The names that `Model::built_in` knows.
pub const BUILT_IN_MODELS: [&str; 2] = ["car", "bicycle"];
const BUILT_IN_FILES: [&[u8]; 2] = [include_bytes!("../../assets/car.dpm"), include_bytes!("../../assets/bicycle.dpm")];

const MAX_FILE_BYTES: u64 = 512 << 20;
/// Everything is under one key, because the container writes several in no fixed order.
const METADATA_KEY: &str = "dpm3d";
const KINDS: [&str; 2] = ["star", "dense"];

#[derive(Serialize, Deserialize)]
struct Header<M> {
    version: u32,
    kind: String,
    model: M,
}

impl Model {
    /// Reads a dpm3d model or a voc-release5 `.mat` file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_bytes(&files::read(path, MAX_FILE_BYTES)?).map_err(|error| Error::content(path, error))
    }

    /// The model that ships with the library under this name.
    pub fn built_in(name: &str) -> Option<Self> {
        let index = BUILT_IN_MODELS.iter().position(|known| *known == name)?;
        Self::from_bytes(BUILT_IN_FILES[index]).ok()
    }

    /// Like `load`, for a file in memory.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let parsed = if files::mat::is_mat(bytes) { voc_release::parse(bytes) } else { parse(bytes) };
        let model = parsed.map_err(Error::InvalidModel)?;
        model.validate()?;
        Ok(model)
    }

    /// Writes the model atomically: a failure leaves an existing file as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        files::write_atomically(path.as_ref(), &self.to_bytes()?)
    }

    /// The content of the model's file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.validate()?;
        self.serialise().map_err(|error| Error::InvalidModel(error.to_string()))
    }

    fn serialise(&self) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
        let kind = KINDS[usize::from(self.dense.is_some())].into();
        let header = serde_json::to_string(&Header { version: FORMAT_VERSION, kind, model: self })?;
        let (mut dense, mut classifier) = (self.dense.clone(), self.view_classifier.clone());
        let tables = classifier.iter_mut().flat_map(|classifier| classifier.named());
        let compact: Vec<_> = tables.map(|(name, table)| (name, table.nrows(), Compact::of(table))).collect();
        let mut tensors = Vec::new();
        for (name, width, Compact { values, steps }) in &compact {
            tensors.push((
                name.to_string(),
                TensorView::new(Dtype::I8, vec![steps.len(), *width], bytemuck::cast_slice(values))?,
            ));
            tensors
                .push((steps_name(name), TensorView::new(Dtype::F32, vec![steps.len()], bytemuck::cast_slice(steps))?));
        }
        for (name, table) in dense.iter_mut().flat_map(|dense| dense.tables.named()) {
            let (shape, bytes) = (vec![table.ncols(), table.nrows()], bytemuck::cast_slice(Table::as_slice(table)));
            tensors.push((name.into(), TensorView::new(Dtype::F32, shape, bytes)?));
        }
        for (index, filter) in self.filters.iter().enumerate() {
            let shape = vec![filter.size[1] as usize, filter.size[0] as usize, CHANNELS];
            tensors
                .push((filter_name(index), TensorView::new(Dtype::F32, shape, bytemuck::cast_slice(&filter.cells))?));
        }
        Ok(safetensors::serialize(tensors, Some(HashMap::from([(METADATA_KEY.into(), header)])))?)
    }
}

fn filter_name(index: usize) -> String {
    format!("filter.{index}")
}

fn steps_name(table: &str) -> String {
    format!("{table}.steps")
}

fn parse(bytes: &[u8]) -> Result<Model, String> {
    let damaged = |error| format!("the file is cut off, damaged or not a model ({error})");
    let tensors = SafeTensors::deserialize(bytes).map_err(damaged)?;
    let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
    let text = metadata.metadata().as_ref().and_then(|map| map.get(METADATA_KEY));
    let text = text.ok_or("this safetensors file is not a dpm3d model")?;
    let header: Header<serde_json::Value> = serde_json::from_str(text).map_err(|error| error.to_string())?;
    if header.version != FORMAT_VERSION || !KINDS.contains(&header.kind.as_str()) {
        return Err(format!("a \"{}\" model of format version {} needs a newer dpm3d", header.kind, header.version));
    }
    let mut model: Model = serde_json::from_value(header.model).map_err(|error| error.to_string())?;
    while let Ok(tensor) = tensors.tensor(&filter_name(model.filters.len())) {
        let (Dtype::F32, &[rows, columns, CHANNELS]) = (tensor.dtype(), tensor.shape()) else {
            return Err(format!(
                "filter {} is not an f32 tensor of rows, columns and 32 channels",
                model.filters.len()
            ));
        };
        let size = [columns, rows].map(|side| side.try_into().unwrap_or(u32::MAX));
        model.filters.push(Filter { size, cells: bytemuck::pod_collect_to_vec(tensor.data()) });
    }
    for (name, table) in model.dense.iter_mut().flat_map(|dense| dense.tables.named()) {
        let tensor = tensors.tensor(name).map_err(damaged)?;
        let (Dtype::F32, &[items @ (1..), width @ (1..)]) = (tensor.dtype(), tensor.shape()) else {
            return Err(format!("\"{name}\" is not an f32 tensor of two dimensions"));
        };
        *table = Table::from_vec(width, items, bytemuck::pod_collect_to_vec(tensor.data()));
    }
    for (name, table) in model.view_classifier.iter_mut().flat_map(|classifier| classifier.named()) {
        let (values, steps) =
            (tensors.tensor(name).map_err(damaged)?, tensors.tensor(&steps_name(name)).map_err(damaged)?);
        *table = match (values.dtype(), values.shape(), steps.dtype(), steps.shape()) {
            (Dtype::I8, &[items @ (1..), width], Dtype::F32, &[count]) if count == items => {
                let (values, steps) =
                    (bytemuck::pod_collect_to_vec(values.data()), bytemuck::pod_collect_to_vec(steps.data()));
                Compact { values, steps }.table(width)
            }
            _ => return Err(format!("\"{name}\" is not an i8 tensor of two dimensions, with a step for each item")),
        };
    }
    Ok(model)
}
