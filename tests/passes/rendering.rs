use fastrand::Rng;
use glam::{IVec2, Vec2, Vec3};
use image::{Rgb, RgbImage};
use proptest::prelude::*;

use super::search::{Searched, everything};
use super::support::{cases, gpu, random_image, random_star, shapes};
use super::{levels, tunings};
use crate::AsImageView;
use crate::data::Mesh;
use crate::dpm::Hit;
use crate::engine::Engine;
use crate::features::{Input, Pyramid, Request, Source};
use crate::geometry::{BoundingBox, Camera, PosePriors, Sighting, Viewpoint, fit_cameras};
use crate::gpu::Recorder;
use crate::render::{GpuMesh, Look, Shot, Style};
use crate::train::cad::placement::{OFFSETS, PartResponses, place_jointly};

fn framed(azimuth: f32, elevation: f32, [width, height]: [u32; 2]) -> Camera {
    Camera::orbit(Viewpoint::new(azimuth, elevation), 1.5)
        .zoomed(width as f32, Vec2::new(width as f32, height as f32) / 2.0)
}

/// The nearest point that a ray through the pixel meets.
fn ray_cast(mesh: &Mesh, camera: &Camera, pixel: Vec2) -> Option<Vec3> {
    let (origin, direction) = (camera.position(), camera.unproject(pixel, 1.0) - camera.position());
    let distances = mesh.triangles.iter().filter_map(|&[a, b, c]| {
        let solution = glam::Mat3::from_cols(b - a, c - a, -direction).try_inverse()? * (origin - a);
        (solution.x >= 0.0 && solution.y >= 0.0 && solution.x + solution.y <= 1.0).then_some(solution.z)
    });
    distances.reduce(f32::min).map(|distance| origin + direction * distance)
}

proptest! {
    #![proptest_config(cases(4))]

    #[test]
    fn the_depth_buffer_matches_ray_casting(seed: u64, width in 30..150u32, height in 30..130u32) {
        let mut rng = Rng::with_seed(seed);
        let mesh = Mesh::from_triangles((0..140).map(|index| {
            // Large triangles are filled by a workgroup, and small ones by a thread.
            let (centre, side) = ([0; 3].map(|_| rng.f32()), if index % 4 == 0 { 1.0 } else { 0.08 });
            [0; 3].map(|_| centre.map(|at| at + side * (rng.f32() - at)))
        })).unwrap();
        let shots = [[width, height], [height, 33], [150, 140]].map(|size| Shot {
            camera: framed(360.0 * rng.f32(), 180.0 * rng.f32() - 90.0, size),
            look: Style::Depth.into(),
            background: RgbImage::new(size[0], size[1]),
        });
        for gpu in &tunings()[..2] {
            let recorder = &mut Recorder::new(gpu);
            let drawn = GpuMesh::new(recorder, &mesh).unwrap().draw(recorder, &shots).unwrap();
            for (points, Shot { camera, background, .. }) in drawn.visible_points(recorder, &shots).unwrap().iter().zip(&shots) {
                let pixels = background.enumerate_pixels().map(|(x, y, _)| Vec2::new(x as f32, y as f32) + 0.25);
                let covered = pixels.filter(|&pixel| ray_cast(&mesh, camera, pixel).is_some()).count();
                let is_wrong = |point: &&Vec3| ray_cast(&mesh, camera, camera.project(**point)).is_none_or(|hit| hit.distance(**point) > 1e-3);
                // A sample may lie on an edge.
                prop_assert!(covered.abs_diff(points.len()) + points.iter().filter(is_wrong).count() <= 2 + covered / 200);
            }
        }
    }

    #[test]
    fn fitted_cameras_give_the_true_epipolar_geometry(seed: u64, first in 0.0..360.0f32, turn in 40.0..180.0f32) {
        let (mut rng, mesh) = (Rng::with_seed(seed), shapes::lorry());
        let truths = [framed(first, 12.0, [640, 480]), framed(first + turn, 13.0, [640, 480])];
        // Each photo sees parts that the other does not.
        let sightings = [(0, first + 4.0, 9.0), (1, first + turn - 3.0, 15.0)].map(|(index, azimuth, elevation): (usize, _, _)| {
            let places: Vec<Vec3> = (0..10).map(|_| (Vec3::new(rng.f32(), rng.f32(), rng.f32()) - 0.5) * mesh.extent).collect();
            let parts = places.iter().map(|&place| (place, truths[index].project(place))).collect();
            let bounding_box: BoundingBox = truths[index].bounds(mesh.outline.iter().copied());
            Sighting { image_size: Vec2::new(640.0, 480.0), bounding_box, viewpoint: Viewpoint::new(azimuth, elevation), parts, part_size: 40.0 }
        });
        let priors = PosePriors { height_change: Some(0.05), mirror: true, ..PosePriors::default() };
        let cameras = fit_cameras(&mesh.outline.iter().map(Vec3::to_array).collect::<Vec<_>>(), &priors, &sightings).cameras;
        for ([a, b], tolerance) in [(truths, 0.05), ([cameras[0], cameras[1]], 10.0)] {
            let fundamental = glam::Mat3::from_cols_slice(a.fundamental(&b).unwrap().as_slice());
            let distances = mesh.outline.iter().map(|&point| {
                let line = fundamental * truths[0].project(point).extend(1.0);
                line.dot(truths[1].project(point).extend(1.0)).abs() / line.truncate().length()
            });
            prop_assert!(distances.sum::<f32>() / (mesh.outline.len() as f32) < tolerance);
        }
    }
}

