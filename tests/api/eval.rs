use dpm3d::data::{Dataset, LabelledImage, Object};
use dpm3d::eval::{evaluate, read_results};
use dpm3d::geometry::{azimuth_bin, azimuth_distance, mirror_azimuth, wrap_azimuth};
use dpm3d::{BoundingBox, Detection};
use proptest::prelude::*;

use crate::support::cases;

fn square(number: u8) -> BoundingBox {
    BoundingBox::new(0.0, 0.0, 10.0, 10.0).shifted([20.0 * f32::from(number), 0.0])
}

#[test]
fn a_worked_example_gives_its_figures() {
    let mut objects: Vec<Object> = (0..5).map(|number| Object::new("car", square(number))).collect();
    objects.iter_mut().zip([0.0, 350.0, 90.0, 90.0, 0.0]).for_each(|(object, azimuth)| object.azimuth = Some(azimuth));
    objects[4].difficult = true;
    // In order: found, difficult, a duplicate, found, found in the wrong view, a false alarm.
    let told = [(0, 10.0), (4, 0.0), (0, 0.0), (1, 10.0), (2, 270.0), (9, 0.0)];
    let detections = told.iter().zip(0u8..).map(|(&(number, azimuth), rank)| {
        let mut detection = Detection::new("car", -f32::from(rank), square(number));
        detection.azimuth = Some(azimuth);
        detection
    });
    let dataset = Dataset::new(vec![LabelledImage::new("a.jpg", objects)]);
    let scores = evaluate(&dataset, "car", &[detections.collect()]).unwrap();

    assert_eq!((scores.objects, scores.recall, scores.top1), (4, 75.0, 100.0));
    assert!((scores.ap - 100.0 * (3.0 + 5.0 * 0.75) / 11.0).abs() < 1e-9);
    assert!((scores.ap_all_points - 62.5).abs() < 1e-9);
    assert_eq!(scores.recall_at_90_precision[0], [0.5, 25.0]);
    let views = scores.viewpoint.as_ref().unwrap();
    assert_eq!((views.mppe, views.median_error, views.confusion[0][0], views.confusion[2][6]), (50.0, 20.0, 2, 1));
    // PASCAL3D+ takes the detection of the difficult object for a false alarm.
    assert!((views.avp[&8] - 25.0 * (1.0 + 0.5 + 0.4)).abs() < 1e-9);
    assert_eq!(dpm3d::draw::draw_plots(&scores).unwrap().len(), 5);
}

#[test]
fn results_find_their_images_by_folder_where_names_repeat() {
    let dataset =
        Dataset::new(["x/a/1.jpg", "x/b/1.jpg", "x/b/2.jpg"].map(|path| LabelledImage::new(path, vec![])).into());
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |names: &[&str]| {
        let lines = names.iter().map(|name| format!("{{\"image\": \"{name}\", \"detections\": []}}\n"));
        std::fs::write(&file, lines.collect::<String>()).unwrap();
        read_results(&file, &dataset).map(|lines| lines.iter().map(Option::is_some).collect::<Vec<_>>())
    };
    assert_eq!(read(&["/data/b/1.jpg", "2.jpg", "other.jpg"]).unwrap(), [false, true, true]);
    assert!(read(&["1.jpg"]).unwrap_err().to_string().contains("fits several images"));
}

#[test]
fn results_for_another_split_or_size_are_not_scored() {
    let (mut image, file) = (LabelledImage::new("test/images/0.jpg", vec![]), tempfile::NamedTempFile::new().unwrap());
    image.size = Some([200, 160]);
    let read = |name: &str, width: u32| {
        std::fs::write(
            &file,
            serde_json::json!({"image": name, "width": width, "height": width * 4 / 5, "detections": []}).to_string(),
        )
        .unwrap();
        read_results(&file, &Dataset::new(vec![image.clone()])).map(drop).map_err(|error| error.to_string())
    };
    assert_eq!(read("/train/my/copy/0.jpg", 200), Ok(()));
    assert!(read("train/images/0.jpg", 200).unwrap_err().contains("none of its images"));
    assert!(read("0.jpg", 400).unwrap_err().contains("searched at 400x320 pixels"));
}

#[test]
fn a_repeated_line_counts_once_and_runs_for_other_classes_are_joined() {
    let (dataset, file) =
        (Dataset::new(vec![LabelledImage::new("\u{e9}.jpg", vec![])]), tempfile::NamedTempFile::new().unwrap());
    let read = |lines: &[(&str, f32)]| {
        let line = |(class, score): &(&str, f32)| {
            let detections = [Detection::new(class, *score, square(0))];
            format!("{}\n", serde_json::json!({"image": "e\u{301}.jpg", "detections": detections}))
        };
        std::fs::write(&file, lines.iter().map(line).collect::<String>()).unwrap();
        read_results(&file, &dataset).map(|mut lines| lines.remove(0).unwrap().len())
    };
    assert_eq!(read(&[("car", 1.0), ("bus", 2.0), ("car", 1.0), ("bus", 2.0)]).unwrap(), 2);
    assert!(read(&[("car", 1.0), ("car", 0.5)]).unwrap_err().to_string().contains("line 2: an earlier line has other"));
}

