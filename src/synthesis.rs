//! Shows the object in one photo from another viewpoint, with a dense model.

use glam::Vec3;
use image::RgbImage;

use crate::dense::warp::{Control, warp};
use crate::detect::{DetectOptions, Detector, Threshold};
use crate::geometry::{Viewpoint, degrees_between};
use crate::{Error, Gpu, Model, Result};

/// The most degrees by which an object is turned. Further round, a photo shows too little of what would be seen.
pub const MAX_TURN: f32 = 60.0;
/// How far a wanted view may lie outside those of the clip, in degrees.
const MAX_OUTSIDE: f32 = 20.0;
/// The object must score within this of the model's threshold.
const THRESHOLD_RELIEF: f32 = 0.5;
/// A track counts for half when it was seen this many degrees from the middle of the turn.
const SEEN_DEGREES: f32 = 20.0;
/// The flow is smoothed over this share of the object's diagonal for each degree of the turn.
const SOFTNESS: f32 = 0.005;
const LEAST_SOFTENED_TURN: f32 = 10.0;
/// The object is blended into the background over this share of its diagonal.
const FADE: f32 = 0.03;

/// The photo with its best object turned to `azimuth` and, if it is given, `elevation`. The background stays still, and
/// what the object uncovers is filled from beside it.
pub fn synthesize(
    gpu: &Gpu,
    model: &Model,
    photo: &RgbImage,
    azimuth: f32,
    elevation: Option<f32>,
) -> Result<RgbImage> {
    let needs_dense = || Error::InvalidSetting("synthesis needs a model that was trained with the method dense".into());
    let dense = model.as_dense().ok_or_else(needs_dense)?;
    if !azimuth.is_finite() || elevation.is_some_and(|elevation| !(-90.0..=90.0).contains(&elevation)) {
        return Err(Error::InvalidSetting("the azimuth must be a number, and the elevation from -90 to 90".into()));
    }
    let options = DetectOptions::with_threshold(Threshold::Score(model.threshold - THRESHOLD_RELIEF));
    let found = Detector::new(gpu, vec![model.clone()], options)?.detect(photo)?;
    let object =
        found.first().ok_or_else(|| Error::UnusableData(format!("no {} was found in the photo", model.class)))?;
    let seen = Viewpoint::new(object.azimuth.unwrap_or_default(), object.elevation.unwrap_or_default());
    let directions = [seen, Viewpoint::new(azimuth, elevation.unwrap_or(seen.elevation))].map(Viewpoint::direction);
    let [from, to] = directions.map(|direction| dense.mesh.locate(direction));
    let (turn, outside) =
        (degrees_between(directions[0], directions[1]), degrees_between(directions[1], to.angles.direction()));
    if outside > MAX_OUTSIDE {
        return Err(Error::UnusableData(format!(
            "the model's clip came no nearer to that view than {outside:.0} degrees"
        )));
    } else if turn > MAX_TURN {
        return Err(Error::UnusableData(format!(
            "the {} is seen from azimuth {:.0}, and can be turned by up to {MAX_TURN} degrees, not {turn:.0}",
            model.class, seen.azimuth
        )));
    }

    // The mesh gives the turn within the clip's views, and the camera the rest.
    let post_warp = dense.bounds(from.angles).onto(&object.bounding_box);
    let (inside, wanted) =
        (dense.camera(to.angles), dense.camera(Viewpoint::new(azimuth, elevation.unwrap_or(to.angles.elevation))));
    let middle = (directions[0] + directions[1]).normalize_or_zero();
    let turned = |point: Vec3| dense.morphed(&to, point) + wanted.project(point) - inside.project(point);
    let drift = turned(dense.pivot.into()) - dense.morphed(&from, dense.pivot.into());
    let controls = dense.points().iter().map(|point| {
        let places = [dense.morphed(&from, point.position), turned(point.position) - drift];
        let [source, place] = places.map(|place| post_warp.transform_point2(place));
        let weight = 1.0 / (1.0 + (degrees_between(point.seen_from, middle) / SEEN_DEGREES).powi(8));
        Control { place, flow: source - place, weight, unused: 0.0 }
    });
    let diagonal = object.bounding_box.size().length();
    let controls: Vec<Control> = controls.filter(|control| control.weight > 1e-3).collect();
    if controls.is_empty() {
        return Err(Error::UnusableData("the model's clip shows nothing of the object from that side".into()));
    }
    let [low, high] = object.bounding_box.corners();
    let outline = Vec::from_iter(controls.iter().map(|control| (control.place + control.flow).max(low).min(high)));
    warp(gpu, photo, (&controls, SOFTNESS * turn.max(LEAST_SOFTENED_TURN) * diagonal), (&outline, FADE * diagonal))
}
