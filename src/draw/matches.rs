//! Two photos side by side, with their parts in matching colours and their epipolar lines.

use glam::{Mat3, Vec2, Vec3};
use image::{RgbImage, imageops};
use plotters::prelude::*;

use super::canvas::{colour, paint};
use super::draw_detections;
use crate::Result;
use crate::matching::{PairGeometry, Photo};

/// Each part of either photo is a dot, and its epipolar line in the other photo has its colour.
pub fn draw_match(images: [&RgbImage; 2], photos: [&Photo; 2], geometry: &PairGeometry) -> Result<RgbImage> {
    let (width, height) = (images[0].width() + images[1].width(), images[0].height().max(images[1].height()));
    let mut picture = RgbImage::new(width, height);
    // From a point in the other photo to a line in this one.
    let to_line =
        geometry.fundamental.map(|rows| Mat3::from_cols_array_2d(&rows)).map(|matrix| [matrix, matrix.transpose()]);
    for side in 0..2 {
        let (mut image, subject) = (images[side].clone(), photos[side].subject());
        let parts = |side: usize| photos[side].subject().into_iter().flat_map(|detection| &detection.parts);
        let mut outlined: Vec<_> = subject.into_iter().cloned().collect();
        outlined.iter_mut().for_each(|detection| detection.parts.clear());
        draw_detections(&mut image, &outlined)?;
        let (size, radius) = (glam::UVec2::from(image.dimensions()).as_vec2(), image.width().div_ceil(120));
        paint(&mut image, |canvas| {
            for (part, matrices) in parts(1 - side).zip(to_line.into_iter().cycle()) {
                let line = matrices[side] * Vec2::from(part.bounding_box.centre()).extend(1.0);
                canvas.draw(&PathElement::new(across(line, size), colour(part.id).stroke_width(radius / 4)))?;
            }
            for part in parts(side) {
                let centre = Vec2::from(part.bounding_box.centre()).as_ivec2().into();
                canvas.draw(&Circle::<(i32, i32), u32>::new(centre, radius + 1, BLACK.filled()))?;
                canvas.draw(&Circle::<(i32, i32), u32>::new(centre, radius, colour(part.id).filled()))?;
            }
            Ok(())
        })?;
        imageops::replace(&mut picture, &image, i64::from(images[0].width()) * side as i64, 0);
    }
    Ok(picture)
}

/// Where a line meets the edges of an image.
fn across(line: Vec3, size: Vec2) -> Vec<(i32, i32)> {
    let edges = [Vec3::X, Vec3::Y, Vec3::new(1.0, 0.0, 1.0 - size.x), Vec3::new(0.0, 1.0, 1.0 - size.y)];
    let points = edges.into_iter().map(|edge| line.cross(edge)).map(|point| (point.truncate() / point.z).round());
    points
        .filter(|point| point.cmpge(Vec2::ZERO).all() && point.cmplt(size).all())
        .map(|point| point.as_ivec2().into())
        .collect()
}
