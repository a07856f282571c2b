//! Objects' labels, placed so that none covers another.

use glam::{UVec2, Vec2};
use plotters::prelude::*;

use super::canvas::{Canvas, Drawn, FONT};
use super::marks::{Pen, pixels};
use crate::geometry::BoundingBox;

/// Where there are more than a few, a caption loses words until it is at most this many times as wide as its object.
const FEW: usize = 3;
const MOST_WIDTH: f32 = 2.0;
/// More would fill any picture.
const MOST_CAPTIONS: usize = 300;

pub(super) struct Caption {
    pub object: BoundingBox,
    /// The last are left out where room is short.
    pub words: Vec<String>,
    pub colour: RGBColor,
}

/// Earlier ones get the better places. One for which there is none is left out.
pub(super) fn draw_captions(canvas: &Canvas, captions: impl Iterator<Item = Caption>, pen: Pen) -> Drawn {
    let (captions, mut taken) = (Vec::from_iter(captions.take(MOST_CAPTIONS)), Vec::<BoundingBox>::new());
    let (style, room) =
        (TextStyle::from((FONT, pen.text_height).into_font()), UVec2::from(canvas.dim_in_pixel()).as_vec2());
    let margin = pen.text_height / 6;
    for Caption { object, words, colour } in &captions {
        let widest = if captions.len() > FEW { room.x.min(MOST_WIDTH * object.width()) } else { room.x };
        for count in (1..=words.len()).rev() {
            let text = words[..count].join(" ");
            let width = canvas.estimate_text_size(&text, &style)?.0 as f32;
            let size = Vec2::new(width + 2.0 * margin as f32, (pen.text_height + margin) as f32);
            let tops = [object.y1 - size.y - 1.0, object.y2 + 1.0, object.y1, object.y2 - size.y];
            let corners =
                [object.x1, object.x2 - size.x].into_iter().flat_map(|left| tops.map(|top| Vec2::new(left, top)));
            let mut places = corners
                .map(|corner| BoundingBox::around(corner.min(room - size).max(Vec2::ZERO).floor() + size / 2.0, size));
            let free = places.find(|place| taken.iter().all(|other| other.intersection(place).area() == 0.0));
            if let Some(place) = free.filter(|_| size.x <= widest || count == 1) {
                let [left, top, right, bottom] = pixels(*taken.push_mut(place));
                canvas.draw(&Rectangle::new([(left, top), (right, bottom)], colour.filled()))?;
                canvas.draw_text(&text, &style, (left + margin, top + margin))?;
                break;
            }
        }
    }
    Ok(())
}
