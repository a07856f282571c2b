//! Copies of the objects that are turned in the image's plane, for things that lie at any angle.

use fastrand::Rng;
use glam::{Mat2, Vec2};
use image::RgbImage;
use rayon::prelude::*;

use super::scene::{Scene, Source};
use super::sizing::Scenes;
use crate::Result;
use crate::data::Object;
use crate::geometry::BoundingBox;
use crate::pixels::{cut_out, resized, turned};

/// The largest step between the copies of an object, in degrees.
const STEP: f32 = 45.0;
/// These keep a box exact, and are enough where the photos have all angles.
pub(crate) const QUARTER_TURNS: [f32; 3] = [90.0, 180.0, 270.0];
/// They are held in memory. Past this many, an object gets only some of its turns.
const MOST_COPIES: usize = 1500;
/// A copy's object is shrunk to between these multiples of the root's area, and has this many pixels around it.
const AREA_SHARES: [f32; 2] = [1.5, 2.6];
const MARGIN: f32 = 32.0;
/// An object's shape is taken to lie this far from the ellipse in its box towards the box itself.
const SQUARENESS: f32 = 0.5;

/// The turns that cover a roll of so many degrees either way.
pub(crate) fn turns_within(roll: f32) -> Vec<f32> {
    let steps = (roll / STEP).ceil() as i16;
    let turns = (-steps..=steps).filter(|&step| step != 0).map(|step| roll * f32::from(step) / f32::from(steps));
    turns.filter(|&degrees| degrees > -180.0).collect()
}

impl Scenes {
    /// Adds a scene for each whole object and each turn, in degrees.
    pub fn add_turned(&mut self, turns: &[f32], rng: &mut Rng) -> Result<()> {
        let copies = turns.len() * self.all.iter().map(|scene| scene.objects.len()).sum::<usize>();
        let (share, seed) = (MOST_COPIES as f32 / copies as f32, rng.u64(..));
        let of_scene = |scene: &Scene| {
            let rng = &mut Rng::with_seed(seed ^ scene.hash);
            let whole = scene.objects.iter().filter(|object| !object.truncated);
            let all = whole.flat_map(|object| turns.iter().map(move |&degrees| (object, degrees)));
            let chosen: Vec<_> = all.filter(|_| rng.f32() < share).collect();
            let pixels = if chosen.is_empty() { RgbImage::default() } else { scene.pixels()? };
            let mut area = || self.root_area * (AREA_SHARES[0] + rng.f32() * (AREA_SHARES[1] - AREA_SHARES[0]));
            Ok(chosen.into_iter().map(|(object, degrees)| copy(scene, &pixels, object, degrees, area())).collect())
        };
        let copies: Vec<Vec<Scene>> = self.all.par_iter().map(of_scene).collect::<Result<_>>()?;
        self.all.extend(copies.into_iter().flatten());
        Ok(())
    }
}

/// `area` is the most that the object's box is to have before it is turned.
fn copy(scene: &Scene, pixels: &RgbImage, object: &Object, degrees: f32, area: f32) -> Scene {
    let scale = (area / object.bounding_box.area()).sqrt().min(1.0);
    let (turn, centre) = (Mat2::from_angle(degrees.to_radians()) * scale, Vec2::from(object.bounding_box.centre()));
    let sides = turn.abs() * Mat2::from_diagonal(object.bounding_box.size());
    let of_ellipse = Vec2::new(sides.row(0).length(), sides.row(1).length());
    let own = of_ellipse.lerp(sides * Vec2::ONE, SQUARENESS);
    let size = (own + 2.0 * MARGIN).round();
    let side = Vec2::splat(size.length() / scale).ceil();
    let corner = (centre - side / 2.0).round();
    let around = resized(cut_out(pixels, corner.as_ivec2(), side.as_uvec2()), (side * scale).round().as_uvec2());
    let source = Source::Turned(turned(&around, degrees, size.as_uvec2()).into());
    let placed = Object { bounding_box: BoundingBox::around(size / 2.0, own), ..object.clone() };
    let mut copy = Scene::generated(source, scene.hash, size.as_uvec2(), vec![placed]);
    copy.partly_labelled = !scene.gives_background();
    let neighbours = scene.labels().filter(|&other| other != object).map(|other| {
        let offset = turn * (Vec2::from(other.bounding_box.centre()) - centre);
        let whole = BoundingBox::around(size / 2.0 + offset, turn.abs() * other.bounding_box.size());
        Object { bounding_box: whole.intersection(&BoundingBox::around(size / 2.0, size)), ..other.clone() }
    });
    copy.ignore(neighbours.filter(|other| other.bounding_box.area() > 0.0));
    copy
}
