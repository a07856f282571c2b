//! Labelled images, whatever files they came from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{Mesh, class_name, labels, same_class};
use crate::geometry::{BoundingBox, Calibration, MetricPose, azimuth_distance};
use crate::{Error, Result};

const FEWEST_TO_TELL_RADIANS: usize = 10;

/// Images with their objects, and CAD models.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Dataset {
    /// In the order of the label files.
    pub images: Vec<LabelledImage>,
    /// Shapes of the class that is trained. Evaluation ignores them.
    pub meshes: Vec<Mesh>,
    /// What `load` found and left out, such as label files without an image.
    pub warnings: Vec<String>,
    /// By class, in a BOP folder.
    pub(crate) references: BTreeMap<String, ReferenceMesh>,
}

/// What the errors of an object's poses are measured with.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ReferenceMesh {
    pub path: PathBuf,
    pub diameter: f64,
    /// The motions that change nothing, from the identity on.
    pub symmetries: Vec<glam::DAffine3>,
}

/// One image and everything that is labelled in it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LabelledImage {
    /// The image file.
    pub path: PathBuf,
    /// The `[width, height]` that the labels were drawn on, where they say.
    pub size: Option<[u32; 2]>,
    /// Objects of all classes.
    pub objects: Vec<Object>,
    /// Objects without labels may be anywhere in it, so training takes no background from it.
    pub partly_labelled: bool,
    /// Where the labels give one.
    pub camera: Option<Calibration>,
    pub(crate) protocol: Protocol,
}

/// The benchmark whose rules pair detections with the labels. It follows from their format.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Protocol {
    #[default]
    Voc,
    Coco,
    Kitti,
}

/// One labelled object.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Object {
    /// The class name.
    pub class: String,
    /// Its box.
    pub bounding_box: BoundingBox,
    /// In degrees, within `0..360`.
    pub azimuth: Option<f32>,
    /// In degrees, positive looking down.
    pub elevation: Option<f32>,
    /// What is known of the azimuth where it is not given.
    pub view_range: Option<ViewRange>,
    /// Names one physical object that several images show.
    pub instance: Option<String>,
    /// Neither required nor punished in evaluation, and not trained on.
    pub difficult: bool,
    /// The box covers only a part of the object.
    pub truncated: bool,
    /// The box is a region with any number of objects. A crowd is `difficult` too.
    pub crowd: bool,
    /// Its 6-DoF pose.
    pub pose: Option<MetricPose>,
    /// The share of it that is seen.
    pub visible: Option<f32>,
    /// The first of KITTI's grades that admits its truncation and occlusion.
    pub(crate) kitti_grade: usize,
    pub(crate) place: labels::Place,
}

/// The azimuths within `tolerance` degrees of `centre`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ViewRange {
    /// The middle of the range.
    pub centre: f32,
    /// Half its width.
    pub tolerance: f32,
}

impl Dataset {
    /// The split that has all images.
    pub const ALL_SPLITS: &str = "all";

    /// A data set without CAD models.
    pub fn new(images: Vec<LabelledImage>) -> Self {
        Self { images, ..Self::default() }
    }

    /// Reads a CSV file, a COCO JSON file, a YOLO `data.yaml`, or a folder with those or with VOC, LabelMe, KITTI,
    /// PASCAL3D+ or BOP labels.
    /// Data without splits ignores `split`.
    pub fn load(path: impl AsRef<Path>, split: &str) -> Result<Self> {
        let path = path.as_ref();
        let dataset = labels::read(path, split)?;
        if dataset.images.is_empty() {
            return Err(Error::content(path, "no labelled images were found"));
        }
        let azimuths = dataset.objects().filter_map(|object| object.azimuth);
        let turns: Vec<f32> =
            azimuths.map(|azimuth| azimuth_distance(azimuth, 0.0)).filter(|&turn| turn > 0.0).collect();
        if turns.len() >= FEWEST_TO_TELL_RADIANS && turns.iter().all(|&turn| turn < 6.3) {
            return Err(Error::content(
                path,
                "every azimuth is within 6.3 of 0, as radians are; give them in degrees, or leave them out",
            ));
        }
        Ok(dataset)
    }

    /// Whether it comes from a BOP folder, whose classes are named by `bop_class`.
    pub fn is_bop(&self) -> bool {
        self.images.iter().any(|image| image.camera.is_some())
    }

