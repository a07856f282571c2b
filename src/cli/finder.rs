//! Runs a detector or a tracker over images, or over a video's frames.

use std::path::PathBuf;

use super::output::{Failure, Outcome};
use crate::data::{self, Frame, VideoOptions, VideoReader, VideoSource};
use crate::geometry::Calibration;
use crate::jobs::{Host, Notice, Unit, each_image};
use crate::{Detection, Detector, Result, Tracker};

pub enum Finder {
    Detector(Detector),
    Tracker(Tracker),
}

impl Finder {
    pub fn in_images(
        &mut self,
        host: &Host,
        images @ (paths, cameras): (&[PathBuf], &[Option<Calibration>]),
        mut take: impl FnMut(usize, image::RgbImage, Vec<Detection>) -> Outcome,
    ) -> Outcome {
        let tracker = match self {
            Self::Detector(detector) => return each_image(host, detector, images, take),
            Self::Tracker(tracker) => tracker,
        };
        tracker.reset();
        for (index, image) in data::read_images(paths.to_vec()).enumerate() {
            host.tell(Notice::Progress(index as u64 + 1, paths.len() as u64, Unit::Images));
            cameras[index].map_or(Ok(()), |camera| tracker.set_camera(camera))?;
            let time = tracker.next_time();
            match image.and_then(|image| Ok((tracker.track(&image, time)?, image))) {
                Ok((found, image)) => take(index, image, found)?,
                Err(error) => host.skip_input(&paths[index], error)?,
            }
        }
        Ok(())
    }

    /// What could be read of a damaged video is taken before its error is returned.
    pub fn in_video(
        &mut self,
        source: &VideoSource,
        camera: Option<Calibration>,
        options: &VideoOptions,
        mut take: impl FnMut(Frame, Vec<Detection>) -> Outcome,
    ) -> Outcome {
        let options = VideoOptions { size: camera.and_then(|camera| camera.image_size), ..options.clone() };
        let frames = VideoReader::open_source(source, &options)?;
        // Reading ahead keeps a GPU busy, but would delay a live source's results.
        let is_file = matches!(source, VideoSource::File(_));
        let mut results: Box<dyn Iterator<Item = Result<_>>> = match self {
            Self::Detector(detector) => {
                camera.map_or(Ok(()), |camera| detector.set_camera(camera))?;
                match is_file {
                    true => Box::new(detector.detect_stream(frames)),
                    false => Box::new(
                        frames.map(|frame| frame.and_then(|own| detector.detect(&own).map(|found| (own, found)))),
                    ),
                }
            }
            Self::Tracker(tracker) => {
                camera.map_or(Ok(()), |camera| tracker.set_camera(camera))?;
                tracker.reset();
                let timed = frames.map(|frame| frame.map(|own| (own.time, own)).map(|(time, own)| (own, time)));
                match is_file {
                    true => tracker.track_stream(timed),
                    false => Box::new(timed.map(|frame| {
                        frame.and_then(|(own, time)| tracker.track(&own, time).map(|found| (own, found)))
                    })),
                }
            }
        };
        results.try_for_each(|result| result.map_err(Failure::from).and_then(|(frame, found)| take(frame, found)))
    }
}
