//! Model files: a safetensors container with a tensor for each filter or table, and a JSON header in its metadata.

mod migration;
mod schema;
mod tensors;
#[cfg(feature = "mat")]
mod voc_release;

use std::path::Path;

use safetensors::SafeTensors;
use serde_json::Value;

use super::Model;
use crate::{Error, Result, files};
use schema::{Class, Header};
use tensors::{Reader, Writer};

/// The version of the files that this library writes. It reads all earlier ones too.
pub const FORMAT_VERSION: u32 = 2;
/// The built-in model of each class. `Model::built_in` also knows `street-car`.
#[cfg(feature = "builtin-models")]
pub const BUILT_IN_MODELS: [&str; 2] = ["car", "bicycle"];

const MAX_FILE_BYTES: u64 = 512 << 20;
const MAX_CLASSES: u64 = 1024;
/// Everything is under one key, because the container writes several in no fixed order.
const METADATA_KEY: &str = "dpm3d";

type Parsed<T> = std::result::Result<T, String>;

impl Model {
    /// Reads a dpm3d file with one class, or a voc-release5 `.mat` file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        only(Self::load_all(&path)?).map_err(|error| Error::content(path.as_ref(), error))
    }

    /// Reads a file with any number of classes, and gives a model for each.
    pub fn load_all(path: impl AsRef<Path>) -> Result<Vec<Self>> {
        let path = path.as_ref();
        Self::all_from_bytes(&files::read(path, MAX_FILE_BYTES)?).map_err(|error| Error::content(path, error))
    }

    /// The model that ships with the library under this name: `car`, `bicycle` or `street-car`. The last knows only
    /// street-level views; it takes half the time of `car`, and matches such photos better.
    #[cfg(feature = "builtin-models")]
    pub fn built_in(name: &str) -> Option<Self> {
        let bytes: &[u8] = match name {
            "car" => include_bytes!("../../../assets/car.dpm"),
            "bicycle" => include_bytes!("../../../assets/bicycle.dpm"),
            "street-car" => include_bytes!("../../../assets/street-car.dpm"),
            _ => return None,
        };
        Self::from_bytes(bytes).ok()
    }

    /// Like `load`, for a file in memory.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        only(Self::all_from_bytes(bytes)?)
    }

    /// Like `load_all`, for a file in memory.
    pub fn all_from_bytes(bytes: &[u8]) -> Result<Vec<Self>> {
        let models = parse(bytes).map_err(Error::InvalidModel)?;
        validate_all(&models)?;
        Ok(models)
    }

    /// Writes the model atomically: a failure leaves an existing file as it was.
    #[cfg(feature = "save")]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Self::save_all(std::slice::from_ref(self), path)
    }

    /// Like `save`, with several classes in one file.
    #[cfg(feature = "save")]
    pub fn save_all(models: &[Self], path: impl AsRef<Path>) -> Result<()> {
        files::write_atomically(path.as_ref(), &Self::all_to_bytes(models)?)
    }

    /// The content of the model's file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Self::all_to_bytes(std::slice::from_ref(self))
    }

    /// The content of a file with several classes.
    pub fn all_to_bytes(models: &[Self]) -> Result<Vec<u8>> {
        validate_all(models)?;
        let bytes = serialise(models).map_err(|error| Error::InvalidModel(error.to_string()))?;
        Error::check_limit("bytes in a model file", bytes.len() as u64, MAX_FILE_BYTES)?;
        Ok(bytes)
    }
}

fn validate_all(models: &[Model]) -> Result<()> {
    if models.is_empty() {
        return Err(Error::InvalidModel("it has no class".into()));
    }
    Error::check_limit("classes in a model file", models.len() as u64, MAX_CLASSES)?;
    models.iter().try_for_each(Model::validate)
}

fn only(models: Vec<Model>) -> Result<Model> {
    let several = |models: Vec<Model>| {
        let classes: Vec<&str> = models.iter().map(|model| model.class.as_str()).collect();
        Error::InvalidSetting(format!("one class is needed here, and the file has {}", classes.join(", ")))
    };
    <[Model; 1]>::try_from(models).map(|[model]| model).map_err(several)
}

/// What the names of a class's tensors start with.
fn prefix(class: usize) -> String {
    format!("{class}.")
}

fn serialise(models: &[Model]) -> std::result::Result<Vec<u8>, Box<dyn std::error::Error>> {
    let (mut writer, mut classes) = (Writer::default(), Vec::new());
    for (index, model) in models.iter().enumerate() {
        writer.prefix = prefix(index);
        classes.push(Class::write(model.clone(), &models[..index], &mut writer));
    }
    let header = serde_json::to_string(&Header { version: FORMAT_VERSION, classes })?;
    Ok(writer.finish(METADATA_KEY, header)?)
}

fn parse(bytes: &[u8]) -> Parsed<Vec<Model>> {
    #[cfg(feature = "mat")]
    if files::mat::is_mat(bytes) {
        return Ok(vec![voc_release::parse(bytes)?.into()]);
    }
    let tensors = SafeTensors::deserialize(bytes).map_err(tensors::damaged)?;
    let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(tensors::damaged)?;
    let text = metadata.metadata().as_ref().and_then(|map| map.get(METADATA_KEY));
    let text = text.ok_or("this safetensors file is not a dpm3d model")?;
    let header: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
    let (header, prefix): (Value, fn(usize) -> String) = match header["version"].as_u64() {
        Some(1) => (migration::from_version_1(header)?, |_| String::new()),
        Some(2) => (header, prefix),
        _ => return Err(format!("format version {} needs a newer dpm3d", header["version"])),
    };
    let Header { classes, .. } = serde_json::from_value(header).map_err(|error| error.to_string())?;
    classes.into_iter().try_fold(Vec::new(), |mut models, class| {
        models.push(class.read(&models, &Reader { tensors: &tensors, prefix: prefix(models.len()) })?);
        Ok(models)
    })
}
