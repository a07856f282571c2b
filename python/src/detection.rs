//! What a detector reports.

use dpm3d::detect::DetectedPart;
use dpm3d::geometry::MetricPose;
use dpm3d::nalgebra::{Matrix3, Rotation3, UnitQuaternion};
use numpy::ndarray::arr2;
use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;

use crate::errors::of_json;

type Edges = (f32, f32, f32, f32);

fn edges(own: dpm3d::BoundingBox) -> Edges {
    (own.x1, own.y1, own.x2, own.y2)
}

/// What `pickle` takes: a call and its argument.
fn reduced<'py, T: pyo3::PyTypeInfo>(
    py: Python<'py>,
    value: &impl serde::Serialize,
) -> PyResult<(Bound<'py, PyAny>, (String,))> {
    Ok((py.get_type::<T>().getattr("from_json")?, (serde_json::to_string(value).map_err(of_json)?,)))
}

/// One object.
#[pyclass(frozen, from_py_object, module = "dpm3d")]
#[derive(Clone)]
pub struct Detection(pub dpm3d::Detection);

#[pymethods]
impl Detection {
    /// From one of the detections in a line of `dpm3d detect --format jsonl`.
    #[staticmethod]
    fn from_json(text: &str) -> PyResult<Self> {
        serde_json::from_str(text).map(Self).map_err(of_json)
    }

    /// As `dpm3d detect --format jsonl` prints it.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        crate::plain(py, &self.0)
    }

    #[getter]
    fn class_name(&self) -> &str {
        &self.0.class
    }

    #[getter]
    fn score(&self) -> f32 {
        self.0.score
    }

    #[getter(r#box)]
    fn bounding_box(&self) -> Edges {
        edges(self.0.bounding_box)
    }

    #[getter]
    fn component(&self) -> usize {
        self.0.component
    }

    #[getter]
    fn azimuth(&self) -> Option<f32> {
        self.0.azimuth
    }

    #[getter]
    fn azimuth_period(&self) -> Option<f32> {
        self.0.azimuth_period
    }

    #[getter]
    fn elevation(&self) -> Option<f32> {
        self.0.elevation
    }

    #[getter]
    fn roll(&self) -> Option<f32> {
        self.0.roll
    }

    #[getter]
    fn track(&self) -> Option<u64> {
        self.0.track
    }

    #[getter]
    fn pose(&self) -> Option<Pose> {
        self.0.pose.map(Pose)
    }

    #[getter]
    fn parts(&self) -> Vec<Part> {
        self.0.parts.iter().cloned().map(Part).collect()
    }

    #[getter]
    fn box3d<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyArray2<f32>>> {
        self.0.box3d.map(|corners| arr2(&corners).into_pyarray(py))
    }

    /// By what `to_dict` gives, which is also what a pickle keeps.
    fn __eq__(&self, other: &Self) -> bool {
        serde_json::to_string(&self.0).ok() == serde_json::to_string(&other.0).ok()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (String,))> {
        reduced::<Self>(py, &self.0)
    }

    fn __repr__(&self) -> String {
        let dpm3d::Detection { class, score, azimuth, track, .. } = &self.0;
        let azimuth = azimuth.map(|own| format!(", azimuth={own:.0}")).unwrap_or_default();
        let track = track.map(|id| format!(", track={id}")).unwrap_or_default();
        format!("Detection({class:?}, score={score:.2}, box={:.1?}{azimuth}{track})", self.bounding_box())
    }
}

/// Takes a point of the mesh, in its file's own axes, origin and units, to OpenCV's camera frame.
#[pyclass(frozen, module = "dpm3d")]
pub struct Pose(MetricPose);

#[pymethods]
impl Pose {
    /// From the `pose` of a detection in JSON.
    #[staticmethod]
    fn from_json(text: &str) -> PyResult<Self> {
        serde_json::from_str(text).map(Self).map_err(of_json)
    }

    #[getter]
    fn rotation<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray2<f64>> {
        arr2(&self.0.rotation).into_pyarray(py)
    }

    #[getter]
    fn translation<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_slice(py, &self.0.translation)
    }

    #[getter]
    fn matrix<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray2<f64>> {
        let row = |at: usize| (self.0.rotation[at], self.0.translation[at]);
        let rows = [row(0), row(1), row(2), ([0.0; 3], 1.0)].map(|([x, y, z], shift)| [x, y, z, shift]);
        arr2(&rows).into_pyarray(py)
    }

    #[getter]
    fn rvec<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray2<f64>> {
        let rotation = Rotation3::from_matrix_unchecked(Matrix3::from(self.0.rotation).transpose());
        column(py, UnitQuaternion::from_rotation_matrix(&rotation).scaled_axis().into())
    }

    #[getter]
    fn tvec<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray2<f64>> {
        column(py, self.0.translation)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (String,))> {
        reduced::<Self>(py, &self.0)
    }

    fn __repr__(&self) -> String {
        format!("Pose(rotation={:.3?}, translation={:.4?})", self.0.rotation, self.0.translation)
    }
}

fn column(py: Python, values: [f64; 3]) -> Bound<PyArray2<f64>> {
    arr2(&values.map(|value| [value])).into_pyarray(py)
}

/// One part of a detection.
#[pyclass(frozen, module = "dpm3d")]
pub struct Part(DetectedPart);

#[pymethods]
impl Part {
    /// From one of the `parts` of a detection in JSON.
    #[staticmethod]
    fn from_json(text: &str) -> PyResult<Self> {
        serde_json::from_str(text).map(Self).map_err(of_json)
    }

    #[getter]
    fn id(&self) -> u32 {
        self.0.id
    }

    #[getter(r#box)]
    fn bounding_box(&self) -> Edges {
        edges(self.0.bounding_box)
    }

    #[getter]
    fn position(&self) -> Option<(f32, f32, f32)> {
        self.0.position.map(Into::into)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (String,))> {
        reduced::<Self>(py, &self.0)
    }

    fn __repr__(&self) -> String {
        format!("Part({}, box={:.1?})", self.0.id, self.bounding_box())
    }
}
