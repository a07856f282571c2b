//! `eval` against the benchmarks' own programs. The sets are left in the target's `tmp` folder, where the figures in
//! `tests/fixtures` were computed from them: by pycocotools 2.0, and by `kitti-object-eval-python`, a port of
//! KITTI's development kit.

use std::path::{Path, PathBuf};

use dpm3d::data::Dataset;
use dpm3d::eval::{Evaluation, evaluate};
use dpm3d::{BoundingBox, Detection};
use fastrand::Rng;
use serde_json::json;

use crate::support::write;

/// Whole pixels on a coarse grid, so that overlaps often equal a threshold or each other.
fn random_box(rng: &mut Rng, most: u32) -> BoundingBox {
    let [x, y, width, height] =
        [rng.u32(..40), rng.u32(..30), rng.u32(3..most), rng.u32(3..most)].map(|n| 5.0 * n as f32);
    BoundingBox::new(x, y, x + width, y + height)
}

/// Near the labels, within them and elsewhere.
fn detections(rng: &mut Rng, class: &str, labels: &[BoundingBox], elsewhere: usize) -> Vec<Detection> {
    let mut boxes: Vec<(f32, BoundingBox)> = (0..elsewhere).map(|_| (0.7, random_box(rng, 20))).collect();
    for label in labels.iter().cycle().take(2 * labels.len()) {
        let (reach, is_inside) = (rng.i32(..).rem_euclid(7), rng.u8(..5) == 0);
        let near = BoundingBox::from(<[f32; 4]>::from(*label).map(|edge| edge + rng.i32(-reach..=reach) as f32));
        let inside = BoundingBox::new(label.x1, label.y1, label.x1 + 30.0, label.y1 + 30.0);
        boxes.extend(rng.bool().then_some((1.0, if is_inside { inside } else { near })));
    }
    boxes.into_iter().map(|(most, found)| Detection::new(class, most * rng.f32(), found)).collect()
}

fn folder_for(name: &str, seed: u64) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}/{seed}"))
}

fn scored(folder: &Path, labels: &str, class: &str, found: &[Vec<Detection>]) -> Evaluation {
    write(folder, "detections", json!(found).to_string());
    evaluate(&Dataset::load(folder.join(labels), "test").unwrap(), class, found).unwrap()
}

fn assert_figures(found: &[[f64; 3]], fixture: &str) {
    let expected: Vec<[f64; 3]> = serde_json::from_str(fixture).unwrap();
    assert_eq!(found.len(), expected.len());
    for (seed, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4), "{seed}: {found:?}, not {expected:?}");
    }
}

#[test]
fn coco_labels_with_crowds_give_the_figures_of_pycocotools() {
    let figures = (0..200).map(|seed| {
        let (rng, folder) = (&mut Rng::with_seed(seed), folder_for("coco", seed));
        let (mut images, mut annotations, mut found) = (Vec::new(), Vec::new(), Vec::new());
        for image in 1..=rng.u32(1..8) {
            let mut boxes = Vec::new();
            for _ in 0..rng.u32(u32::from(image == 1)..7) {
                let is_crowd = !annotations.is_empty() && rng.u8(..4) == 0;
                let b = random_box(rng, if is_crowd { 50 } else { 20 });
                let (id, bbox) = (annotations.len() + 1, [b.x1, b.y1, b.width(), b.height()]);
                annotations.push(json!({"id": id, "image_id": image, "category_id": 1, "bbox": bbox, "area": b.area(), "iscrowd": u8::from(is_crowd)}));
                boxes.push(b);
            }
            images.push(json!({"id": image, "file_name": format!("{image}.jpg")}));
            found.push(detections(rng, "car", &boxes, if seed % 10 == 0 { 150 } else { 4 }));
        }
        let labels = json!({"info": {}, "images": images, "annotations": annotations, "categories": [{"id": 1, "name": "car"}]});
        write(&folder, "labels.json", labels.to_string());
        let scores = scored(&folder, "labels.json", "car", &found);
        let coco = scores.coco.unwrap();
        assert!(scores.kitti.is_none() && (seed % 10 == 0 || (scores.ap_all_points - coco.ap50).abs() < 1.0));
        [coco.ap, coco.ap50, coco.ap75]
    });
    assert_figures(&figures.collect::<Vec<_>>(), include_str!("../fixtures/coco-figures.json"));
}

#[test]
fn kitti_labels_give_the_figures_of_its_development_kit() {
    let figures = (0..20).map(|seed| {
        let (rng, folder) = (&mut Rng::with_seed(seed), folder_for("kitti", seed));
        let [class, neighbour] = [["Car", "Van"], ["Pedestrian", "Person_sitting"]][seed as usize % 2];
        let image = |number: u32| {
            let boxes: Vec<BoundingBox> = (0..rng.u32(..9)).map(|_| random_box(rng, 20)).collect();
            let line = |BoundingBox { x1, y1, x2, y2 }: &BoundingBox| {
                let name = [class, class, class, class, neighbour, "Tram", "DontCare"][rng.usize(..7)];
                let (cut, hidden) =
                    ([0.0, 0.0, 0.15, 0.3, 0.5, 0.6][rng.usize(..6)], [0, 0, 0, 1, 2, 3][rng.usize(..6)]);
                format!("{name} {cut} {hidden} 1 {x1} {y1} {x2} {y2} 1.5 1.6 3.9 1 2 20 0.1\n")
            };
            write(&folder, &format!("training/image_2/{number:03}.png"), "");
            write(&folder, &format!("training/label_2/{number:03}.txt"), boxes.iter().map(line).collect::<String>());
            detections(rng, &class.to_lowercase(), &boxes, 2)
        };
        let found: Vec<_> = (0..80).map(image).collect();
        let kitti = scored(&folder, "", class, &found).kitti.unwrap();
        [kitti.easy, kitti.moderate, kitti.hard]
    });
    assert_figures(&figures.collect::<Vec<_>>(), include_str!("../fixtures/kitti-figures.json"));
}

#[test]
fn on_kitti_vans_small_cars_and_dont_care_regions_are_neither_required_nor_false_alarms() {
    let folder = tempfile::tempdir().unwrap();
    let labels = [
        ("Car", [0, 0, 60, 40]),
        ("Van", [100, 0, 160, 40]),
        ("Car", [200, 0, 230, 25]),
        ("DontCare", [0, 99, 400, 300]),
    ];
    let line = |(name, [x1, y1, x2, y2]): (&str, [u16; 4])| format!("{name} 0 0 1 {x1} {y1} {x2} {y2} 1 1 1 1 1 1 0\n");
    write(folder.path(), "label_2/0.txt", labels.map(line).concat());
    write(folder.path(), "image_2/0.png", "");
    let boxes = [labels[0].1, labels[1].1, labels[2].1, [9, 120, 60, 160], [500, 0, 530, 24]];
    let found =
        boxes.iter().zip(0u8..).map(|(edges, score)| Detection::new("Car", score.into(), edges.map(f32::from).into()));
    let scores = scored(folder.path(), "", "Car", &[found.collect()]);
    assert_eq!((scores.objects, scores.ap, scores.curve.len()), (1, 100.0, 1));
}
