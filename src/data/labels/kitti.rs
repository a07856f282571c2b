//! KITTI's text labels.

use std::collections::BTreeSet;

use super::parse_number;
use crate::Error;
use crate::data::{LabelledImage, Object};
use crate::geometry::{BoundingBox, wrap_azimuth};

const FIELDS: [&str; 7] = ["truncated", "occluded", "alpha", "left", "top", "right", "bottom"];
const UNLABELLED: &str = "DontCare";
const MAX_SPREAD: u64 = 10_000_000;

pub(super) fn object(words: &[&str]) -> Result<Object, String> {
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
    if alpha.abs() > 2.0 * std::f32::consts::PI && alpha != -10.0 {
        return Err(format!("alpha is {alpha}, which is no angle in radians"));
    }
    // At alpha 0 the nose points to image right. Exports from 2D tools fill all 3D fields with 0.
    let has_angle = alpha != -10.0 && (alpha != 0.0 || words[8..15].iter().any(|word| word.parse() != Ok(0.0)));
    Ok(Object {
        azimuth: has_angle.then(|| wrap_azimuth(alpha.to_degrees() - 90.0)),
        truncated: truncated > 0.0 || occluded == 1.0,
        difficult: truncated > 0.5 || occluded == 2.0,
        ..Object::new(words[0], BoundingBox::new(x1, y1, x2, y2))
    })
}

/// A `DontCare` region may hold any class, so it becomes a difficult object of each.
pub(super) fn spread_unlabelled_regions(images: &mut [LabelledImage]) -> crate::Result<()> {
    let names = images.iter().flat_map(|image| &image.objects).map(|object| &object.class);
    let classes: BTreeSet<String> = names.filter(|class| *class != UNLABELLED).cloned().collect();
    let regions = images.iter().flat_map(|image| &image.objects).filter(|object| object.class == UNLABELLED).count();
    Error::check_limit("DontCare regions times classes", regions as u64 * classes.len() as u64, MAX_SPREAD)?;
    for image in images {
        let regions: Vec<Object> = image.objects.extract_if(.., |object| object.class == UNLABELLED).collect();
        let pairs = regions.iter().flat_map(|region| classes.iter().map(move |class| (region, class)));
        image
            .objects
            .extend(pairs.map(|(region, class)| Object { difficult: true, ..Object::new(class, region.bounding_box) }));
    }
    Ok(())
}
