use image::RgbImage;
use proptest::prelude::*;

use super::support::oracle::{self, Features, Grid, Pixels};
use super::support::{cases, gpu, random_image, shared};
use super::{download, levels, sheets, tunings};
use crate::features::{Extractor, Pyramid, Request, patch};
use crate::gpu::{Gpu, Recorder};

fn request(interval: u32, levels: std::ops::Range<i32>) -> Request {
    Request {
        interval,
        levels,
        parts: true,
        selection: crate::features::Selection::All,
        reach: [3, 6].map(glam::IVec2::splat),
        margin: 15,
        cell_bytes: 276,
    }
}

/// The images of a level's chain, down to the level's own.
fn resized(gpu: &Gpu, image: &RgbImage, interval: u32, level: i32) -> Vec<Pixels> {
    let (recorder, resizer) = (&mut Recorder::new(gpu), &mut Extractor::default().resizer);
    let pyramid = Pyramid::new(image.dimensions().into(), interval);
    let photo = resizer.upload(recorder, image).unwrap();
    let images = resizer.resize(recorder, &pyramid, &photo, &[pyramid.level(level).image]).unwrap();
    let pages: Vec<Vec<[u32; 2]>> = images.pages.iter().map(|page| download(recorder, page)).collect();
    let decode = |[low, high]: [u32; 2]| [low & 0x1f_ffff, high & 0x1f_ffff, low >> 21 | high >> 21 << 11];
    let grids = images.images.values().map(|image| {
        Grid::from_fn(image.size.x, image.size.y, |x, y| {
            let band = image.bands.iter().find(|band| band.rows.contains(&y)).unwrap();
            decode(pages[band.page][(band.origin + y * image.size.x + x) as usize])
                .map(|steps| f64::from(steps) / 8192.0)
        })
    });
    grids.collect()
}

fn assert_close<T: Copy + Into<f64>, const N: usize>(found: &Grid<[T; N]>, expected: &Grid<[T; N]>, tolerance: f64) {
    assert_eq!((found.width, found.height), (expected.width, expected.height));
    for (index, (&a, &b)) in found.values.as_flattened().iter().zip(expected.values.as_flattened()).enumerate() {
        assert!((a.into() - b.into()).abs() <= tolerance, "value {index}: {} against {}", a.into(), b.into());
    }
}

proptest! {
    #![proptest_config(cases(8))]

    #[test]
    fn resizing_matches_the_oracle(seed: u64, width in 1..260u32, height in 1..200u32, chain in 0..10i32) {
        let image = random_image(seed, width, height);
        let [own, hardware, _] = tunings();
        let banded = gpu().with_tuning(gpu().tuning().with_buffer_limit(48 << 10));
        for gpu in [own, hardware, banded] {
            let mut expected = oracle::resize(&oracle::pixels(&image), (-f64::from(chain) / 10.0).exp2());
            for found in resized(&gpu, &image, 10, chain + 20) {
                assert_close(&found, &expected, 5e-4);
                expected = oracle::resize(&expected, 0.5);
            }
        }
    }

    #[test]
    fn features_match_the_oracle_at_every_cell_size(seed: u64, width in 20..150u32, height in 20..150u32) {
        let image = random_image(seed, width, height);
        for gpu in &tunings()[..2] {
            let recorder = &mut Recorder::new(gpu);
            let sheets = sheets(recorder, &image, &request(1, -1..1));
            let levels = levels(recorder, &sheets);
            for (level, cell) in [(-2, 2), (-1, 4), (0, 8)] {
                assert_close(&levels[&level], &oracle::features(&oracle::pixels(&image), cell), 2e-5);
            }
        }
    }
}

#[test]
fn features_of_resized_levels_match_the_oracle_but_for_ties() {
    let (image, recorder) = (random_image(5, 211, 173), &mut Recorder::new(&gpu()));
    let sheets = sheets(recorder, &image, &request(3, 0..99));
    let levels = levels(recorder, &sheets);
    assert_eq!(levels.keys().copied().collect::<Vec<_>>(), (-3..7).collect::<Vec<_>>());
    for (&level, found) in &levels {
        let expected =
            oracle::features(&resized(&gpu(), &image, 3, level).pop().unwrap(), if level < 0 { 4 } else { 8 });
        let pairs = found.values.as_flattened().iter().zip(expected.values.as_flattened());
        assert!(pairs.filter(|(a, b)| (*a - *b).abs() > 1e-4).count() < found.values.len() / 4, "level {level}");
    }
}

