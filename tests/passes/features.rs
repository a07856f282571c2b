use std::collections::BTreeMap;

use image::RgbImage;
use pollster::block_on;
use proptest::prelude::*;

use super::support::oracle::{self, Features, Grid, Pixels};
use super::support::{cases, gpu, random_image, shared};
use super::{levels, limited, tunings};
use crate::AsImageView;
use crate::dpm::request_for_any;
use crate::engine::Engine;
use crate::features::{Input, Request, crop};
use crate::gpu::{Gpu, Scratch};

fn request(interval: u32, levels: std::ops::Range<i32>) -> Request {
    Request { levels, position_bytes: 0, ..request_for_any(interval, glam::IVec2::ONE) }
}

fn pyramid(gpu: &Gpu, image: &RgbImage, request: &Request) -> BTreeMap<i32, Features> {
    levels(&Engine::new(gpu), &[Input::photo(image.as_view(), request)]).1.remove(0)
}

/// The image of a level, by the oracle.
fn resized(image: &RgbImage, interval: i32, level: i32) -> Pixels {
    let first =
        oracle::resize(&oracle::pixels(image), (-f64::from(level.rem_euclid(interval)) / f64::from(interval)).exp2());
    (0..level.div_euclid(interval)).fold(first, |image, _| oracle::resize(&image, 0.5))
}

/// A level's image is never stored, so it is checked through its gradients' magnitudes. The level must fit one piece.
fn assert_resized(gpu: &Gpu, image: &RgbImage, level: i32, expected: &Pixels) {
    let (request, stride) = (Request::features_only(10, level..level + 1), expected.width / 2 * 2);
    let bytes = 4 * stride as u64 * (expected.height - 2) as u64;
    let gradients = block_on(Engine::new(gpu).each_atlas(&[Input::photo(image.as_view(), &request)], |recorder, _| {
        Ok(recorder.download_start(Scratch::GradientsOrSpectra, bytes)?.values::<f32>())
    }));
    let [gradients] = &gradients.unwrap()[..] else { panic!("level {level} has no atlas of its own") };
    for (x, y) in (1..expected.height - 1).flat_map(|y| (1..expected.width - 1).map(move |x| (x, y))) {
        let change =
            |c: usize, dx, dy| expected.get(x + dx, y + dy).unwrap()[c] - expected.get(x - dx, y - dy).unwrap()[c];
        let strongest = (0..3).map(|c| change(c, 1, 0).hypot(change(c, 0, 1))).fold(0.0, f64::max);
        let found = f64::from(gradients[((y - 1) * stride + x) as usize]);
        assert!(
            (found - strongest).abs() < 1e-3 + 5e-6 * strongest,
            "({x}, {y}) of level {level}: {found} against {strongest}"
        );
    }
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
    fn resizing_matches_the_oracle(seed: u64, width in 330..700u32, height in 330..500u32, chain in 0..10i32) {
        let image = random_image(seed, width, height);
        for level in [chain, chain + 10, chain + 20] {
            let expected = resized(&image, 10, level);
            // The photo and the first halved image are then stored in bands.
            let banded = (level >= 20).then(|| limited(200 << 10));
            tunings()[..3].iter().chain(&banded).for_each(|gpu| assert_resized(gpu, &image, level, &expected));
        }
    }

    #[test]
    fn features_match_the_oracle_at_every_cell_size(seed: u64, width in 20..150u32, height in 20..150u32) {
        let image = random_image(seed, width, height);
        for gpu in &tunings()[..2] {
            let levels = pyramid(gpu, &image, &request(1, -1..1));
            for (level, cell) in [(-2, 2), (-1, 4), (0, 8)] {
                assert_close(&levels[&level], &oracle::features(&oracle::pixels(&image), cell), 2e-5);
            }
        }
    }
}

#[test]
fn features_of_resized_levels_match_the_oracle_but_for_ties() {
    let image = random_image(5, 211, 173);
    let levels = pyramid(&gpu(), &image, &request(3, 0..99));
    assert_eq!(levels.keys().copied().collect::<Vec<_>>(), (-3..7).collect::<Vec<_>>());
    for (&level, found) in &levels {
        let expected = oracle::features(&resized(&image, 3, level), if level < 0 { 4 } else { 8 });
        let pairs = found.values.as_flattened().iter().zip(expected.values.as_flattened());
        assert!(pairs.filter(|(a, b)| (*a - *b).abs() > 1e-4).count() < found.values.len() / 4, "level {level}");
    }
}

