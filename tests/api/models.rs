use dpm3d::detect::Threshold;
use dpm3d::geometry::{SymmetryAxis, SymmetryGroup, Viewpoint};
use dpm3d::model::{Pooling, Shape, StarModel};
use dpm3d::{DetectOptions, Detection, Detector, Error, Model};
use proptest::prelude::*;
use serde_json::Value;

use crate::cli::run;
use crate::support::{cases, gpu, random_image, random_model, random_star, star};

/// The first uses every field of a star model. The others hold generated numbers, in the smallest valid tables.
const VERSION_1: [&str; 3] = ["format-1.dpm", "format-1-views.dpm", "format-1-dense.dpm"];

fn load(name: &str) -> Model {
    Model::load(format!("tests/fixtures/{name}")).unwrap()
}

fn fixture() -> Model {
    load(VERSION_1[0])
}

/// The file with one piece of its header replaced by one of the same length.
fn edited(model: &Model, from: &str, to: &str) -> Vec<u8> {
    let mut bytes = model.to_bytes().unwrap();
    let at = bytes.windows(from.len()).position(|window| window == from.as_bytes()).unwrap();
    bytes[at..][..to.len()].copy_from_slice(to.as_bytes());
    bytes
}

#[test]
fn format_version_1_opens_whole() {
    let [plain, views, dense] = VERSION_1.map(load);
    let mut expected = random_star(11, 2, 2, 2);
    expected.provenance.insert("source".into(), "tests".into());
    let priors = plain.shape().unwrap().priors;
    expected.shape = Some(Shape { extent: [0.4, 0.8, 0.3], outline: vec![[0.2, -0.4, 0.15]], priors });
    let component = &mut expected.components[0];
    (component.azimuth, component.elevation, component.mirror_of) = (Some(45.0), Some(10.0), Some(1));
    component.box_regression = Some([0.1, 0.2, 0.3, 0.4].map(|weight| vec![weight; 7]));
    component.parts[1].position = Some([0.1, -0.2, 0.3]);
    assert_eq!(star(&plain), expected);
    assert_eq!((priors.azimuth, priors.height_change, priors.mirror), (6.0, Some(0.05), true));
    let views = star(&views);
    assert!(views.pooling.is_some() && views.viewpoint_classifier.is_some() && views.components == expected.components);
    assert_eq!(dense.as_dense().unwrap().key_views(), [30.0, 60.0].map(|azimuth| Viewpoint::new(azimuth, 5.0)));
}

#[test]
fn format_version_2_opens_whole_and_is_written_again_as_it_was() {
    let (bytes, models) = (include_bytes!("../fixtures/format-2.dpm"), VERSION_1.map(load));
    assert_eq!(Model::all_from_bytes(bytes).unwrap(), models);
    assert!(Model::all_to_bytes(&models).unwrap() == bytes);
}

/// Numbers count in pixels and degrees, but for the score.
fn assert_near(found: &Value, expected: &Value, tolerance: f64) {
    match (found, expected) {
        (Value::Number(a), Value::Number(b)) => {
            assert!((a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < tolerance, "{a} against {b}")
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).for_each(|(a, b)| assert_near(a, b, tolerance))
        }
        (Value::Object(a), Value::Object(b)) => {
            b.iter().for_each(|(key, b)| assert_near(&a[key], b, if key == "score" { 0.005 } else { tolerance }))
        }
        _ => assert_eq!(found, expected),
    }
}

#[test]
fn version_1_models_give_the_detections_that_release_0_1_0_gave() {
    let photo = dpm3d::data::read_image("assets/sample.jpg").unwrap();
    for line in include_str!("../fixtures/format-1-detections.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let model = Model::load(case["model"].as_str().unwrap()).unwrap();
        let options = DetectOptions::with_threshold(Threshold::Score(case["threshold"].as_f64().unwrap() as f32));
        let found: Vec<Detection> = Detector::new(&gpu(), vec![model], options).unwrap().detect(&photo).unwrap();
        let best = &found[..case["detections"].as_array().unwrap().len()];
        assert_near(&serde_json::to_value(best).unwrap(), &case["detections"], 0.4);
    }
}

#[test]
fn a_file_holds_several_classes() {
    let (folder, mut models) = (tempfile::tempdir().unwrap(), [random_model(1, 1, 0, 4), random_model(2, 2, 2, 5)]);
    (models[0].class, models[1].class) = ("nut".into(), "bolt".into());
    Model::save_all(&models, folder.path().join("both.dpm")).unwrap();
    assert_eq!(Model::load_all(folder.path().join("both.dpm")).unwrap(), models);
    assert!(Model::load(folder.path().join("both.dpm")).unwrap_err().to_string().contains("has nut, bolt"));
    assert!(Model::all_to_bytes(&[]).is_err());

    dpm3d::data::write_image(folder.path().join("a.png"), &random_image(1, 80, 60)).unwrap();
    for command in ["detect a.png --model both.dpm --threshold -9", "show both.dpm"] {
        let (status, out, _) = run(folder.path(), command);
        assert!(status == 0 && out.contains("nut") && out.contains("bolt"), "{out}");
    }
    assert_eq!(
        ["", "--class cog", "--class bolt"]
            .map(|class| run(folder.path(), &format!("show both.dpm -o m.png {class}")).0),
        [2, 2, 0]
    );
}

