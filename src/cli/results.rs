//! Where the detections of `dpm3d detect` go: to standard output, into pictures and into a data set.

use std::io::Stdout;
use std::path::PathBuf;

use image::RgbImage;

use super::console::Console;
use super::formats::Printer;
use super::output::{self, Failure, Outcome};
use crate::data::{self, Exporter, Frame, Object, VideoWriter};
use crate::detect::ImageDetections;
use crate::draw::Palette;
use crate::{Detection, Error};

/// A video that claims more frames a second has a variable rate, and gives its clock's. It is drawn at the second rate.
const HIGHEST_RATE: f32 = 240.0;
const DRAWN_RATE: f32 = 30.0;

pub struct Results<'a> {
    console: &'a Console,
    names: &'a [PathBuf],
    printer: Printer<Stdout>,
    /// One for each input, or none.
    pictures: Vec<PathBuf>,
    palette: Palette,
    exporter: Option<Exporter>,
    video: Video,
}

/// The one whose frames are being added.
#[derive(Default)]
struct Video {
    writer: Option<VideoWriter>,
    frames: u64,
    dropped: Option<u32>,
}

impl<'a> Results<'a> {
    pub fn new(
        console: &'a Console,
        names: &'a [PathBuf],
        printer: Printer<Stdout>,
        (pictures, classes): (Vec<PathBuf>, Vec<String>),
        exporter: Option<Exporter>,
    ) -> Self {
        Self { console, names, printer, pictures, palette: Palette::new(classes), exporter, video: Video::default() }
    }

    pub fn add_image(&mut self, input: usize, mut image: RgbImage, found: Vec<Detection>) -> Outcome {
        let line = ImageDetections::new(&self.names[input], image.dimensions(), found);
        self.add(input, &line, &mut image)?;
        Ok(self.pictures.get(input).map_or(Ok(()), |picture| data::write_image(picture, &image))?)
    }

    pub fn add_frame(&mut self, input: usize, frame: Frame, found: Vec<Detection>) -> Outcome {
        let Frame { mut pixels, number, time, rate, dropped } = frame;
        let plain = ImageDetections::new(&self.names[input], pixels.dimensions(), found);
        self.add(input, &ImageDetections { frame: Some(number), time: Some(time), dropped, ..plain }, &mut pixels)?;
        (self.video.frames, self.video.dropped) = (self.video.frames + 1, dropped);
        self.console.count_frames(self.video.frames, dropped);
        if let Some(picture) = self.pictures.get(input).filter(|_| self.video.writer.is_none()) {
            let rate = if rate > HIGHEST_RATE { DRAWN_RATE } else { rate };
            self.video.writer = Some(VideoWriter::create(picture, pixels.dimensions(), rate)?);
        }
        Ok(self.video.writer.iter_mut().try_for_each(|writer| writer.write_at(&pixels, time))?)
    }

    /// It leaves the detections drawn on the image, if that is wanted.
    fn add(&mut self, input: usize, line: &ImageDetections, image: &mut RgbImage) -> Outcome {
        self.console.suspend(|| self.printer.print(line, input)).map_err(|source| match self.exporter {
            // A closed pipe is otherwise no failure, but here the data set is lost.
            Some(_) => Error::Io { path: "standard output".into(), source }.into(),
            None => Failure::Output(source),
        })?;
        if let Some(exporter) = &mut self.exporter {
            exporter.add(
                &self.names[input],
                line.frame,
                image,
                &Vec::from_iter(line.detections.iter().map(Object::from)),
            )?;
        }
        if !self.pictures.is_empty() {
            self.palette.draw_detections(image, &line.detections)?;
        }
        Ok(())
    }

    pub fn end_video(&mut self, input: usize) -> Outcome {
        let Video { writer, frames, dropped } = std::mem::take(&mut self.video);
        self.console.clear();
        if let Some(dropped) = dropped {
            let name = self.names[input].display();
            output::note(format_args!(
                "{name} has ended: {frames} frames were searched, and {dropped} dropped to keep up"
            ));
        }
        Ok(writer.map_or(Ok(()), VideoWriter::finish)?)
    }

    pub fn finish(self) -> Outcome {
        self.exporter.map_or(Ok(()), Exporter::finish)?;
        Ok(self.printer.finish()?)
    }
}
