use base64::Engine;
use glam::Vec3;
use image::RgbImage;
use serde_json::json;

use super::support::write;
use crate::data::{Axes, Mesh, colour_at, write_image};

const RED: [u8; 3] = [255, 0, 0];
const GREEN: [u8; 3] = [0, 255, 0];
const BLUE: [u8; 3] = [0, 0, 255];
const OBJ: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt .25 .75\nvt .75 .75\nvt .25 .25\n";

fn ply(comment: &str, properties: &[&str], [a, b, c]: [&str; 3]) -> String {
    let properties: String = properties.iter().map(|property| format!("property {property}\n")).collect();
    format!(
        "ply\nformat ascii 1.0\ncomment {comment}\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n{properties}\
         element face 1\nproperty list uchar int vertex_indices\nend_header\n0 0 0 {a}\n1 0 0 {b}\n0 1 0 {c}\n3 0 1 2\n"
    )
}

/// Its buffer has the corners, which serve as colours too, and then their places in the texture.
fn gltf(attributes: serde_json::Value, image: &str) -> String {
    let numbers = [1f32, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.25, 0.25, 0.75, 0.25, 0.25, 0.75];
    let data = base64::engine::general_purpose::STANDARD.encode(bytemuck::bytes_of(&numbers));
    let accessor = |offset: u32| json!({"bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": 3});
    json!({
        "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}], "meshes": [{"primitives": [{"attributes": attributes, "material": 0}]}],
        "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}], "textures": [{"source": 0}], "images": [{"uri": image}],
        "accessors": [accessor(0), accessor(36)], "bufferViews": [{"buffer": 0, "byteLength": 60}],
        "buffers": [{"uri": format!("data:;base64,{data}")}],
    })
    .to_string()
}

#[test]
fn every_format_gives_a_triangle_its_red_green_and_blue_corners_or_the_reason_why_not() {
    let folder = tempfile::tempdir().unwrap();
    let texture = RgbImage::from_raw(2, 2, [RED, GREEN, BLUE, [0; 3]].concat()).unwrap();
    write_image(folder.path().join("my map.png"), &texture).unwrap();
    write(
        folder.path(),
        "a b.mtl",
        "newmtl grey\nKd .5 .5 .5\nnewmtl my map\r\nKa spectral x\nmap_Kd C:\\maps\\my map.png\n",
    );
    let corners = |name: &str, text: &str| {
        let paint = Mesh::load(write(folder.path(), name, text), Axes::default()).unwrap().paint;
        let textures = paint.usable_textures()?;
        Ok::<_, String>(
            Vec3::AXES.map(|shares| colour_at(&paint.corners[0], shares, &textures).to_array().map(|own| own as u8)),
        )
    };
    let textured = json!({"POSITION": 0, "TEXCOORD_0": 1});
    for (name, text) in [
        ("a.obj", "v 0 0 0 1 0 0\nv 1 0 0 0 1 0\nv 0 1 0 0 0 1\nf 1 2 3\n".into()),
        ("a.obj", format!("mtllib a b.mtl\n{OBJ}usemtl my map\nf 1/1/1 2/2/1 3/-1/1\n")),
        ("a.off", "COFF\n3 1 0\n0 0 0 255 0 0 255\n1 0 0 0 1.0 0 1\n0 1 0 0 0 255 255\n3 0 1 2\n".into()),
        ("a.ply", ply("", &["uchar red", "uchar green", "float blue"], ["255 0 0", "0 255 0", "0 0 1"])),
        ("a.ply", ply("TextureFile my map.png", &["float s", "float t"], ["0.25 0.75", "0.75 0.75", "0.25 0.25"])),
        ("a.gltf", gltf(json!({"POSITION": 0, "COLOR_0": 0}), "")),
        ("a.gltf", gltf(textured.clone(), "my%20map.png")),
    ] {
        assert_eq!(corners(name, &text), Ok([RED, GREEN, BLUE]), "{text}");
    }
    for (name, text, reason) in [
        ("a.obj", format!("{OBJ}f 1 2 3\n"), "no colours"),
        ("a.obj", format!("mtllib a b.mtl\n{OBJ}usemtl grey\nf 1/1 2/2 3/3\n"), "one colour"),
        ("a.obj", format!("mtllib gone.mtl\n{OBJ}f 1 2 3\n"), "gone.mtl cannot be read"),
        ("a.gltf", gltf(textured, "gone.png"), "gone.png is missing"),
    ] {
        assert!(corners(name, &text).unwrap_err().contains(reason), "{text}");
    }
}