#[test]
fn symmetry_axes_generate_their_group() {
    let group = |axes: &[([f32; 3], u32)]| SymmetryGroup {
        axes: axes.iter().map(|&(direction, order)| SymmetryAxis { direction, order }).collect(),
    };
    let size = |axes: &[([f32; 3], u32)]| group(axes).rotations().map(|all| all.len());
    let ([x, z], tilted) = ([[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]], [0.6, 0.0, 0.8]);
    // Nothing, a gear that can be turned over, a cube, a cylinder, and two axes that never close.
    assert_eq!(
        [size(&[]), size(&[(z, 360), (x, 2)]), size(&[(z, 4), (x, 4)]), size(&[(z, 0), (x, 2)])],
        [1, 720, 24, 2].map(Some)
    );
    assert_eq!(size(&[(z, 5), (tilted, 3)]), None);
    assert_eq!([(x, 2), (z, 0), (z, 6)].map(|axis| group(&[axis]).azimuth_period()), [None, Some(0.0), Some(60.0)]);
}

#[test]
fn a_model_that_cannot_be_saved_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/thing.dpm");
    fixture().save(&path).unwrap();
    let mut broken = star(&fixture());
    broken.filters[0].cells[0][3] = f32::NAN;
    assert!(matches!(Model::from(broken).save(&path), Err(Error::InvalidModel(_))));
    assert_eq!(Model::load(&path).unwrap(), fixture());
    assert_eq!(path.parent().unwrap().read_dir().unwrap().count(), 1);
}

#[test]
fn broken_structures_are_refused() {
    let changes: [fn(&mut StarModel); 10] = [
        |model| model.components.clear(),
        |model| model.interval = 0,
        |model| model.symmetry = SymmetryGroup::about_vertical(361),
        |model| model.support.min_iou = 0.4,
        |model| model.pooling.insert(Pooling::default()).temperature = 0.0,
        |model| model.shape.as_mut().unwrap().priors.part = f32::NAN,
        |model| model.components[1].root.index = 99,
        |model| model.components[0].parts[0].anchor[0] = i32::MIN,
        |model| model.components[0].parts.truncate(1),
        |model| model.filters[0].size[0] += 1,
    ];
    for change in changes {
        let mut model = star(&fixture());
        change(&mut model);
        assert!(matches!(model.validate(), Err(Error::InvalidModel(_))));
    }
}

#[test]
fn a_newer_version_kind_or_section_is_named() {
    for (from, to, named) in [
        (r#"version\":2"#, r#"version\":9"#, "version 9"),
        ("star", "next", "kind of detector"),
        ("shape", "cloud", "\"cloud\""),
    ] {
        let error = Model::from_bytes(&edited(&fixture(), from, to)).unwrap_err().to_string();
        assert!(error.contains(&format!("{named} needs a newer dpm3d")), "{error}");
    }
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn models_survive_saving(seed: u64, components in 1..4usize, parts in 0..4u32) {
        let model = random_model(seed, components, parts, 5);
        prop_assert_eq!(Model::from_bytes(&model.to_bytes().unwrap()).unwrap(), model);
    }

    #[test]
    fn damaged_files_are_refused_or_can_be_searched_with(at: prop::sample::Index, value in b'0'..=b'9') {
        let mut bytes = fixture().to_bytes().unwrap();
        prop_assert!(Model::from_bytes(&bytes[..at.index(bytes.len())]).is_err());
        // Another digit in the header leaves it well-formed, so that only validation stands before the detector.
        let header = u64::from_le_bytes(bytes[..8].try_into().unwrap()) as usize;
        let digits: Vec<usize> = (8..8 + header).filter(|&at| bytes[at].is_ascii_digit()).collect();
        bytes[*at.get(&digits)] = value;
        if let Ok(model) = Model::from_bytes(&bytes) {
            let options = DetectOptions::with_threshold(Threshold::Score(-1e5));
            let found = Detector::new(&gpu(), vec![model], options).unwrap().detect(&random_image(1, 48, 40)).unwrap();
            prop_assert!(!found.is_empty() && found.iter().all(|found| found.score.is_finite()));
        }
    }

    #[test]
    fn noise_behind_a_mat_header_is_refused(words in prop::collection::vec(prop_oneof![0..20u32, Just(14u32), any::<u32>()], 0..60)) {
        let mut bytes = format!("{:124}\0\x01IM", "MATLAB 5.0").into_bytes();
        bytes.extend([14, 4 * words.len() as u32].iter().chain(&words).flat_map(|word| word.to_le_bytes()));
        prop_assert!(Model::from_bytes(&bytes).is_err());
    }
}
