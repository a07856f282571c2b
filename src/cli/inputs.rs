//! The images and videos behind the inputs of `dpm3d detect`.

use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;

use rayon::prelude::*;

use crate::data::{self, VideoSource};
use crate::jobs::Host;

pub struct Inputs {
    /// As results spell them.
    pub names: Vec<PathBuf>,
    /// `None` for an image.
    pub sources: Vec<Option<VideoSource>>,
}

impl Inputs {
    /// Folders that fail are reported. Where they hold frames, numbers in the names count by their value.
    pub fn find(host: &Host, inputs: &[PathBuf], are_frames: bool) -> Self {
        let mut paths = Vec::new();
        for input in inputs {
            match if input.is_dir() { data::images_in(input) } else { Ok(vec![input.clone()]) } {
                Ok(found) if found.is_empty() => host
                    .fail(format_args!("{}: the folder has no images; videos are named one by one", input.display())),
                Ok(mut found) => {
                    if are_frames {
                        alphanumeric_sort::sort_path_slice(&mut found);
                    }
                    paths.extend(found)
                }
                Err(error) => host.fail(error),
            }
        }
        let sources: Vec<_> = paths.par_iter().map(VideoSource::named).collect();
        let name = |(path, source): (PathBuf, &Option<VideoSource>)| source.as_ref().map_or(path, VideoSource::name);
        Self { names: paths.into_iter().zip(&sources).map(name).collect(), sources }
    }

    pub fn drop_repeats(&mut self) {
        let (mut seen, all) = (HashSet::new(), self.names.drain(..).zip(self.sources.drain(..)));
        (self.names, self.sources) =
            all.filter(|(name, _)| seen.insert(name.canonicalize().unwrap_or(name.clone()))).unzip();
    }

    /// Each video, and each run of images, which may end with their folder.
    pub fn sequences(&self, by_folder: bool) -> impl Iterator<Item = Range<usize>> {
        let mut start = 0;
        (1..=self.names.len()).filter_map(move |end| {
            let are_images = matches!(self.sources.get(end - 1..=end), Some([None, None]));
            let goes_on = are_images && (!by_folder || self.names[end - 1].parent() == self.names[end].parent());
            (!goes_on).then(|| std::mem::replace(&mut start, end)..end)
        })
    }
}
