//! The tracker's bookkeeping, on made-up detections.

use glam::Vec2;
use image::{RgbImage, imageops};
use proptest::prelude::*;

use super::support::{cases, random_image};
use crate::geometry::azimuth_distance;
use crate::track::Tracks;
use crate::{AsImageView, BoundingBox, Detection};

fn at(x: f32, y: f32) -> Detection {
    Detection::new("car", 1.0, BoundingBox::around(Vec2::new(x, y), Vec2::splat(40.0)))
}

fn weak(mut found: Detection) -> Detection {
    found.trace.is_weak = true;
    found
}

/// The opposite view scores so much less.
fn facing(azimuth: f32, margin: f32, found: Detection) -> Detection {
    let mut own = Detection { azimuth: Some(azimuth), elevation: Some(30.0), view_margin: Some(margin), ..found };
    own.trace.other_views =
        vec![(margin, Detection { azimuth: Some((azimuth + 180.0) % 360.0), component: 1, ..own.clone() })];
    own
}

fn follow(frames: impl IntoIterator<Item = (RgbImage, Vec<Detection>)>) -> Vec<Vec<Detection>> {
    let mut tracks = Tracks::new(None);
    let step = |((image, found), number): ((RgbImage, _), u32)| {
        tracks.advance(image.as_view(), f64::from(number) / 10.0);
        tracks.update(found)
    };
    frames.into_iter().zip(0..).map(step).collect()
}

fn ids(frames: impl IntoIterator<Item = Vec<Detection>>) -> Vec<Vec<u64>> {
    let found = follow(frames.into_iter().map(|found| (RgbImage::new(0, 0), found)));
    found.iter().map(|own| own.iter().map(|one| one.track.unwrap()).collect()).collect()
}

#[test]
fn objects_keep_their_ids_while_they_cross_and_hide() {
    let frame = |step: u8| {
        let way = 12.0 * f32::from(step);
        [at(way, 100.0), at(240.0 - way, 104.0)][..if (9..13).contains(&step) { 1 } else { 2 }].to_vec()
    };
    assert!(ids((0..20).map(frame)).iter().all(|own| [1, 2].starts_with(own)));
}

#[test]
fn weak_detections_continue_a_track_and_start_none() {
    let (one, other) = (at(50.0, 50.0), Detection { class: "bus".into(), ..at(50.0, 50.0) });
    let frames = [weak(one.clone()), one.clone(), weak(one.clone()), weak(at(150.0, 50.0)), other, one.clone()];
    assert_eq!(ids(frames.map(|found| vec![found])), [vec![], vec![1], vec![1], vec![], vec![2], vec![1]]);
    let long_gone = ids((0..30).map(|step| Vec::from_iter((step % 29 == 0).then(|| one.clone()))));
    assert_eq!(long_gone.concat(), [1, 2]);
}

#[test]
fn a_track_outvotes_brief_flips_and_recovers_from_a_wrong_start() {
    let frame = |step: u8| {
        let (truth, is_flipped) = (5.0 * f32::from(step), step < 2 || (20..24).contains(&step));
        (RgbImage::new(0, 0), vec![facing(truth + 180.0 * f32::from(is_flipped), 0.6, at(50.0, 50.0))])
    };
    for (found, step) in follow((0..30).map(frame)).concat().iter().zip(0..).skip(6) {
        assert!(azimuth_distance(found.azimuth.unwrap(), 5.0 * step as f32) < 1.0, "{step}: {found:?}");
        assert_eq!(found.component == 1, (20..24).contains(&step));
    }
}

#[test]
fn an_object_faces_its_course_unless_the_camera_moves_or_its_looks_are_clear() {
    let (scene, object) = (random_image(1, 320, 400), random_image(2, 40, 40));
    let azimuths = |pan: u32, margin: f32| {
        let frame = |step: u32| {
            let (mut image, top) = (imageops::crop_imm(&scene, 0, pan * step, 320, 240).to_image(), 180 - 9 * step);
            imageops::replace(&mut image, &object, 140, top.into());
            (image, if step == 0 { vec![] } else { vec![facing(0.0, margin, at(160.0, top as f32 + 20.0))] })
        };
        Vec::from_iter(follow((0..12).map(frame)).concat().iter().map(|found| found.azimuth.unwrap()))
    };
    assert_eq!([azimuths(0, 0.2), azimuths(9, 0.2), azimuths(0, 2.0)], [[180.0; 11], [0.0; 11], [0.0; 11]]);
}

proptest! {
    #![proptest_config(cases(64))]

    #[test]
    fn every_sure_detection_is_reported_with_an_id_of_its_own(
        frames in prop::collection::vec(prop::collection::vec((0f32..200.0, 0f32..100.0, any::<bool>()), 0..8), 1..12),
    ) {
        let detection = |&(x, y, is_weak): &(f32, f32, bool)| if is_weak { weak(at(x, y)) } else { at(x, y) };
        for (mut own, given) in ids(frames.iter().map(|own| own.iter().map(detection).collect())).into_iter().zip(&frames) {
            prop_assert!((given.iter().filter(|one| !one.2).count()..=given.len()).contains(&own.len()));
            own.sort();
            prop_assert!(own.windows(2).all(|pair| pair[0] < pair[1]));
        }
    }
}
