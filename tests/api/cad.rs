//! Training from meshes, 3D parts and matching.

use dpm3d::data::{Dataset, LabelledImage, Mesh, read_image, write_image};
use dpm3d::geometry::{azimuth_distance, mirror_azimuth};
use dpm3d::image::RgbImage;
use dpm3d::render::{Look, Placed, Renderer, View};
use dpm3d::train::{Event, Settings, train};
use dpm3d::{BoundingBox, DetectOptions, Detector, Model};
use serde_json::Value;

use crate::cli::run;
use crate::support::posed::{assert_found, calibration, pose};
use crate::support::{gpu, random_image, shapes};

fn photograph(mesh: &Mesh, azimuth: f32, elevation: f32) -> (RgbImage, Placed) {
    let (mut image, mut look) = (random_image(azimuth as u64, 280, 210), Look::varied(5));
    look.lines = 0.8;
    let place = BoundingBox::new(60.0, 40.0, 220.0, 170.0);
    let placed = Renderer::new(&gpu(), mesh)
        .unwrap()
        .render_onto(&mut image, &View::new(azimuth, elevation), &look, place)
        .unwrap();
    (image, placed)
}

fn project(placed: &Placed, [x, y, z]: [f32; 3]) -> [f32; 2] {
    let [u, v, w] = placed.projection.map(|row| row[0] * x + row[1] * y + row[2] * z + row[3]);
    [u / w, v / w]
}

/// Small backgrounds keep it quick. A few more are generated.
fn train_on(mesh: &Mesh, views: usize, elevations: &[f32]) -> (Model, String) {
    let folder = tempfile::tempdir().unwrap();
    let background = |seed: u64| {
        let path = folder.path().join(format!("{seed}.png"));
        write_image(&path, &random_image(1000 + seed, 128, 96)).unwrap();
        LabelledImage::new(path, Vec::new())
    };
    let mut dataset = Dataset::new((0..36).map(background).collect());
    let (mut settings, mut notes) = (Settings::new("thing"), String::new());
    dataset.meshes.push(mesh.clone());
    (settings.views, settings.parts, settings.elevations) = (Some(views), Some(8), elevations.into());
    let model = train(&gpu(), &dataset, &settings, |event| {
        notes.extend(if let Event::Note(note) = event { Some(note) } else { None })
    });
    (model.unwrap(), notes)
}

/// A left part in one view is the right one in the mirrored view, with the same weights.
fn assert_mirror_consistent(model: &Model) {
    let model = model.as_star().unwrap();
    let mut places = std::collections::HashMap::new();
    for part in model.components.iter().flat_map(|component| &component.parts) {
        assert_eq!(*places.entry(part.id).or_insert(part.position.unwrap()), part.position.unwrap());
    }
    for twin in model.components.iter().filter(|component| component.mirror_of.is_some()) {
        let other = &model.components[twin.mirror_of.unwrap()];
        assert_eq!(twin.azimuth, other.azimuth.map(mirror_azimuth));
        for (a, b) in twin.parts.iter().zip(&other.parts) {
            let [x, y, z] = a.position.unwrap();
            assert!(b.position == Some([-x, y, z]) && a.filter.index == b.filter.index && (a.id == b.id) == (x == 0.0));
        }
    }
    let side_of = |azimuth: f32| {
        let view = model.components.iter().find(|component| component.azimuth == Some(azimuth)).unwrap();
        view.parts.iter().map(|part| part.position.unwrap()[0]).sum::<f32>()
    };
    assert!(side_of(90.0) > 0.0 && side_of(270.0) < 0.0, "a view keeps the parts on its own side");
}

