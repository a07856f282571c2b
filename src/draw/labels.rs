//! Labelled objects on a photo, and what a detector made of them.

use image::RgbImage;
use plotters::prelude::*;

use super::Palette;
use super::canvas::paint;
use super::captions::{Caption, draw_captions};
use super::marks::Pen;
use crate::Result;
use crate::data::Object;
use crate::detect::Detection;
use crate::eval::Review;

/// They differ for the colour-blind too.
const HIT: RGBColor = RGBColor(60, 200, 255);
const MISS: RGBColor = RGBColor(255, 214, 0);
const FALSE_ALARM: RGBColor = RGBColor(255, 80, 80);

/// As `Palette::draw_labels`. A class's colour follows from its name, so two may share one.
pub fn draw_labels(image: &mut RgbImage, objects: &[Object]) -> Result<()> {
    Palette::default().draw_labels(image, objects)
}

impl Palette {
    /// Draws each object's box and class, and an arrow for the way that it faces: down is towards the camera.
    pub fn draw_labels(&self, image: &mut RgbImage, objects: &[Object]) -> Result<()> {
        let marked = objects.iter().map(|Object { class, bounding_box, azimuth, difficult, truncated, .. }| {
            let remark =
                [(difficult, "(difficult)"), (truncated, "(truncated)")].into_iter().find(|(is_so, _)| **is_so);
            let mut words = vec![class.clone()];
            words
                .extend(remark.map(|(_, text)| text.into()).into_iter().chain(azimuth.map(|own| format!("{own:.0}°"))));
            (Caption { object: *bounding_box, words, colour: self.of_class(class) }, *azimuth)
        });
        draw_marked(image, marked.collect())
    }
}

/// Draws missed objects yellow, false alarms red and hits blue.
pub fn draw_review(image: &mut RgbImage, review: &Review) -> Result<()> {
    let misses = review.misses.iter().map(|Object { class, bounding_box, .. }| Caption {
        object: *bounding_box,
        words: vec!["missed".into(), class.clone()],
        colour: MISS,
    });
    let found = |Detection { class, score, bounding_box, .. }: &Detection, outcome: &str, colour| Caption {
        object: *bounding_box,
        words: vec![outcome.into(), class.clone(), format!("{score:.2}")],
        colour,
    };
    let false_alarms = review.false_alarms.iter().map(|one| found(one, "false", FALSE_ALARM));
    let all = misses.chain(false_alarms).chain(review.hits.iter().map(|one| found(one, "hit", HIT)));
    draw_marked(image, all.map(|caption| (caption, None)).collect())
}

/// Each with its azimuth. Earlier ones lie on top.
fn draw_marked(image: &mut RgbImage, marked: Vec<(Caption, Option<f32>)>) -> Result<()> {
    let pen = Pen::for_image(image);
    paint(image, |canvas| {
        for &(Caption { object, colour, .. }, azimuth) in marked.iter().rev() {
            pen.frame(canvas, object, colour)?;
            azimuth.iter().try_for_each(|&azimuth| pen.arrow(canvas, object, azimuth, colour))?;
        }
        draw_captions(canvas, marked.into_iter().map(|(caption, _)| caption), pen)
    })
}
