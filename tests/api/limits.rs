//! Input past a limit is refused by name, from a file that is far too small to hold it.

use std::fs::File;

use dpm3d::Model;
use dpm3d::data::{Axes, Dataset, Mesh, read_image};

use crate::support::mat::{mat_array, mat_element, mat_file};
use crate::support::write;

fn assert_refused<T>(result: dpm3d::Result<T>, message: &str) {
    let error = result.err().expect(message).to_string();
    assert!(error.contains(message), "{error}");
}

#[test]
fn meshes_are_refused_by_the_counts_that_they_announce() {
    let folder = tempfile::tempdir().unwrap();
    let gltf = |nodes: &str, count: u32| {
        format!(
            r#"{{"scenes": [{{"nodes": [0]}}], "nodes": [{nodes}], "accessors": [{{"componentType": 5126, "count": {count}}}],
            "meshes": [{{"primitives": [{{"attributes": {{"POSITION": 0}}}}]}}]}}"#
        )
    };
    let ply = |element: &str| format!("ply\nformat binary_little_endian 1.0\nelement {element}\nend_header\n");
    for (name, content, message) in [
        ("a.off", "OFF\n3 20000001 0\n".into(), "too many triangles"),
        ("b.off", "OFF\n60000001 1 0\n".into(), "too many vertices"),
        ("a.ply", ply("face 20000001"), "too many triangles"),
        ("b.ply", ply("nothing 99999999999"), "cut off"),
        ("a.stl", format!("{:\0<80}\x7f\x7f\x7f\x7f", ""), "too many triangles"),
        ("a.obj", format!("v 0 0 0\nf{}", " 1".repeat(10_001)), "too many corners"),
        ("a.gltf", gltf(r#"{"mesh": 0}"#, 90_000_000), "too many triangles"),
        ("b.gltf", gltf(r#"{"children": [1, 1, 1]}, {"mesh": 0}"#, 30_000_000), "too many triangles"),
        ("c.gltf", gltf(r#"{"children": [0]}"#, 3), "too many nodes"),
    ] {
        assert_refused(Mesh::load(write(folder.path(), name, content), Axes::default()), message);
    }
}

#[test]
fn deep_nesting_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, deep) = (folder.path(), |text: &str| text.repeat(100_000));
    ["xml/a.jpg", "yolo/a.jpg", "yolo/a.txt"].into_iter().for_each(|name| drop(write(folder, name, "")));
    write(folder, "xml/a.xml", deep("<annotation>"));
    write(folder, "yolo/data.yaml", format!("names:\n{}a", deep("- ")));
    assert_refused(Dataset::load(folder.join("xml"), ""), "nests deeper");
    assert_refused(Dataset::load(folder.join("yolo"), ""), "nests deeper");
    let json = write(folder, "a.json", format!(r#"{{"images": [{{"id": {}"#, deep("[")));
    assert_refused(Dataset::load(json, ""), "recursion limit");
    let cells = (0..40).fold(mat_array(1, "", 0, &[]), |inner, _| mat_array(1, "", 1, &inner));
    assert_refused(Model::from_bytes(&mat_file(&cells)), "nests deeper");
}

#[test]
fn a_struct_array_without_fields_takes_no_memory() {
    let no_names = [mat_element(5, &32u32.to_le_bytes()), mat_element(1, &[])].concat();
    assert_refused(Model::from_bytes(&mat_file(&mat_array(2, "a", 2_000_000_000, &no_names))), "no variable named");
}

#[test]
fn large_images_and_files_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    assert_refused(read_image(write(folder.path(), "a.ppm", "P6 20000 10001 255 ")), "too many pixels in an image");
    assert_refused(read_image(write(folder.path(), "b.ppm", "P6 65536 1 255 ")), "on an image's side");
    let hollow = folder.path().join("hollow.off");
    File::create(&hollow).unwrap().set_len(3 << 30).unwrap();
    assert_refused(Model::load(&hollow), "limit of 512 MiB");
    assert_refused(Dataset::load(&hollow, ""), "limit of 1024 MiB");
    assert_refused(read_image(&hollow), "limit of 2048 MiB");
    assert_refused(Mesh::load(&hollow, Axes::default()), "limit of 2048 MiB");
}

#[test]
fn a_jpeg_that_claims_more_pixels_than_it_can_hold_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.jpg");
    dpm3d::data::write_image(&path, &dpm3d::image::RgbImage::new(1600, 1200)).unwrap();
    assert_eq!(read_image(&path).unwrap().width(), 1600);
    let mut bytes = std::fs::read(&path).unwrap();
    let frame = bytes.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    bytes[frame + 5..frame + 9].fill(0x30);
    assert_refused(read_image(write(folder.path(), "a.jpg", bytes)), "too short for its 12336x12336 pixels");
}
