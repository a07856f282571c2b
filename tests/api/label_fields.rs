//! What single fields of the label formats mean, and what is said of wrong ones.

use dpm3d::data::{CocoIds, Dataset, Object};
use dpm3d::eval::evaluate;
use dpm3d::{BoundingBox, Detection};
use serde_json::json;

use crate::layouts::{XML, assert_has, objects, read, tree};

fn kitti_line(truncated: f32, occluded: u8, alpha: f32, height: u32) -> String {
    format!("Car {truncated} {occluded} {alpha} 10 20 110 {} 1.5 1.6 3.9 1 2 20 0.1\n", 20 + height)
}

#[test]
fn kittis_truncation_and_occlusion_mark_objects() {
    let lines = [(0.0, 0), (0.2, 0), (0.0, 1), (0.5, 0), (0.6, 0), (1.0, 0), (0.0, 2)]
        .map(|(cut, hidden)| kitti_line(cut, hidden, 6.0, 60));
    let marks: Vec<String> = objects(&tree("a.png", &[("a.txt", &lines.concat())]), "")
        .iter()
        .map(|object| format!("{}{}", u8::from(object.truncated), u8::from(object.difficult)))
        .collect();
    assert_eq!(marks.join(" "), "00 10 10 10 11 11 01");
    assert_has(read(&tree("a.png", &[("a.txt", &kitti_line(0.0, 0, 7.0, 60))]), "", ""), &["no angle in radians"]);
}

#[test]
fn kitti_scores_only_what_is_over_25_pixels_high() {
    let folder = tree("a.png", &[("a.txt", &[kitti_line(0.0, 0, 0.0, 25), kitti_line(0.0, 0, 0.0, 90)].concat())]);
    let dataset = Dataset::load(folder.path(), "").unwrap();
    let boxes = [[200.0, 0.0, 300.0, 24.0], [200.0, 50.0, 300.0, 75.0], [10.0, 20.0, 110.0, 110.0]];
    let found =
        boxes.iter().zip(0u8..).map(|(edges, rank)| Detection::new("Car", -f32::from(rank), BoundingBox::from(*edges)));
    let scores = evaluate(&dataset, "Car", &[found.collect()]).unwrap();
    assert_eq!((scores.objects, scores.curve), (1, vec![[0.0, 0.0], [100.0, 50.0]]));
}

#[test]
fn vocs_poses_are_ranges_of_azimuths() {
    let range = |pose: &str| {
        let folder = tree("a.png", &[("a.xml", &XML.replace("<bndbox>", &format!("<pose>{pose}</pose><bndbox>")))]);
        objects(&folder, "")[0].view_range.map(|range| (range.centre, range.tolerance))
    };
    let expected = [Some((0.0, 22.5)), Some((90.0, 67.5)), Some((180.0, 22.5)), Some((270.0, 67.5)), None];
    assert_eq!(["Frontal", "Left", "Rear", "Right", "Unspecified"].map(range), expected);
}

#[test]
fn a_tables_flags_and_numbers_mean_what_they_say() {
    let table = |rows: &str| {
        tree(
            "a.png",
            &[("t.csv", &format!("image,class,x1,y1,x2,y2,elevation,difficult,crowd,partly_labelled\n{rows}"))],
        )
    };
    let folder = table("a.png,cat,1,2,30,40,90,1,0,1\na.png,cat,1,2,30,\"40,5\",,0,1,0\na.png,cat,\"0,125\",2,30,40");
    let image = Dataset::load(folder.path().join("t.csv"), "").unwrap().images.remove(0);
    let facts = |object: &Object| (object.difficult, object.crowd, object.bounding_box.x1, object.bounding_box.y2);
    assert!(image.partly_labelled && image.objects[0].elevation == Some(90.0));
    assert_eq!(
        image.objects.iter().map(facts).collect::<Vec<_>>(),
        [(true, false, 1.0, 40.0), (true, true, 1.0, 40.5), (false, false, 0.125, 40.0)]
    );
    for (row, message) in [
        ("a.png,cat,0.1,0.2,0.5,0.9", "shares of the image"),
        ("a.png,cat,-3e38,0,3e38,9", "too large"),
        ("a.png,\u{200b},1,2,30,40", "no name"),
    ] {
        assert_has(read(&table(row), "t.csv", ""), &[message]);
    }
    for header in ["image,class,x1,y1,bbox_height", "image,class,x1,y1,y2,other"] {
        assert_has(read(&tree("a.png", &[("t.csv", &format!("{header}\na.png,cat,1,2,3,4"))]), "t.csv", ""), &["x2"]);
    }
}

#[test]
fn a_table_beside_label_files_is_refused_only_if_it_labels_other_images() {
    let with = |last_column: &str, image: &str| {
        let table = format!("image,class,x1,y1,x2,y2,{last_column}\n{image},cat,1,2,30,40,1");
        read(&tree("a.png a.xml b.png", &[("t.csv", &table)]), "", "")
    };
    assert_eq!([with("score", "b.png"), with("azimuth", "a.png")], ["a:bar"; 2]);
    assert_has(with("azimuth", "b.png"), &["t.csv labels"]);
}

