use std::io::{BufRead, BufReader};
use std::process::Stdio;

use dpm3d::data::{Dataset, read_images};
use dpm3d::eval::{Evaluation, evaluate};
use dpm3d::train::{Event, Method, Settings, train};
use dpm3d::{BoundingBox, DetectOptions, Detector, Error, Model};
use tempfile::TempDir;

use crate::cli::{command, run};
use crate::support::arrows::write_arrows;
use crate::support::gpu;

fn arrows(seed: u64, images: u64) -> (TempDir, Dataset) {
    let folder = tempfile::tempdir().unwrap();
    let dataset = Dataset::load(write_arrows(folder.path(), seed, images), "").unwrap();
    (folder, dataset)
}

fn settings(method: Method) -> Settings {
    let mut settings = Settings::new("arrow");
    (settings.method, settings.parts) = (Some(method), Some(2));
    settings
}

/// On unseen arrows, at the model's default threshold.
fn score(model: Model) -> Evaluation {
    let (_folder, unseen) = arrows(99, 24);
    let mut detector = Detector::new(&gpu(), vec![model], DetectOptions::default()).unwrap();
    let images = read_images(unseen.images.iter().map(|image| image.path.clone()).collect());
    evaluate(&unseen, "arrow", &detector.detect_stream(images).map(|result| result.unwrap().1).collect::<Vec<_>>())
        .unwrap()
}

#[test]
fn every_method_learns_to_find_arrows_and_those_with_views_their_azimuths() {
    let (_folder, dataset) = arrows(1, 64);
    for method in [Method::Hinge, Method::HingeVp, Method::Voc, Method::VocVp] {
        let model = train(&gpu(), &dataset, &settings(method), drop).unwrap();
        assert!(
            model.as_star().unwrap().components.len() >= 4
                && model.as_star().unwrap().components.iter().all(|component| component.parts.len() == 2)
        );
        assert!(
            model.as_star().unwrap().components.iter().all(|c| c.elevation == Some(20.0) && c.box_regression.is_some())
        );
        assert!(
            model
                .as_star()
                .unwrap()
                .components
                .iter()
                .flat_map(|c| &c.parts)
                .all(|p| p.deformation[0] > 0.0 && p.deformation[2] > 0.0)
        );
        let scores = score(model);
        assert!(scores.ap_all_points > 85.0, "{method}: {scores:?}");
        // With 8 views, telling only the bin would give a median error of 11 degrees. Components by aspect ratio mix
        // all views of these round objects, and only the baseline names one all the same.
        let error = scores.viewpoint.map(|views| views.median_error);
        match method {
            Method::Hinge => assert!(error.is_some()),
            Method::Voc => assert!(error.is_none_or(|error| error < 45.0), "{error:?}"),
            _ => assert!(error.unwrap() < 9.0, "{method}: {error:?}"),
        }
    }
}

#[test]
fn scarce_labels_odd_boxes_and_unreadable_images_do_not_stop_training() {
    let (folder, mut dataset) = arrows(2, 32);
    dataset.images.iter_mut().skip(16).flat_map(|image| &mut image.objects).for_each(|object| object.azimuth = None);
    dataset.images[0].objects[0].bounding_box = BoundingBox::new(500.0, 10.0, 600.0, 90.0);
    dataset.images[1].size = Some([130, 150]);
    std::fs::write(folder.path().join("2.png"), "damaged").unwrap();
    let (mut settings, mut skipped) = (settings(Method::VocVp), Vec::new());
    (settings.mirror, settings.cache_bytes) = (false, 0);
    let model = train(&gpu(), &dataset, &settings, |event| {
        if let Event::SkippedObject(reason) | Event::SkippedImage(reason) = event {
            skipped.push(reason);
        }
    });
    assert_eq!(skipped.len(), 3);
    for (reason, expected) in
        skipped.iter().zip(["0.png: the box [500.0", "1.png: its labels are for 130x150", "2.png"])
    {
        assert!(reason.contains(expected), "{reason}");
    }
    let model = model.unwrap();
    assert!(
        model.as_star().unwrap().components.len() >= 6
            && model.as_star().unwrap().components.iter().all(|component| component.mirror_of.is_none())
    );
    assert!(score(model).recall > 50.0);
}

