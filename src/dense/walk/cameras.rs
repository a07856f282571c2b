//! Recovers a clip's cameras from its tracks: frame by frame, and then around any loop that the walk closes.

use glam::{DMat3, DVec3, UVec2};

use super::bundle::{Bundle, Freedom, Station};
use super::link::Frame;
use super::tracks::{FEWEST_LINKS, Track, Tracks};
use crate::Result;
use crate::data::Clip;
use crate::engine::Engine;
use crate::geometry::quantile;

/// Frames that are solved together at the start, and those that move when one is added.
const FIRST_FRAMES: usize = 6;
const RECENT_FRAMES: usize = 4;
/// All frames move each time that their number has grown by this factor.
const GROWTH: f64 = 1.5;
/// The scales of the loss, in pixels, while a solution is far off and once it is near.
const ROUGH: f64 = 20.0;
const FINE: f64 = 0.7;
/// Frames whose axes are within this many degrees may close a loop, and so many of the nearest pairs are tried.
const LOOP_DEGREES: f64 = 40.0;
const LOOP_TRIES: usize = 6;

pub(super) fn recover(
    engine: &mut Engine,
    clip: &Clip,
    tracks: &mut Tracks,
    mut progress: impl FnMut(f64),
) -> Result<Bundle> {
    let size = UVec2::from(clip.frames[0].pixels.dimensions()).as_dvec2();
    let (count, mut settled) = (tracks.frames.len(), FIRST_FRAMES);
    let mut bundle = start(&tracks.tracks, count.min(FIRST_FRAMES), size);
    while bundle.poses.len() < count {
        progress(bundle.poses.len() as f64 / count as f64);
        add_frame(&mut bundle, &tracks.tracks);
        if bundle.poses.len() as f64 >= GROWTH * settled as f64 {
            settled = bundle.poses.len();
            adjust_all(&mut bundle, &tracks.tracks, &[FINE]);
        }
    }
    adjust_all(&mut bundle, &tracks.tracks, &[FINE]);
    let known = tracks.tracks.len();
    for [early, late] in loop_pairs(&bundle) {
        let [from, to] = [early, late].map(|frame| Frame::new(engine, &clip.frames[tracks.frames[frame]].pixels));
        let (from, to) = (from?, to?);
        let ends = from.link(engine, &from.corners, &to, clip.first_box.scaled(clip.scale()))?;
        if ends.iter().flatten().count() >= 3 * FEWEST_LINKS {
            let links = from.corners.iter().zip(ends);
            tracks.tracks.extend(links.filter_map(|(start, end)| Some(vec![(early, *start), (late, end?)])));
            let usual = usual_inverse_depth(&bundle, &tracks.tracks[..bundle.inverse_depths.len()], early + 1);
            bundle.inverse_depths.resize(tracks.tracks.len(), usual);
        }
    }
    if tracks.tracks.len() > known {
        // A rough loss closes a wide gap, but lets wrong links turn a frame that sees little.
        bundle = best_of([ROUGH, 2.0].map(|tolerance| {
            let mut closed = bundle.clone();
            (adjust_all(&mut closed, &tracks.tracks, &[tolerance, (tolerance * FINE).sqrt(), FINE]), closed)
        }));
    }
    Ok(bundle)
}

fn adjust_all(bundle: &mut Bundle, tracks: &[Track], tolerances: &[f64]) -> f64 {
    let poses = 1..bundle.poses.len();
    let losses =
        tolerances.iter().map(|&tolerance| Freedom { poses: poses.clone(), focal: true, tolerance, steps: 12 });
    losses.fold(0.0, |_, freedom| bundle.adjust(tracks, &freedom))
}

/// The first camera after a turn of `degrees` about the upright line at depth 1 before it.
fn orbited(degrees: f64) -> Station {
    let rotation = DMat3::from_rotation_y(degrees.to_radians());
    Station { rotation, centre: DVec3::Z - rotation.row(2) }
}

