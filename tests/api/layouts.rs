//! Data sets as labelling tools and their users lay them out.

use std::path::Path;

use dpm3d::BoundingBox;
use dpm3d::data::{Dataset, LabelledImage, Object, same_class, write_image};
use tempfile::TempDir;

use crate::cli::run;
use crate::support::mat::{mat_array, mat_element, mat_file, mat_struct};
use crate::support::write;

/// Both are the box `BAR` in an image of 320x240 pixels.
const YOLO: &str = "0 0.5 0.5 0.625 0.25";
pub const XML: &str = "<annotation><object><name>bar</name><bndbox><xmin>61</xmin><ymin>91</ymin><xmax>260</xmax>\
                   <ymax>150</ymax></bndbox></object></annotation>";
const BAR: [f32; 4] = [60.0, 90.0, 260.0, 150.0];

/// Each name is an image, or by its extension a file with `XML` or `YOLO`. `texts` are written as they are.
pub fn tree(names: &str, texts: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for name in names.split_whitespace() {
        match name.rsplit('.').next().unwrap() {
            "txt" => drop(write(folder.path(), name, YOLO)),
            "xml" => drop(write(folder.path(), name, XML)),
            _ => write_image(folder.path().join(name), &dpm3d::image::RgbImage::new(320, 240)).unwrap(),
        }
    }
    texts.iter().for_each(|(name, text)| drop(write(folder.path(), name, text)));
    folder
}

/// Each image's stem with its objects' classes, as `a:bar b:`, or else the error. Every image must exist.
pub fn read(folder: &TempDir, data: &str, split: &str) -> String {
    let describe = |image: &LabelledImage| {
        assert!(image.path.is_file(), "{:?}", image.path);
        let classes: Vec<&str> = image.objects.iter().map(|object| object.class.as_str()).collect();
        format!("{}:{}", image.path.file_stem().unwrap().display(), classes.join(","))
    };
    match Dataset::load(folder.path().join(data), split) {
        Ok(dataset) => dataset.images.iter().map(describe).collect::<Vec<_>>().join(" "),
        Err(error) => error.to_string(),
    }
}

pub fn objects(folder: &TempDir, data: &str) -> Vec<Object> {
    Dataset::load(folder.path().join(data), "").unwrap().objects().cloned().collect()
}

fn boxes(folder: &TempDir, data: &str) -> Vec<[f32; 4]> {
    objects(folder, data).iter().map(|object| <[f32; 4]>::from(object.bounding_box).map(f32::round)).collect()
}

fn warnings(folder: &TempDir, split: &str) -> String {
    Dataset::load(folder.path(), split).unwrap().warnings.concat()
}

#[track_caller]
pub fn assert_has(text: String, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
}

fn coco(file_name: &str, rest: &str) -> String {
    format!(
        r#"{{"images": [{{"id": 0, "file_name": "{file_name}", "width": null}}], "categories": [{{"id": 0, "name": "bar"}}],
            "annotations": [{{"image_id": 0, "category_id": 0, "bbox": [60, 90, 200, 60]{rest}}}]}}"#
    )
}

#[test]
fn the_yaml_file_that_is_named_gives_the_images_and_the_classes() {
    let folder = tree(
        "x/images/train/a.png x/labels/train/a.txt y/images/train/b.png y/labels/train/b.txt y/images/train/c.png",
        &[
            ("mugs.yaml", "path: x\ntrain: images/train\nnames: [mug]"),
            ("cats.yaml", "path: /content/datasets/y\ntrain: images/train\nval: images/val\nnames: {0: cat}"),
            ("both.yml", "train: [x/images/train, y/images/train/b.png]\nnames: [2.5]"),
            ("gone.yaml", "path: z\ntrain: images/train\nnames: [dog]"),
            ("other.yaml", "epochs: 3"),
        ],
    );
    assert_eq!(read(&folder, "mugs.yaml", "trainval"), "a:mug");
    assert_eq!(read(&folder, "cats.yaml", "trainval"), "b:cat c:");
    assert_eq!(read(&folder, "both.yml", "train"), "a:2.5 b:2.5");
    assert_has(read(&folder, "cats.yaml", "val"), &["not there", "images/val"]);
    assert_has(read(&folder, "gone.yaml", "train"), &["not there", "z/images/train"]);
    assert_has(read(&folder, "other.yaml", "train"), &["no \"names\""]);
    assert_has(read(&folder, "", "train"), &["names other classes"]);
}

