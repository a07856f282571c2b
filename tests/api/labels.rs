use std::fs;

use dpm3d::BoundingBox;
use dpm3d::data::{Dataset, Object, write_image};

use crate::cli::run;
use crate::support::mat::{mat_array, mat_element, mat_file, mat_struct};
use crate::support::{random_image, write};

fn car() -> Object {
    Object::new("car", BoundingBox::new(10.5, 20.0, 110.0, 80.0))
}

#[test]
fn the_four_kinds_of_data_give_the_same_object() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let xml = "\u{feff}<annotation><filename>stale.jpg</filename><object><bndbox><ymax>80</ymax><xmin> 11.5 </xmin>\
               <ymin>21</ymin><xmax>110</xmax></bndbox><name>car</name></object></annotation>";
    let coco = r#"{"images": [{"id": 70, "file_name": "a.1.JPG"}], "categories": [{"id": 3, "name": "car"}],
                   "annotations": [{"image_id": 70, "category_id": 3, "bbox": [10.5, 20, 99.5, 60]}]}"#;
    for name in ["voc/JPEGImages/a.1.JPG", "beside/a.1.JPG", "beside/unlabelled.jpg", "coco/val/a.1.JPG", "csv/a.1.JPG"]
    {
        write(folder, name, "");
    }
    write(folder, "voc/Annotations/a.1.xml", xml);
    write(folder, "voc/ImageSets/Main/test.txt", "a.1\r\n\r\n");
    write(folder, "beside/a.1.xml", xml);
    write(folder, "coco/annotations/instances_val.json", coco);
    write(folder, "csv/labels.csv", "image,class,x1,y1,x2,y2\na.1.JPG,car,10.5,20,110,80\n");
    for data in ["voc", "beside", "coco/annotations/instances_val.json", "csv/labels.csv", "csv"] {
        let dataset = Dataset::load(folder.join(data), "test").unwrap();
        assert!(dataset.images.len() == 1 && dataset.images[0].path.is_file(), "{data}: {dataset:?}");
        assert_eq!(dataset.images[0].objects, [car()], "{data}");
        assert!(dataset.require_class("cat").unwrap_err().to_string().ends_with("it has: car"));
    }
    assert!(Dataset::load(folder.join("voc"), "val").unwrap_err().to_string().ends_with("there are: test"));
}