#[test]
fn a_symmetric_objects_azimuth_is_right_up_to_its_period() {
    let mut object = Object::new("nut", square(0));
    object.azimuth = Some(208.0);
    let dataset = Dataset::new(vec![LabelledImage::new("a.jpg", vec![object])]);
    for (period, error) in [(None, 177.0), (Some(60.0), 3.0), (Some(180.0), 3.0), (Some(120.0), 57.0), (Some(0.0), 0.0)]
    {
        let mut detection = Detection::new("nut", 1.0, square(0));
        (detection.azimuth, detection.azimuth_period) = (Some(31.0), period);
        let scores = evaluate(&dataset, "nut", &[vec![detection]]).unwrap();
        let views = scores.viewpoint.unwrap();
        assert_eq!((views.median_error, views.avp[&8] == 100.0), (error, error < 5.0), "{period:?}");
        assert_eq!(scores.mistakes.opposite_views, usize::from(period.is_none()));
    }
}

proptest! {
    #![proptest_config(cases(256))]

    #[test]
    fn azimuths_wrap_mirror_and_fall_in_their_nearest_bin(azimuth in -1000.0..1000.0f32, bins in 1..40usize) {
        prop_assert!((0.0..360.0).contains(&wrap_azimuth(azimuth)));
        prop_assert!(azimuth_distance(mirror_azimuth(mirror_azimuth(azimuth)), azimuth) < 1e-3);
        let width = 360.0 / bins as f32;
        prop_assert!(azimuth_distance(azimuth_bin(azimuth, bins) as f32 * width, azimuth) <= width / 2.0 + 1e-3);
    }
}

#[test]
fn mistakes_are_sorted_by_their_cause() {
    let at = |x: f32| dpm3d::BoundingBox::new(x, 0.0, x + 50.0, 50.0);
    let mut objects = [0.0, 100.0, 200.0, 300.0].map(|x| dpm3d::data::Object::new("car", at(x))).to_vec();
    objects.push(dpm3d::data::Object::new("bus", at(400.0)));
    objects[0].azimuth = Some(10.0);
    let dataset = dpm3d::data::Dataset::new(vec![dpm3d::data::LabelledImage::new("a.jpg", objects)]);
    let mut found = [0.0, 130.0, 400.0, 600.0, 700.0].map(|x| dpm3d::Detection::new("car", -x, at(x))).to_vec();
    found[0].azimuth = Some(200.0);
    let mistakes = dpm3d::eval::evaluate(&dataset, "car", &[found]).unwrap().mistakes;
    assert_eq!(
        [mistakes.opposite_views, mistakes.localisation, mistakes.other_classes["bus"], mistakes.background],
        [1; 4]
    );
}

#[test]
fn top_1_the_curve_and_the_angle_errors_count_over_all_images() {
    let image = |number: u8| {
        let mut object = Object::new("car", square(0));
        object.azimuth = Some(0.0);
        LabelledImage::new(format!("{number}.jpg"), vec![object])
    };
    let mut dataset = Dataset::new((0..5).map(image).collect());
    dataset.images.push(LabelledImage::new("empty.jpg", Vec::new()));
    let detections = [(0, 10.0), (0, 20.0), (0, 30.0), (0, 100.0), (1, 0.0), (1, 0.0)].into_iter().zip(0u8..).map(
        |((place, azimuth), rank)| {
            let mut detection = Detection::new("car", -f32::from(rank), square(place));
            detection.azimuth = Some(azimuth);
            vec![detection]
        },
    );
    let scores = evaluate(&dataset, "car", &detections.collect::<Vec<_>>()).unwrap();
    assert_eq!((scores.top1, scores.curve[0], scores.curve[4]), (80.0, [20.0, 100.0], [80.0, 80.0]));
    let views = scores.viewpoint.unwrap();
    assert_eq!((views.median_error, views.within_30, views.mppe), (25.0, 50.0, 50.0));
}

#[test]
fn of_several_lines_that_fit_an_image_the_likest_counts() {
    let (dataset, file) =
        (Dataset::new(vec![LabelledImage::new("x/a/1.jpg", vec![])]), tempfile::NamedTempFile::new().unwrap());
    let read = |names: [&str; 2]| {
        let line = |name: &str| {
            serde_json::json!({"image": name, "detections": [Detection::new(name, 1.0, square(0))]}).to_string()
        };
        std::fs::write(&file, names.map(line).join("\n")).unwrap();
        read_results(&file, &dataset)
            .map_or_else(|error| error.to_string(), |mut lines| lines.remove(0).unwrap().remove(0).class)
    };
    assert_eq!([read(["b/1.jpg", "a/1.jpg"]), read(["a/1.jpg", "b/1.jpg"])], ["a/1.jpg"; 2]);
    assert!(read(["b/1.jpg", "c/1.jpg"]).contains("fit the same image"));
}
