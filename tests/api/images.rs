use std::fs;

use dpm3d::data::{image_size, images_in, read_image, write_image};
use dpm3d::image::codecs::png::PngEncoder;
use dpm3d::image::metadata::Orientation;
use dpm3d::image::{DynamicImage, GrayImage, ImageEncoder, Luma, Rgb, RgbImage, Rgba, RgbaImage, imageops};
use dpm3d::{BoundingBox, DetectOptions, Detector, Model};

use crate::support::{gpu, random_image, shared, write};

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
fn transparency_is_white() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.png");
    RgbaImage::from_fn(2, 1, |x, _| Rgba([10, 20, 30, 255 * x as u8])).save(&path).unwrap();
    assert_eq!(read_image(&path).unwrap().pixels().copied().collect::<Vec<_>>(), [Rgb([255; 3]), Rgb([10, 20, 30])]);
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
fn grey_deep_and_opaque_pictures_equal_their_plain_rgb() {
    let folder = tempfile::tempdir().unwrap();
    let grey = DynamicImage::from(GrayImage::from_fn(16, 16, |x, y| Luma([(16 * y + x) as u8])));
    let colour = DynamicImage::from(random_image(1, 16, 16));
    for (name, stored, plain) in [
        ("grey.png", grey.clone(), &grey),
        ("grey.pgm", grey.clone(), &grey),
        ("grey.bmp", grey.clone(), &grey),
        ("grey-16.tif", grey.to_luma16().into(), &grey),
        ("grey-alpha.png", grey.to_luma_alpha8().into(), &grey),
        ("deep.png", colour.to_rgb16().into(), &colour),
        ("alpha.webp", colour.to_rgba8().into(), &colour),
        ("alpha.tif", colour.to_rgba8().into(), &colour),
    ] {
        stored.save(folder.path().join(name)).unwrap();
        assert!(read_image(folder.path().join(name)).unwrap() == plain.to_rgb8(), "{name}");
    }
}

#[test]
fn heic_gets_advice() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), "IMG_1.HEIC", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic");
    assert_eq!(images_in(folder.path()).unwrap(), [path.as_path()]);
    assert!(read_image(path).unwrap_err().to_string().contains("heif-convert"));
}

#[test]
fn an_object_that_fills_the_frame_is_found() {
    let mut detector =
        Detector::new(&gpu(), vec![Model::built_in("street-car").unwrap()], DetectOptions::default()).unwrap();
    let scene = read_image("assets/sample.jpg").unwrap();
    for car in &detector.detect(&scene).unwrap()[..3] {
        let [x1, y1, x2, y2] = <[f32; 4]>::from(car.bounding_box).map(|edge| edge as u32);
        let crop = imageops::crop_imm(&scene, x1, y1, x2 - x1, y2 - y1).to_image();
        let found = detector.detect(&crop).unwrap();
        assert!(found[0].bounding_box.iou(&BoundingBox::of_image(crop.dimensions().into())) > 0.7, "{found:?}");
    }
}

#[test]
#[ignore = "needs DPM3D_DATA"]
fn images_from_real_tools_show_the_same_picture() {
    let read = |name: &str| read_image(shared("data/formats/image").join(name)).unwrap();
    let assert_alike = |a: &RgbImage, name: &str, tolerance: f64| {
        let b = read(name);
        let difference: f64 = a.iter().zip(b.iter()).map(|(a, b)| f64::from(a.abs_diff(*b))).sum();
        assert!(a.dimensions() == b.dimensions() && difference < tolerance * a.len() as f64, "{name}");
    };
    let [upright, hopper] = ["exif/Landscape_1.jpg", "pillow/hopper.png"].map(read);
    (2..=8).for_each(|code| assert_alike(&upright, &format!("exif/Landscape_{code}.jpg"), 5.0));
    for extension in ["bmp", "gif", "jpg", "ppm", "tif", "webp"] {
        assert_alike(&hopper, &format!("pillow/hopper.{extension}"), 10.0);
    }
    assert_alike(&read("libjxl/flower.png.im_q85_422.jpg"), "libjxl/flower.png.im_q85_420_progr.jpg", 2.0);
    let all = images_in(shared("data/formats/image")).unwrap();
    assert!(all.len() >= 35 && all.iter().all(|path| read_image(path).is_ok()));
}

#[test]
fn tiff_files_that_cannot_be_read_whole_say_why_and_how_to_convert_them() {
    let folder = tempfile::tempdir().unwrap();
    dpm3d::data::write_image(folder.path().join("a.png"), &crate::support::random_image(1, 40, 30)).unwrap();
    let message =
        |name: &str| dpm3d::data::read_image(folder.path().join(name)).map(drop).map_err(|error| error.to_string());
    for (pixels, cause) in
        [("pal8", "a palette"), ("ya8", "grey and alpha"), ("rgb48le", ""), ("gray", ""), ("monob", "")]
    {
        crate::videos::ffmpeg(folder.path(), &format!("-y -i a.png -pix_fmt {pixels} a.tif"));
        let found = message("a.tif");
        assert!(
            found
                .as_ref()
                .map_or_else(|text| text.contains(cause) && text.contains("convert IN"), |()| cause.is_empty())
        );
        assert_eq!(found.is_ok(), cause.is_empty(), "{pixels}");
    }
    for (second, is_read) in [(2, true), (4, false)] {
        let mut file =
            tiff::encoder::TiffEncoder::new(std::fs::File::create(folder.path().join("b.tif")).unwrap()).unwrap();
        for side in [4, second] {
            file.write_image::<tiff::encoder::colortype::Gray8>(side, side, &vec![9; (side * side) as usize]).unwrap();
        }
        assert_eq!(message("b.tif").is_ok(), is_read);
    }
}
