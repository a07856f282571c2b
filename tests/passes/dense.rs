use fastrand::Rng;
use glam::{IVec2, Mat3, Vec2, Vec3};
use proptest::prelude::*;

use super::support::walk::crate_photo;
use super::support::{cases, gpu, random_image, shared};
use super::tunings;
use crate::AsImageView;
use crate::data::{Clip, read_image};
use crate::dense::generative::{Observation, Parts};
use crate::dense::voting::{self, Voting};
use crate::dense::walk::Walk;
use crate::dense::walk::flow::{Attempt, GreyPyramid};
use crate::dense::walk::tracks::Tracks;
use crate::dense::warp::{Control, warp};
use crate::dense::{Quantiser, codebook, em, forest, linkage, read_level};
use crate::engine::Engine;
use crate::features::{Input, Request};
use crate::geometry::quantile;
use crate::geometry::{BoundingBox, Camera, ViewMesh, Viewpoint, azimuth_distance, degrees_between};
use crate::gpu::Recorder;
use crate::model::dense::{LEAVES, TREES};
use crate::model::{DenseModel, Table};
use crate::train::{Settings, dense::start};

/// A third of a turn around the crate: its frames, its walk, and a model that has learnt no appearance yet.
fn started() -> (Clip, Walk, DenseModel) {
    let frames = (0..13u8).map(|step| Ok(crate_photo(30.0 + 10.0 * f32::from(step), 1.9).0));
    let clip = Clip::from_frames(frames, crate_photo(30.0, 1.9).1).unwrap();
    let (mut engine, rng) = (Engine::new(&gpu()), &mut Rng::with_seed(0));
    let walk = Walk::recover(&mut engine, &clip, drop).unwrap();
    let mut model = start::model(&walk, &Settings { parts: Some(6), ..Settings::new("crate") }, false, rng);
    model.tables.codebook = codebook::learn(&read_level(&engine, &[&clip.frames[0].pixels], -1, None).unwrap(), rng);
    (clip, walk, model)
}

#[test]
fn the_em_objective_never_falls_and_the_constraints_hold() {
    let (clip, walk, model) = started();
    let mut engine = Engine::new(&gpu());
    let quantiser = Quantiser::new(engine.recorder(), &model.tables.codebook).unwrap();
    let observe = |stop: &crate::dense::walk::Stop| {
        let grid = read_level(&engine, &[&clip.frames[stop.frame].pixels], 0, Some(&quantiser)).unwrap().remove(0);
        Observation::new(&model, model.viewpoint(stop.direction()), &grid, &stop.bounding_box)
    };
    let (objects, constraints): (Vec<_>, _) = (walk.stops.iter().map(observe).collect(), em::constraints(&model));
    let (parts, objectives) = em::learn(&Parts::of(&model), &constraints, &objects);
    assert!(
        objectives.is_sorted_by(|a, b| *a < b + 0.01) && objectives[em::ROUNDS - 1] > objectives[0] + 100.0,
        "{objectives:?}"
    );
    assert!(
        !constraints.is_empty() && constraints.iter().all(|constraint| constraint.violation(&parts).length() < 0.01)
    );
    // A key view has the same centres from the triangles on both sides of it.
    let Viewpoint { azimuth, elevation } = model.mesh.views[3];
    let sides = [-0.05, 0.05].map(|step| model.viewpoint(Viewpoint::new(azimuth + step, elevation).direction()));
    assert_ne!(sides[0].corners, sides[1].corners);
    assert!((0..6).all(|part| parts.centre(&sides[0], part).distance(parts.centre(&sides[1], part)) < 2e-3));
}

