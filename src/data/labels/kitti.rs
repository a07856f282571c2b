//! KITTI's text labels.

use std::collections::BTreeSet;

use super::parse_number;
use crate::Error;
use crate::data::{LabelledImage, Object, Protocol, same_class};
use crate::geometry::{BoundingBox, wrap_azimuth};

const FIELDS: [&str; 7] = ["truncated", "occluded", "alpha", "left", "top", "right", "bottom"];
const UNLABELLED: &str = "DontCare";
const MAX_SPREAD: u64 = 10_000_000;
/// The alpha of an object whose direction is not known.
const NO_ALPHA: f32 = -10.0;

/// The objects that one of KITTI's three figures requires.
pub(crate) struct KittiGrade {
    /// In pixels.
    pub min_height: f32,
    max_truncation: f32,
}

/// Easy, moderate and hard. The index is also the most occlusion.
pub(crate) const KITTI_GRADES: [KittiGrade; 3] = [
    KittiGrade { min_height: 40.0, max_truncation: 0.15 },
    KittiGrade { min_height: 25.0, max_truncation: 0.3 },
    KittiGrade { min_height: 25.0, max_truncation: 0.5 },
];

/// The class that is so like this one that it is neither an object nor background.
pub(crate) fn kitti_neighbour(class: &str) -> Option<&'static str> {
    let neighbours = [("Car", "Van"), ("Pedestrian", "Person_sitting")];
    neighbours.into_iter().find(|(own, _)| same_class(own, class)).map(|(_, neighbour)| neighbour)
}

pub(super) fn object(words: &[&str]) -> Result<Object, String> {
    // CVAT writes a class of several words as it is.
    let (class, rest) = words.split_at(words.iter().position(|word| word.parse::<f32>().is_ok()).unwrap_or(1).max(1));
    let class = class.join(" ");
    let words = [&[class.as_str()], rest].concat();
    if !(15..=16).contains(&words.len()) {
        return Err(format!(
            "a KITTI line has 15 words and a YOLO line starts with a number, but this has {}",
            words.len()
        ));
    }
    let mut numbers = [0.0; FIELDS.len()];
    for ((number, name), word) in numbers.iter_mut().zip(FIELDS).zip(&words[1..]) {
        *number = parse_number(name, word)?;
    }
    let [truncated, occluded, alpha, x1, y1, x2, y2] = numbers;
    if alpha.abs() > 2.0 * std::f32::consts::PI && alpha != NO_ALPHA {
        return Err(format!("alpha is {alpha}, which is no angle in radians"));
    }
    // 2D tools fill alpha and the 3D fields with 0 or -1, and write truncation as a flag.
    let is_flat = words[8..11].iter().all(|side| side.parse::<f32>().is_ok_and(|side| side <= 0.0));
    let has_angle = alpha != NO_ALPHA && !(is_flat && [0.0, -1.0].contains(&alpha));
    let share_cut_off = if is_flat && truncated == 1.0 { 0.0 } else { truncated };
    let admits =
        |(grade, occlusion): (&KittiGrade, u8)| share_cut_off <= grade.max_truncation && occluded <= occlusion.into();
    Ok(Object {
        // At alpha 0 the nose points to image right.
        azimuth: has_angle.then(|| wrap_azimuth(alpha.to_degrees() - 90.0)),
        truncated: truncated > 0.0 || occluded == 1.0,
        difficult: share_cut_off > 0.5 || occluded >= 2.0,
        kitti_grade: KITTI_GRADES.iter().zip(0..).position(admits).unwrap_or(KITTI_GRADES.len()),
        ..Object::new(words[0], BoundingBox::new(x1, y1, x2, y2))
    })
}

/// Gives images with empty label files KITTI's protocol too. A `DontCare` region may hold any class, so it becomes a
/// crowd of each.
pub(super) fn complete(images: &mut [LabelledImage]) -> crate::Result<()> {
    if images.iter().all(|image| image.protocol != Protocol::Kitti) {
        return Ok(());
    }
    images.iter_mut().filter(|image| image.objects.is_empty()).for_each(|image| image.protocol = Protocol::Kitti);
    let names = images.iter().flat_map(|image| &image.objects).map(|object| &object.class);
    let classes: BTreeSet<String> = names.filter(|class| *class != UNLABELLED).cloned().collect();
    let regions = images.iter().flat_map(|image| &image.objects).filter(|object| object.class == UNLABELLED).count();
    Error::check_limit("DontCare regions times classes", regions as u64 * classes.len() as u64, MAX_SPREAD)?;
    for image in images {
        let regions: Vec<Object> = image.objects.extract_if(.., |object| object.class == UNLABELLED).collect();
        let pairs = regions.iter().flat_map(|region| classes.iter().map(move |class| (region, class)));
        image.objects.extend(pairs.map(|(region, class)| Object {
            difficult: true,
            crowd: true,
            ..Object::new(class, region.bounding_box)
        }));
    }
    Ok(())
}