/// A turn to the left looks much like one to the right with the depths reversed, so both are tried, with two lenses.
fn start(tracks: &[Track], frames: usize, size: glam::DVec2) -> Bundle {
    let tries = [(-6.0, 1.0), (6.0, 1.0), (-12.0, 3.0), (12.0, 3.0)].map(|(degrees, lens)| {
        let poses = (0..frames).map(|frame| orbited(degrees * frame as f64)).collect();
        let inverse_depths = vec![1.0; tracks.len()];
        let mut bundle = Bundle { poses, focal: lens * size.max_element(), principal: size / 2.0, inverse_depths };
        bundle.adjust(tracks, &Freedom { poses: 1..frames, focal: false, tolerance: ROUGH, steps: 15 });
        (adjust_all(&mut bundle, tracks, &[3.0, FINE]), bundle)
    });
    best_of(tries)
}

/// The bundle with the least loss.
fn best_of<const N: usize>(tries: [(f64, Bundle); N]) -> Bundle {
    let best = (0..N).min_by(|&a, &b| tries[a].0.total_cmp(&tries[b].0)).unwrap_or(0);
    tries[best].1.clone()
}

/// Of the tracks that reach a frame from an earlier one.
fn usual_inverse_depth(bundle: &Bundle, tracks: &[Track], frame: usize) -> f64 {
    let seen = tracks.iter().zip(&bundle.inverse_depths).filter(|(track, _)| track[1..].iter().any(|s| s.0 == frame));
    f64::from(quantile(seen.map(|(_, inverse_depth)| *inverse_depth as f32), 0.6)).max(1e-6)
}

fn add_frame(bundle: &mut Bundle, tracks: &[Track]) {
    let new = bundle.poses.len();
    let usual = usual_inverse_depth(bundle, tracks, new - 1);
    let fresh = tracks.iter().zip(&mut bundle.inverse_depths).filter(|(track, _)| track[0].0 == new - 1);
    fresh.for_each(|(_, inverse_depth)| *inverse_depth = usual);
    // The camera may have stood, or moved as it did before.
    let [before, last] = [new - 2, new - 1].map(|frame| bundle.poses[frame]);
    let turn = last.rotation * before.rotation.transpose();
    let step = last.rotation.transpose() * before.rotation * (last.centre - before.centre);
    *bundle = best_of([last, Station { rotation: turn * last.rotation, centre: last.centre + step }].map(|guess| {
        let mut bundle = bundle.clone();
        bundle.poses.push(guess);
        bundle.adjust(tracks, &Freedom { poses: new..new + 1, focal: false, tolerance: 5.0, steps: 8 });
        (bundle.adjust(tracks, &Freedom { poses: new..new + 1, focal: false, tolerance: 2.0, steps: 4 }), bundle)
    }));
    bundle
        .adjust(tracks, &Freedom { poses: new + 1 - RECENT_FRAMES..new + 1, focal: false, tolerance: FINE, steps: 3 });
}

/// Frames that look the same way, with a frame between them that looks well away.
fn loop_pairs(bundle: &Bundle) -> Vec<[usize; 2]> {
    let apart = |a: usize, b: usize| {
        bundle.poses[a].rotation.row(2).angle_between(bundle.poses[b].rotation.row(2)).to_degrees()
    };
    let partner = |late: usize| {
        let away = (0..late).rfind(|&frame| apart(frame, late) > 3.0 * LOOP_DEGREES)?;
        let nearest = (0..away).map(|early| (apart(early, late), [early, late])).min_by(|a, b| a.0.total_cmp(&b.0));
        nearest.filter(|(degrees, _)| *degrees < LOOP_DEGREES)
    };
    let mut pairs: Vec<(f64, [usize; 2])> = (0..bundle.poses.len()).filter_map(partner).collect();
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    pairs.into_iter().take(LOOP_TRIES).map(|(_, pair)| pair).collect()
}