#[test]
fn csv_is_read_as_spreadsheets_save_it() {
    let folder = tempfile::tempdir().unwrap();
    let mut expected = car();
    expected.azimuth = Some(330.0);
    let plain = "image,class,x1,y1,x2,y2,azimuth\na.jpg,car,10.5,20,110,80,330\nb.jpg\n";
    let spellings = [
        plain.as_bytes().to_vec(),
        "\u{feff}Image;Class;X1;Y1;X2;Y2;Azimuth\r\na.jpg;car;10,5;20;110;80;-30\r\n;;;;;;\r\nb.jpg;;;;;;\r\n".into(),
        "My labels\n\nclass\tazimuth\timage\tx2\ty2\tx1\ty1\tnote\n car \t330\ta.jpg\t10.5\t20\t110\t80\tok\n\t\tb.jpg\n".into(),
        format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for spelling in spellings {
        let images = Dataset::load(write(folder.path(), "labels.csv", spelling), "").unwrap().images;
        assert_eq!(
            images.iter().map(|image| image.objects.clone()).collect::<Vec<_>>(),
            [vec![expected.clone()], vec![]]
        );
    }
    for (row, message) in [
        ("a.jpg,car,1,2,x,4", "line 2: x2 is \"x\", not a number"),
        ("a.jpg,car,1,2,3", "line 2: y2 is empty"),
        ("a.jpg,car,1,5,2,3,4", "line 2: the row has more cells than the header"),
        ("a.jpg,car,1,2,\"1,234\",4", "may be thousands or decimals"),
    ] {
        let path = write(folder.path(), "labels.csv", format!("image,class,x1,y1,x2,y2\n{row}\n"));
        let error = Dataset::load(path, "").unwrap_err().to_string();
        assert!(error.contains("labels.csv") && error.contains(message), "{error}");
    }
}

#[test]
fn a_class_in_two_spellings_is_refused() {
    let objects = vec![car(), Object::new("Car.", BoundingBox::default())];
    let error = Dataset::new(vec![dpm3d::data::LabelledImage::new("a.jpg", objects)]).require_class("car").unwrap_err();
    assert_eq!(error.to_string(), "the labels have both \"car\" and \"Car.\"; spell the class one way");
}

#[test]
fn yolo_labels_are_read_in_their_usual_layouts() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for name in
        ["a/images/train/1.png", "a/images/train/empty.png", "a/images/val/2.png", "b/train/images/1.png", "c/1.png"]
    {
        write_image(folder.join(name), &random_image(1, 256, 128)).unwrap();
    }
    let (line, outline) = ("1 0.25 0.5 0.25 0.5\r\n", "1.0 0.125 0.25 0.375 0.5 0.2 0.75\n\n");
    for (name, content) in [
        ("a/data.yaml", "path: /elsewhere\nnames:\n  0: bus\n  1: car\n"),
        ("a/labels/train/1.txt", line),
        ("a/labels/val/2.txt", "0 0.5 0.5 0.1 0.1"),
        ("b/data.yaml", "nc: 2\nnames: ['bus', 'car']"),
        ("b/train/labels/1.txt", outline),
        ("c/classes.txt", "bus\r\ncar\r\n"),
        ("c/1.txt", line),
    ] {
        write(folder, name, content);
    }
    for (data, images) in [("a", 2), ("a/data.yaml", 2), ("b", 1), ("c", 1)] {
        let dataset = Dataset::load(folder.join(data), "train").unwrap();
        assert_eq!(dataset.images.len(), images, "{data}");
        assert_eq!(dataset.images[0].objects, [Object::new("car", BoundingBox::new(32.0, 32.0, 96.0, 96.0))], "{data}");
    }
    assert_eq!(Dataset::load(folder.join("a"), "trainval").unwrap().classes(), ["bus", "car"]);
    assert!(
        Dataset::load(folder.join("a"), "test").unwrap_err().to_string().ends_with("there are: train, val, trainval")
    );
    for (line, message) in
        [("1 64 64 64 64", "from 0 to 1"), ("2 .5 .5 .1 .1", "class 2 is not"), ("1 .5 .5", "a box or")]
    {
        write(folder, "c/1.txt", line);
        let error = Dataset::load(folder.join("c"), "").unwrap_err().to_string();
        assert!(error.contains("1.txt: line 1") && error.contains(message), "{error}");
    }
}

#[test]
fn kittis_alpha_becomes_the_azimuth() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "training/image_2/0.png", "");
    let line = |alpha: &str| format!("Car 0.00 0 {alpha} 10.5 20 110 80 1.5 1.6 3.9 1 2 20 0.1\n");
    let unlabelled = "DontCare -1 -1 -10 5 6 7 8 -1 -1 -1 -1000 -1000 -1000 -10\n";
    let flat = "Car 0.0 0 0.0 10.5 20 110 80 0.0 0.0 0.0 0.0 0.0 0.0 0.0";
    write(
        folder.path(),
        "training/label_2/0.txt",
        [&line("0"), &line("1.5708"), &line("-1.5708"), unlabelled, flat].concat(),
    );
    let objects = Dataset::load(folder.path(), "trainval").unwrap().images.remove(0).objects;
    let azimuths: Vec<_> = objects.iter().map(|object| object.azimuth.map(f32::round)).collect();
    assert_eq!(azimuths, [Some(270.0), Some(0.0), Some(180.0), None, None]);
    assert!(objects[0].bounding_box == car().bounding_box && objects[4].difficult && objects[4].class == "Car");
}

