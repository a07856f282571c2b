//! The ids of images and classes in COCO's and VOC's results.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::data::CocoIds;
use crate::detect::ImageDetections;
use serde_json::Value;

use super::output::{self, Failure};

pub struct Ids {
    /// Those of the models.
    pub classes: Vec<String>,
    labels: Option<CocoIds>,
    /// By the paths as results spell them.
    names: HashMap<String, String>,
    /// Likewise, for the images that the labels have.
    labelled: HashMap<String, Value>,
}

/// COCO's ids are numbers where they can be, so `01` and `1` are one id.
fn as_id(name: &str) -> Value {
    name.parse::<u64>().map_or(Value::from(name), Value::from)
}

/// Each file's name without its extension. Namesakes get the folders that not all files share, and then the extension.
fn unique_names(paths: &[PathBuf]) -> Vec<String> {
    let whole: Vec<PathBuf> = paths.iter().map(|path| std::path::absolute(path).unwrap_or(path.clone())).collect();
    let alike = |path: &PathBuf| path.parent().into_iter().flatten().zip(&whole[0]).take_while(|(a, b)| a == b).count();
    let shared = whole.iter().map(alike).min().unwrap_or(0);
    let spelt = |path: &Path, skipped: usize| {
        path.iter().skip(skipped).map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/")
    };
    let mut names: Vec<String> =
        paths.iter().map(|path| spelt(path.file_stem().unwrap_or_default().as_ref(), 0)).collect();
    for has_extension in [false, true] {
        let mut counts: HashMap<Value, usize> = HashMap::new();
        names.iter().for_each(|name| *counts.entry(as_id(name)).or_default() += 1);
        for (name, path) in names.iter_mut().zip(&whole).filter(|(name, _)| counts[&as_id(name)] > 1) {
            *name = spelt(&if has_extension { path.clone() } else { path.with_extension("") }, shared);
        }
    }
    names
}

impl Ids {
    /// Warns of images and classes that the labels lack, and refuses two images that they give one id.
    pub fn new(paths: &[PathBuf], classes: Vec<String>, labels: Option<CocoIds>) -> Result<Self, Failure> {
        let mut labelled = HashMap::new();
        if let Some(labels) = &labels {
            let warn = |name: &dyn std::fmt::Display| {
                output::warning(format_args!("{name} is not in the COCO labels, and its detections are left out"));
            };
            classes.iter().filter(|class| labels.category(class).is_none()).for_each(|class| warn(class));
            let mut owners = HashMap::new();
            for path in paths {
                match labels.image(path).map(|id| (id, owners.insert(id, path))) {
                    None => warn(&path.display()),
                    Some((id, Some(other))) if other != path => {
                        let [a, b] = [other, path].map(|path| path.display());
                        return Err(Failure::Usage(format!(
                            "{a} and {b} both fit image {id} of the COCO labels; give one"
                        )));
                    }
                    Some((id, _)) => labelled.extend([(path.to_string_lossy().into_owned(), id.clone())]),
                }
            }
        }
        let names = paths.iter().map(|path| path.to_string_lossy().into_owned()).zip(unique_names(paths)).collect();
        Ok(Self { classes, labels, names, labelled })
    }

    /// With the number of a video's frame.
    pub fn name(&self, line: &ImageDetections) -> String {
        let name = self.names.get(&line.image).unwrap_or(&line.image);
        line.frame.map_or(name.clone(), |frame| format!("{name}_{frame:06}"))
    }

    /// Those of the image and the class, unless the labels lack one.
    pub fn coco(&self, line: &ImageDetections, class: &str) -> Option<(Value, Value)> {
        Some(match &self.labels {
            Some(labels) => (self.labelled.get(&line.image)?.clone(), labels.category(class)?.clone()),
            None => (as_id(&self.name(line)), (1 + self.classes.iter().position(|known| known == class)?).into()),
        })
    }
}
