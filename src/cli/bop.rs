//! BOP's CSV of poses.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use super::output::Failure;
use crate::Model;
use crate::data::bop_ids;
use crate::detect::ImageDetections;
use crate::jobs::object_number;

pub const HEADER: &str = "scene_id,im_id,obj_id,score,R,t,time";

pub struct BopRows {
    /// By class.
    objects: HashMap<String, u64>,
    /// The numbers of the scene and the image, by the paths as results spell them.
    images: HashMap<String, [u64; 2]>,
    start: Instant,
    printed: u32,
}

impl BopRows {
    /// Objects and images whose names do not tell them apart are numbered in order, from 1 and from 0.
    pub fn new(models: &[Model], paths: &[PathBuf], gives_poses: bool) -> Result<Self, Failure> {
        if !gives_poses {
            return Err(Failure::Usage(
                "--format bop prints poses, which need --camera and a model of a single mesh".into(),
            ));
        }
        let objects = distinct(models.iter().map(object_number)).unwrap_or_else(|| (1..).take(models.len()).collect());
        let named = paths.iter().map(|path| bop_ids(path)).map(|[scene, image]| Some([scene.unwrap_or(0), image?]));
        let images = distinct(named).unwrap_or_else(|| (0..).take(paths.len()).map(|image| [0, image]).collect());
        Ok(Self {
            objects: models.iter().map(|model| model.class.clone()).zip(objects).collect(),
            images: paths.iter().map(|path| path.to_string_lossy().into_owned()).zip(images).collect(),
            start: Instant::now(),
            printed: 0,
        })
    }

    /// Images overlap, so the time is the mean so far. A video is a scene, with its own number.
    pub fn print(&mut self, out: &mut impl Write, line: &ImageDetections) -> std::io::Result<()> {
        self.printed += 1;
        let seconds = self.start.elapsed().as_secs_f64() / f64::from(self.printed);
        let [scene, image] = self.images.get(&line.image).copied().unwrap_or_default();
        let [scene, image] = line.frame.map_or([scene, image], |frame| [image, frame.into()]);
        let spaced = |numbers: &[f64]| numbers.iter().map(f64::to_string).collect::<Vec<_>>().join(" ");
        for found in &line.detections {
            if let Some((pose, object)) = found.pose.zip(self.objects.get(&found.class)) {
                let (rotation, translation) = (spaced(pose.rotation.as_flattened()), spaced(&pose.translation));
                writeln!(out, "{scene},{image},{object},{},{rotation},{translation},{seconds:.4}", found.score)?;
            }
        }
        Ok(())
    }
}

/// `None` if one is lacking, or two are equal.
fn distinct<T: Ord + Copy>(ids: impl Iterator<Item = Option<T>>) -> Option<Vec<T>> {
    ids.collect::<Option<Vec<T>>>().filter(|ids| std::collections::BTreeSet::from_iter(ids).len() == ids.len())
}
