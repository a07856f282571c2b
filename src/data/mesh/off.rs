//! The Object File Format, as text.

use glam::DVec3;

use super::faces::{Parsed, Triangles, check_counts};
use super::paint::Corner;

pub(super) fn parse(text: &str) -> Parsed<Triangles> {
    let stripped = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
    let mut lines = stripped.zip(1..).filter(|(line, _)| !line.is_empty());
    let mut next = || lines.next().ok_or("the OFF file is cut off");
    // Letters before "OFF" announce colours and normals. ModelNet has the counts right behind it, with no space.
    let (first, number) = next()?;
    let counts = match first.split_once("OFF").ok_or("the file does not start with OFF")?.1 {
        "" => next()?,
        rest => (rest, number),
    };
    let [vertex_count, face_count]: [usize; 2] = leading(counts)?;
    check_counts(vertex_count as u64, face_count as u64)?;

    let (kind, mut vertices, mut colours) = (first.split("OFF").next().unwrap_or_default(), Vec::new(), Vec::new());
    for _ in 0..vertex_count {
        let line = next()?;
        vertices.push(DVec3::from_array(leading(line)?));
        colours.extend(kind.contains('C').then(|| colour(line.0, if kind.contains('N') { 6 } else { 3 })));
    }
    let mut triangles = Triangles::default();
    for _ in 0..face_count {
        let line = next()?;
        let [corners]: [usize; 1] = leading(line)?;
        let face: Vec<usize> = numbers(line, corners.saturating_add(1))?;
        let own = colour(line.0, face.len());
        triangles.add_face(&vertices, &face[1..], |corner| own.or_else(|| *colours.get(face[corner + 1])?))?;
    }
    Ok(triangles)
}

/// After `skipped` words. Whole numbers count up to 255, and others up to 1.
fn colour(line: &str, skipped: usize) -> Option<Corner> {
    let mut words = line.split_whitespace().skip(skipped);
    let words = [words.next()?, words.next()?, words.next()?];
    let white = if words.iter().any(|word| word.contains('.')) { 1.0 } else { 255.0 };
    let [r, g, b] = words.map(|word| word.parse::<f64>().ok());
    Some(Corner::of_shares([r?, g?, b?].map(|value| value / white)))
}

/// The first numbers on a line. Colours may follow them.
fn numbers<T: std::str::FromStr>((line, number): (&str, usize), count: usize) -> Parsed<Vec<T>> {
    let values: Vec<T> = line.split_whitespace().take(count).map_while(|word| word.parse().ok()).collect();
    if values.len() == count {
        Ok(values)
    } else {
        Err(format!("line {number} should start with {count} numbers").into())
    }
}

fn leading<T: std::str::FromStr + Copy, const N: usize>(line: (&str, usize)) -> Parsed<[T; N]> {
    Ok(numbers(line, N)?[..].try_into()?)
}
