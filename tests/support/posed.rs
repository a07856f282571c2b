//! Photos of meshes in known poses, by ray casting through a lens. They share no code with the library's renderer.

use dpm3d::Detection;
use dpm3d::geometry::{Calibration, Distortion, Intrinsics, MetricPose};
use dpm3d::image::{Rgb, RgbImage};
use glam::{Affine3A, DMat3, DVec3, EulerRot, Quat, Vec2, Vec3};

use super::shapes::Triangles;

/// OpenCV's fx, fy, cx, cy and k1, for images of `SIZE`.
const CAMERA: [f32; 5] = [400.0, 404.0, 197.0, 151.5, -0.25];
pub const SIZE: [u32; 2] = [400, 300];

pub fn calibration() -> Calibration {
    let [fx, fy, cx, cy, k1] = CAMERA;
    let mut camera = Calibration::pinhole(Intrinsics::from_opencv(fx, fy, cx, cy));
    (camera.distortion, camera.image_size) = (Distortion::from_opencv(&[k1]).unwrap(), Some(SIZE));
    camera
}

/// `centre` is a point of the mesh, and `place` is where it goes. Angles are in degrees.
pub fn pose([azimuth, elevation, roll]: [f32; 3], centre: Vec3, place: [f32; 3]) -> Affine3A {
    let [a, b, c] = [roll, 90.0 + elevation, -azimuth].map(f32::to_radians);
    let rotation =
        Quat::from_rotation_arc(Vec3::Z, Vec3::from(place).normalize()) * Quat::from_euler(EulerRot::ZXZ, a, b, c);
    Affine3A::from_rotation_translation(rotation, place.into()) * Affine3A::from_translation(-centre)
}

/// Asserts that one detection is within 2 degrees and 2% of the distance, and gives it.
pub fn assert_found(detections: &[Detection], truth: Affine3A, centre: Vec3) -> &Detection {
    let errors = |MetricPose { rotation, translation }: MetricPose| {
        let (rotation, place) =
            (DMat3::from_cols_array_2d(&rotation).transpose(), truth.transform_point3(centre).as_dvec3());
        let turn = Quat::from_mat3(&rotation.as_mat3()).angle_between(Quat::from_mat3a(&truth.matrix3));
        (turn.to_degrees(), (rotation * centre.as_dvec3() + DVec3::from(translation)).distance(place) / place.length())
    };
    let all: Vec<_> = detections.iter().map(|found| errors(found.pose.unwrap())).collect();
    &detections
        [all.iter().position(|&(degrees, share)| degrees < 2.0 && share < 0.02).unwrap_or_else(|| panic!("{all:?}"))]
}

fn ray(pixel: Vec2) -> Vec3 {
    let [fx, fy, cx, cy, k1] = CAMERA;
    let bent = (pixel - Vec2::new(cx, cy)) / Vec2::new(fx, fy);
    (0..8).fold(bent, |point, _| bent / (1.0 + k1 * point.length_squared())).extend(1.0).normalize()
}

/// The distance and the normal where a ray from the camera meets a triangle.
fn hit(ray: Vec3, [a, b, c]: [Vec3; 3]) -> Option<(f32, Vec3)> {
    let sides = Vec3::from([(a, b), (b, c), (c, a)].map(|(from, to)| from.cross(to).dot(ray)));
    let normal = (b - a).cross(c - a).normalize();
    (sides.min_element() >= 0.0 || sides.max_element() <= 0.0)
        .then(|| (normal.dot(a) / normal.dot(ray), -normal * normal.dot(ray).signum()))
}

/// Draws the mesh over the image, with a colour for each triangle.
pub fn draw(image: &mut RgbImage, mesh: &Triangles, colour: impl Fn(usize) -> [u8; 3], pose: Affine3A) {
    let triangles: Vec<[Vec3; 3]> = mesh.iter().map(|own| own.map(|at| pose.transform_point3(at.into()))).collect();
    let (middle, lamp) = (triangles[0][0].normalize(), Vec3::new(0.4, -0.7, -0.6).normalize());
    let reach = triangles.as_flattened().iter().fold(1f32, |least, corner| least.min(corner.normalize().dot(middle)));
    for (x, y, pixel) in image.enumerate_pixels_mut() {
        let sample = |step: u32| {
            let ray = ray(Vec2::new(x as f32, y as f32) + (glam::uvec2(step % 3, step / 3).as_vec2() - 1.0) / 3.0);
            let near = triangles.iter().enumerate().take_while(|_| ray.dot(middle) >= reach);
            let hits = near.filter_map(|(index, &corners)| Some((hit(ray, corners)?, index)));
            match hits.min_by(|a, b| a.0.0.total_cmp(&b.0.0)) {
                Some(((_, normal), index)) => {
                    Vec3::from(colour(index).map(f32::from)) * (0.7 + 0.35 * normal.dot(lamp))
                }
                None => pixel.0.map(f32::from).into(),
            }
        };
        *pixel = Rgb(((0..9).map(sample).sum::<Vec3>() / 9.0).to_array().map(|value| value as u8));
    }
}
