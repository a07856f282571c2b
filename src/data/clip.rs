//! A walk around one object: the frames of a video, or the images of a folder.

use std::path::{Path, PathBuf};

use image::RgbImage;

use super::{VideoReader, images_in, read_images};
use crate::geometry::BoundingBox;
use crate::pixels::resized;
use crate::{Error, Result};

/// A longer clip is thinned evenly, to between half this many frames and all of them.
const MAX_FRAMES: usize = 180;
/// Frames are shrunk to at most this many pixels a side.
const MAX_SIDE: f32 = 800.0;

/// The frames that training uses of a clip.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Clip {
    /// In order, and all of one size.
    pub frames: Vec<ClipFrame>,
    /// The size that the frames had before they were shrunk.
    pub full_size: [u32; 2],
    /// The object in the first frame, at its full size.
    pub first_box: BoundingBox,
    /// The first frame's azimuth. Without it, azimuths count from that frame, and no photo is mirrored.
    pub azimuth: Option<f32>,
    /// What is wrong with a video of which only some frames could be read.
    pub damage: Option<String>,
}

/// One frame of a clip.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClipFrame {
    /// At most 800 pixels a side.
    pub pixels: RgbImage,
    /// Its place in the whole clip, from 0.
    pub number: usize,
    /// Its file, where the clip is a folder.
    pub path: Option<PathBuf>,
}

impl Clip {
    /// Reads a video, or a folder's images in the order of their names, in which numbers count by their value.
    pub fn load(path: impl AsRef<Path>, first_box: BoundingBox) -> Result<Self> {
        let path = path.as_ref();
        if !path.is_dir() {
            let mut damage = None;
            let frames = VideoReader::open(path)?.map_while(|frame| frame.map_err(|error| damage = Some(error)).ok());
            let clip = Self::from_frames(frames.map(|frame| Ok(frame.pixels)), first_box)?;
            return match damage {
                Some(error) if clip.frames.is_empty() => Err(error),
                damage => Ok(Self { damage: damage.map(|error| error.to_string()), ..clip }),
            };
        }
        let mut paths = images_in(path)?;
        alphanumeric_sort::sort_path_slice(&mut paths);
        let mut clip = Self::from_frames(read_images(paths.clone()), first_box)?;
        clip.frames.iter_mut().for_each(|frame| frame.path = Some(paths[frame.number].clone()));
        Ok(clip)
    }

    /// Like `load`, for frames in memory.
    pub fn from_frames(frames: impl IntoIterator<Item = Result<RgbImage>>, first_box: BoundingBox) -> Result<Self> {
        let (mut clip, mut step) =
            (Self { frames: Vec::new(), full_size: [0; 2], first_box, azimuth: None, damage: None }, 1);
        for (number, pixels) in frames.into_iter().enumerate() {
            let pixels = pixels?;
            let size @ [width, height]: [u32; 2] = pixels.dimensions().into();
            if number == 0 {
                clip.full_size = size;
                clip.check_box()?;
            } else if size != clip.full_size {
                let reason = format!("the clip's frame {number} has {width}x{height} pixels, unlike its first");
                return Err(Error::UnusableData(reason));
            }
            if number % step == 0 {
                let shrink = (MAX_SIDE / width.max(height) as f32).min(1.0);
                let pixels = resized(pixels, size.map(|side| ((side as f32 * shrink).round() as u32).max(1)).into());
                clip.frames.push(ClipFrame { pixels, number, path: None });
            }
            if clip.frames.len() > MAX_FRAMES {
                step *= 2;
                clip.frames.retain(|frame| frame.number % step == 0);
            }
        }
        Ok(clip)
    }

    /// From the full size to that of the frames.
    pub(crate) fn scale(&self) -> [f32; 2] {
        let size: [u32; 2] = self.frames.first().map_or(self.full_size, |frame| frame.pixels.dimensions().into());
        [0, 1].map(|axis| size[axis] as f32 / self.full_size[axis] as f32)
    }

    pub(crate) fn check_box(&self) -> Result<()> {
        let ([width, height], edges) = (self.full_size, <[f32; 4]>::from(self.first_box));
        if self.first_box.intersection(&BoundingBox::of_image(self.full_size)).iou(&self.first_box) > 0.9 {
            return Ok(());
        }
        Err(Error::InvalidSetting(format!(
            "the clip's box {edges:?} is not x1,y1,x2,y2 within its first frame, which upright has {width}x{height} pixels"
        )))
    }
}
