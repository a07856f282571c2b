//! What holds models on the GPU between images.

use std::path::PathBuf;
use std::sync::Mutex;

use dpm3d::AsImageView;
use dpm3d::jobs::{Detecting, Matching};
use dpm3d::matching::Photo;
use pyo3::prelude::*;

use crate::detection::Detection;
use crate::errors::SettingError;
use crate::images::{Image, Source};
use crate::model::{Model, all_classes};
use crate::options::{Keywords, parse};
use crate::worker::{Worker, locked};

fn open(py: Python, models: &[Py<Model>], options: Keywords) -> PyResult<(dpm3d::Detector, Worker)> {
    let ((job, worker), models) = (parse::<Detecting>(options)?, all_classes(models));
    let any_image = [PathBuf::from("images from Python")];
    Ok((worker.run(py, |host| job.detector(host, models, &job.cameras(&any_image)?))?, worker))
}

fn wrapped(found: Vec<dpm3d::Detection>) -> Vec<Detection> {
    found.into_iter().map(Detection).collect()
}

#[pyclass(frozen, module = "dpm3d._native")]
pub struct Detector(Mutex<dpm3d::Detector>, Worker);

#[pymethods]
impl Detector {
    #[new]
    fn new(py: Python, models: Vec<Py<Model>>, options: Keywords) -> PyResult<Self> {
        open(py, &models, options).map(|(detector, worker)| Self(detector.into(), worker))
    }

    fn detect(&self, py: Python, image: Image) -> PyResult<Vec<Detection>> {
        let source = image.source()?;
        self.1.run(py, |_| locked(&self.0).detect(&source.pixels()?).map(wrapped))
    }

    fn detect_all(&self, py: Python, images: Vec<Image>) -> PyResult<Vec<Vec<Detection>>> {
        let sources = images.iter().map(Image::source).collect::<PyResult<Vec<_>>>()?;
        self.1.run(py, |_| {
            locked(&self.0).detect_stream(Source::all_pixels(&sources)).map(|own| Ok(wrapped(own?.1))).collect()
        })
    }
}

#[pyclass(frozen, module = "dpm3d._native")]
pub struct Tracker(Mutex<dpm3d::Tracker>, Worker);

#[pymethods]
impl Tracker {
    #[new]
    fn new(py: Python, models: Vec<Py<Model>>, options: Keywords) -> PyResult<Self> {
        open(py, &models, options).map(|(detector, worker)| Self(dpm3d::Tracker::new(detector).into(), worker))
    }

    fn track(&self, py: Python, image: Image, time: Option<f64>) -> PyResult<Vec<Detection>> {
        let source = image.source()?;
        self.1.run(py, |_| {
            let mut tracker = locked(&self.0);
            let time = time.unwrap_or(tracker.next_time());
            tracker.track(&source.pixels()?, time).map(wrapped)
        })
    }

    fn reset(&self, py: Python) {
        py.detach(|| locked(&self.0).reset());
    }
}

#[pyclass(frozen, module = "dpm3d._native")]
pub struct Matcher(dpm3d::matching::Matcher, Detector);

#[pymethods]
impl Matcher {
    #[new]
    fn new(py: Python, models: Vec<Py<Model>>, options: Keywords) -> PyResult<Self> {
        let (job, worker) = parse::<Matching>(options)?;
        let [model] = all_classes(&models)
            .try_into()
            .map_err(|_| SettingError::new_err("matching takes a model of one class"))?;
        let (matcher, detector) = worker.run(py, |host| job.matcher(host, model))?;
        Ok(Self(matcher, Detector(detector.into(), worker)))
    }

    fn relate<'py>(&self, py: Python<'py>, a: Image, b: Image) -> PyResult<Bound<'py, PyAny>> {
        let (Self(matcher, Detector(detector, worker)), a, b) = (self, a.source()?, b.source()?);
        let photo = |source: Source| {
            let pixels = source.pixels()?;
            locked(detector).detect(&pixels).map(|detections| Photo { size: pixels.as_view().size(), detections })
        };
        crate::plain(py, &worker.run(py, |_| Ok(matcher.relate(&photo(a)?, &photo(b)?)))?)
    }
}
