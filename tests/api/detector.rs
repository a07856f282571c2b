use dpm3d::detect::Threshold;
use dpm3d::gpu::Tuning;
use dpm3d::image::RgbImage;
use dpm3d::{BoundingBox, DetectOptions, Detection, Detector, Error, Gpu, Model, wgpu};
use futures_util::StreamExt;

use crate::support::{gpu, random_image, random_model};

fn detector(gpu: &Gpu, models: &[Model]) -> Detector {
    Detector::new(gpu, models.to_vec(), DetectOptions::with_threshold(Threshold::Score(-0.5))).unwrap()
}

fn has_twin(found: &[Detection], a: &Detection) -> bool {
    found.iter().any(|b| a.bounding_box == b.bounding_box && (a.score - b.score).abs() < 1e-3)
}

fn assert_same(found: &[Detection], expected: &[Detection]) {
    assert!(!expected.is_empty());
    assert_eq!(found.len(), expected.len());
    for one in expected {
        assert!(has_twin(found, one), "{one:?} has no twin");
    }
}

#[test]
fn models_that_share_a_pyramid_give_what_they_give_alone() {
    let mut models =
        [random_model(1, 2, 3, 6), random_model(2, 3, 0, 9), random_model(3, 1, 2, 5), random_model(4, 2, 2, 6)];
    models[2].extra_octave = true;
    models[3].interval = 3;
    models.iter_mut().zip(0..).for_each(|(model, number)| model.class = number.to_string());
    let image = random_image(1, 230, 170);
    let together = detector(&gpu(), &models).detect(&image).unwrap();
    for model in models {
        let own: Vec<Detection> = together.iter().filter(|detection| detection.class == model.class).cloned().collect();
        assert_same(&own, &detector(&gpu(), &[model]).detect(&image).unwrap());
    }
}

#[test]
fn small_device_limits_and_other_tunings_give_the_same_detections() {
    let limits = wgpu::Limits {
        max_storage_buffer_binding_size: 3 << 20,
        max_buffer_size: 4 << 20,
        max_compute_workgroups_per_dimension: 160,
        ..wgpu::Limits::default()
    };
    let (models, image) = ([random_model(7, 2, 3, 6)], random_image(7, 900, 620));
    let expected = detector(&gpu(), &models).detect(&image).unwrap();
    assert_same(&detector(&Gpu::open_adapter(None, Some(limits)).unwrap(), &models).detect(&image).unwrap(), &expected);
    // Its products are rounded otherwise, which decides a few ties between windows.
    let found = detector(&gpu().with_tuning(Tuning::HARDWARE), &models).detect(&image).unwrap();
    let twins = expected.iter().filter(|one| has_twin(&found, one)).count();
    assert!(twins > 500 && 100 * twins >= 99 * expected.len().max(found.len()), "{twins} of {}", expected.len());
}

#[test]
fn a_24_megapixel_photo_fits_the_default_limits() {
    let gpu = Gpu::open_adapter(None, Some(wgpu::Limits::default())).unwrap();
    let (patch, mut photo) = (random_image(3, 160, 160), RgbImage::new(6000, 4000));
    let mut model = random_model(7, 2, 3, 6);
    (model.interval, model.size_bias) = (1, 0.0);
    let mut options = DetectOptions::with_threshold(Threshold::Score(0.0));
    options.max_size = Some(48.0);
    let mut detector = Detector::new(&gpu, vec![model], options).unwrap();

    // The patch scores the same in a small image as deep in the large one, whose tiles and bands cross it.
    let mut small = RgbImage::new(480, 480);
    dpm3d::image::imageops::replace(&mut small, &patch, 160, 160);
    dpm3d::image::imageops::replace(&mut photo, &patch, 2960, 2720);
    let [expected, found] = [(small, [160.0, 160.0]), (photo, [2960.0, 2720.0])].map(|(image, [x, y])| {
        let place = BoundingBox::new(x, y, x + 160.0, y + 160.0);
        detector.detect(&image).unwrap().into_iter().find(|found| found.bounding_box.iou(&place) > 0.0).unwrap()
    });
    assert_eq!(found.bounding_box, expected.bounding_box.shifted([2800.0, 2560.0]));
    assert!((found.score - expected.score).abs() < 1e-3);
}