#[test]
fn words_and_votes_match_their_oracles() {
    let ((.., mut model), rng, image) = (started(), &mut Rng::with_seed(1), random_image(2, 150, 110));
    let nodes = 6 * TREES * LEAVES;
    model.tables.splits =
        Table::from_fn(3, nodes, |row, _| if row < 2 { rng.usize(..800) as f32 } else { 4e3 * (rng.f32() - 0.5) });
    model.tables.leaves = Table::from_fn(2, nodes, |_, _| 9.0 * rng.f32());
    let (splits, leaves) = (model.tables.splits.as_slice().as_chunks().0, model.tables.leaves.as_slice().as_chunks().0);
    let odds: Vec<f32> = leaves.chunks(LEAVES).flat_map(forest::probabilities).collect();
    for gpu in tunings().into_iter().take(2) {
        let (mut engine, request) = (Engine::new(&gpu), Request::features_only(1, 0..1));
        let quantiser = Quantiser::new(engine.recorder(), &model.tables.codebook).unwrap();
        let grid = read_level(&engine, &[&image], 0, Some(&quantiser)).unwrap().remove(0);
        let voting = Voting::new(engine.recorder(), &model, &Parts::of(&model)).unwrap();
        let votes =
            pollster::block_on(engine.each_atlas(&[Input::photo(image.as_view(), &request)], |recorder, atlas| {
                let place = voting.run(recorder, atlas)?;
                Ok(recorder.download([place])?.values::<u32>())
            }));
        let votes = votes.unwrap().concat();
        let inside = |at: IVec2| at.clamp(grid.area.min, grid.area.max - 1);
        let probability = |part: usize, at: IVec2| {
            let window = forest::window(&grid, inside(at), 5);
            let trees = (part * TREES..(part + 1) * TREES).map(|tree| tree * LEAVES);
            trees.map(|first| odds[first + forest::leaf(&splits[first..], &window)]).sum::<f32>() / TREES as f32
        };
        for at in grid.area.positions().step_by(7) {
            let patch = nalgebra::DVector::from_iterator(72, codebook::descriptor(&grid, at));
            let distances: Vec<f32> = model.tables.codebook.column_iter().map(|word| (word - &patch).norm()).collect();
            assert!(distances.iter().all(|other| *other > distances[grid.words[grid.index(at)] as usize] - 1e-3));
            let mut sums = vec![0.0; model.mesh.views.len()];
            for voter in &voting.voters {
                let steps = crate::geometry::Area::new(-IVec2::ONE, IVec2::splat(2)).positions();
                let near = |step: IVec2| {
                    probability(voter.part as usize, inside(at + voter.offset) + step)
                        * (1.0 - 0.15 * step.length_squared() as f32)
                };
                sums[voter.view as usize] += voter.weight * steps.map(near).fold(0.0, f32::max);
            }
            let (vote, view) = voting::decode(votes[grid.index(at)]);
            assert!((vote - sums[view]).abs() < 1e-3 && sums.iter().all(|&other| other < vote + 1e-3));
        }
    }
}

#[test]
fn lucas_kanade_finds_the_shift_of_a_warped_photo() {
    let (photo, shift) = (crate_photo(40.0, 1.9).0, Vec2::new(5.3, -3.6));
    for gpu in tunings().into_iter().take(2) {
        let moved = |flow: Vec2| {
            warp(&gpu, &photo, (&[Control { flow, weight: 1.0, ..Default::default() }], 1e3), (&[Vec2::ZERO], 1e9))
                .unwrap()
        };
        assert!(
            moved(Vec2::new(2.0, 0.0)).enumerate_pixels().all(|(x, y, pixel)| *pixel == photo[((x + 2).min(255), y)])
        );
        let recorder = &mut Recorder::new(&gpu);
        let [before, after] = [&photo, &moved(-shift)].map(|image| GreyPyramid::new(recorder, image).unwrap());
        let corners = before.corners(recorder).unwrap();
        let attempts: Vec<_> =
            corners.iter().map(|&start| Attempt { start, end: start, coarsest: 2, likeness: 0.0 }).collect();
        let errors =
            before.follow(recorder, &after, &attempts).unwrap().into_iter().map(|a| (a.end - a.start).distance(shift));
        assert!(corners.len() > 50 && quantile(errors, 0.8) < 0.15);
    }
}

#[test]
fn j_linkage_separates_planted_planes() {
    let rng = &mut Rng::with_seed(3);
    let pair = |index: usize| {
        let (plane, at) = ((index % 3) as f32, Vec2::new((index % 3) as f32 + rng.f32(), rng.f32()));
        [at, at * Vec2::new(0.6 + 0.4 * plane, 1.0) + Vec2::Y * plane * 0.1 + 0.002 * Vec2::new(rng.f32(), rng.f32())]
    };
    let pairs: Vec<[Vec2; 2]> = (0..90).map(pair).collect();
    let groups = linkage::groups(&pairs, 0.01, rng);
    assert!((0..90).all(|a| (0..90).all(|b| (groups[a] == groups[b]) == (a % 3 == b % 3))), "{groups:?}");
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn a_morph_is_the_key_view_at_one_and_the_true_view_between(azimuth in 0f32..360.0, elevation in 1f32..55.0, ring: bool) {
        let rows: &[f32] = if ring { &[0.0] } else { &[0.0, 30.0, 60.0] };
        let mesh = ViewMesh::new(rows.iter().flat_map(|&row| (0..12u8).map(move |step| Viewpoint::new(30.0 * f32::from(step), row))).collect());
        let seen = |view: Viewpoint| Camera::orbit(view, 1e4).project(Vec3::new(0.2, -0.3, 0.1));
        for angles in [mesh.views[azimuth as usize % mesh.views.len()], Viewpoint::new(azimuth, if ring { 0.0 } else { elevation })] {
            let viewpoint = mesh.locate(angles.direction());
            prop_assert!(viewpoint.morph(|view| seen(mesh.views[view])).distance(seen(angles)) < 1e-3);
            prop_assert!((viewpoint.weights.iter().sum::<f32>() - 1.0).abs() < 1e-4);
        }
    }
}