#[test]
fn cocos_ids_are_unique_and_found_by_name() {
    let file = |second_id: u32| {
        let images = [(1, "a.png"), (second_id, "b.png")].map(|(id, name)| json!({"id": id, "file_name": name}));
        let categories = [(3, "cat"), (4, "Cat"), (5, "dog")].map(|(id, name)| json!({"id": id, "name": name}));
        tree(
            "a.png b.png",
            &[("c.json", &json!({"images": images, "annotations": [], "categories": categories}).to_string())],
        )
    };
    assert_has(read(&file(1), "c.json", ""), &["the same id"]);
    let ids = CocoIds::load(file(2).path().join("c.json")).unwrap();
    assert_eq!(
        ["cat", "Cat", "DOG", "cow"].map(|class| ids.category(class).and_then(|id| id.as_u64())),
        [Some(3), Some(4), Some(5), None]
    );
    let broken = tree("", &[("c.json", r#"{"images": 7, "categories": []}"#)]);
    assert_has(read(&broken, "c.json", ""), &["expected a sequence"]);
}

#[test]
fn yaml_is_read_within_its_limits() {
    let with = |text: &str| read(&tree("images/a.png labels/a.txt", &[("data.yaml", text)]), "data.yaml", "");
    let nested = |depth: usize| format!("names: [cat]\nother: {}{}", "[".repeat(depth), "]".repeat(depth));
    let wide = format!("names: [cat]\nother: [{}]", "[],".repeat(100));
    assert_eq!([&nested(63), &wide, "{names: [cat]}"].map(with), ["a:cat"; 3]);
    assert_eq!(with("names: [true]"), "a:true");
    assert_has(with(&nested(64)), &["nests deeper"]);
    assert_has(with("a: &one [cat]\nnames: *one"), &["aliases"]);
    assert_has(with(&format!("names: [cat]\n#{}", "-".repeat(1 << 20))), &["1 MiB"]);
    assert_has(with("names: ['']"), &["not a list of class names"]);
    assert_has(with("other: [unclosed"), &["no \"names\""]);
}

#[test]
fn only_a_splits_folder_without_names_takes_those_above_it() {
    let names = [("data.yaml", "names: [cat]"), ("val/classes.txt", "dog")];
    let folder = tree("train/a.png train/a.txt val/b.png val/b.txt other/c.png other/c.txt", &names);
    assert_eq!(["train", "val", "other"].map(|inner| read(&folder, inner, "")), ["a:cat", "b:dog", "c:0"]);
    assert_eq!(read(&tree("train/a.png train/a.txt", &[]), "train", ""), "a:0");
}

#[test]
fn a_class_list_has_key_points_only_where_its_yaml_has() {
    let width = |yaml: &str| {
        let texts = [
            ("data.yaml", yaml),
            ("labels/classes.txt", "cat"),
            ("labels/a.txt", "0 0.5 0.5 0.25 0.25 0.1 0.1 0.9 0.3"),
        ];
        objects(&tree("images/a.png", &texts), "")[0].bounding_box.width().round()
    };
    assert_eq!(["names: [cat]\nkpt_shape: [2, 2]", "names: [cat]"].map(width), [80.0, 256.0]);
}

#[test]
fn the_nearest_label_file_counts_and_only_yolos_layout_has_implied_backgrounds() {
    let folder = tree("images/a.png images/a.xml annotations/a.txt", &[]);
    assert_eq!(read(&folder, "", ""), "a:bar");
    let folder = tree("images/val/a.png labels/val/a.xml labels/valid/a.txt images/valid/a.png", &[]);
    assert_eq!(["val", "valid"].map(|split| read(&folder, "", split)), ["a:bar", "a:0"]);
    let without_file = |labels: &str| read(&tree(&format!("images/a.png images/b.png {labels}/a.txt"), &[]), "", "");
    assert_eq!(["labels", "annotations"].map(without_file), ["a:0 b:", "a:0"]);
}

#[test]
fn a_yaml_has_splits_unless_all_its_entries_name_one_plain_folder() {
    let with = |yaml: &str, split: &str| {
        let text = format!("names: [cat]\n{yaml}");
        read(&tree("day/a.png day/a.txt night/b.png night/b.txt", &[("data.yaml", &text)]), "data.yaml", split)
    };
    assert_eq!([with("train: day\nval: night", "val"), with("train: day\nval: day", "test")], ["b:cat", "a:cat"]);
}

#[test]
fn a_name_in_a_plain_list_may_end_in_a_number() {
    let folder = tree("a.png a.xml b.png b.xml", &[("train.txt", "a"), ("val.txt", "b 1")]);
    for extension in ["png", "xml"] {
        let path = |stem: &str| folder.path().join(format!("{stem}.{extension}"));
        std::fs::copy(path("b"), path("b 1")).unwrap();
    }
    assert_eq!(read(&folder, "", "val"), "b 1:bar");
}

#[test]
fn kittis_unlabelled_regions_times_its_classes_are_bounded() {
    let named = |name: &str| kitti_line(0.0, 0, 0.0, 60).replace("Car", name);
    let lines: String = (0..2000).map(|class| named(&format!("c{class}")) + &named("DontCare").repeat(3)).collect();
    assert_has(read(&tree("a.png", &[("a.txt", &lines)]), "", ""), &["regions times classes: 12000000"]);
}