#[test]
fn a_stream_gives_what_single_calls_give_and_passes_errors_on() {
    let mut detector = detector(&gpu(), &[random_model(7, 2, 3, 6)]);
    let images: Vec<RgbImage> =
        (0..7).map(|seed| random_image(seed, 300 - 30 * seed as u32, 90 + 25 * seed as u32)).collect();
    let items =
        images.iter().enumerate().map(|(index, image)| if index == 2 { Err(Error::OutOfMemory) } else { Ok(image) });
    let results: Vec<_> = detector.detect_stream(items).collect();
    assert_eq!(results.len(), images.len());
    for (index, result) in results.into_iter().enumerate() {
        match result {
            Ok((image, found)) => assert!(*image == images[index] && found == detector.detect(image).unwrap()),
            Err(error) => assert!(index == 2 && matches!(error, Error::OutOfMemory)),
        }
    }
}

#[test]
fn a_stream_reads_at_most_three_batches_ahead() {
    let mut detector = detector(&gpu().with_tuning(Tuning::HARDWARE), &[random_model(7, 1, 0, 4)]);
    let (image, mut taken) = (RgbImage::new(600, 600), 0);
    let source = std::iter::repeat_with(|| Ok(&image)).take(20).inspect(|_| taken += 1);
    assert!(detector.detect_stream(source).next().unwrap().is_ok());
    // Two such images fill a batch.
    assert!((1..=6).contains(&taken), "{taken}");
}

#[test]
fn tiny_and_narrow_images_give_valid_results() {
    let options = DetectOptions::with_threshold(Threshold::Score(f32::NEG_INFINITY));
    let mut detector = Detector::new(&gpu(), vec![random_model(2, 2, 2, 6)], options).unwrap();
    for (width, height) in [(0, 0), (1, 1), (193, 16), (3, 400), (20, 20), (77, 101), (4000, 21)] {
        let found = detector.detect(&random_image(0, width, height)).unwrap();
        assert_eq!(found.is_empty(), width.min(height) < 20, "{width}x{height}");
        for Detection { bounding_box, score, .. } in found {
            assert!(score.is_finite() && bounding_box.area() > 0.0);
            assert_eq!(bounding_box.intersection(&BoundingBox::of_image([width, height])), bounding_box);
        }
    }
}

#[test]
fn size_limits_keep_exactly_the_objects_whose_boxes_they_admit() {
    let photo = dpm3d::data::read_image("assets/sample.jpg").unwrap();
    let detect = |min_size: Option<f32>, max_size: Option<f32>| {
        let mut options = DetectOptions::default();
        (options.min_size, options.max_size) = (min_size, max_size);
        Detector::new(&gpu(), vec![Model::built_in("street-car").unwrap()], options).unwrap().detect(&photo).unwrap()
    };
    for Detection { bounding_box, .. } in &detect(None, None)[..3] {
        let (size, is_it) =
            (bounding_box.longer_side(), |found: &Detection| found.bounding_box.iou(bounding_box) > 0.8);
        for (least, most) in [(0.96, 1.04), (0.6, 0.93), (1.07, 2.0)] {
            let found = detect(Some(least * size), Some(most * size));
            assert!(found.iter().all(|found| (least..=most).contains(&(found.bounding_box.longer_side() / size))));
            assert_eq!(found.iter().any(is_it), least < 1.0 && most > 1.0, "{size} times {least} to {most}: {found:?}");
        }
    }

    for (size, is_valid) in [(-1.0, false), (f32::NAN, false), (0.0, true)] {
        let mut options = DetectOptions::default();
        (options.min_size, options.max_size) = (Some(size), Some(size));
        assert_eq!(options.validate().is_ok(), is_valid);
    }
    let mut options = DetectOptions::default();
    options.max_size = Some(100.0);
    options.min_size = Some(101.0);
    assert!(matches!(Detector::new(&gpu(), vec![random_model(5, 1, 0, 6)], options), Err(Error::InvalidSetting(_))));
}

