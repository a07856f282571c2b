//! Calls that run a whole job.

use std::collections::BTreeMap;
use std::ffi::OsString;

use dpm3d::eval::Evaluation;
use dpm3d::jobs::{Scoring, Trained, Training};
use pyo3::prelude::*;

use crate::model::{Model, all_classes};
use crate::options::{Keywords, parse};
use crate::worker::Worker;

pub fn by_class<'py>(py: Python<'py>, evaluations: &[Evaluation]) -> PyResult<Bound<'py, PyAny>> {
    crate::plain(py, &BTreeMap::from_iter(evaluations.iter().map(|own| (&own.class, own))))
}

#[pyfunction]
pub fn train(py: Python, options: Keywords, progress: Option<Py<PyAny>>) -> PyResult<Model> {
    let (job, worker) = parse::<Training>(options)?;
    let Trained { models, held_out } = Worker { progress, ..worker }.run(py, |host| job.run(host))?;
    Ok(Model { models, held_out })
}

#[pyfunction]
pub fn evaluate(
    py: Python,
    models: Vec<Py<Model>>,
    options: Keywords,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<PyAny>> {
    let ((job, worker), models) = (parse::<Scoring>(options)?, all_classes(&models));
    let scored = Worker { progress, ..worker }.run(py, |host| {
        let scored = job.run(host, models)?;
        job.draw(host, &scored, &[]).map(|()| scored)
    })?;
    by_class(py, &scored.evaluations)
}

/// Runs the `dpm3d` command, and gives its exit status.
#[pyfunction]
pub fn command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| dpm3d::cli::run(arguments))
}
