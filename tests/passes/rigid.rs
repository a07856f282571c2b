use glam::{Quat, Vec3};

use super::support::posed::{SIZE, assert_found, calibration, draw, pose};
use super::support::shapes::{Triangles, bracket, cuboid, prism, sphere};
use super::support::{gpu, random_image, write};
use super::{limited, tunings};
use crate::data::{Axes, Dataset, LabelledImage, Mesh, write_image};
use crate::train::{Settings, train};
use crate::{DetectOptions, Detector};

/// With a colour for each triangle.
fn coloured(triangles: &Triangles, colour: impl Fn(usize) -> [u8; 3]) -> Mesh {
    let corners: String = triangles.concat().iter().map(|[x, y, z]| format!("{x} {y} {z}\n")).collect();
    let face = |(at, [r, g, b]): (usize, [u8; 3])| format!("3 {} {} {} {r} {g} {b}\n", 3 * at, 3 * at + 1, 3 * at + 2);
    let faces: String = (0..triangles.len()).map(|at| face((at, colour(at)))).collect();
    let (folder, count) = (tempfile::tempdir().unwrap(), triangles.len());
    Mesh::load(
        write(folder.path(), "a.off", format!("OFF\n{} {count} 0\n{corners}{faces}", 3 * count)),
        Axes::default(),
    )
    .unwrap()
}

#[test]
fn a_box_is_posed_by_its_colours_on_every_route_through_the_shaders() {
    let colour = |at: usize| {
        [[90, 90, 90], [230, 220, 60], [210, 50, 40], [40, 170, 70], [50, 80, 220], [230, 230, 230]][at / 2]
    };
    let (folder, block) = (tempfile::tempdir().unwrap(), cuboid([-3.0, -2.0, -1.0], [3.0, 2.0, 1.0]));
    let background = folder.path().join("background.png");
    write_image(&background, &random_image(0, 128, 96)).unwrap();
    let (mut dataset, mut settings) =
        (Dataset::new(vec![LabelledImage::new(background, Vec::new()); 32]), Settings::new("box"));
    (dataset.meshes, settings.roll, settings.elevations) = (vec![coloured(&block, colour)], Some(15.0), vec![30.0]);
    let model = train(&gpu(), &dataset, &settings, drop).unwrap();

    let (truth, mut image) =
        (pose([215.0, 33.0, -12.0], Vec3::ZERO, [5.0, -3.0, 28.0]), random_image(1, SIZE[0], SIZE[1]));
    draw(&mut image, &block, colour, truth);
    let options =
        DetectOptions { camera: Some(calibration()), distance: Some([22.0, 35.0]), ..DetectOptions::default() };
    let [own, hardware, uniform, _] = tunings();
    for gpu in [own, hardware, uniform] {
        let found = Detector::new(&gpu, vec![model.clone()], options).unwrap().detect(&image).unwrap();
        // The backgrounds are all one picture, so their false alarms show no spread.
        assert!(assert_found(&found[..1], truth, Vec3::ZERO).score < 50.0);
    }
    // It does not fit the buffers, and is reduced.
    let large = crate::pixels::resized(image, 3 * glam::UVec2::from(SIZE));
    let options = DetectOptions { camera: Some(calibration().scaled(3.0)), ..options };
    let found = Detector::new(&limited(8 << 20), vec![model], options).unwrap().detect(&large).unwrap();
    assert_found(&found[..1], truth, Vec3::ZERO);
}

#[test]
fn symmetries_are_found_about_any_axis_unless_colours_break_them() {
    let turn = Quat::from_scaled_axis(Vec3::new(0.4, -0.9, 0.3));
    let tilted =
        |triangles: Triangles| triangles.into_iter().map(|own| own.map(|at| (turn * Vec3::from(at)).into())).collect();
    let orders = |mesh: Mesh| mesh.rotations(&[]).axes.iter().map(|axis| axis.order).collect::<Vec<_>>();
    let slab = cuboid([0.0; 3], [3.0, 2.0, 1.0]);
    for (triangles, expected) in [
        (bracket(), &[][..]),
        (tilted(slab.clone()), &[2, 2]),
        (tilted(prism(5)), &[5, 2]),
        (tilted(prism(60)), &[0, 2]),
        (cuboid([0.0; 3], [1.0; 3]), &[4, 4]),
        (sphere(24), &[0, 0]),
    ] {
        assert_eq!(orders(Mesh::from_triangles(triangles).unwrap()), expected);
    }
    let axis = Mesh::from_triangles(tilted(prism(5))).unwrap().rotations(&[]).axes[0].direction;
    assert!(Vec3::from(axis).dot(turn * Vec3::Z).abs() > 0.9999);
    assert_eq!(orders(coloured(&slab, |at| [if at < 2 { 0 } else { 200 }; 3])), [2]);
}
