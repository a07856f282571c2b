//! Models, as one file holds them.

use std::path::PathBuf;

use dpm3d::eval::Evaluation;
use dpm3d::outputs::{self, Kind};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::errors::exception;

/// One or more classes: from a model file, a voc-release5 .mat file or a built-in name.
#[pyclass(frozen, module = "dpm3d")]
pub struct Model {
    pub models: Vec<dpm3d::Model>,
    pub held_out: Vec<Evaluation>,
}

impl Model {
    fn of(models: dpm3d::Result<Vec<dpm3d::Model>>) -> PyResult<Self> {
        Ok(Self { models: models.map_err(exception)?, held_out: Vec::new() })
    }
}

pub fn all_classes(files: &[Py<Model>]) -> Vec<dpm3d::Model> {
    files.iter().flat_map(|file| file.get().models.clone()).collect()
}

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python, name: PathBuf) -> PyResult<Self> {
        Self::of(py.detach(|| dpm3d::jobs::load_models(&[name])))
    }

    /// The same as `Model(name)`.
    #[staticmethod]
    fn load(py: Python, name: PathBuf) -> PyResult<Self> {
        Self::new(py, name)
    }

    /// From the content of a model file.
    #[staticmethod]
    fn from_bytes(py: Python, content: &[u8]) -> PyResult<Self> {
        Self::of(py.detach(|| dpm3d::Model::all_from_bytes(content)))
    }

    /// The content of its file.
    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &py.detach(|| dpm3d::Model::all_to_bytes(&self.models)).map_err(exception)?))
    }

    /// Writes its file, whole or not at all. It replaces a model, and no file of another kind.
    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        let save = || {
            outputs::check([(path.as_path(), Kind::Model)], None::<PathBuf>)?;
            dpm3d::Model::save_all(&self.models, &path)
        };
        py.detach(save).map_err(exception)
    }

    /// The names that its detections get.
    #[getter]
    fn classes(&self) -> Vec<&str> {
        self.models.iter().map(|model| model.class.as_str()).collect()
    }

    /// Fresh from `train(holdout=...)`, each class's scores as `evaluate` gives them. Otherwise it is empty.
    #[getter]
    fn held_out<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        crate::tasks::by_class(py, &self.held_out)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyBytes>,))> {
        Ok((py.get_type::<Self>().getattr("from_bytes")?, (self.to_bytes(py)?,)))
    }

    fn __repr__(&self) -> String {
        format!("<dpm3d.Model of {}>", self.classes().join(", "))
    }
}
