use dpm3d::data::{Axes, Axis, Mesh, Symmetry, meshes_in};
use dpm3d::image::RgbImage;
use dpm3d::render::{Renderer, Style, View};
use proptest::prelude::*;

use crate::cli::run;
use crate::support::shapes::{ascii_stl, bracket, cuboid, lorry, prism, sphere};
use crate::support::{cases, gpu, shared, write};

/// An L-shaped polygon in the plane y = 0, or its triangles, in each format.
const FILES: [(&str, &str); 6] = [
    ("a.off", "OFF6 1 0\n0 0 0\n2 0 0 # a comment\n2 0 1\n1 0 1\n\n1 0 2\n0 0 2\n6 2 3 4 5 0 1 255 0 0\n"),
    (
        "a.OBJ",
        "\u{feff}mtllib gone.mtl\r\nv 0 0 0\r\nv 2 0 0 1 1 1\r\nv 2 0 1\r\nv 1 0 1\r\nv 1 0 2\r\nv 0 0 2\r\nusemtl x\r\nf 3/1 4/1 5/1 \\\r\n-1/1 1/1 2/1\r\nf 1 1 2\r\n",
    ),
    (
        "a.ply",
        "ply\nformat ascii 1.0\nelement vertex 6\nproperty double x\nproperty double y\nproperty double z\nelement face 1\n\
               property list uchar int vertex_indices\nend_header\n0 0 0\n2 0 0\n2 0 1\n1 0 1\n1 0 2\n0 0 2\n6 2 3 4 5 0 1\n",
    ),
    (
        "a.stl",
        "SOLID one\nFACET NORMAL 0 0 0\nOUTER LOOP\nVERTEX 0 0 0\nVERTEX 2 0 0\nVERTEX 2 0 1\nENDLOOP\nENDFACET\n\
               facet normal 0 0 0\nouter loop\nvertex 0 0 0\nvertex 2 0 1\nvertex 0 0 1\nendloop\nendfacet\nendsolid one\nsolid two\n\
               facet normal 0 0 0\nouter loop\nvertex 0 0 1\nvertex 1 0 1\nvertex 1 0 2\nendloop\nendfacet\n\
               facet normal 0 0 0\nouter loop\nvertex 0 0 1\nvertex 0 0 2\nvertex 1 0 2\nendloop\nendfacet\nendsolid two\n",
    ),
    // A fan around the inner corner, with Y up, scaled and moved by its node.
    (
        "a.gltf",
        r#"{"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0, "scale": [2, 1, 1], "translation": [5, 0, 0]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 6}]}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 6, "type": "VEC3", "min": [0, 0, 0], "max": [1, 2, 0]}],
        "bufferViews": [{"buffer": 0, "byteLength": 72}], "buffers": [{"byteLength": 72, "uri": "a%20b.bin"}]}"#,
    ),
    ("y-up.off", "COFF\n6 1 0\n0 0 0\n2 0 0\n2 1 0\n1 1 0\n1 2 0\n0 2 0\n6 0 1 2 3 4 5\n"),
];

fn silhouette(mesh: &Mesh, azimuth: f32, side: u32) -> Vec<bool> {
    let image = Renderer::new(&gpu(), mesh).unwrap().render(&View::new(azimuth, 0.0), Style::Depth, [side; 2]).unwrap();
    image.pixels().map(|pixel| pixel[0] > 0).collect()
}

#[test]
fn every_format_gives_the_same_concave_shape() {
    let folder = tempfile::tempdir().unwrap();
    let fan = [[0.5f32, 1.0, 0.0], [0.5, 2.0, 0.0], [0.0, 2.0, 0.0], [0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0]];
    std::fs::write(folder.path().join("a b.bin"), bytemuck::bytes_of(&fan)).unwrap();
    for (name, text) in FILES {
        std::fs::write(folder.path().join(name), text).unwrap();
        let axes = Axes { up: (name == "y-up.off").then_some(Axis::Y), front: None };
        let mesh = Mesh::load(folder.path().join(name), axes).unwrap();
        assert_eq!(mesh.triangle_count(), 4, "{name}");
        let covered = silhouette(&mesh, 0.0, 40);
        assert_eq!(
            [(10, 10), (24, 16), (10, 30), (30, 30)].map(|(x, y)| covered[y * 40 + x]),
            [true, false, true, true],
            "{name}"
        );
    }
}

