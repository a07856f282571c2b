use std::fs;
use std::path::Path;

use dpm3d::BoundingBox;
use dpm3d::data::{Dataset, Object, images_in, read_image, write_image};
use dpm3d::image::{Rgb, Rgba, RgbaImage};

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
