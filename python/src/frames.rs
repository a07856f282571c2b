//! The frames of a video or a live source.

use std::path::PathBuf;
use std::sync::Mutex;

use dpm3d::data::{Frame, VideoReader, VideoSource};
use dpm3d::jobs::FrameArguments;
use numpy::PyArray3;
use pyo3::prelude::*;

use crate::errors::exception;
use crate::images::array;
use crate::options::{Keywords, parse};
use crate::worker::{Worker, locked};

#[pyclass(frozen, module = "dpm3d._native")]
pub struct Frames(Mutex<VideoReader>, Worker);

type Fields<'py> = (Bound<'py, PyArray3<u8>>, u32, f64, u32);

#[pymethods]
impl Frames {
    #[new]
    fn new(py: Python, source: PathBuf, options: Keywords) -> PyResult<Self> {
        let (arguments, worker) = parse::<FrameArguments>(options)?;
        let (options, source) = (arguments.options(), VideoSource::named(&source).unwrap_or(VideoSource::File(source)));
        let reader = py.detach(|| VideoReader::open_source(&source, &options)).map_err(exception)?;
        Ok(Self(reader.into(), Worker { interrupt: options.stop, ..worker }))
    }

    fn read<'py>(&self, py: Python<'py>) -> PyResult<Option<Fields<'py>>> {
        let fields =
            |Frame { pixels, number, time, dropped, .. }| Ok((array(py, pixels)?, number, time, dropped.unwrap_or(0)));
        self.1.watch(py, |_| locked(&self.0).next().transpose())?.map(fields).transpose()
    }
}