#[test]
fn a_mesh_far_from_the_origin_keeps_its_shape_or_says_that_its_file_did_not() {
    let folder = tempfile::tempdir().unwrap();
    let load = |name: &str, content: &[u8]| Mesh::load(write(folder.path(), name, content), Axes::default());
    let corners = prism(6).concat().into_iter().map(|[x, y, z]| [f64::from(x) + 5e5, f64::from(y) + 5.4e6, z.into()]);
    let corners: Vec<[f64; 3]> = corners.collect();
    let lines = |start: &str| corners.iter().map(|[x, y, z]| format!("{start}{x} {y} {z}\n")).collect::<Vec<_>>();
    let faces = |start: &str, first: usize| {
        (first..first + 72).step_by(3).map(|at| format!("{start} {at} {} {}\n", at + 1, at + 2)).collect::<String>()
    };
    let ply = "ply\nformat ascii 1.0\nelement vertex 72\nproperty float x\nproperty float y\nproperty float z\n\
               element face 24\nproperty list uchar int vertex_indices\nend_header\n";
    let facet = |lines: &[String]| format!("facet normal 0 0 0\nouter loop\n{}endloop\nendfacet\n", lines.concat());
    let expected = silhouette(&Mesh::from_triangles(prism(6)).unwrap(), 20.0, 64);
    for (name, text) in [
        ("a.obj", lines("v ").concat() + &faces("f", 1)),
        ("a.off", format!("OFF\n72 24 0\n{}{}", lines("").concat(), faces("3", 0))),
        ("a.ply", format!("{ply}{}{}", lines("").concat(), faces("3", 0))),
        ("a.stl", format!("solid\n{}endsolid", lines("vertex ").chunks(3).map(facet).collect::<String>())),
    ] {
        assert_eq!(silhouette(&load(name, text.as_bytes()).unwrap(), 20.0, 64), expected, "{name}");
    }
    let mut binary = [&[0; 80][..], &24u32.to_le_bytes()].concat();
    for triangle in corners.chunks(3) {
        let numbers = triangle.as_flattened().iter().flat_map(|&number| (number as f32).to_le_bytes());
        binary.extend([0; 12].into_iter().chain(numbers).chain([0; 2]));
    }
    assert!(load("b.stl", &binary).unwrap_err().to_string().contains("far from the origin"));
}