#[test]
fn a_dense_models_size_limits_and_threshold_keep_what_they_admit() {
    let (model, image) = (Model::load("tests/fixtures/format-1-dense.dpm").unwrap(), random_image(1, 420, 300));
    let detect = |threshold: f32, sizes: Option<[f32; 2]>| {
        let mut options = DetectOptions::with_threshold(Threshold::Score(threshold));
        (options.min_size, options.max_size) = sizes.map(|[least, most]| (least, most)).unzip();
        let found = Detector::new(&gpu(), vec![model.clone()], options).unwrap().detect(&image).unwrap();
        found.iter().map(|found| (found.score, found.bounding_box)).collect::<Vec<_>>()
    };
    let best @ (score, bounding_box) = detect(-1e3, None)[0];
    let size = bounding_box.longer_side();
    assert!(detect(score, None).is_empty() && detect(score - 1e-3, None)[0] == best);
    assert_eq!(detect(-1e3, Some([size - 1.0, size + 1.0]))[0], best);
    assert!(!detect(-1e3, Some([size + 1.0, 9e3])).contains(&best));
}

#[test]
fn of_more_windows_than_fit_the_best_are_kept() {
    let (model, image) = (random_model(5, 2, 2, 4), random_image(5, 1500, 1200));
    let detect = |gpu: &Gpu, threshold: f32| {
        let options = DetectOptions::with_threshold(Threshold::Score(threshold));
        Detector::new(gpu, vec![model.clone()], options).unwrap().detect(&image).unwrap()
    };
    let all = detect(&gpu().with_tuning(gpu().tuning().with_buffer_limit(2 << 20)), -99.0);
    assert_eq!(all[..100], detect(&gpu(), all[100].score)[..]);
}

#[test]
fn async_calls_overlap_and_give_what_blocking_ones_give() {
    fn sendable<T: Send>(future: T) -> T {
        future
    }
    let mut options = DetectOptions::default();
    options.fast = true;
    let photo = dpm3d::data::read_image("assets/sample.jpg").unwrap();
    let images = [0, 250, 450].map(|left| dpm3d::image::imageops::crop_imm(&photo, left, 120, 350, 310).to_image());
    let mut detector =
        Detector::new(&gpu().with_tuning(Tuning::HARDWARE), vec![Model::built_in("street-car").unwrap()], options)
            .unwrap();
    let expected = images.each_ref().map(|image| detector.detect(image).unwrap());
    assert!(expected.iter().all(|found| !found.is_empty()));
    let together =
        futures_util::future::try_join_all(images.iter().map(|image| sendable(detector.detect_async(image))));
    assert_eq!(pollster::block_on(together).unwrap(), expected);

    // The first image's result must come while the source is still open.
    let (sender, source) = futures_channel::mpsc::unbounded();
    let mut results = std::pin::pin!(sendable(detector.detect_stream_async(source)));
    sender.unbounded_send(Ok(images[0].clone())).unwrap();
    assert_eq!(pollster::block_on(results.next()).unwrap().unwrap().1, expected[0]);
    images.iter().for_each(|image| sender.unbounded_send(Ok(image.clone())).unwrap());
    drop(sender);
    assert_eq!(pollster::block_on(results.map(|result| result.unwrap().1).collect::<Vec<_>>()), expected);
}

#[test]
fn an_image_past_the_limit_fails_alone_in_its_batch() {
    let mut detector = detector(&gpu().with_tuning(Tuning::HARDWARE), &[random_model(7, 2, 3, 6)]);
    let images = [random_image(1, 90, 80), RgbImage::new(70_000, 1), random_image(2, 80, 90)];
    let results: Vec<_> = detector.detect_stream(images.iter().map(Ok)).collect();
    assert!(
        matches!(&results[..], [Ok((_, a)), Err(Error::Limit { .. }), Ok((_, b))] if !a.is_empty() && !b.is_empty())
    );
}

#[test]
fn the_lowest_limits_are_raised_to_what_the_passes_need() {
    let (models, image) = ([random_model(7, 2, 3, 6)], random_image(2, 160, 120));
    let expected = detector(&gpu(), &models).detect(&image).unwrap();
    for limits in [wgpu::Limits::downlevel_defaults(), wgpu::Limits::downlevel_webgl2_defaults()] {
        let gpu = Gpu::open_adapter(None, Some(limits)).unwrap().with_tuning(Tuning::HARDWARE);
        assert_same(&detector(&gpu, &models).detect(&image).unwrap(), &expected);
    }
}