#[test]
fn a_pyramid_in_pieces_equals_the_whole() {
    let image = random_image(9, 701, 503);
    let [whole, pieces] = [u64::MAX, 2 << 20].map(|limit| {
        let recorder = &mut Recorder::new(&gpu().with_tuning(gpu().tuning().with_buffer_limit(limit)));
        let sheets = sheets(recorder, &image, &request(2, 0..99));
        (sheets.len(), levels(recorder, &sheets))
    });
    assert!(whole.0 == 1 && pieces.0 > 8, "{} sheets", pieces.0);
    assert_eq!(whole.1.len(), pieces.1.len());
    whole.1.values().zip(pieces.1.values()).for_each(|(a, b)| assert_close(a, b, 0.0));
}

fn npy<const N: usize>(name: &str, like: (i32, i32)) -> Grid<[f32; N]> {
    let bytes = std::fs::read(shared(name)).unwrap();
    let data: Vec<f32> =
        bytemuck::pod_collect_to_vec(&bytes[10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]]))..]);
    assert_eq!(data.len(), (like.0 * like.1) as usize * N, "{name}");
    Grid { width: like.0, height: like.1, values: data.as_chunks().0.to_vec() }
}

#[test]
#[ignore = "needs DPM3D_DATA"]
fn crops_give_the_golden_pixels_and_features() {
    let mut worst = 0.0f32;
    for folder in ["000034", "000061", "000084"].map(|photo| format!("reference/golden/{photo}")) {
        let (image, recorder) =
            (crate::data::read_image(shared(&folder).join("crop.png")).unwrap(), &mut Recorder::new(&gpu()));
        let sheets = sheets(recorder, &image, &request(10, 0..1));
        let levels = levels(recorder, &sheets);
        for (level, cell) in [(0, 8), (-10, 4)] {
            let found: &Features = &levels[&level];
            let golden = npy(&format!("{folder}/crop_features_sbin{cell}.npy"), (found.width, found.height));
            assert_close(found, &golden, 1e-4);
            let pairs = found.values.as_flattened().iter().zip(golden.values.as_flattened());
            worst = pairs.fold(worst, |worst, (a, b)| worst.max((a - b).abs()));
        }
        for (level, name) in [(3, "step3"), (10, "half")] {
            let found = resized(&gpu(), &image, 10, level).pop().unwrap();
            let golden = npy::<3>(&format!("{folder}/crop_resize_{name}.npy"), (found.width, found.height));
            let golden = Grid::from_fn(golden.width, golden.height, |x, y| golden.get(x, y).unwrap().map(f64::from));
            assert_close(&found, &golden, 5e-4);
        }
    }
    println!("largest feature error: {worst:e}");
}

#[test]
fn a_patch_sees_only_its_box_and_finds_the_spots_of_another_colour() {
    let mut image = RgbImage::from_pixel(200, 100, image::Rgb([40, 60, 200]));
    image::imageops::replace(&mut image, &RgbImage::from_pixel(8, 8, image::Rgb([220, 30, 30])), 36, 28);
    let mut framed = random_image(1, 200, 100);
    image::imageops::replace(&mut framed, &image::imageops::crop_imm(&image, 19, 19, 130, 66).to_image(), 19, 19);
    let (object, cells) = (crate::BoundingBox::new(20.0, 20.0, 148.0, 84.0), glam::UVec2::new(8, 4));
    let mut patches = [&image, &random_image(2, 200, 100), &framed].map(|image| patch(image, &object, cells)).to_vec();
    patches.push(image::imageops::flip_horizontal(&patches[0]));
    // Small buffers cut the stack of patches into tiles.
    let small = gpu().with_tuning(gpu().tuning().with_buffer_limit(300 << 10));
    let [whole, tiled] =
        [gpu(), small].map(|gpu| Extractor::default().read_patches(&mut Recorder::new(&gpu), &patches).unwrap());
    assert!(whole.iter().zip(&tiled).all(|(a, b)| a.gradients == b.gradients));
    assert!(whole[0].gradients == whole[2].gradients && whole[0].gradients != whole[1].gradients);
    let spots: Vec<_> = whole[0].hues.iter().enumerate().filter(|(_, hues)| hues.max_element() > 0.0).collect();
    assert!(matches!(spots[..], [(1, hues)] if hues.x > 0.9 && hues.z == 0.0), "{spots:?}");
    assert_eq!(whole[0].mirrored().hues, whole[3].hues);
}
