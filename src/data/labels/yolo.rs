//! YOLO's text labels: a class number, and a box or an outline in shares of the image's size.

use std::collections::BTreeMap;
use std::path::PathBuf;

use glam::{UVec2, Vec2};
use yaml_rust2::scanner::{Scanner, TokenType};
use yaml_rust2::{Yaml, YamlLoader};

use super::parse_number;
use crate::data::Object;
use crate::data::image_list::has_extension;
use crate::geometry::BoundingBox;
use crate::{Error, Result, files};

/// Boxes may reach past the image, but larger numbers are pixels.
const MAX_SHARE: f32 = 2.0;
/// The flag that follows a key point's coordinates.
const VISIBLE_KEY_POINT: f32 = 2.0;
const MAX_YAML_BYTES: usize = 1 << 20;
const MAX_YAML_DEPTH: i32 = 64;
pub(super) const NAME_EXTENSIONS: &[&str] = &["yaml", "yml", "names", "txt"];

pub(super) type Names = BTreeMap<usize, String>;

/// From the `names` of a YAML file, a `classes.txt` or a `.names` file, the nearest to the folder's top.
pub(super) fn class_names(mut paths: Vec<PathBuf>) -> Result<Option<Names>> {
    paths.retain(|path| !has_extension(path, &["txt"]) || path.ends_with("classes.txt"));
    paths.sort_by_key(|path| path.iter().count());
    for path in &paths {
        let text = files::read_text(path)?;
        if !has_extension(path, &["yaml", "yml"]) {
            return Ok(Some(text.lines().map(|line| line.trim().to_owned()).enumerate().collect()));
        } else if let Some(names) = yaml_names(&text).map_err(|reason| Error::content(path, reason))? {
            return Ok(Some(names));
        }
    }
    Ok(None)
}

fn yaml_names(text: &str) -> Result<Option<Names>, String> {
    if !text.lines().any(|line| line.starts_with("names")) {
        return Ok(None);
    }
    if text.len() > MAX_YAML_BYTES {
        return Err("YAML of more than 1 MiB is not read".into());
    }
    let mut depth = 0;
    for token in Scanner::new(text.chars()) {
        depth += match token.1 {
            // They can make a small file unfold without bound.
            TokenType::Alias(_) => return Err("YAML with aliases is not read".into()),
            TokenType::BlockMappingStart
            | TokenType::BlockSequenceStart
            | TokenType::FlowMappingStart
            | TokenType::FlowSequenceStart => 1,
            TokenType::BlockEnd | TokenType::FlowMappingEnd | TokenType::FlowSequenceEnd => -1,
            _ => 0,
        };
        if depth > MAX_YAML_DEPTH {
            return Err(format!("the YAML nests deeper than the limit of {MAX_YAML_DEPTH}"));
        }
    }
    let documents = YamlLoader::load_from_str(text).map_err(|error| error.to_string())?;
    let name = |value: &Yaml| value.as_str().map(String::from).or(value.as_i64().map(|number| number.to_string()));
    let names = match documents.first().map(|document| &document["names"]) {
        Some(Yaml::Array(names)) => names.iter().enumerate().map(|(id, value)| Some((id, name(value)?))).collect(),
        Some(Yaml::Hash(names)) => {
            names.iter().map(|(id, value)| Some((name(id)?.parse().ok()?, name(value)?))).collect()
        }
        _ => None,
    };
    names.map(Some).ok_or_else(|| "\"names\" is not a list of class names".into())
}

/// Without `names`, a class is called by its number.
pub(super) fn object(words: &[&str], names: Option<&Names>, image_size: [u32; 2]) -> Result<Object, String> {
    let id = parse_number("the class", words[0]).ok().filter(|id| id.fract() == 0.0);
    let id = id.ok_or_else(|| format!("the class is \"{}\", not a whole number", words[0]))? as usize;
    let class = names.map_or(Some(id.to_string()), |names| names.get(&id).cloned());
    let class = class.ok_or_else(|| format!("class {id} is not among the names"))?;
    let numbers = words[1..].iter().map(|word| parse_number("a coordinate", word)).collect::<Result<Vec<f32>, _>>()?;
    if let Some(large) = numbers.iter().find(|number| number.abs() > MAX_SHARE) {
        return Err(format!("{large} is no share of the image's size; YOLO coordinates run from 0 to 1"));
    }
    let shares = match numbers[..] {
        // A fifth number is a detector's confidence.
        [x, y, width, height] | [x, y, width, height, _] => {
            BoundingBox::around(Vec2::new(x, y), Vec2::new(width, height))
        }
        [_, _, _, _, _, _, ..] if numbers.len() % 2 == 0 && !numbers.contains(&VISIBLE_KEY_POINT) => {
            BoundingBox::enclosing(numbers.chunks(2).map(Vec2::from_slice))
        }
        _ => return Err("a YOLO line has a class, and then a box or an outline; key points are not read".into()),
    };
    Ok(Object::new(&class, shares.scaled(UVec2::from(image_size).as_vec2().into())))
}
