//! The verifier, and its network's weights.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;

use dpm3d::data::{read_image, write_image};
use dpm3d::detect::Threshold;
use dpm3d::geometry::azimuth_distance;
use dpm3d::image::RgbImage;
use dpm3d::train::train_verifiers;
use dpm3d::{DetectOptions, Detection, Detector, Model};

use crate::classes::{photo, tags};
use crate::cli::{command, run};
use crate::support::{gpu, random_image, random_model, weights, write};

const SHARED: &str = "tests/fixtures/format-2-shared.dpm";

/// Without the verifier, and with it.
fn both_ways(models: &[Model], threshold: Threshold, pixels: &RgbImage) -> [Vec<Detection>; 2] {
    let options = DetectOptions::with_threshold(threshold);
    [Detector::new(&gpu(), models.into(), options), Detector::verifying(&gpu(), models.into(), options, &weights().1)]
        .map(|detector| detector.unwrap().detect(pixels).unwrap())
}

#[test]
fn a_verifier_learns_classes_from_its_own_labels_and_leaves_the_plain_model_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let (home, before) = (folder.path(), Model::load_all(SHARED).unwrap());
    // The labels are swapped, so only the verifier can give them.
    let mut dataset = tags(home, (0..8).map(|at| (at % 2, 0.0)));
    dataset
        .images
        .iter_mut()
        .zip(["green", "blue"].repeat(4))
        .for_each(|(image, class)| image.objects[0].class = class.into());
    dataset.save_csv(home.join("labels.csv")).unwrap();
    std::fs::copy(SHARED, home.join("plain.dpm")).unwrap();
    let mut train =
        command(home, "train labels.csv --from plain.dpm --verify --threshold -0.45 -o verified.dpm --weights");
    let output = train.arg(weights().0).output().unwrap();
    assert!(output.status.success(), "{output:?}");

    let (models, bytes) =
        (Model::load_all(home.join("verified.dpm")).unwrap(), std::fs::read(home.join("verified.dpm")).unwrap());
    assert!(Model::all_to_bytes(&models).unwrap() == bytes && bytes.len() < 250_000 && models[1].threshold == -0.45);
    let (pixels, object) = photo(100, 0, 0.0);
    let [plain, verified] = both_ways(&models, Threshold::Default, &pixels);
    assert_eq!(plain, Detector::new(&gpu(), before, DetectOptions::default()).unwrap().detect(&pixels).unwrap());
    assert!(plain[0].class == "blue" && verified.len() == 1 && verified[0].class == "green", "{verified:?}");
    assert!(verified[0].bounding_box.iou(&object.bounding_box) > 0.8, "{verified:?}");
    assert_eq!(both_ways(&models, Threshold::HighRecall, &pixels)[1][0], verified[0]);
    assert_eq!(both_ways(&models, Threshold::Default, &random_image(5, 160, 150))[1], []);
    for [width, height] in [[0, 0], [1, 1], [41, 40]] {
        let [_, found] = both_ways(&models, Threshold::Score(-9.0), &random_image(1, width, height));
        assert!(found.iter().all(|one| one.score.is_finite()));
    }
    let one_of_two = train_verifiers(&gpu(), &weights().1, &dataset, &mut [models[1].clone()], 0, drop);
    assert!(one_of_two.unwrap_err().to_string().contains("give all of them"));
}

#[test]
fn the_built_in_verifiers_keep_the_sample_scenes_cars_and_their_views() {
    let models = dpm3d::model::BUILT_IN_MODELS.map(|name| Model::built_in(name).unwrap());
    let [plain, verified] = both_ways(&models, Threshold::Default, &read_image("assets/sample.jpg").unwrap());
    assert!(plain.len() == 3 && verified.len() == 3, "{verified:?}");
    for own in &verified {
        let twin = plain.iter().find(|other| other.bounding_box.iou(&own.bounding_box) > 0.7).unwrap();
        assert!(own.score != twin.score && azimuth_distance(own.azimuth.unwrap(), twin.azimuth.unwrap()) < 20.0);
    }
}

#[test]
fn what_cannot_be_verified_is_refused_before_any_download() {
    let folder = tempfile::tempdir().unwrap();
    random_model(1, 1, 0, 4).save(folder.path().join("m.dpm")).unwrap();
    write_image(folder.path().join("a.png"), &random_image(1, 8, 8)).unwrap();
    std::fs::copy("assets/bracket.stl", folder.path().join("a.stl")).unwrap();
    write(folder.path(), "a.csv", "image,class,x1,y1,x2,y2\na.png,nut,1,1,7,7\n");
    for (arguments, reason) in [
        ("detect a.png -m m.dpm", "has no verifier"),
        ("train --cad a.stl --class a -o a.dpm", "learns from labelled photos"),
        ("train --cad a.stl --class a --poses sphere -o a.dpm", "rigid and dense models cannot"),
        ("detect a.png", "weights: nowhere"),
        ("train a.csv --from m.dpm -o a.dpm", "it has: nut"),
        ("train a.csv --from m.dpm --class nut -o a.dpm", "they have 1"),
        ("train a.csv --from m.dpm --class nut --class cog -o a.dpm", "no model is of"),
    ] {
        let (status, _, errors) = run(folder.path(), &format!("{arguments} --verify --weights nowhere"));
        assert!(status != 0 && errors.contains(reason), "{errors}");
    }
}

/// Runs a command with a hub on the loopback that answers one request with these bytes. It also gives that request.
#[cfg(target_os = "linux")]
fn with_hub(home: &Path, arguments: &str, body: &[u8]) -> (bool, String, String) {
    let hub = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, mut call) = (hub.local_addr().unwrap(), command(home, arguments));
    call.env("HF_ENDPOINT", format!("http://{address}/")).env("XDG_CACHE_HOME", home).env("NO_PROXY", "*");
    std::thread::scope(|scope| {
        let server = scope.spawn(|| {
            let (mut stream, _) = hub.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
            let request = lines.collect::<Vec<_>>().join("\n");
            let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len());
            drop(stream.write_all(&[head.as_bytes(), body].concat()));
            request
        });
        let output = call.env("DPM3D_WEIGHTS", "").output().unwrap();
        // It ends the server if nothing else has called.
        drop(std::net::TcpStream::connect(address));
        (output.status.success(), String::from_utf8(output.stderr).unwrap(), server.join().unwrap())
    })
}

#[test]
#[cfg(target_os = "linux")]
fn weights_are_downloaded_once_only_on_request_and_kept_only_if_their_hash_is_right() {
    let folder = tempfile::tempdir().unwrap();
    let (home, whole) = (folder.path(), std::fs::read(weights().0.join("model.safetensors")).unwrap());
    write_image(home.join("a.png"), &random_image(1, 1, 1)).unwrap();
    let detect = |flag: &str, body: &[u8]| with_hub(home, &format!("detect a.png -m bicycle {flag}"), body);
    assert!(matches!(detect("", b""), (true, _, request) if request.is_empty()));

    let (cached, (succeeded, errors, _)) = ("dpm3d/dinov2-small/model.safetensors", detect("--verify", &whole[..999]));
    assert!(!succeeded && errors.contains("SHA-256") && errors.contains("--weights") && !home.join(cached).exists());
    write(home, cached, "damaged");
    let (succeeded, errors, request) = detect("--verify", &whole);
    assert!(succeeded && request.starts_with("GET /facebook/dinov2-small/resolve/main/model.safetensors "), "{errors}");
    assert!(matches!(detect("--verify", b""), (true, _, request) if request.is_empty()));
}