#[test]
fn a_yaml_files_splits_may_be_lists_folders_above_it_or_all_the_same() {
    let lists = [
        ("train.txt", "./images/train.png\n"),
        ("v.txt", "C:\\sets\\images\\val.png"),
        ("test.txt", "images/test.png"),
    ];
    let folder =
        tree("images/train.png images/val.png images/test.png labels/train.txt labels/val.txt labels/test.txt", &lists);
    write(folder.path(), "data.yaml", "train: train.txt\nval: v.txt\ntest: test.txt\nnames: [bar]");
    for data in ["data.yaml", ""] {
        assert_eq!([read(&folder, data, "test"), read(&folder, data, "trainval")], ["test:bar", "train:bar val:bar"]);
    }
    write(folder.path(), "data.yaml", "train: images\nval: images\nnames: [bar]");
    assert_eq!(read(&folder, "data.yaml", "test"), "test:bar train:bar val:bar");

    // Roboflow's paths start a folder too high, and name splits that it did not export.
    let yaml = "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnames: ['bar']";
    let folder =
        tree("train/images/a.png train/labels/a.txt test/images/b.png test/labels/b.txt", &[("data.yaml", yaml)]);
    assert_eq!([read(&folder, "data.yaml", "trainval"), read(&folder, "", "test")], ["a:bar", "b:bar"]);
    assert_has(warnings(&folder, "trainval"), &["../valid/images"]);
    write(
        folder.path(),
        "data.yaml",
        format!("path: {}\ntrain: train\ntest: test\nnames: [bar]", folder.path().display()),
    );
    let (status, out, errors) = run(folder.path(), "labels . --split all");
    assert!(status == 0 && out.starts_with("2 images") && errors.is_empty(), "{out}{errors}");
}

#[test]
fn each_folder_has_its_own_class_names() {
    let names = [
        ("classes.txt", "top"),
        ("a/classes.txt", "mug\n\n"),
        ("b/data.yaml", "names: [cat]"),
        ("d/cfg/obj.names", "dog"),
    ];
    let folder = tree("a/1.png a/1.txt b/images/2.png b/labels/2.txt c/3.png c/3.txt d/obj/4.png d/obj/4.txt", &names);
    assert_eq!(read(&folder, "", ""), "1:mug 2:cat 3:top 4:dog");
    for (text, expected) in [("tin can 2\nmug", "a:tin can 2"), ("a.png 1,2,3,4,0", "a:0"), ("", "a:0")] {
        assert_eq!(read(&tree("a.png a.txt", &[("labels.txt", text)]), "", ""), expected);
    }
}

#[test]
fn label_files_without_an_image_are_named_and_no_image_becomes_background_for_them() {
    let folder = tree("images/a.png images/b.png images/c.png labels/a.txt labels/b.png.txt labels/C.txt", &[]);
    assert_has(read(&folder, "", ""), &["b.png.txt", "C.txt", "c.png"]);
    assert_has(read(&tree("images/b.png labels/1-b.txt", &[]), "", ""), &["1-b.txt"]);
    let folder =
        tree("a.png a.xml deleted.xml predictions/a.txt", &[("README.txt", "My photos"), ("notes.json", "{}")]);
    let (status, _, errors) = run(folder.path(), "labels .");
    assert!(status == 0 && errors.lines().count() == 1 && errors.ends_with("by name: ./deleted.xml\n"), "{errors}");
    let many: String = (0..13).map(|number| format!("{number}.xml ")).collect();
    assert_has(warnings(&tree(&format!("a.png a.xml {many}"), &[]), ""), &["6.xml and 3 more"]);
}

#[test]
fn labels_are_found_in_folders_of_any_name() {
    for names in [
        "images/a.png annots/a.xml images/unseen.png",
        "a.png Annotations/a.xml",
        "train_images/a.png train_labels/a.xml test_images/a.png test_labels/a.xml",
        "Bilder/a.png Marken/a.xml",
        "images/val/a.png labels/valid/a.xml images/test/a.png labels/test/a.xml",
    ] {
        assert_eq!(read(&tree(names, &[]), "", "trainval"), "a:bar", "{names}");
    }
    assert_eq!(read(&tree("images/val/a.png images/val/b.png labels/valid/a.txt", &[]), "", "val"), "a:0 b:");
    assert_has(read(&tree("one/a.png two/a.png marks/a.xml", &[]), "", ""), &["no single image", "a.xml"]);
}