#[test]
fn pascal3d_gives_fine_angles_or_else_coarse_ones() {
    let folder = tempfile::tempdir().unwrap();
    let numbers = |values: &[f64]| mat_array(6, "", values.len() as u32, &mat_element(9, bytemuck::cast_slice(values)));
    for (name, distance) in [("car_pascal/a", 5.0), ("bus_pascal/a", 5.0), ("car_pascal/b", 0.0)] {
        let angles = [("azimuth", -30.0), ("elevation", 8.0), ("azimuth_coarse", 315.0), ("distance", distance)];
        let object = [
            ("class", mat_array(4, "", 3, &mat_element(16, b"car"))),
            ("bbox", numbers(&[11.5, 21.0, 110.0, 80.0])),
            ("difficult", numbers(&[0.0])),
            ("truncated", numbers(&[1.0])),
            ("viewpoint", mat_struct("", &angles.map(|(name, value)| (name, numbers(&[value]))))),
        ];
        let record = mat_struct("record", &[("objects", mat_struct("", &object))]);
        write(folder.path(), &format!("Annotations/{name}.mat"), mat_file(&record));
        write(folder.path(), &format!("Images/{name}.jpg"), "");
    }
    let objects: Vec<Object> =
        Dataset::load(folder.path(), "").unwrap().images.into_iter().flat_map(|image| image.objects).collect();
    assert_eq!(
        objects.iter().map(|o| (o.azimuth, o.elevation)).collect::<Vec<_>>(),
        [(Some(330.0), Some(8.0)), (Some(315.0), None)]
    );
    assert!(objects[0].class == "car" && objects[0].bounding_box == car().bounding_box);
    assert!(objects[0].truncated && !objects[0].difficult);
}

#[test]
fn saved_labels_read_back_and_hold_no_formulas() {
    let folder = tempfile::tempdir().unwrap();
    let mut object = Object::new("=cmd(\"a\", 1)", car().bounding_box);
    (object.azimuth, object.truncated) = (Some(12.5), true);
    let image = |name: &str, objects| dpm3d::data::LabelledImage::new(folder.path().join(name), objects);
    let dataset = Dataset::new(vec![image("-a.jpg", vec![object]), image("sub/'@b.jpg", vec![])]);
    dataset.save_csv(folder.path().join("labels.csv")).unwrap();
    assert!(fs::read_to_string(folder.path().join("labels.csv")).unwrap().contains("\n'-a.jpg,\"'=cmd"));
    assert_eq!(Dataset::load(folder.path(), "").unwrap(), dataset);
}

