use std::fs;
use std::path::Path;

use dpm3d::BoundingBox;
use dpm3d::data::{Dataset, Object, image_size, images_in, read_image, write_image};
use dpm3d::image::codecs::png::PngEncoder;
use dpm3d::image::metadata::Orientation;
use dpm3d::image::{DynamicImage, ImageEncoder, Rgb, Rgba, RgbaImage};

use crate::support::random_image;

fn write(folder: &Path, name: &str, content: impl AsRef<[u8]>) -> std::path::PathBuf {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content).unwrap();
    path
}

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
        assert!(dataset.require_class("Car").unwrap_err().to_string().ends_with("it has: car"));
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
fn cut_off_images_are_errors_that_name_the_file() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["a.jpg", "a.png", "a.bmp", "a.webp", "a.tif"] {
        let path = folder.path().join(name);
        write_image(&path, &random_image(1, 64, 48)).unwrap();
        assert_eq!(read_image(&path).unwrap().dimensions(), (64, 48));
        let bytes = fs::read(&path).unwrap();
        for length in [0, 20, bytes.len() / 2] {
            fs::write(&path, &bytes[..length]).unwrap();
            let error = read_image(&path).unwrap_err().to_string();
            assert!(error.contains(name) && !error.contains('\n'), "{error}");
        }
    }
}

#[test]
fn transparency_is_white_and_huge_images_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.png");
    RgbaImage::from_fn(2, 1, |x, _| Rgba([10, 20, 30, 255 * x as u8])).save(&path).unwrap();
    assert_eq!(read_image(&path).unwrap().pixels().copied().collect::<Vec<_>>(), [Rgb([255; 3]), Rgb([10, 20, 30])]);
    let error = read_image(write(folder.path(), "huge.ppm", "P6 60000 60000 255 ")).unwrap_err().to_string();
    assert!(error.contains("too many pixels"), "{error}");
}

#[test]
fn folders_are_listed_in_order_without_clutter() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["b.PNG", "a é.jpg", "sub/c.jpeg", "Thumbs.db", "._a.jpg", ".cache/d.jpg"] {
        write(folder.path(), name, "");
    }
    assert_eq!(
        images_in(folder.path()).unwrap(),
        ["a é.jpg", "b.PNG", "sub/c.jpeg"].map(|name| folder.path().join(name))
    );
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

/// A MAT array of some class, with the elements that follow its header.
fn mat_array(class: u32, name: &str, length: u32, content: &[u8]) -> Vec<u8> {
    let header = [mat_element(6, bytemuck::bytes_of(&[class, 0])), mat_element(5, bytemuck::bytes_of(&[1, length]))];
    mat_element(14, &[&header.concat(), &mat_element(1, name.as_bytes()), content].concat())
}

fn mat_element(kind: u32, body: &[u8]) -> Vec<u8> {
    [bytemuck::bytes_of(&[kind, body.len() as u32]), body, &vec![0; body.len().next_multiple_of(8) - body.len()]]
        .concat()
}

fn mat_struct(name: &str, fields: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let names: String = fields.iter().map(|(name, _)| format!("{name:\0<32}")).collect();
    let header = [mat_element(5, &32u32.to_le_bytes()), mat_element(1, names.as_bytes())];
    mat_array(
        2,
        name,
        1,
        &header.into_iter().chain(fields.iter().map(|field| field.1.clone())).collect::<Vec<_>>().concat(),
    )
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
            ("viewpoint", mat_struct("", &angles.map(|(name, value)| (name, numbers(&[value]))))),
        ];
        let record = mat_struct("record", &[("objects", mat_struct("", &object))]);
        write(
            folder.path(),
            &format!("Annotations/{name}.mat"),
            [format!("{:124}\0\x01IM", "MATLAB").into_bytes(), record].concat(),
        );
        write(folder.path(), &format!("Images/{name}.jpg"), "");
    }
    let objects: Vec<Object> =
        Dataset::load(folder.path(), "").unwrap().images.into_iter().flat_map(|image| image.objects).collect();
    assert_eq!(
        objects.iter().map(|o| (o.azimuth, o.elevation)).collect::<Vec<_>>(),
        [(Some(330.0), Some(8.0)), (Some(315.0), None)]
    );
    assert!(objects[0].class == "car" && objects[0].bounding_box == car().bounding_box);
}

#[test]
fn every_exif_orientation_gives_the_upright_image() {
    let (folder, upright) = (tempfile::tempdir().unwrap(), random_image(1, 30, 20));
    for (code, inverse) in (1..=8u8).zip([1, 2, 3, 4, 5, 8, 7, 6]) {
        let (mut stored, mut bytes) = (DynamicImage::from(upright.clone()), Vec::new());
        stored.apply_orientation(Orientation::from_exif(inverse).unwrap());
        let mut encoder = PngEncoder::new(&mut bytes);
        encoder
            .set_exif_metadata(
                [b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0", &[code, 0, 0, 0, 0, 0, 0, 0][..]].concat(),
            )
            .unwrap();
        stored.write_with_encoder(encoder).unwrap();
        let path = write(folder.path(), "wrong extension.JPG", bytes);
        assert!(read_image(&path).unwrap() == upright && image_size(&path).unwrap() == [30, 20], "{code}");
    }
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
