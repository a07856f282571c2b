//! The options of training that only the dense method has.

use std::path::{Path, PathBuf};

use super::parse_box;
use crate::data::{self, Clip, ClipFrame, Dataset, LabelledImage};
use crate::image::imageops::{self, FilterType};
use crate::train::{DenseTraining, Event, Seed, Settings};
use crate::{Error, Gpu, Model, Result, outputs};

#[derive(clap::Args)]
#[command(next_help_heading = "Dense method")]
#[group(skip)]
#[command(group = clap::ArgGroup::new("dense").args(["clip", "update"]).conflicts_with_all(["cad", "elevations"]))]
pub(super) struct DenseArguments {
    /// A walk around one object: a video, or a folder of its frames
    #[arg(long, value_name = "VIDEO_OR_DIR", requires = "clip_box")]
    clip: Option<PathBuf>,
    /// The object's box in the clip's first frame
    #[arg(long, value_name = "X1,Y1,X2,Y2", requires = "clip", allow_hyphen_values = true, value_parser = parse_box)]
    clip_box: Option<[f32; 4]>,
    /// The object's azimuth in that frame [default: azimuths count from that frame]
    #[arg(long, value_name = "A", requires = "clip", allow_negative_numbers = true, value_parser = parse_finite)]
    clip_azimuth: Option<f32>,
    /// Add the photos to this dense model, in place of a clip
    #[arg(long, value_name = "DENSE_MODEL")]
    update: Option<PathBuf>,
    /// Write the viewpoints that were found as a new labels.csv
    #[arg(long, value_name = "FILE", requires = "dense")]
    write_labels: Option<PathBuf>,
    /// Use the nearest key view where a view between them would be morphed
    #[arg(long, requires = "clip")]
    pub no_morph: bool,
}

fn parse_finite(text: &str) -> Result<f32, &'static str> {
    text.trim().parse().ok().filter(|value: &f32| value.is_finite()).ok_or("not a number")
}

impl DenseArguments {
    pub fn is_used(&self) -> bool {
        self.clip.is_some() || self.update.is_some()
    }

    pub fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        self.clip.iter().chain(&self.update).cloned()
    }

    /// The labels, and the folder for a video's frames.
    pub fn outputs(&self) -> Vec<PathBuf> {
        let has_video = self.clip.as_ref().is_some_and(|clip| !clip.is_dir());
        let frames = self.write_labels.as_deref().filter(|_| has_video).map(frame_folder);
        self.write_labels.iter().cloned().chain(frames).collect()
    }

    /// Trains, and saves the model before its labels.
    pub fn train(
        &self,
        gpu: &Gpu,
        dataset: &Dataset,
        settings: &Settings,
        save: impl FnOnce(&[Model]) -> Result<()>,
        report: impl FnMut(Event),
    ) -> Result<Model> {
        let mut clip =
            self.clip.as_ref().zip(self.clip_box).map(|(path, edges)| Clip::load(path, edges.into())).transpose()?;
        clip.iter_mut().for_each(|clip| clip.azimuth = self.clip_azimuth);
        let earlier = self.update.as_ref().map(Model::load).transpose()?;
        let seed = clip.as_ref().map(Seed::Clip).or(earlier.as_ref().map(Seed::Model));
        let seed = seed
            .ok_or_else(|| Error::InvalidSetting("the method dense needs --clip and --clip-box, or --update".into()))?;
        let training = crate::train::train_dense(gpu, seed, dataset, settings, report)?;
        save(std::slice::from_ref(&training.model))?;
        if let Some(path) = &self.write_labels {
            write_labels(path, &training, clip.as_ref())?;
        }
        Ok(training.model)
    }
}

/// A video's frames have no files yet, and go into a folder beside the labels.
fn frame_folder(labels: &Path) -> PathBuf {
    labels.with_extension("frames")
}

fn write_labels(path: &Path, training: &DenseTraining, clip: Option<&Clip>) -> Result<()> {
    let (mut images, folder) = (Vec::new(), frame_folder(path));
    if let Some(clip) = clip {
        let name = |frame: &ClipFrame| format!("{:06}.jpg", frame.number);
        let frames = || training.frames.iter().map(|(index, object)| (&clip.frames[*index], object));
        if frames().any(|(frame, _)| frame.path.is_none()) {
            let [width, height] = clip.full_size;
            let save = |folder: &Path, frame: &ClipFrame| {
                let pixels = imageops::resize(&frame.pixels, width, height, FilterType::CatmullRom);
                data::write_image(folder.join(name(frame)), &pixels)
            };
            outputs::write_folder(&folder, |folder| frames().try_for_each(|(frame, _)| save(folder, frame)))?;
        }
        for (frame, object) in frames() {
            let file = frame.path.clone().unwrap_or_else(|| folder.join(name(frame)));
            let mut image = LabelledImage::new(file, vec![object.clone()]);
            // Only the one object was followed.
            image.partly_labelled = true;
            images.push(image);
        }
    }
    images.extend(training.photos.images.iter().cloned());
    Dataset::new(images).save_csv(path)
}