#[test]
fn tuning_tries_every_shape_and_its_choice_is_saved() {
    let (gpu, folder, mut trials) = (gpu().with_tuning(Tuning::HARDWARE), tempfile::tempdir().unwrap(), Vec::new());
    let (models, image) = ([random_model(7, 2, 3, 6)], random_image(2, 160, 120));
    let tuned =
        dpm3d::detect::tune(&gpu, &models, &image, |pass, shapes, _| trials.push((pass.to_string(), shapes))).unwrap();
    assert!(trials.iter().any(|(_, shapes)| *shapes == tuned.tuning().shapes()));
    assert_eq!(trials.chunk_by(|a, b| a.0 == b.0).map(<[_]>::len).collect::<Vec<_>>(), [3, 3, 4, 3]);
    assert_same(&detector(&tuned, &models).detect(&image).unwrap(), &detector(&gpu, &models).detect(&image).unwrap());

    tuned.save_tile_shapes(folder.path()).unwrap();
    assert_eq!(gpu.clone().with_saved_tile_shapes(folder.path()).tuning(), tuned.tuning());
    let file = std::fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
    let saved = |cell_rows: u32| {
        let shapes =
            format!(r#"{{"pixel_block":[2,8],"cell_rows":{cell_rows},"product_block":[8,4],"score_block":[4,4]}}"#);
        std::fs::write(&file, shapes).unwrap();
        gpu.clone().with_saved_tile_shapes(folder.path()).tuning()
    };
    assert!(saved(4) != gpu.tuning() && saved(0) == gpu.tuning());
}

#[test]
fn a_lost_device_is_an_error() {
    let gpu = Gpu::open().unwrap();
    let (mut detector, image) = (detector(&gpu, &[random_model(1, 1, 0, 4)]), random_image(1, 64, 64));
    detector.detect(&image).unwrap();
    gpu.device().destroy();
    for _ in 0..2 {
        assert!(matches!(detector.detect(&image), Err(Error::Device(_))));
    }
}

#[test]
fn the_callers_device_serves_without_optional_features() {
    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    let (models, image) = ([random_model(7, 2, 3, 6)], random_image(2, 160, 120));
    let mut own = detector(&Gpu::from_device(device, queue), &models);
    assert_same(&own.detect(&image).unwrap(), &detector(&gpu(), &models).detect(&image).unwrap());
    assert!(own.profile(&image).unwrap().is_empty());
}

#[test]
fn small_images_and_a_small_least_size_get_the_extra_octave_whatever_shares_their_batch() {
    let mut model = crate::support::random_star(3, 2, 2, 6);
    model.small_image_pixels = Some(100 * 80);
    let (mut always, mut never) = (model.clone(), model.clone());
    (always.extra_octave, never.small_image_pixels) = (true, None);
    always
        .components
        .iter_mut()
        .chain(&mut model.components)
        .chain(&mut never.components)
        .for_each(|own| own.finest_octave_bias = 0.0);
    let images = [random_image(1, 100, 80), random_image(2, 101, 80)];
    let found = |models: &[&dpm3d::model::StarModel], min_size: Option<f32>| -> Vec<Vec<dpm3d::Detection>> {
        let mut options = DetectOptions::with_threshold(dpm3d::detect::Threshold::Score(-1.0));
        options.min_size = min_size;
        let models = models.iter().map(|&model| model.clone().into()).collect();
        let mut detector = Detector::new(&gpu(), models, options).unwrap();
        detector.detect_stream(images.iter().map(Ok)).map(|result| result.unwrap().1).collect()
    };
    let (fine, plain) = (found(&[&always], None), found(&[&never], None));
    assert!(fine[0] != plain[0] && fine[1] != plain[1]);
    assert_eq!(found(&[&model], None), [fine[0].clone(), plain[1].clone()]);
    assert_eq!(found(&[&model], Some(0.0)), fine);
    assert_eq!(found(&[&model, &always], None)[1].len(), plain[1].len() + fine[1].len());
}
