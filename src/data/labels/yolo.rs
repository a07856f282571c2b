//! YOLO's text labels: a class number, and a box or an outline in shares of the image's size.

use glam::{UVec2, Vec2};

use super::class_list::ClassList;
use super::parse_number;
use crate::data::Object;
use crate::geometry::BoundingBox;

/// Boxes may reach past the image, but larger numbers are pixels.
const MAX_SHARE: f32 = 2.0;
/// The flags that follow a key point's coordinates: absent, hidden and visible.
const VISIBILITIES: [f32; 3] = [0.0, 1.0, 2.0];

/// Without a list, a class is called by its number.
pub(super) fn object(words: &[&str], list: Option<&ClassList>, image_size: [u32; 2]) -> Result<Object, String> {
    let id = parse_number("the class", words[0]).ok().filter(|id| id.fract() == 0.0);
    let id = id.ok_or_else(|| format!("the class is \"{}\", not a whole number", words[0]))? as usize;
    let class = list.map_or(Some(id.to_string()), |list| list.names.get(&id).filter(|name| !name.is_empty()).cloned());
    let class = class.ok_or_else(|| format!("class {id} is not among the names"))?;
    let numbers = words[1..].iter().map(|word| parse_number("a coordinate", word)).collect::<Result<Vec<f32>, _>>()?;
    if let Some(large) = numbers.iter().find(|number| number.abs() > MAX_SHARE) {
        return Err(format!("{large} is no share of the image's size; YOLO coordinates run from 0 to 1"));
    }
    let are_key_points = |rest: &[f32]| {
        list.is_some_and(|list| list.has_key_points)
            || rest.chunks(3).all(|point| point.get(2).is_some_and(|flag| VISIBILITIES.contains(flag)))
    };
    let shares =
        match numbers[..] {
            // A fifth number is a detector's confidence.
            [x, y, width, height, ref rest @ ..] if rest.len() <= 1 || are_key_points(rest) => {
                BoundingBox::around(Vec2::new(x, y), Vec2::new(width, height))
            }
            [_, _, _, _, _, _, ..] if numbers.len() % 2 == 0 => {
                BoundingBox::enclosing(numbers.chunks(2).map(Vec2::from_slice))
            }
            _ => return Err(
                "a YOLO line has a class, and then a box or an outline; for key points, give kpt_shape in data.yaml"
                    .into(),
            ),
        };
    Ok(Object::new(&class, shares.scaled(UVec2::from(image_size).as_vec2().into())))
}
