//! Detections on a photo.

use glam::Vec2;
use image::RgbImage;
use plotters::prelude::*;

use super::canvas::{Canvas, Drawn, colour, outline, paint};
use super::captions::{Caption, draw_captions};
use super::layout::draw_box_3d;
use super::marks::{Pen, pixels};
use crate::Result;
use crate::detect::Detection;

/// They stay apart, and stand out from most photos.
const COLOURS: [RGBColor; 10] = [
    RGBColor(255, 214, 0),
    RGBColor(0, 220, 255),
    RGBColor(255, 70, 200),
    RGBColor(90, 255, 70),
    RGBColor(255, 120, 20),
    RGBColor(170, 130, 255),
    RGBColor(255, 70, 70),
    RGBColor(0, 235, 170),
    RGBColor(90, 150, 255),
    RGBColor(255, 190, 190),
];
const AXIS_COLOURS: [RGBColor; 3] = [RGBColor(255, 40, 40), RGBColor(0, 230, 0), RGBColor(40, 110, 255)];
/// Parts and 3D boxes are drawn on an object whose box has so many line widths on its longer side, and shares no more
/// than this of itself with another.
const DETAILED_SIZE: f32 = 160.0;
const MOST_SHARED: f32 = 0.2;

/// Gives each class, or each track, one colour.
#[derive(Clone, Debug, Default)]
pub struct Palette {
    classes: Vec<String>,
}

/// As `Palette::draw_detections`. A class's colour follows from its name, so two may share one.
pub fn draw_detections(image: &mut RgbImage, detections: &[Detection]) -> Result<()> {
    Palette::default().draw_detections(image, detections)
}

impl Palette {
    /// Up to ten classes all get different colours.
    pub fn new(classes: Vec<String>) -> Self {
        Self { classes }
    }

    pub(super) fn of_class(&self, class: &str) -> RGBColor {
        let by_name = || class.bytes().map(usize::from).sum();
        COLOURS[self.classes.iter().position(|known| known == class).unwrap_or_else(by_name) % COLOURS.len()]
    }

    fn of(&self, detection: &Detection) -> RGBColor {
        let of_track = |id: u64| COLOURS[(id.saturating_sub(1) % COLOURS.len() as u64) as usize];
        detection.track.map_or_else(|| self.of_class(&detection.class), of_track)
    }

    /// Draws each detection's box and label, and an arrow for the way that it faces: down is towards the camera.
    /// A large one that stands alone and is not tracked also gets its parts, and its 3D box with a cross on the front.
    /// A posed mesh gets its outline in place of all these, and its axes: X red, Y green and Z blue.
    pub fn draw_detections(&self, image: &mut RgbImage, detections: &[Detection]) -> Result<()> {
        let pen = Pen::for_image(image);
        let is_detailed = |own: &&Detection| {
            let covers = |other: &&Detection| own.bounding_box.share_in(&other.bounding_box) > MOST_SHARED;
            let is_large = own.bounding_box.longer_side() >= DETAILED_SIZE * pen.unit as f32;
            is_large && own.track.is_none() && own.axes.is_none() && detections.iter().filter(covers).nth(1).is_none()
        };
        paint(image, |canvas| {
            for Detection { parts, box3d, .. } in detections.iter().filter(is_detailed) {
                for part in parts {
                    outline(canvas, pixels(part.bounding_box), pen.unit, colour(part.id).mix(0.45))?;
                }
                box3d
                    .iter()
                    .try_for_each(|&corners| draw_box_3d(canvas, corners, WHITE.stroke_width(pen.unit as u32)))?;
            }
            for detection in detections.iter().rev() {
                let colour = self.of(detection);
                if let Some(axes) = detection.axes {
                    draw_pose(canvas, (&detection.outline, colour), axes, pen)?;
                    continue;
                }
                pen.frame(canvas, detection.bounding_box, colour)?;
                if let Some(azimuth) = detection.azimuth.filter(|_| detection.azimuth_period.is_none()) {
                    pen.arrow(canvas, detection.bounding_box, azimuth, colour)?;
                }
            }
            draw_captions(canvas, detections.iter().map(|one| caption(one, self.of(one))), pen)
        })
    }
}

fn caption(detection: &Detection, colour: RGBColor) -> Caption {
    let Detection { class, score, track, azimuth, axes, .. } = detection;
    let mut words: Vec<String> = track.iter().map(|id| format!("#{id}")).collect();
    words.extend([class.clone(), format!("{score:.2}")]);
    words.extend(azimuth.filter(|_| axes.is_none()).map(|azimuth| format!("{azimuth:.0}°")));
    Caption { object: detection.bounding_box, words, colour }
}

pub(super) fn draw_pose(
    canvas: &Canvas,
    (outline, colour): (&[[[f32; 2]; 2]], RGBColor),
    [origin, x, y, z]: [[f32; 2]; 4],
    pen: Pen,
) -> Drawn {
    let axes = [x, y, z].into_iter().zip(AXIS_COLOURS).map(|(tip, colour)| ([origin, tip], colour));
    let mut lines = outline.iter().map(|&ends| (ends, colour)).chain(axes);
    lines.try_for_each(|(ends, colour)| pen.line(canvas, ends.map(Vec2::from), 2, colour))
}
