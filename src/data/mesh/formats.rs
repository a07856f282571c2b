//! Mesh files, as lists of triangles with their colours. Normals are not read.

use std::io::Cursor;
use std::path::Path;

use glam::DVec3;

use super::faces::{MAX_FILE_BYTES, Parsed, Triangles, check_counts};
use super::{Axis, gltf, obj, off, ply};
use crate::{Error, Result, files};

/// STEP and IGES are listed so that a folder of them gets advice, and is not taken for empty.
pub(super) const EXTENSIONS: &[&str] = &["off", "obj", "ply", "stl", "gltf", "glb", "step", "stp", "iges", "igs"];

/// The triangles, and the direction that is usually up in this format.
pub(super) fn read(path: &Path) -> Result<(Triangles, Axis)> {
    let bytes = files::read(path, MAX_FILE_BYTES)?;
    let text = || files::with_newlines(encoding_rs::UTF_8.decode(&bytes).0);
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let triangles = match extension.as_str() {
        "off" => off::parse(&text()),
        "obj" => obj::parse(&text(), path),
        "ply" => ply::parse(&bytes, path),
        "stl" => stl(&bytes),
        "gltf" | "glb" => gltf::parse(&bytes, path),
        "step" | "stp" | "iges" | "igs" => Err("STEP and IGES files hold surfaces, not triangles; export it as STL \
            from your CAD program, or convert it with `gmsh IN.step -2 -clcurv 20 -o OUT.stl`"
            .into()),
        _ => Err("a mesh file ends in .off, .obj, .ply, .stl, .gltf or .glb".into()),
    };
    let triangles = triangles.and_then(|triangles| triangles.check_precision().map(|()| triangles));
    let up = if extension.starts_with("gl") { Axis::Y } else { Axis::Z };
    Ok((triangles.map_err(|reason| Error::content(path, reason))?, up))
}

fn stl(bytes: &[u8]) -> Parsed<Triangles> {
    // Binary files may start with "solid" too, so their length decides.
    let count = bytes.get(80..84).map_or(0, bytemuck::pod_read_unaligned::<u32>) as usize;
    if bytes.len() != 84 + 50 * count && bytes.iter().take(512).all(|&byte| byte != 0) {
        return text_stl(&encoding_rs::UTF_8.decode(bytes).0.to_lowercase());
    }
    check_counts(0, count as u64)?;
    let (mut triangles, untitled) = (Triangles::default(), [&[0; 80], bytes.get(80..).unwrap_or_default()].concat());
    for triangle in stl_io::create_stl_reader(&mut Cursor::new(untitled))? {
        triangles.add_triangle(triangle?.vertices.map(|vertex| vertex.0.map(f64::from).into()));
    }
    triangles.note_single_precision(None);
    Ok(triangles)
}

/// `stl_io` would read one solid, and round it to 32 bits.
fn text_stl(text: &str) -> Parsed<Triangles> {
    let (solids, _) = text.rsplit_once("endsolid").ok_or("the STL file is cut off")?;
    check_counts(0, solids.matches("endloop").count() as u64)?;
    let mut triangles = Triangles::default();
    for (facet, number) in solids.split_inclusive("endloop").filter(|facet| facet.ends_with("endloop")).zip(1..) {
        let corners = facet.rsplit_once("outer").unwrap_or_default().1.split("vertex").skip(1).map(|corner| {
            let mut numbers = corner.split_whitespace().map(|word| word.parse().ok());
            Some(DVec3::new(numbers.next()??, numbers.next()??, numbers.next()??))
        });
        let corners = corners.collect::<Option<Vec<_>>>().and_then(|corners| corners.try_into().ok());
        triangles.add_triangle(corners.ok_or_else(|| format!("facet {number} does not have three vertices"))?);
    }
    Ok(triangles)
}
