//! Against voc-release5's own models and results.

use dpm3d::data::{Dataset, read_image, read_images};
use dpm3d::detect::Threshold;
use dpm3d::eval::{evaluate, read_results};
use dpm3d::{BoundingBox, DetectOptions, Detection, Detector, Model};
use serde_json::Value;

use crate::support::{gpu, shared};

fn detector(classes: &[&str], threshold: f32) -> Detector {
    let models =
        classes.iter().map(|class| Model::load(shared(&format!("reference/models/{class}_final.mat"))).unwrap());
    Detector::new(&gpu(), models.collect(), DetectOptions::with_threshold(Threshold::Score(threshold))).unwrap()
}

fn is_twin(found: &Detection, class: &str, score: f32, bounding_box: &BoundingBox) -> bool {
    found.class == class && (found.score - score).abs() <= 0.05 && found.bounding_box.iou(bounding_box) >= 0.9
}

#[test]
#[ignore = "needs DPM3D_DATA"]
fn star_models_load_and_the_others_name_the_cause() {
    let mut loaded = 0;
    for path in shared("reference/models").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let (name, result) = (path.file_name().unwrap().to_str().unwrap(), Model::load(&path));
        match name {
            "COPYING" => assert!(result.is_err()),
            "person_grammar_final.mat" => assert!(result.unwrap_err().to_string().contains("a grammar model")),
            "release4_car_final.mat" => assert!(result.unwrap_err().to_string().contains("voc-release4")),
            _ => {
                let (model, bytes) = (result.unwrap(), std::fs::read(&path).unwrap());
                assert_eq!(model.extra_octave, name.starts_with("inria"));
                assert!(
                    model
                        .as_star()
                        .unwrap()
                        .components
                        .iter()
                        .all(|c| c.parts.len() == 8 && c.box_regression.is_some())
                );
                assert!(Model::from_bytes(&bytes[..bytes.len() / 2]).unwrap_err().to_string().contains("cut off"));
                loaded += 1;
            }
        }
    }
    assert_eq!(loaded, 21);
}

#[test]
#[ignore = "needs DPM3D_DATA"]
fn golden_photos_give_the_golden_detections_and_parts() {
    let classes = ["car", "bicycle", "person"];
    let mut detector = detector(&classes, -1.0);
    let zero_based = |value: &Value| {
        let [x1, y1, x2, y2]: [f32; 4] = serde_json::from_value(value.clone()).unwrap();
        BoundingBox::new(x1 - 1.0, y1 - 1.0, x2, y2)
    };
    let mut compared = 0;
    for folder in ["000034", "000061", "000084"].map(|photo| shared("reference/golden").join(photo)) {
        let found = detector.detect(&read_image(folder.join("image.png")).unwrap()).unwrap();
        for class in classes {
            let golden: Value =
                serde_json::from_slice(&std::fs::read(folder.join(format!("{class}.json"))).unwrap()).unwrap();
            for expected in golden["final_pascal"].as_array().unwrap() {
                let (score, raw) = (
                    expected["score"].as_f64().unwrap() as f32,
                    &golden["raw"][expected["raw"].as_u64().unwrap() as usize],
                );
                if score > -0.8 {
                    let twin = found.iter().find(|found| is_twin(found, class, score, &zero_based(&expected["box"])));
                    let twin = twin.unwrap_or_else(|| panic!("{folder:?}: {expected} has no twin"));
                    assert_eq!(raw["component"], twin.component + 1);
                    let parts = twin.parts.iter().zip(raw["parts"].as_array().unwrap());
                    assert!(
                        parts.filter(|(part, golden)| part.bounding_box.iou(&zero_based(golden)) > 0.99).count() >= 7
                    );
                    compared += 1;
                }
            }
        }
    }
    assert!(compared >= 6);
}

#[test]
#[ignore = "needs DPM3D_DATA"]
fn the_inria_model_finds_people_at_half_the_usual_size() {
    let photo = read_image(shared("reference/golden/000061/image.png")).unwrap();
    let mut detector = detector(&["inriaperson"], -1.0);
    let person = detector.detect(&photo).unwrap()[0].bounding_box;
    // Its window is 120 pixels high without the extra octave.
    let scale = 100.0 / person.height();
    let (width, height) = (photo.width() as f32 * scale, photo.height() as f32 * scale);
    let small = dpm3d::image::imageops::thumbnail(&photo, width as u32, height as u32);
    assert!(
        detector.detect(&small).unwrap().iter().any(|found| found.bounding_box.iou(&person.scaled([scale; 2])) > 0.6)
    );
}

#[test]
#[ignore = "needs DPM3D_DATA"]
fn the_slice_gives_the_references_detections_and_ap() {
    let dataset = Dataset::load(shared("data/voc2007-slice"), "test").unwrap();
    let reference = read_results(shared("reference/voc2007-slice-test.jsonl"), &dataset).unwrap();
    let reference: Vec<Vec<Detection>> = reference.into_iter().map(Option::unwrap).collect();
    let images = read_images(dataset.images.iter().map(|image| image.path.clone()).collect());
    let found: Vec<_> =
        detector(&["car", "bicycle"], -1.1).detect_stream(images).map(|result| result.unwrap().1).collect();

    let strong = reference
        .iter()
        .zip(&found)
        .flat_map(|(list, found)| list.iter().filter(|d| d.score > -0.5).map(move |d| (d, found)));
    let twins: Vec<bool> =
        strong.map(|(d, found)| found.iter().any(|f| is_twin(f, &d.class, d.score, &d.bounding_box))).collect();
    let count = twins.iter().filter(|&&twin| twin).count();
    println!("{count} of {} have a twin", twins.len());
    assert!(100 * count >= 95 * twins.len());
    for (class, published) in [("car", 64.2), ("bicycle", 66.3)] {
        assert!((evaluate(&dataset, class, &reference).unwrap().ap - published).abs() <= 0.05);
        assert!((evaluate(&dataset, class, &found).unwrap().ap - published).abs() <= 1.0);
    }
}
