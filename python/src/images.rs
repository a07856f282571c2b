//! Images as numpy arrays.

use std::path::PathBuf;

use dpm3d::image::RgbImage;
use dpm3d::{AsImageView, ImageView, Strides, data};
use numpy::{PyArray1, PyArray3, PyArrayMethods, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::detection::Detection;
use crate::errors::{SettingError, exception};

/// What Python passes for an image. An array stays borrowed while this lives.
pub enum Image<'py> {
    Array(PyReadonlyArrayDyn<'py, u8>),
    File(PathBuf),
}

/// The same, without Python.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Borrowed(ImageView<'a>),
    File(&'a PathBuf),
}

pub enum Pixels<'a> {
    Borrowed(ImageView<'a>),
    Decoded(RgbImage),
}

impl<'py> FromPyObject<'_, 'py> for Image<'py> {
    type Error = PyErr;

    fn extract(image: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        image.extract().map(Self::Array).or_else(|_| image.extract().map(Self::File)).or_else(|_| {
            let kind = image.get_type().name()?;
            let values = image.getattr("dtype").map(|own| format!(" of {own}")).unwrap_or_default();
            Err(PyTypeError::new_err(format!("an image must be a path or a numpy array of uint8, not {kind}{values}; see numpy.asarray, or a frame's pixels")))
        })
    }
}

impl Image<'_> {
    pub fn source(&self) -> PyResult<Source<'_>> {
        match self {
            Self::Array(array) => view(array).map(Source::Borrowed),
            Self::File(path) => Ok(Source::File(path)),
        }
    }
}

fn view<'a>(array: &'a PyReadonlyArrayDyn<u8>) -> PyResult<ImageView<'a>> {
    let (shape, steps) = (array.shape(), array.strides());
    let channel = match shape {
        [_, _] | [_, _, 1] => 0,
        [_, _, 3 | 4] => steps[2],
        _ => return Err(SettingError::new_err(format!("an image's shape must be (height, width, 3), not {shape:?}"))),
    };
    let (mut bytes, mut origin): (&[u8], _) = (&[], 0);
    if !array.is_empty() {
        let reaches = shape.iter().zip(steps).map(|(&count, &step)| (count as isize - 1) * step);
        let (first, last) = reaches.fold((0, 0), |(first, last), reach| (first + reach.min(0), last + reach.max(0)));
        origin = first.unsigned_abs();
        // SAFETY: an array's elements lie in one allocation, and these are its first and its last. The borrow keeps it.
        bytes = unsafe { std::slice::from_raw_parts(array.data().offset(first), (last - first + 1) as usize) };
    }
    let size = [shape[1], shape[0]].map(|side| side.try_into().unwrap_or(u32::MAX));
    ImageView::with_strides(bytes, size, Strides { origin, row: steps[0], pixel: steps[1], channel }).map_err(exception)
}

impl<'a> Source<'a> {
    pub fn pixels(self) -> dpm3d::Result<Pixels<'a>> {
        match self {
            Self::Borrowed(view) => Ok(Pixels::Borrowed(view)),
            Self::File(path) => data::read_image(path).map(Pixels::Decoded),
        }
    }

    /// Files are decoded ahead of their use.
    pub fn all_pixels(sources: &[Self]) -> impl Iterator<Item = dpm3d::Result<Pixels<'a>>> {
        let paths = sources.iter().filter_map(|own| if let Self::File(path) = own { Some(path.into()) } else { None });
        let mut decoded = data::read_images(paths.collect());
        sources.iter().filter_map(move |source| match source {
            Self::Borrowed(_) => Some(source.pixels()),
            Self::File(_) => decoded.next().map(|image| image.map(Pixels::Decoded)),
        })
    }
}

impl AsImageView for Pixels<'_> {
    fn as_view(&self) -> ImageView<'_> {
        match self {
            Self::Borrowed(view) => *view,
            Self::Decoded(image) => image.as_view(),
        }
    }
}

pub fn array(py: Python, image: RgbImage) -> PyResult<Bound<PyArray3<u8>>> {
    let shape = [image.height() as usize, image.width() as usize, 3];
    PyArray1::from_vec(py, image.into_raw()).reshape(shape)
}

/// Reads an image as the command does: upright, in RGB, and with what is transparent on white.
#[pyfunction]
pub fn read_image(py: Python, path: PathBuf) -> PyResult<Bound<PyArray3<u8>>> {
    array(py, py.detach(|| data::read_image(path)).map_err(exception)?)
}

/// The images in a folder and its subfolders, in order of their names.
#[pyfunction]
pub fn images_in(py: Python, folder: PathBuf) -> PyResult<Vec<PathBuf>> {
    py.detach(|| data::images_in(folder)).map_err(exception)
}

#[pyfunction]
pub fn draw<'py>(
    py: Python<'py>,
    image: Image,
    detections: Vec<Detection>,
    classes: Vec<String>,
) -> PyResult<Bound<'py, PyArray3<u8>>> {
    let (source, detections) = (image.source()?, Vec::from_iter(detections.into_iter().map(|own| own.0)));
    let drawn = py.detach(|| {
        let mut picture = source.pixels()?.as_view().to_image()?;
        dpm3d::draw::Palette::new(classes).draw_detections(&mut picture, &detections).map(|()| picture)
    });
    array(py, drawn.map_err(exception)?)
}