#[test]
#[ignore = "needs DPM3D_DATA"]
fn the_mesh_covers_the_toy_cars_hemisphere() {
    let names = crate::data::images_in(shared("data/turntables/toy-cars")).unwrap();
    let angles = names.iter().filter_map(|path| path.file_stem()?.to_str()?.strip_prefix("car1-")?.split_once('-'));
    let mesh = ViewMesh::new(
        angles
            .map(|(down, around)| Viewpoint::new(around.parse().unwrap(), 90.0 - down.parse::<f32>().unwrap()))
            .collect(),
    );
    // A triangulated disc with 41 corners, 16 of them on its rim.
    assert_eq!((mesh.views.len(), mesh.triangles.len()), (41, 2 * 41 - 16 - 2));
    let rng = &mut Rng::with_seed(0);
    for wanted in (0..300).map(|_| Viewpoint::new(360.0 * rng.f32(), 90.0 * rng.f32()).direction()) {
        assert!(degrees_between(wanted, mesh.locate(wanted).angles.direction()) < 0.2);
    }
}

#[test]
#[ignore = "needs DPM3D_DATA"]
fn tracks_and_angles_agree_with_the_dinosaurs_true_cameras() {
    let folder = shared("data/turntables/dinosaur");
    let cameras = std::fs::read_to_string(folder.join("cameras.json")).unwrap();
    let cameras: std::collections::BTreeMap<String, [[f32; 4]; 3]> = serde_json::from_str(&cameras).unwrap();
    let frames = cameras.keys().step_by(2).map(|name| read_image(folder.join(name)));
    let clip = Clip::from_frames(frames, BoundingBox::new(82.0, 10.0, 447.0, 472.0)).unwrap();
    // Each true camera's inverse, and its place.
    let invert = |rows: &[[f32; 4]; 3]| {
        let inverse = Mat3::from_cols_array_2d(&rows.map(|[x, y, z, _]| [x, y, z])).transpose().as_dmat3().inverse();
        (inverse, inverse * -Vec3::from(rows.map(|row| row[3])).as_dvec3())
    };
    let truth: Vec<_> = cameras.values().step_by(2).map(invert).collect();
    let mut engine = Engine::new(&gpu());
    let tracks = Tracks::follow(&mut engine, &clip, drop).unwrap();
    let off_line = |link: &[(usize, Vec2)]| {
        let ((from, eye), (to, other)) = (truth[link[0].0], truth[link[1].0]);
        let line = to.transpose() * (other - eye).cross(from * link[0].1.as_dvec2().extend(1.0));
        (line.dot(link[1].1.as_dvec2().extend(1.0)).abs() / line.truncate().length()) as f32
    };
    let errors: Vec<f32> = tracks.tracks.iter().flat_map(|track| track.windows(2)).map(off_line).collect();
    assert!(tracks.frames.len() == 18 && errors.len() > 3000 && quantile(errors.into_iter(), 0.9) < 1.5);

    let walk = Walk::recover(&mut engine, &clip, drop).unwrap();
    let heading = |way: Vec3| way.truncate().to_angle().to_degrees();
    for (stop, (_, eye)) in walk.stops.iter().zip(&truth) {
        let turn =
            azimuth_distance(heading(stop.camera.rotation().row(2)), heading(walk.stops[0].camera.rotation().row(2)));
        let true_turn = azimuth_distance(heading(eye.as_vec3()), heading(truth[0].1.as_vec3()));
        assert!((turn - true_turn).abs() < 2.0, "{turn} should be {true_turn}");
    }
}
