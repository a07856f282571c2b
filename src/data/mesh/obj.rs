//! Wavefront OBJ, with the colours and textures of its MTL files.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use glam::{DVec3, Vec2};

use super::faces::{Parsed, Triangles, check_counts};
use super::paint::{Corner, Paint, Texture, file_beside};
use crate::files;

const MAX_LIBRARY_BYTES: u64 = 16 << 20;
const MAX_LIBRARIES: usize = 16;

/// The first word and the rest of each line that starts with one of `kinds`.
fn statements<'a>(text: &'a str, kinds: &'static [&str]) -> impl Iterator<Item = (&'a str, &'a str)> {
    let all = text.lines().filter_map(|line| line.split('#').next()?.trim().split_once(char::is_whitespace));
    all.filter(|(kind, _)| kinds.contains(kind)).map(|(kind, rest)| (kind, rest.trim()))
}

/// Those that the text starts with, after `skipped` words.
fn numbers<const N: usize>(text: &str, skipped: usize) -> Option<[f64; N]> {
    text.split_whitespace()
        .skip(skipped)
        .take(N)
        .map_while(|word| word.parse().ok())
        .collect::<Vec<_>>()
        .try_into()
        .ok()
}

pub(super) fn parse(text: &str, path: &Path) -> Parsed<Triangles> {
    let text = if text.contains("\\\n") { &text.replace("\\\n", " ") } else { text };
    let corners = statements(text, &["f"]).map(|(_, face)| face.split_whitespace().count());
    check_counts(0, corners.map(|count| count.saturating_sub(2) as u64).sum())?;
    // Only vertices and faces are passed on, so that nothing about materials or textures can fail.
    let (mut geometry, mut colours) = (String::new(), statements(text, &["v"]).map(|(_, rest)| numbers::<3>(rest, 3)));
    let vertex_words = if colours.all(|colour| colour.is_some()) { 6 } else { 3 };
    for (kind, rest) in statements(text, &["v", "f"]) {
        let words = rest.split_whitespace().take(if kind == "v" { vertex_words } else { usize::MAX });
        geometry.extend([kind].into_iter().chain(words.flat_map(|word| [" ", word.split('/').next().unwrap_or(word)])));
        geometry.push('\n');
    }
    let (models, _) = tobj::load_obj_buf(&mut geometry.as_bytes(), &Default::default(), |_| Ok(Default::default()))?;
    let mut triangles = Triangles::default();
    let Some(tobj::Model { mesh, .. }) = models.first() else { return Ok(triangles) };
    let vertices: Vec<DVec3> = mesh.positions.as_chunks().0.iter().copied().map(DVec3::from_array).collect();
    let white = if mesh.vertex_color.iter().any(|&value| value > 1.5) { 255.0 } else { 1.0 };
    let colour =
        |vertex: usize| Some(Corner::of_shares(mesh.vertex_color.as_chunks().0.get(vertex)?.map(|own| own / white)));

    let (materials, mut material, mut places) = (materials(text, path, &mut triangles.paint), None, Vec::new());
    let mut indices = mesh.indices.iter().map(|&index| index as usize);
    for (kind, rest) in statements(text, &["vt", "usemtl", "f"]) {
        match kind {
            "vt" => places.push(numbers(rest, 0).map(|[u, v]| Vec2::new(u as f32, 1.0 - v as f32))),
            "usemtl" => material = materials.get(rest).copied(),
            _ => {
                let words: Vec<&str> = rest.split_whitespace().collect();
                let face: Vec<usize> = indices.by_ref().take(words.len()).collect();
                let textured = |corner: usize| {
                    let (texture, number) =
                        (material?.texture?, words[corner].split('/').nth(1)?.parse::<isize>().ok()?);
                    let index = if number < 0 {
                        places.len().checked_add_signed(number)
                    } else {
                        (number as usize).checked_sub(1)
                    };
                    Some(Corner::textured(texture, (*places.get(index?)?)?))
                };
                let plain = material.map(|own| Corner::coloured(own.colour));
                triangles
                    .add_face(&vertices, &face, |corner| textured(corner).or_else(|| colour(face[corner])).or(plain))?;
            }
        }
    }
    Ok(triangles)
}

/// By name. `tobj` would give up on a library at any statement that it cannot read.
fn materials(text: &str, path: &Path, paint: &mut Paint) -> HashMap<String, Corner> {
    let (mut materials, mut name) = (HashMap::<String, Corner>::new(), String::new());
    let libraries: BTreeSet<&str> = statements(text, &["mtllib"]).map(|(_, name)| name).collect();
    for library in libraries.into_iter().take(MAX_LIBRARIES).map(|name| file_beside(path, name)) {
        // A pipe or a device might never end.
        let Some(bytes) = library.is_file().then(|| files::read(&library, MAX_LIBRARY_BYTES).ok()).flatten() else {
            paint.problems.push(format!("{} cannot be read", library.display()));
            continue;
        };
        for (kind, rest) in
            statements(&files::with_newlines(encoding_rs::UTF_8.decode(&bytes).0), &["newmtl", "Kd", "map_Kd"])
        {
            if kind == "newmtl" {
                name = rest.into();
            }
            let material = materials.entry(name.clone()).or_default();
            if kind == "map_Kd" {
                // Options come before the file's name.
                let file = if rest.starts_with('-') { rest.rsplit(' ').next().unwrap_or(rest) } else { rest };
                material.texture = paint.add_texture(Texture::File(file_beside(&library, file)));
            } else if let ("Kd", Some(shares)) = (kind, numbers(rest, 0)) {
                material.colour = Corner::of_shares(shares).colour;
            }
        }
    }
    materials
}
