//! Models by their names, and by the classes that a user asks for.

use std::path::{Path, PathBuf};

use super::Matching;
use crate::data::{bop_number, same_class};
use crate::model::BUILT_IN_MODELS;
use crate::{Error, Model, Result};

/// The key of a model's provenance under which training notes a single mesh's file name.
pub(super) const MESH_KEY: &str = "mesh";

/// The built-in model of that name, unless there is such a file. A bare word that is neither is an error.
fn built_in(name: &Path) -> Result<Option<Model>> {
    let word = name.to_str().filter(|word| !name.is_file() && !word.contains(['.', '/', '\\']));
    let unknown = || {
        let reason =
            format!("no such file; the built-in models are {} and {}", BUILT_IN_MODELS.join(", "), Matching::MODEL);
        Error::io(name)(std::io::Error::new(std::io::ErrorKind::NotFound, reason))
    };
    word.map(|word| Model::built_in(word).ok_or_else(unknown)).transpose()
}

/// A file with one class, or a built-in model.
pub fn load_model(name: &Path) -> Result<Model> {
    built_in(name)?.map_or_else(|| Model::load(name), Ok)
}

/// Every class of the named models or, without names, the built-in one of each class.
pub fn load_models(names: &[PathBuf]) -> Result<Vec<Model>> {
    if names.is_empty() {
        return Ok(BUILT_IN_MODELS.into_iter().filter_map(Model::built_in).collect());
    }
    let load = |name: &PathBuf| built_in(name)?.map_or_else(|| Model::load_all(name), |model| Ok(vec![model]));
    Ok(names.iter().map(load).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// Checks that each class has a model. A single class tells a single model what the data calls its objects.
pub(super) fn name_classes(models: &mut [Model], classes: &[String]) -> Result<()> {
    if let ([only], [class]) = (&mut *models, classes) {
        only.class.clone_from(class);
    }
    let has_model = |class: &&String| models.iter().any(|model| same_class(&model.class, class));
    let Some(class) = classes.iter().find(|class| !has_model(class)) else { return Ok(()) };
    let all: Vec<&str> = models.iter().map(|model| model.class.as_str()).collect();
    Err(Error::InvalidSetting(format!("no model is of {class:?}; there are: {}", all.join(", "))))
}

/// The number in the model's class or, failing that, in the name of its mesh.
pub(crate) fn object_number(model: &Model) -> Option<u64> {
    let of_mesh = || bop_number(Path::new(model.provenance.get(MESH_KEY)?).file_stem()?.to_str()?);
    bop_number(&model.class).or_else(of_mesh)
}