#[test]
fn a_pyramid_in_pieces_equals_the_whole() {
    let (image, request) = (random_image(9, 901, 703), request(2, 0..99));
    let [whole, pieces] = [u64::MAX, 3 << 20]
        .map(|limit| levels(&Engine::new(&limited(limit)), &[Input::photo(image.as_view(), &request)]));
    assert!(whole.0 == 1 && pieces.0 > 8, "{} atlases", pieces.0);
    assert_eq!(whole.1[0].len(), pieces.1[0].len());
    whole.1[0].values().zip(pieces.1[0].values()).for_each(|(a, b)| assert_close(a, b, 0.0));
}

#[test]
fn a_batch_of_new_and_kept_images_gives_each_its_own_pyramid() {
    let images =
        [(131, 97), (0, 0), (45, 203), (19, 19), (240, 180)].map(|(width, height)| random_image(3, width, height));
    let requests = [request(3, 0..99), Request::features_only(2, 1..4)];
    let photos: Vec<Input> = images
        .iter()
        .zip(requests.iter().cycle())
        .map(|(image, request)| Input::photo(image.as_view(), request))
        .collect();
    for (gpu, is_one_atlas) in [(gpu(), true), (limited(4 << 20), false)] {
        let engine = Engine::new(&gpu);
        let kept = block_on(engine.keep(&photos)).unwrap();
        let mixed: Vec<Input> =
            photos.iter().zip(&kept).flat_map(|(photo, kept)| [Input::Kept(kept), *photo]).collect();
        let (atlases, together) = levels(&engine, &mixed);
        assert_eq!(atlases == 1, is_one_atlas);
        for (index, found) in together.iter().enumerate() {
            let alone = levels(&engine, &[photos[index / 2]]).1.remove(0);
            assert!(alone.keys().eq(found.keys()) && alone.is_empty() == [1, 3].contains(&(index / 2)));
            alone.values().zip(found.values()).for_each(|(a, b)| assert_close(a, b, 0.0));
        }
    }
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
        let image = crate::data::read_image(shared(&folder).join("crop.png")).unwrap();
        let levels = pyramid(&gpu(), &image, &request(10, 0..1));
        for (level, cell) in [(0, 8), (-10, 4)] {
            let found: &Features = &levels[&level];
            let golden = npy(&format!("{folder}/crop_features_sbin{cell}.npy"), (found.width, found.height));
            assert_close(found, &golden, 1e-4);
            let pairs = found.values.as_flattened().iter().zip(golden.values.as_flattened());
            worst = pairs.fold(worst, |worst, (a, b)| worst.max((a - b).abs()));
        }
        for (level, name) in [(3, "step3"), (10, "half")] {
            let ours = resized(&image, 10, level);
            let golden = npy::<3>(&format!("{folder}/crop_resize_{name}.npy"), (ours.width, ours.height));
            let golden = Grid::from_fn(golden.width, golden.height, |x, y| golden.get(x, y).unwrap().map(f64::from));
            assert_resized(&gpu(), &image, level, &golden);
        }
    }
    println!("largest feature error: {worst:e}");
}

#[test]
fn a_crop_sees_only_its_box_and_finds_the_spots_of_another_colour() {
    let mut image = RgbImage::from_pixel(200, 100, image::Rgb([40, 60, 200]));
    image::imageops::replace(&mut image, &RgbImage::from_pixel(8, 8, image::Rgb([220, 30, 30])), 36, 28);
    let mut framed = random_image(1, 200, 100);
    image::imageops::replace(&mut framed, &image::imageops::crop_imm(&image, 19, 19, 130, 66).to_image(), 19, 19);
    let (object, cells) = (crate::BoundingBox::new(20.0, 20.0, 148.0, 84.0), glam::UVec2::new(8, 4));
    let mut crops =
        Vec::from([&image, &random_image(2, 200, 100), &framed].map(|image| crop(image.as_view(), &object, cells)));
    crops.push(crop(image::imageops::flip_horizontal(&image).as_view(), &object.shifted([32.0, 0.0]), cells));
    // Small buffers cut each crop into pieces.
    let [whole, tiled] = [gpu(), limited(56 << 10)].map(|gpu| block_on(Engine::new(&gpu).read_crops(&crops)).unwrap());
    assert!(whole.iter().zip(&tiled).all(|(a, b)| a.gradients == b.gradients));
    assert!(whole[0].gradients == whole[2].gradients && whole[0].gradients != whole[1].gradients);
    let spots: Vec<_> = whole[0].hues.iter().enumerate().filter(|(_, hues)| hues.max_element() > 0.0).collect();
    assert!(matches!(spots[..], [(1, hues)] if hues.x > 0.9 && hues.z == 0.0), "{spots:?}");
    assert_eq!(whole[0].mirrored().hues, whole[3].hues);
}