#[test]
fn one_mesh_trains_a_3d_model_whose_parts_hold_across_views_and_match_photos() {
    let mesh = shapes::lorry();
    let (model, notes) = train_on(&mesh, 8, &[]);
    assert!(notes.contains("method 3d") && notes.contains("shape: mirror-symmetric"), "{notes}");
    assert_mirror_consistent(&model);

    let mut detector = Detector::new(&gpu(), vec![model.clone()], DetectOptions::default()).unwrap();
    let mut errors = Vec::new();
    for azimuth in [38.0, 322.0, 85.0, 275.0, 140.0, 220.0] {
        let (image, placed) = photograph(&mesh, azimuth, 12.0);
        let found = detector.detect(&image).unwrap().swap_remove(0);
        assert!(found.bounding_box.iou(&placed.bounding_box) > 0.6 && found.box3d.is_some());
        assert!(azimuth_distance(found.azimuth.unwrap(), azimuth) < 12.0, "{azimuth}: {found:?}");
        errors.extend(found.parts.iter().map(|part| {
            let ([x, y], [true_x, true_y]) = (part.bounding_box.centre(), project(&placed, part.position.unwrap()));
            (x - true_x).hypot(y - true_y) / placed.bounding_box.width().hypot(placed.bounding_box.height())
        }));
    }
    errors.sort_by(f32::total_cmp);
    assert!(errors[errors.len() / 2] < 0.04, "{errors:?}");

    let folder = tempfile::tempdir().unwrap();
    let (folder, [(a, in_a), (b, in_b)]) =
        (folder.path(), [50.0, 215.0].map(|azimuth| photograph(&mesh, azimuth, 12.0)));
    model.save(folder.join("m.dpm")).unwrap();
    for (name, image) in [("a", a), ("b", b), ("empty", RgbImage::new(99, 99))] {
        write_image(folder.join(format!("set/{name}.png")), &image).unwrap();
    }
    let pairs = ["b", "empty", "gone"].map(|name| format!("{{\"a\": \"a.png\", \"b\": \"{name}.png\"}}\n"));
    std::fs::write(folder.join("set/pairs.jsonl"), pairs.concat()).unwrap();
    let (status, out, _) = run(folder, "match --pairs set/pairs.jsonl --model m.dpm --draw out");
    let lines: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(status == 1 && lines[1]["reason"] == "no thing was found in photo b" && lines[2]["fundamental"].is_null());
    let [f, rotation]: [[[f32; 3]; 3]; 2] =
        ["fundamental", "rotation"].map(|key| serde_json::from_value(lines[0][key].clone()).unwrap());
    for point in [[0.2, -0.3, 0.2], [-0.2, 0.35, -0.2], [0.0; 3]] {
        let ([xa, ya], [xb, yb]) = (project(&in_a, point), project(&in_b, point));
        let line = f.map(|row| row[0] * xa + row[1] * ya + row[2]);
        let distance = (line[0] * xb + line[1] * yb + line[2]).abs() / line[0].hypot(line[1]);
        // The limit of Pepik et al.
        assert!(distance < 20.0, "{distance}");
    }
    let turned = ((rotation[0][0] + rotation[1][1] + rotation[2][2] - 1.0) / 2.0).acos().to_degrees();
    assert!((turned - 165.0).abs() < 15.0, "{turned}");
    // Both cameras look at the object, so B's centre is about as far from it as A's, and beyond it.
    assert!(lines[0]["translation"][2].as_f64().unwrap() > 2.0 && lines[1]["translation"].is_null());
    assert_eq!(read_image(folder.join("out/1-a-b.match.jpg")).unwrap().width(), 560);
    assert!(dpm3d::draw::draw_model(&model).is_ok());

    let (mut options, centre) = (DetectOptions::default(), glam::Vec3::new(0.0, 0.0, 1.2));
    options.camera = Some(calibration());
    let mut detector = Detector::new(&gpu(), vec![Model::load(folder.join("m.dpm")).unwrap()], options).unwrap();
    let (truth, mut image) = (pose([55.0, 14.0, 3.0], centre, [0.5, 0.2, 12.0]), random_image(3, 400, 300));
    assert_eq!(detector.detect(&image).unwrap(), []);
    crate::support::posed::draw(&mut image, &shapes::lorry_blocks(), |face| [230 - 20 * (face / 12) as u8; 3], truth);
    assert!(!assert_found(&detector.detect(&image).unwrap(), truth, centre).parts.is_empty());
    let mut tracker = dpm3d::Tracker::new(detector);
    let [first, second] = [0.0, 0.04].map(|time| tracker.track(&image, time).unwrap());
    assert!(assert_found(&second, truth, centre).track == first[0].track && second[0].parts.is_empty());
}