#[test]
fn folders_and_lists_are_splits_only_where_they_split() {
    let pairs = |stems: &str| stems.split(' ').map(|stem| format!("{stem}.png {stem}.xml ")).collect::<String>();
    assert_eq!(read(&tree(&pairs("bus/a car/b train/c"), &[]), "", "trainval"), "a:bar b:bar c:bar");
    let folder = tree(&pairs("train2017/a val/b valid/c Test/train/d extra/e"), &[]);
    let splits =
        ["train", "val", "valid", "trainval", "test", "all"].map(|split| read(&folder, "", split).replace(":bar", ""));
    assert_eq!(splits, ["a", "b", "c", "a b c", "d", "d e a b c"]);
    assert_has(warnings(&folder, "test"), &["in no split", "e.png"]);
    assert_has(read(&tree(&pairs("train/a"), &[]), "", "test"), &["there are: train, trainval"]);

    let folder = tree(&pairs("obj/a obj/b obj/c.1"), &[("train.txt", "data/obj/a.png\ndata/obj/gone.png")]);
    assert_eq!(read(&folder, "", "test"), "a:bar b:bar c.1:bar");
    write(folder.path(), "ImageSets/Main/test.txt", "c.1\r\n");
    assert_eq!([read(&folder, "", "test"), read(&folder, "", "trainval")], ["c.1:bar", "a:bar"]);
    assert_has(warnings(&folder, "train"), &["gone.png", "in no split", "b.png"]);
}

#[test]
fn a_voc_folder_joins_its_lists_and_needs_none() {
    let folder = tree(
        "JPEGImages/a.jpg JPEGImages/b.jpg Annotations/a.xml Annotations/b.xml",
        &[("ImageSets/Main/default.txt", "b")],
    );
    assert_eq!([read(&folder, "", "trainval"), read(&folder, "", "all")], ["b:bar", "a:bar b:bar"]);
    for (name, list) in [("Train", "a"), ("Validation", "a\nb"), ("bar_val", "b -1")] {
        write(folder.path(), &format!("ImageSets/Main/{name}.txt"), list);
    }
    assert_eq!([read(&folder, "", "trainval"), read(&folder, "", "bar_val")], ["a:bar b:bar", "b:bar"]);
    assert!(read(&folder, "", "test").ends_with("there are: default, Train, Validation, trainval"));
}

#[test]
fn kittis_lists_split_its_training_folder() {
    let line = "Car 0 0 1 60 90 260 150 1.5 1.6 3.9 1 2 20 0.1";
    let texts =
        [("training/label_2/0.txt", line), ("training/label_2/1.txt", line), ("testing/calib/0.txt", "P0: 1 2 3")];
    let folder =
        tree("training/image_2/0.png training/image_3/0.png training/image_2/1.png testing/image_2/0.png", &texts);
    assert_eq!(read(&folder, "", "test"), "0:Car 1:Car");
    for (name, list) in [("train", "0"), ("val", "1"), ("test", "0")] {
        write(folder.path(), &format!("ImageSets/{name}.txt"), list);
    }
    assert_eq!([read(&folder, "", "train"), read(&folder, "", "val")], ["0:Car", "1:Car"]);
    assert_has(read(&folder, "", "test"), &["has no labelled images"]);
}

#[test]
fn a_2d_tools_kitti_fillers_are_no_angle_and_no_share() {
    let line = "bar 1.0 0 -1 60.0 90.0 260.0 150.0 -1 -1 -1 -1 -1 -1 -1 1.0";
    let object = objects(&tree("image_2/a.png", &[("label_2/a.txt", line)]), "").remove(0);
    assert!(object.azimuth.is_none() && object.truncated && !object.difficult, "{object:?}");
}

