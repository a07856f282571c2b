use dpm3d::detect::Threshold;
use dpm3d::{DetectOptions, Detector, Error, Model};
use proptest::prelude::*;

use crate::support::{cases, gpu, random_image, random_model};

/// The model in `tests/fixtures/format-1.dpm`, which uses every field.
fn fixture() -> Model {
    let mut model = random_model(11, 2, 2, 2);
    model.provenance.insert("source".into(), "tests".into());
    model.shape = Some(dpm3d::model::Shape { extent: [0.4, 0.8, 0.3], outline: vec![[0.2, -0.4, 0.15]] });
    let component = &mut model.components[0];
    (component.azimuth, component.elevation, component.mirror_of) = (Some(45.0), Some(10.0), Some(1));
    component.box_regression = Some([0.1, 0.2, 0.3, 0.4].map(|weight| vec![weight; 7]));
    component.parts[1].position = Some([0.1, -0.2, 0.3]);
    model
}

#[test]
fn format_version_1_opens_whole() {
    assert_eq!(Model::from_bytes(include_bytes!("../fixtures/format-1.dpm")).unwrap(), fixture());
}

/// Both files hold generated numbers, in the smallest tables that are valid.
#[test]
fn format_version_1_keeps_view_classifiers_and_dense_models() {
    let files: [&[u8]; 2] =
        [include_bytes!("../fixtures/format-1-views.dpm"), include_bytes!("../fixtures/format-1-dense.dpm")];
    let [views, dense] = files.map(|bytes| Model::from_bytes(bytes).unwrap());
    assert!(views.pooled && views.view_classifier.is_some() && views.components == fixture().components);
    assert_eq!(dense.dense.as_ref().unwrap().key_views(), [[30.0, 5.0], [60.0, 5.0]]);
    // Nothing was dropped if all of it is written again.
    assert!([views, dense].iter().zip(files).all(|(model, bytes)| model.to_bytes().unwrap() == bytes));
}

#[test]
fn a_model_that_cannot_be_saved_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/thing.dpm");
    fixture().save(&path).unwrap();
    let mut broken = fixture();
    broken.filters[0].cells[0][3] = f32::NAN;
    assert!(matches!(broken.save(&path), Err(Error::InvalidModel(_))));
    assert_eq!(Model::load(&path).unwrap(), fixture());
    assert_eq!(path.parent().unwrap().read_dir().unwrap().count(), 1);
}

#[test]
fn broken_structures_are_refused() {
    let changes: [fn(&mut Model); 7] = [
        |model| model.components.clear(),
        |model| model.interval = 0,
        |model| model.azimuth_period = Some(-60.0),
        |model| model.components[1].root.index = 99,
        |model| model.components[0].parts[0].anchor[0] = i32::MIN,
        |model| model.components[0].parts.truncate(1),
        |model| model.filters[0].size[0] += 1,
    ];
    for change in changes {
        let mut model = fixture();
        change(&mut model);
        assert!(matches!(model.validate(), Err(Error::InvalidModel(_))));
    }
}

#[test]
fn a_newer_format_is_named() {
    let mut bytes = fixture().to_bytes().unwrap();
    let version = bytes.windows(10).position(|window| window == br#"version\":"#).unwrap() + 10;
    bytes[version] = b'9';
    assert!(Model::from_bytes(&bytes).unwrap_err().to_string().contains("version 9 needs a newer dpm3d"));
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
