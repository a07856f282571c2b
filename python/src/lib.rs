//! The extension module behind the Python package. It converts values, and leaves all else to the library.

mod detection;
mod errors;
mod finders;
mod frames;
mod images;
mod model;
mod options;
mod tasks;
mod worker;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::detection::{Detection, Part, Pose};
    #[pymodule_export]
    use super::finders::{Detector, Matcher, Tracker};
    #[pymodule_export]
    use super::frames::Frames;
    #[pymodule_export]
    use super::images::{draw, images_in, read_image};
    #[pymodule_export]
    use super::model::Model;
    #[pymodule_export]
    use super::options::option_names;
    #[pymodule_export]
    use super::tasks::{command, evaluate, train};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const BUILT_IN_MODELS: [&str; 2] = dpm3d::model::BUILT_IN_MODELS;
    #[pymodule_export]
    const MATCHING_MODEL: &str = dpm3d::jobs::Matching::MODEL;
}

/// As the command prints it in JSON, and `json.loads` reads that.
fn plain<'py>(py: Python<'py>, value: &impl serde::Serialize) -> PyResult<Bound<'py, PyAny>> {
    py.import("json")?.call_method1("loads", (serde_json::to_string(value).map_err(errors::of_json)?,))
}