#[test]
fn voc_xml_is_read_as_tools_write_it() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "a.jpg", "");
    let load = |xml: &str| Dataset::load(write(folder.path(), "a.xml", xml).parent().unwrap(), "");
    let corners = "<bndbox><xmin>11.5</xmin><ymin>21</ymin><xmax>110</xmax><ymax>80</ymax></bndbox>";
    let swapped = "<bndbox><xmin>110.0</xmin><ymin>8e1</ymin><xmax>11.5</xmax><ymax>21</ymax></bndbox>";
    let part =
        "<part><name>wheel</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>5</xmax><ymax>5</ymax></bndbox></part>";
    for xml in [
        format!(
            "\n<?xml version='1.0'?><!DOCTYPE annotation><annotation verified='yes'><object><name>car</name>{corners}</object></annotation>"
        ),
        format!(
            "<annotation><path>C:\\R&D\\b.jpg</path><object>{part}<name><![CDATA[car]]></name>{swapped}</object></annotation>"
        ),
        format!(
            "<Annotation xmlns='a'><size><width>0</width><height/></size><Object><!-- x --><Name>\n c&#97;r\n</Name><difficult/>{corners}</Object></Annotation>"
        ),
    ] {
        let image = load(&xml).unwrap().images.remove(0);
        assert!(image.objects == [car()] && image.size.is_none(), "{xml}");
    }
    assert!(load("<annotation><filename>a.jpg</filename></annotation>").unwrap().images[0].objects.is_empty());
    for (xml, message) in [
        (
            "<annotation>\r\n\r\n<object><name>car</name></object></annotation>",
            "a.xml: line 3: the object has no <bndbox>",
        ),
        ("<annotation>\n<object><name>car</name>", "cut off within <object>"),
        ("<annotation>\n<object></annotation>", "line 2"),
        ("<annotation/><annotation/>", "more than one root"),
        ("<annotations><image/></annotations>", "not a VOC label file"),
    ] {
        let error = load(xml).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn coco_crowds_are_difficult_and_a_list_without_annotations_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let load = |rest: &str| {
        let json = format!(
            r#"{{"images": [{{"id": "x", "file_name": "a.jpg"}}], "categories": [{{"id": 90, "name": "car"}}]{rest}}}"#
        );
        Dataset::load(write(folder.path(), "a.json", json), "")
    };
    let annotated = |fields: &str| {
        load(&format!(
            r#", "annotations": [{{"image_id": "x", "category_id": 90, "bbox": [10.5, 20, 99.5, 60], {fields}}}]"#
        ))
    };
    for (flag, is_crowd) in [("1", true), ("true", true), ("\"1\"", true), ("0", false), ("null", false)] {
        let object =
            annotated(&format!(r#""iscrowd": {flag}, "azimuth": -90"#)).unwrap().images.remove(0).objects.remove(0);
        assert!(
            object.bounding_box == car().bounding_box && object.difficult == is_crowd && object.azimuth == Some(270.0)
        );
    }
    assert!(annotated(r#""elevation": 100"#).unwrap_err().to_string().contains("annotation 1: elevation is 100"));
    assert!(load("").unwrap_err().to_string().contains("no \"annotations\""));
}

#[test]
fn line_ends_and_the_spelling_of_accents_change_nothing() {
    let folder = tempfile::tempdir().unwrap();
    write_image(folder.path().join("a.png"), &random_image(1, 20, 20)).unwrap();
    for end in ["\n", "\r\n", "\r"] {
        write(folder.path(), "classes.txt", ["v\u{e9}lo", "ve\u{301}lo"].join(end));
        write(folder.path(), "a.txt", ["0 .5 .5 .1 .1", "1 .5 .5 .1 .1", "1 .5 .5 .1 .1"].join(end));
        let dataset = Dataset::load(folder.path(), "").unwrap();
        assert!(dataset.images[0].objects.len() == 3 && dataset.classes() == ["v\u{e9}lo"], "{dataset:?}");
        let table = write(folder.path(), "t.csv", ["image,class,x1,y1,x2,y2", "a.png", "a.png,car"].join(end));
        assert!(Dataset::load(table, "").unwrap_err().to_string().contains("line 3: x1 is empty"));
    }
}

#[test]
fn azimuths_in_radians_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let rows: String = (-6..=6).map(|step| format!("a.jpg,car,1,2,3,4,{}\n", step as f32 / 2.0)).collect();
    let path = write(folder.path(), "labels.csv", format!("image,class,x1,y1,x2,y2,azimuth\n{rows}"));
    assert!(Dataset::load(path, "").unwrap_err().to_string().contains("radians"));
}

#[test]
fn the_labels_command_names_what_training_would_skip() {
    let folder = tempfile::tempdir().unwrap();
    write_image(folder.path().join("a.png"), &random_image(1, 120, 90)).unwrap();
    write(folder.path(), "t.csv", "image,class,x1,y1,x2,y2\na.png,car,-5,5,125,80\na.png,car,200,5,300,80\n");
    let (status, _, errors) = run(folder.path(), "labels t.csv");
    assert!(
        status == 0 && errors.lines().count() == 1 && errors.contains("t.csv: line 3: a.png: the box [200.0"),
        "{errors}"
    );
    write(folder.path(), "a.xml", "<annotation><size><width>90</width><height>120</height></size></annotation>");
    let (status, _, errors) = run(folder.path(), "labels .");
    assert!(status == 1 && errors.contains("its labels are for 90x120 pixels"), "{errors}");
}