#[test]
fn gltf_is_read_as_its_nodes_skins_morphs_and_instances_show_it() {
    let folder = tempfile::tempdir().unwrap();
    // A triangle, a shift for each corner, two instances' places, and each corner's joints and weights.
    let floats = [
        [0f32, 0.0, 0.0],
        [1.0, 0.0, 0.0],
        [0.0, 1.0, 0.0],
        [0.0; 3],
        [4.0, 0.0, 0.0],
        [0.0; 3],
        [0.0; 3],
        [2.0, 0.0, 0.0],
    ];
    let bytes = [[0u8; 4], [0, 1, 0, 0], [0; 4], [255, 0, 0, 0], [51, 204, 0, 0], [255, 0, 0, 0]];
    write(folder.path(), "a.bin", [bytemuck::bytes_of(&floats), bytes.as_flattened()].concat());
    let accessor = |offset: u32, count: u32, kind: u32| serde_json::json!({"bufferView": 0, "byteOffset": offset, "count": count, "componentType": kind, "normalized": offset == 108});
    let accessors = [
        accessor(0, 3, 5126),
        accessor(36, 3, 5126),
        accessor(72, 2, 5126),
        accessor(96, 3, 5121),
        accessor(108, 3, 5121),
    ];
    for (node, triangles, width) in [
        (r#""translation": [5400000.3, 0, 0]"#, 1, 1.0),
        (r#""weights": [0.25]"#, 1, 2.0),
        (r#""extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 2}}}"#, 2, 3.0),
        (r#""skin": 0, "scale": [9, 1, 1]"#, 1, 5.0),
    ] {
        let text = format!(
            r#"{{"scenes": [{{"nodes": [0, 1]}}], "nodes": [{{"mesh": 0, {node}}}, {{"children": [2]}}, {{"translation": [5, 0, 0]}}],
            "skins": [{{"joints": [1, 2]}}], "accessors": {}, "bufferViews": [{{"byteLength": 120}}], "buffers": [{{"uri": "a.bin"}}],
            "meshes": [{{"primitives": [{{"attributes": {{"POSITION": 0, "JOINTS_0": 3, "WEIGHTS_0": 4}}, "targets": [{{"POSITION": 1}}]}}]}}]}}"#,
            serde_json::json!(accessors)
        );
        let mesh = Mesh::load(write(folder.path(), "a.gltf", text), Axes::default()).unwrap();
        let [across, _, up] = mesh.extent();
        assert!(mesh.triangle_count() == triangles && (across / up - width).abs() < 1e-4, "{node}: {mesh:?}");
    }
}

#[test]
fn at_90_degrees_the_front_points_to_image_left() {
    let covered = silhouette(&lorry(), 90.0, 100);
    let top = covered.iter().position(|&covered| covered).unwrap();
    assert!(top % 100 < 40, "the cab is the highest part");
}

#[test]
fn symmetries_are_read_from_the_mesh() {
    let mesh = |triangles| Mesh::from_triangles(triangles).unwrap();
    let tooth = |number: u8| {
        let turn = glam::Quat::from_rotation_z(std::f32::consts::TAU * f32::from(number) / 17.0);
        let corners = cuboid([-0.06, -1.2, 0.0], [0.06, -0.9, 1.0]).into_iter();
        corners.map(move |triangle| triangle.map(|corner| (turn * glam::Vec3::from(corner)).to_array()))
    };
    let gear = (0..17).flat_map(tooth).chain(prism(68)).collect();
    for (mesh, mirror, period) in [
        (lorry(), true, 360.0),
        (mesh(bracket()), false, 360.0),
        (mesh(prism(3)), true, 120.0),
        (mesh(prism(6)), true, 60.0),
        (mesh(prism(64)), true, 0.0),
        (mesh(gear), true, 360.0 / 17.0),
        // A key of 0.3% of the surface, at the front and then beside it.
        (mesh([prism(64), cuboid([-0.05, -1.06, 0.3], [0.05, -0.9, 0.6])].concat()), true, 360.0),
        (mesh([prism(6), cuboid([0.8, 0.2, 0.3], [0.93, 0.3, 0.6])].concat()), false, 360.0),
    ] {
        let symmetry = Symmetry::of(&[mesh]);
        assert_eq!((symmetry.mirror, symmetry.nearly_mirror, symmetry.period), (mirror, mirror, period));
    }
}

#[test]
fn two_million_triangles_render_a_sphere_without_holes() {
    let mesh = Mesh::from_triangles(sphere(708)).unwrap();
    assert!(mesh.triangle_count() > 2_000_000);
    let gpu = gpu().with_tuning(gpu().tuning().with_buffer_limit(32 << 20));
    let image: RgbImage =
        Renderer::new(&gpu, &mesh).unwrap().render(&View::new(20.0, 30.0), Style::Depth, [300; 2]).unwrap();
    for (x, y, pixel) in image.enumerate_pixels() {
        // The sphere has a radius of 0.2887 diagonals, and fills 85% of the picture from 2 diagonals away.
        let across = (x as f32 - 149.5).hypot(y as f32 - 149.5) / 127.5;
        let (radius, slope) = (1.0 / 12f32.sqrt(), across / 47f32.sqrt());
        let depth =
            (2.0 - (4.0 - (1.0 + slope * slope) * (4.0 - radius * radius)).sqrt()) / (1.0 + slope * slope) - 2.0;
        let expected = if across < 1.0 { 255.0 * (0.55 - 0.9 * depth) } else { 0.0 };
        assert!(
            (0.97..1.01).contains(&across) || (f32::from(pixel[0]) - expected).abs() < 1.5,
            "{x}, {y}: {pixel:?}, not {expected}"
        );
    }
}

#[test]
fn render_writes_pictures_and_gives_advice() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    std::fs::write(folder.join("bracket.stl"), ascii_stl(&bracket())).unwrap();
    std::fs::write(folder.join("part.step"), "ISO-10303-21;").unwrap();
    std::fs::write(folder.join("cloud.off"), "OFF\n1 0 0\n0 0 0\n").unwrap();
    for style in ["gradient", "shaded", "depth"] {
        assert_eq!(
            run(folder, &format!("render bracket.stl --azimuth -30 --elevation 20 --style {style} -o {style}.png")).0,
            0
        );
    }
    let darkest = |name: &str| dpm3d::data::read_image(folder.join(name)).unwrap().iter().copied().min().unwrap();
    assert!(darkest("gradient.png") < darkest("shaded.png") && darkest("depth.png") == 0);
    assert_eq!(run(folder, "render bracket.stl bracket.stl --sheet --up -y --front x -o sheet.png").0, 0);
    for (arguments, status, advice) in [
        ("part.step", 1, "export it as STL"),
        ("cloud.off", 1, "point cloud"),
        ("bracket.stl --front z", 2, "right angles"),
    ] {
        let (found, _, errors) = run(folder, &format!("render {arguments} -o x.png"));
        assert!(found == status && errors.contains(advice), "{errors}");
    }
}

#[test]
#[ignore = "needs DPM3D_DATA"]
fn meshes_from_real_tools_render() {
    let paths = meshes_in(shared("data/formats/mesh")).unwrap();
    assert!(paths.len() > 35);
    for path in paths {
        match Mesh::load(&path, Axes::default()) {
            Ok(mesh) => assert!(silhouette(&mesh, 35.0, 64).contains(&true) || mesh.extent()[2] == 0.0, "{path:?}"),
            Err(error) => {
                assert!(path.ends_with("points_bin.ply") && error.to_string().contains("point cloud"), "{error}")
            }
        }
    }
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn damaged_meshes_are_refused_or_valid(file in 0..FILES.len(), at: prop::sample::Index, text in "[-0-9 e\n/.]{0,12}", cut: bool) {
        let (folder, (name, whole)) = (tempfile::tempdir().unwrap(), FILES[file]);
        let (head, tail) = whole.as_bytes().split_at(at.index(whole.len()));
        std::fs::write(folder.path().join(name), [head, text.as_bytes(), if cut { &[] } else { tail }].concat()).unwrap();
        match Mesh::load(folder.path().join(name), Axes::default()) {
            Ok(mesh) => prop_assert!((mesh.extent().iter().map(|side| side * side).sum::<f32>() - 1.0).abs() < 1e-3),
            Err(error) => prop_assert!(!error.to_string().contains('\n')),
        }
    }
}

#[test]
fn a_large_face_is_cut_within_its_rim_unless_it_is_tangled() {
    let folder = tempfile::tempdir().unwrap();
    let polygon = |turns: u32, radius: fn(u32) -> f32| {
        let corner = |index: u32| {
            let (sin, cos) = (std::f32::consts::TAU * (index * turns % 2001) as f32 / 2001.0).sin_cos();
            format!("v {} 0 {}\n", radius(index) * cos, radius(index) * sin)
        };
        let (vertices, face): (String, String) =
            (0..2001).map(|index| (corner(index), format!(" {}", index + 1))).unzip();
        Mesh::load(write(folder.path(), "a.obj", format!("{vertices}f{face}")), Axes::default()).unwrap()
    };
    let notched = polygon(1, |index| if (900..1100).contains(&index) { 0.1 } else { 1.0 });
    assert_eq!([13, 27].map(|x| silhouette(&notched, 0.0, 40)[20 * 40 + x]), [false, true]);
    assert!(polygon(700, |_| 1.0).triangle_count() > 1900);
}

#[test]
fn a_glb_with_strides_indices_and_sparse_values_is_read() {
    let json = r#"{"scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0, "rotation": [0, 0.70710678, 0, 0.70710678]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}, {"attributes": {"POSITION": 0}, "mode": 1}]}],
        "accessors": [{"bufferView": 0, "byteOffset": 4, "componentType": 5126, "count": 3, "sparse": {"count": 1,
            "indices": {"bufferView": 1, "componentType": 5123}, "values": {"bufferView": 2}}},
            {"bufferView": 1, "componentType": 5123, "count": 3}],
        "bufferViews": [{"buffer": 0, "byteLength": 48, "byteStride": 16}, {"buffer": 0, "byteOffset": 60, "byteLength": 6},
            {"buffer": 0, "byteOffset": 48, "byteLength": 12}], "buffers": [{"byteLength": 66}]}"#;
    let floats = [9.0f32, 0.0, 0.0, 0.0, 9.0, 4.0, 0.0, 0.0, 9.0, 7.0, 7.0, 7.0, 0.0, 3.0, 0.0];
    let binary = [bytemuck::bytes_of(&floats), bytemuck::bytes_of(&[2u16, 0, 1])].concat();
    let chunk = |kind: &[u8], content: &[u8]| [&(content.len() as u32).to_le_bytes(), kind, content].concat();
    let glb = [b"glTF\x02\0\0\0\0\0\0\0".to_vec(), chunk(b"JSON", json.as_bytes()), chunk(b"BIN\0", &binary)].concat();
    let folder = tempfile::tempdir().unwrap();
    let mesh = Mesh::load(write(folder.path(), "a.glb", glb), Axes::default()).unwrap();
    assert_eq!((mesh.triangle_count(), mesh.extent().map(|side| (5.0 * side).round())), (1, [0.0, 4.0, 3.0]));
}