#[test]
fn data_that_cannot_train_gives_the_reason() {
    let (_folder, dataset) = arrows(3, 12);
    let reason = |dataset: &Dataset, settings: &Settings| match train(&gpu(), dataset, settings, drop) {
        Err(Error::UnusableData(reason)) => reason,
        other => panic!("{other:?}"),
    };
    assert!(reason(&dataset, &Settings::new("car")).ends_with("it has: arrow"));
    assert!(reason(&Dataset::new(dataset.images[..2].to_vec()), &Settings::new("arrow")).contains("at least 4"));
    let mut unlabelled = dataset;
    unlabelled.images.iter_mut().flat_map(|image| &mut image.objects).for_each(|object| object.azimuth = None);
    assert!(reason(&unlabelled, &settings(Method::HingeVp)).contains("needs azimuth labels"));
}

#[test]
fn a_killed_run_resumes_to_the_same_model_unless_its_settings_changed() {
    let (folder, _) = arrows(4, 32);
    let (folder, arguments) = (folder.path(), "train labels.csv --class arrow --parts 2 --holdout 0.25 -o");
    let (status, scores, errors) = run(folder, &format!("{arguments} unbroken.dpm"));
    assert!(status == 0 && scores.contains("AP (VOC2007") && errors.contains("method voc with"), "{errors}");

    let mut child = command(folder, &format!("{arguments} resumed.dpm")).stderr(Stdio::piped()).spawn().unwrap();
    assert!(BufReader::new(child.stderr.take().unwrap()).lines().any(|line| line.unwrap().starts_with("round 4/")));
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!folder.join("resumed.dpm").exists());
    std::fs::copy(folder.join("resumed.dpm.checkpoint"), folder.join("other.dpm.checkpoint")).unwrap();

    assert!(run(folder, &format!("{arguments} resumed.dpm --cache 0")).2.contains("resuming"));
    assert!(run(folder, &format!("{arguments} other.dpm --cost 1")).2.contains("starting afresh"));
    let [unbroken, resumed, other] =
        ["unbroken", "resumed", "other"].map(|name| std::fs::read(folder.join(name).with_extension("dpm")).unwrap());
    assert!(unbroken == resumed && unbroken != other && !folder.join("resumed.dpm.checkpoint").exists());
}

#[test]
fn training_overwrites_only_a_model() {
    let (folder, _) = arrows(4, 8);
    std::fs::write(folder.path().join("notes.txt"), "mine").unwrap();
    for output in ["labels.csv", "0.png", "notes.txt"] {
        let (status, _, errors) = run(folder.path(), &format!("train labels.csv --class arrow -o {output}"));
        assert!(status == 2 && errors.contains("would overwrite"), "{errors}");
    }
}

#[test]
fn with_many_azimuths_a_viewpoint_classifier_tells_the_view_and_sorts_the_other_objects() {
    let (_folder, mut dataset) = arrows(6, 440);
    dataset.images.iter_mut().skip(408).flat_map(|image| &mut image.objects).for_each(|object| object.azimuth = None);
    // Four components are too few to tell an azimuth well by themselves.
    let (mut settings, mut notes) = (settings(Method::HingeVp), String::new());
    (settings.views, settings.parts) = (Some(4), Some(0));
    let model = train(&gpu(), &dataset, &settings, |event| notes += &format!("{event:?}")).unwrap();
    assert!(notes.contains("24 objects without an azimuth were sorted"), "{notes}");
    let mut plain = crate::support::star(&Model::from_bytes(&model.to_bytes().unwrap()).unwrap());
    assert!(Some(&plain) == model.as_star() && plain.viewpoint_classifier.take().is_some());
    let [with, without] = [model, plain.into()].map(score);
    assert_eq!(with.ap, without.ap);
    let [with, without] = [with, without].map(|scores| scores.viewpoint.unwrap().median_error);
    assert!(with < 0.8 * without, "{with} against {without}");
}

#[test]
fn holding_out_keeps_an_objects_images_together() {
    let (_folder, mut dataset) = arrows(5, 16);
    for (index, image) in dataset.images.iter_mut().enumerate() {
        image.objects.iter_mut().for_each(|object| object.instance = Some((index / 4).to_string()));
    }
    let held = dataset.hold_out("arrow", 0.25, 0).unwrap();
    let names: Vec<_> = held.images.iter().flat_map(|image| &image.objects).map(|object| &object.instance).collect();
    assert!(dataset.images.len() == 12 && names.len() == 3 && names.iter().all(|name| *name == names[0]));
}
