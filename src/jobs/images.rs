//! Runs a detector over image files.

use std::path::{Path, PathBuf};

use image::RgbImage;

use super::{Host, Notice, Unit};
use crate::data::{self, Dataset};
use crate::geometry::Calibration;
use crate::{Detection, Detector, Error, Result};

pub(crate) fn image_paths(dataset: &Dataset) -> impl Iterator<Item = &PathBuf> {
    dataset.images.iter().map(|image| &image.path)
}

impl Host<'_> {
    /// Tells of an error that is one input's own. Any other ends the job.
    pub(crate) fn skip_input(&self, name: &Path, error: Error) -> Result<()> {
        match error {
            Error::Device(_) | Error::Interrupted => return Err(error),
            Error::Io { .. } | Error::Content { .. } => self.fail(error),
            _ => self.fail(format_args!("{}: {error}", name.display())),
        }
        Ok(())
    }
}

/// Detects in each file, with its camera, and hands `take` its index, pixels and detections. A file that fails is
/// reported and skipped.
pub(crate) fn each_image<E: From<Error>>(
    host: &Host,
    detector: &mut Detector,
    (paths, cameras): (&[PathBuf], &[Option<Calibration>]),
    mut take: impl FnMut(usize, RgbImage, Vec<Detection>) -> Result<(), E>,
) -> Result<(), E> {
    let mut first = 0;
    for alike in cameras.chunk_by(PartialEq::eq) {
        alike[0].map_or(Ok(()), |camera| detector.set_camera(camera))?;
        for (result, index) in
            detector.detect_stream(data::read_images(paths[first..][..alike.len()].to_vec())).zip(first..)
        {
            host.tell(Notice::Progress(index as u64 + 1, paths.len() as u64, Unit::Images));
            match result {
                Ok((image, detections)) => take(index, image, detections)?,
                Err(error) => host.skip_input(&paths[index], error)?,
            }
        }
        first += alike.len();
    }
    Ok(())
}

/// For each image, without what scoring does not need. An unreadable one has none.
pub(super) fn detect_all(
    host: &Host,
    mut detector: Detector,
    dataset: &Dataset,
    cameras: &[Option<Calibration>],
) -> Result<Vec<Vec<Detection>>> {
    let paths: Vec<PathBuf> = image_paths(dataset).cloned().collect();
    let mut all = vec![Vec::new(); paths.len()];
    each_image(host, &mut detector, (&paths, cameras), |index, pixels, mut detections| -> Result<()> {
        dataset.images[index].check_size(pixels.dimensions().into()).unwrap_or_else(|error| host.warn(error));
        // Parts and outlines are most of the memory.
        detections.iter_mut().for_each(|detection| (detection.parts, detection.outline) = Default::default());
        all[index] = detections;
        Ok(())
    })?;
    Ok(all)
}