#[test]
fn accents_in_names_match_in_either_form() {
    let (one, two) = ("v\u{e9}lo", "ve\u{301}lo");
    let table =
        format!("image,class,x1,y1,x2,y2\n{one}/{two}.png,{one},60,90,260,150\n{two}/{one}.png,{two},1,1,99,99");
    let texts = [("t.csv", table.as_str()), ("c.json", &coco(&format!("{one}/{one}.png"), ""))];
    let folder = tree(&format!("{two}/{two}.png {two}/{one}.xml"), &texts);
    let found = ["", "c.json", "t.csv"].map(|data| read(&folder, data, ""));
    assert_eq!(found, [format!("{two}:bar"), format!("{two}:bar"), format!("{two}:{one},{one}")]);
    assert_has(run(folder.path(), &format!("labels t.csv --class {two}")).1, &["      2  "]);
}

#[test]
fn words_are_one_class_in_any_case_and_single_letters_are_not() {
    for (a, b, is_same) in [
        ("Car", "car", true),
        ("TV 4", "tv 4", true),
        ("\u{c4}st", "a\u{308}ST", true),
        ("K", "k", false),
        ("pin_A", "PIN_a", false),
    ] {
        assert_eq!(same_class(a, b), is_same, "{a} and {b}");
    }
    let classes = ["car\0", "Car", "\u{200b}car", "K", "k", "C", "C++", "M2.5", "M25", "tin can", "tin_can"];
    let dataset =
        Dataset::new(vec![LabelledImage::new("a", classes.map(|class| Object::new(class, BAR.into())).into())]);
    assert_eq!(dataset.classes(), ["C", "C++", "K", "M2.5", "M25", "car", "k", "tin can", "tin_can"]);
    let refused: Vec<&str> = classes.into_iter().filter(|class| dataset.require_class(class).is_err()).collect();
    assert_eq!(refused, ["tin can", "tin_can"]);
    assert_eq!(dpm3d::eval::evaluate(&dataset, "CAR", &[vec![]]).unwrap().objects, 3);
}

#[test]
fn key_points_follow_a_box() {
    let folder =
        tree("a.png", &[("a.txt", &format!("{YOLO} .6 .6 .8 .8")), ("data.yaml", "kpt_shape: [2, 2]\nnames: [bar]")]);
    assert_eq!([boxes(&folder, ""), boxes(&folder, "data.yaml")], [[BAR]; 2]);
    assert_eq!(boxes(&tree("a.png", &[("a.txt", &format!("{YOLO} .6 .6 2 0 0 0\n{YOLO} .6 .6 1"))]), ""), [BAR; 2]);
    assert_has(read(&tree("a.png", &[("a.txt", &format!("{YOLO} .6 .6 .7"))]), "", ""), &["kpt_shape"]);
}