#[test]
fn a_handed_part_is_not_mirrored_and_a_round_one_gets_a_view_for_each_elevation() {
    let (model, _) = train_on(&Mesh::from_triangles(shapes::bracket()).unwrap(), 3, &[25.0]);
    assert!(
        model.as_star().unwrap().components.len() == 3
            && model.as_star().unwrap().components.iter().all(|c| c.mirror_of.is_none() && !c.root.mirrored)
    );

    let mesh = Mesh::from_triangles(shapes::prism(48)).unwrap();
    let (model, notes) = train_on(&mesh, 16, &[15.0, 45.0]);
    assert!(notes.contains("round") && model.as_star().unwrap().components.len() == 4, "{notes}");
    let mut detector = Detector::new(&gpu(), vec![model], DetectOptions::default()).unwrap();
    for elevation in [15.0, 45.0] {
        let found = detector.detect(&photograph(&mesh, 123.0, elevation).0).unwrap();
        assert!((found[0].elevation.unwrap() - elevation).abs() < 12.0, "{:?}", found[0]);
    }
}

#[test]
fn a_hexagonal_part_keeps_its_period_and_its_azimuth_is_right_across_the_seam() {
    let mesh = Mesh::from_triangles(shapes::prism(6)).unwrap();
    let model = Model::from_bytes(&train_on(&mesh, 16, &[]).0.to_bytes().unwrap()).unwrap();
    // One rigid part does not vary as cars do, and may be photographed from any height.
    let priors = model.shape().unwrap().priors;
    assert_eq!((priors.azimuth, priors.stretch, priors.height_change), (1.0, 0.02, None));
    assert_eq!(model.symmetry.rotations().unwrap().len(), 6);
    let mut detector = Detector::new(&gpu(), vec![model], DetectOptions::default()).unwrap();
    for azimuth in [0.0, 12.0, 26.0, 28.0, 30.0, 32.0, 34.0, 57.0, 209.0] {
        let found = detector.detect(&photograph(&mesh, azimuth, 12.0).0).unwrap().swap_remove(0);
        let error = azimuth_distance(found.azimuth_near(azimuth).unwrap(), azimuth);
        assert!(found.azimuth_period == Some(60.0) && error < 6.0, "{azimuth}: {:?}", found.azimuth);
    }
}

#[test]
fn the_built_in_models_have_3d_parts_and_find_the_sample_scenes_cars() {
    for name in dpm3d::model::BUILT_IN_MODELS {
        let model = Model::built_in(name).unwrap();
        assert!(model.class == name && model.shape().is_some() && model.to_bytes().unwrap().len() < 3_200_000);
    }
    assert_mirror_consistent(&Model::built_in("car").unwrap());
    let (status, out, _) = run(".".as_ref(), "detect assets/sample.jpg --format jsonl");
    let found = serde_json::from_str::<dpm3d::detect::ImageDetections>(&out).unwrap().detections;
    assert!(status == 0 && found.len() == 3 && found.iter().all(|detection| detection.class == "car"), "{found:?}");
    for azimuth in [275.0, 140.0, 322.0] {
        assert!(
            found.iter().any(|detection| azimuth_distance(detection.azimuth.unwrap(), azimuth) < 12.0),
            "{azimuth}"
        );
    }
}