    /// The objects of all images.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.images.iter().flat_map(|image| &image.objects)
    }

    /// Takes about `share` of the images out, and as much of those with `class`. Images that show one named object
    /// stay together, so that the two sets do not share it.
    pub fn hold_out(&mut self, class: &str, share: f64, seed: u64) -> Result<Self> {
        self.hold_out_classes(&[class.into()], share, seed)
    }

    /// Like `hold_out`, for several classes. An image counts for the first of them that it shows.
    pub fn hold_out_classes(&mut self, classes: &[String], share: f64, seed: u64) -> Result<Self> {
        if !(share > 0.0 && share < 1.0) {
            return Err(Error::InvalidSetting("the share to hold out must be between 0 and 1".into()));
        }
        classes.iter().try_for_each(|class| self.require_class(class))?;
        let unit = |image: &LabelledImage| {
            let of_class =
                |class: &String| image.objects.iter().filter(|own| own.is(class) && !own.difficult).collect();
            let shown = classes.iter().map(of_class).enumerate().find(|(_, own): &(_, Vec<&Object>)| !own.is_empty());
            let instance = shown.iter().flat_map(|(_, own)| own).find_map(|object| object.instance.clone());
            (shown.map(|(class, _)| class), instance.ok_or_else(|| image.path.clone()))
        };
        let (mut rng, mut held, mut seen) = (fastrand::Rng::with_seed(seed), BTreeSet::new(), BTreeSet::new());
        let units: Vec<_> = self.images.iter().map(unit).filter(|unit| seen.insert(unit.clone())).collect();
        for class in (0..classes.len()).map(Some).chain([None]) {
            let group: Vec<_> = units.iter().filter(|unit| unit.0 == class).collect();
            let count = (share * group.len() as f64).round() as usize;
            // One rare class among several goes without a score.
            if let Some(class) = class.filter(|_| if count == 0 { classes.len() == 1 } else { count == group.len() }) {
                let (count, class) = (group.len(), &classes[class]);
                let reason = format!(
                    "cannot hold out {share} of {count} photos or named objects of \"{class}\": one side would have none"
                );
                return Err(Error::UnusableData(reason));
            }
            held.extend(rng.choose_multiple(group, count));
        }
        Ok(Self::new(self.images.extract_if(.., |image| held.contains(&unit(image))).collect()))
    }

    /// The class names, sorted. A class in several spellings has its commonest.
    pub fn classes(&self) -> Vec<&str> {
        let (mut counts, mut commonest) = (BTreeMap::<&str, usize>::new(), BTreeMap::new());
        self.objects().for_each(|object| *counts.entry(&object.class).or_default() += 1);
        for (name, count) in counts {
            let best = commonest.entry(class_name::key(name)).or_insert((count, name));
            *best = (count, name).max(*best);
        }
        commonest.into_values().map(|(_, name)| name).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Fails, naming the classes that there are, unless the data has objects of `class`. It also fails where another
    /// class differs only in punctuation, since a misspelt object would be learnt, or scored, as background.
    pub fn require_class(&self, class: &str) -> Result<()> {
        let classes = self.classes();
        let problem = if classes.is_empty() {
            "the data has no labelled objects".into()
        } else if !classes.iter().any(|name| same_class(name, class)) {
            format!("the data has no \"{class}\"; it has: {}", classes.join(", "))
        } else if let Some(other) = classes.iter().find(|name| class_name::may_be_misspelt(name, class)) {
            format!("the labels have both {class:?} and {other:?}; spell the class one way")
        } else {
            return Ok(());
        };
        Err(Error::UnusableData(problem))
    }
}

impl LabelledImage {
    /// An image whose labels give no size.
    pub fn new(path: impl Into<PathBuf>, objects: Vec<Object>) -> Self {
        Self { path: path.into(), objects, ..Self::default() }
    }

    /// Fails if the labels were drawn on another size than the upright image has, as after an EXIF rotation.
    pub fn check_size(&self, actual @ [actual_width, actual_height]: [u32; 2]) -> Result<()> {
        let Some([width, height]) = self.size.filter(|&declared| declared != actual) else { return Ok(()) };
        let reason =
            format!("its labels are for {width}x{height} pixels, but upright it has {actual_width}x{actual_height}");
        Err(Error::content(&self.path, reason))
    }

    /// Whether its labels leave room for an object of `class`.
    pub fn may_show(&self, class: &str) -> bool {
        self.partly_labelled || self.objects.iter().any(|object| object.is(class))
    }

    /// The objects of `class`, and as difficult ones those of a class that the labels' benchmark takes for too like it.
    pub(crate) fn objects_for(&self, class: &str) -> Vec<Object> {
        let neighbour = labels::kitti_neighbour(class).filter(|_| self.protocol == Protocol::Kitti);
        let wanted = |object: &Object| match neighbour {
            _ if object.is(class) => Some(object.clone()),
            Some(neighbour) if object.is(neighbour) && !object.crowd => {
                Some(Object { class: class.into(), difficult: true, kitti_grade: usize::MAX, ..object.clone() })
            }
            _ => None,
        };
        self.objects.iter().filter_map(wanted).collect()
    }

    /// Why training skips one of the objects in an image of this size, with the label's file and line.
    pub fn defect(&self, object: &Object, size: [u32; 2]) -> Option<String> {
        let (whole, visible) = (object.bounding_box, object.bounding_box.intersection(&BoundingBox::of_image(size)));
        let problem = if whole.area() == 0.0 || !whole.area().is_finite() {
            "has no area".into()
        } else if visible.area() < 0.25 * whole.area() {
            format!("lies mostly outside the image's {}x{} pixels", size[0], size[1])
        } else if visible.longer_side().powi(2) > 20.0 * visible.area() {
            "is a sliver".into()
        } else {
            return None;
        };
        Some(object.complaint(&self.path, &problem))
    }
}

impl Object {
    /// An object with only a box, whose corners may come in either order.
    pub fn new(class: &str, BoundingBox { x1, y1, x2, y2 }: BoundingBox) -> Self {
        let bounding_box = BoundingBox::new(x1.min(x2), y1.min(y2), x1.max(x2), y1.max(y2));
        Self { class: class_name::tidied(class), bounding_box, ..Self::default() }
    }

    /// Names it, with its label's file and line.
    pub(crate) fn complaint(&self, image: &Path, problem: &str) -> String {
        format!("{}{}: the box {:?} {problem}", self.place, image.display(), <[f32; 4]>::from(self.bounding_box))
    }

    /// Whether it is of `class`, by `same_class`.
    pub fn is(&self, class: &str) -> bool {
        same_class(&self.class, class)
    }

    /// Its azimuth, or else its range.
    pub(crate) fn known_view(&self) -> Option<ViewRange> {
        self.azimuth.map(|centre| ViewRange { centre, tolerance: 0.0 }).or(self.view_range)
    }
}