#[test]
fn a_rotated_box_becomes_the_upright_one_around_it() {
    let attribute =
        "<attributes><attribute><name>rotation</name><value>270.0</value></attribute></attributes></object>";
    let rotated = "<annotation><object><name>bar</name><robndbox><cx>160</cx><cy>120</cy><w>200</w><h>60</h>\
                   <angle>1.570796</angle></robndbox></object></annotation>";
    let json = coco("a.png", r#", "attributes": {"occluded": false, "rotation": 90.0}"#);
    let folder =
        tree("a.png b.png", &[("c.json", &json), ("a.xml", &XML.replace("</object>", attribute)), ("b.xml", rotated)]);
    assert_eq!([boxes(&folder, "c.json"), boxes(&folder, "")].concat(), [[130.0, 20.0, 190.0, 220.0]; 3]);
    assert_eq!(
        boxes(&tree("a.png", &[("c.json", &coco("a.png", r#", "attributes": {"rotation": 30}"#))]), ""),
        [[58.0, 44.0, 262.0, 196.0]]
    );
}

#[test]
fn coco_and_csv_files_find_their_images_and_are_found_in_their_folder() {
    for name in [
        "images\\\\a 1.png",
        "/data/upload/3/a 1.png",
        "../../label-studio/media/a%201.png",
        "/data/local-files/?d=x/a 1.png",
    ] {
        let folder = tree("", &[("result.json", &coco(name, "")), ("images/a 1.png", "")]);
        assert_eq!([read(&folder, "result.json", ""), read(&folder, "", "")], ["a 1:bar"; 2], "{name}");
    }
    let texts =
        [("train/_annotations.coco.json", &*coco("a.png", "")), ("valid/_annotations.coco.json", &coco("b.png", ""))];
    let folder = tree("train/a.png valid/b.png", &texts);
    assert_eq!([read(&folder, "", "trainval"), read(&folder, "", "val")], ["a:bar b:bar", "b:bar"]);
    write(folder.path(), "valid/copy.json", texts[1].1);
    assert_has(read(&folder, "", "val"), &["copy.json label the same images"]);

    let table = "filename,width,height,class,xmin,ymin,xmax,ymax\na.png,320,240,bar,60,90,260,150";
    let folder = tree("images/train/a.png", &[("data/train_labels.csv", table)]);
    assert_eq!([read(&folder, "data/train_labels.csv", ""), read(&folder, "", "train")], ["a:bar"; 2]);
    let image = Dataset::load(folder.path(), "train").unwrap().images.remove(0);
    assert_eq!((image.size, image.objects[0].bounding_box), (Some([320, 240]), BAR.into()));
}

#[test]
fn labelme_shapes_become_boxes() {
    let json = r#"{"imagePath": "stale.jpg", "imageData": "AAAA", "imageWidth": 320, "imageHeight": 240, "shapes": [
        {"label": "bar", "points": [[260, 150], [60, 90]], "shape_type": "rectangle", "group_id": null, "flags": {}},
        {"label": "bar", "points": [[60, 90], [99, 99], [70, 120]], "group_id": 1, "flags": {"difficult": true}},
        {"label": "tip", "points": [[5, 5]], "shape_type": "point", "group_id": 1},
        {"label": "bar", "points": [[200, 95], [260, 150], [210, 140]], "shape_type": "polygon", "group_id": 1},
        {"label": "disc", "points": [[50, 60], [80, 100]], "shape_type": "circle", "flags": {"truncated": true}}]}"#;
    let folder = tree("a.png b.png unseen.png", &[("a.json", json), ("b.json", r#"{"shapes": []}"#)]);
    assert_eq!(read(&folder, "", ""), "a:bar,bar,disc b:");
    assert_eq!(boxes(&folder, ""), [BAR, BAR, [0.0, 10.0, 100.0, 110.0]]);
    let flags: Vec<_> = objects(&folder, "").iter().map(|object| [object.difficult, object.truncated]).collect();
    assert_eq!(flags, [[false, false], [true, false], [false, true]]);
    assert_eq!(Dataset::load(folder.path(), "").unwrap().images[0].size, Some([320, 240]));
}

#[test]
fn a_layout_that_is_not_read_is_described() {
    for (name, text, data, found) in [
        ("annotations.xml", "<annotations><image/></annotations>", "", "1 .png, 1 .xml"),
        ("tasks.json", r#"[{"id": 1, "annotations": [], "data": {}}]"#, "", "fields annotations, data, id"),
        ("via.json", r#"{"_via_img_metadata": {}}"#, "via.json", "fields _via_img_metadata"),
        ("a.json", r#"{"objects": []}"#, "", "not LabelMe JSON"),
        ("t.csv", "ImageID,LabelName,XMin", "t.csv", "has ImageID, LabelName, XMin"),
        ("a.tfrecord", "", "", "1 .tfrecord"),
    ] {
        assert_has(read(&tree("a.png", &[(name, text)]), data, ""), &[found, "export the labels as COCO JSON"]);
    }
    let shares = tree("a.png", &[("labels.csv", "image,class,x1,y1,x2,y2\na.png,bar,0.1,0.2,0.5,1")]);
    assert_has(read(&shares, "", ""), &["give them in pixels"]);
}

#[test]
fn each_pascal3d_class_takes_its_viewpoints_from_its_own_folder() {
    let folder = tree(
        "Images/bus_pascal/p.jpg Images/car_pascal/p.jpg Images/car_imagenet/n.jpg PASCAL/VOCdevkit/V/JPEGImages/p.jpg PASCAL/VOCdevkit/V/Annotations/p.xml",
        &[],
    );
    let numbers = |values: &[f64]| mat_array(6, "", values.len() as u32, &mat_element(9, bytemuck::cast_slice(values)));
    let record = |name: &Path, class: &str, azimuth: f64| {
        let viewpoint = mat_struct("", &[("azimuth_coarse", numbers(&[azimuth]))]);
        let text = mat_array(4, "", 3, &mat_element(16, class.as_bytes()));
        let object = mat_struct(
            "",
            &[("class", text), ("bbox", numbers(&[61.0, 91.0, 260.0, 150.0])), ("viewpoint", viewpoint)],
        );
        write(folder.path(), name.to_str().unwrap(), mat_file(&mat_struct("record", &[("objects", object)])));
    };
    for (name, class, azimuth) in
        [("bus_pascal/p", "bus", 10.0), ("car_pascal/p", "car", 20.0), ("car_imagenet/n", "car", 30.0)]
    {
        record(&Path::new("Annotations").join(name).with_extension("mat"), class, azimuth);
    }
    let found: Vec<_> =
        objects(&folder, "").iter().map(|object| (object.azimuth.unwrap(), object.bounding_box)).collect();
    assert_eq!(found, [10.0, 20.0, 30.0].map(|azimuth| (azimuth, BoundingBox::from(BAR))));
    write(folder.path(), "Image_sets/car_imagenet_train.txt", "n");
    write(folder.path(), "PASCAL/VOCdevkit/V/ImageSets/Main/val.txt", "p\nother");
    assert_eq!([read(&folder, "", "train"), read(&folder, "", "val")], ["n:car", "p:bus,car"]);
}

#[test]
fn labels_in_a_second_place_are_not_lost_and_leftovers_are_not_taken_for_labels() {
    let folder = tree("a.png new.png new.xml", &[("all.json", &coco("a.png", ""))]);
    assert_has(read(&folder, "", ""), &["all.json labels", "a.png"]);
    let found = "image,class,x1,y1,x2,y2,score\na.png,bar,1,2,50,60,0.5";
    assert_eq!(read(&tree("a.png new.png new.xml", &[("found.csv", found)]), "", ""), "new:bar");

    let names = "images/a.png images/b.png images/a.labels.png labels/a.txt labels_old/b.txt runs/detect/p/c.png runs/detect/p/c.txt";
    let folder = tree(names, &[("data.yaml", "names: [cat, dog]"), ("labels/classes.txt", "Cat")]);
    assert_eq!(read(&folder, "", ""), "a:Cat b:");
    assert_has(read(&folder, "images", ""), &["name the folder above"]);
    for (names, message) in [("dog\ncat", "data.yaml names other classes"), ("cat\n\ndog", "line 2 is empty")] {
        write(folder.path(), "labels/classes.txt", names);
        assert_has(read(&folder, "", ""), &[message]);
    }
}

#[test]
fn a_name_is_not_resolved_to_another_data_sets_file() {
    let names = "train/images/old.png train/labels/old.txt d/train/images/a.png d/train/labels/a.txt";
    let folder = tree(names, &[("d/data.yaml", "train: ../train/images\nnames: [bar]")]);
    assert_eq!(["d", "d/data.yaml", "d/train"].map(|data| read(&folder, data, "train")), ["a:bar"; 3]);

    let table = "image,class,x1,y1,x2,y2\n/x/one/1.png\n/x/two/1.png\n/x/two/2.png\n/x/two/%C3%A9.png";
    let folder = tree("images/1.png images/2.png images/\u{e9}.png", &[("labels.csv", table)]);
    let images = Dataset::load(folder.path(), "").unwrap().images;
    assert_eq!(images.iter().map(|image| image.path.is_file()).collect::<Vec<_>>(), [false, false, true, true]);
}

#[test]
fn the_exports_of_vott_makesense_and_cvat_are_read() {
    let lists = [("ImageSets/Main/bar_train.txt", "a.png 1"), ("ImageSets/Main/bar_val.txt", "b.png -1")];
    let folder = tree("JPEGImages/a.png JPEGImages/b.png Annotations/a.xml Annotations/b.xml", &lists);
    assert_eq!([read(&folder, "", "val"), read(&folder, "", "trainval")], ["b:bar", "a:bar b:bar"]);
    let table = "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name\nbar,60,90,200,60,a.png";
    assert_eq!(boxes(&tree("a.png", &[("export.csv", table)]), ""), [BAR]);
    let line = "traffic light 0 0 -1 60 90 260 150 -1 -1 -1 -1 -1 -1 -1 1";
    assert_eq!(read(&tree("image_2/a.png", &[("label_2/a.txt", line)]), "", ""), "a:traffic light");
    let folder =
        tree("set/a.png set/a.xml set/b.png set/b.xml", &[("set/train.txt", "a.png"), ("set/test.txt", "b.png")]);
    assert_eq!(read(&folder, "", "trainval"), "a:bar");
}