#[test]
fn a_rendering_gives_the_same_features_on_the_gpu_as_through_the_host() {
    let (mut engine, request) = (Engine::new(&gpu()), Request::features_only(2, 0..99));
    let shots = [[77, 61], [90, 55]].map(|size| Shot {
        camera: framed(40.0, 20.0, size).zoomed(0.5, Vec2::splat(20.0)),
        look: Look::varied(3),
        background: RgbImage::from_pixel(size[0], size[1], Rgb([20, 130, 250])),
    });
    let drawn = GpuMesh::new(engine.recorder(), &shapes::lorry()).unwrap().draw(engine.recorder(), &shots).unwrap();
    for ((first_pixel, size), image) in drawn.places().zip(drawn.download(engine.recorder()).unwrap()) {
        assert!(image[(1, 0)].0.iter().zip([20, 130, 250]).all(|(value, background)| value.abs_diff(background) < 10));
        let (_, both) = levels(
            &engine,
            &[Input::Pixels(Source::Drawn { first_pixel, size }, &request), Input::photo(image.as_view(), &request)],
        );
        assert!(!both[0].is_empty() && both[0].values().map(|l| &l.values).eq(both[1].values().map(|l| &l.values)));
    }
}

#[test]
fn a_parts_values_within_its_reach_match_the_oracle() {
    let model = random_star(2, 2, 3, 5);
    let searched = Searched::new(&gpu(), &model, &random_image(2, 64, 56), vec![everything()]);
    let (scorers, mut hits) = (searched.scorers(), searched.hits.iter().step_by(5).cloned().collect::<Vec<_>>());
    let windows: Vec<_> = hits.iter().map(|hit| PartResponses::windows(&model, hit, &searched.pyramid)).collect();
    for (hit, cells) in hits.iter_mut().zip(searched.gather(&windows)) {
        let (scorer, at, grid) =
            (&scorers[&(hit.component, hit.level)], hit.position.to_array(), searched.pyramid.grid(hit.level - 2));
        for (part, values) in
            PartResponses::new(&model, framed(0.0, 0.0, [64, 56]), hit, &cells, grid).values.iter().enumerate()
        {
            for (offset, &value) in OFFSETS.positions().zip(values) {
                let expected = scorer.part_score(part, at, offset.to_array());
                assert!(
                    expected.map_or(value == f32::NEG_INFINITY, |expected| (f64::from(value) - expected).abs() < 1e-4)
                );
            }
        }
    }
}

#[test]
fn joint_placement_follows_the_views_that_agree() {
    let mut model = random_star(1, 1, 1, 1);
    let (rest, truth) = (Vec3::new(0.1, -0.2, 0.0), Vec3::new(0.145, -0.245, 0.045));
    (model.components[0].parts[0].anchor, model.components[0].parts[0].position) = ([0, 0], Some(rest.into()));
    let cell = Pyramid::cell_pixels(-(model.interval as i32), model.interval);
    let cell_of = |camera: &Camera, point: Vec3| (camera.project(point) / cell - 0.5).round().as_ivec2();
    let cameras = [0.0, 45.0, 90.0, 135.0, 170.0].map(|azimuth| framed(azimuth, 15.0, [120, 120]));
    let mut hits = cameras.map(|camera| Hit {
        position: cell_of(&camera, rest) / 2,
        cell_pixels: 2.0 * cell,
        placements: [0][..].into(),
        ..Hit::default()
    });
    let expected: Vec<IVec2> =
        cameras.iter().zip(&hits).map(|(camera, hit)| 2 * hit.position - cell_of(camera, truth)).collect();
    let sights = cameras.into_iter().zip(&mut hits).zip(&expected).map(|((camera, hit), &offset)| {
        let mut values = vec![0.0; 81];
        values[OFFSETS.index(offset)] = 1.0;
        // Each view alone would prefer a corner of its reach.
        values[80] = 1.5;
        PartResponses { camera, hit, values: vec![values] }
    });
    place_jointly(&model, Vec3::ONE, &mut sights.collect::<Vec<_>>());
    assert_eq!(hits.iter().flat_map(Hit::offsets).collect::<Vec<_>>(), expected);
}
