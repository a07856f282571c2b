//! Tests a model on renderings of meshes over photos: how well it detects them, and how consistent its parts are in 3D.
//!
//! ```sh
//! cargo run --release --example test_on_renderings -- MODEL BACKGROUND_DIR MESH...
//! ```
//!
//! Each mesh is shown from 36 azimuths. A part's centres are triangulated over the views that see it, and the distance
//! from each centre to the reprojected point is given as a share of the object's box diagonal.

use std::collections::BTreeMap;
use std::error::Error;

use dpm3d::data::{self, Dataset, LabelledImage, Mesh, Object};
use dpm3d::detect::Threshold;
use dpm3d::render::{Look, Placed, Renderer, View};
use dpm3d::{BoundingBox, DetectOptions, Detector, Gpu, Model};
use nalgebra::{Matrix3x4, Matrix4, Vector2};

/// A part's centre in one rendering.
type Sighting = (Placed, [f32; 2]);

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [model, backgrounds, meshes @ ..] = &arguments[..] else {
        return Err("give MODEL BACKGROUND_DIR MESH...".into());
    };
    let (gpu, model, backgrounds) = (Gpu::open()?, Model::load(model)?, data::images_in(backgrounds)?);
    let (class, mut rng) = (model.class.clone(), fastrand::Rng::with_seed(7));
    let mut detector = Detector::new(&gpu, vec![model], DetectOptions::with_threshold(Threshold::HighRecall))?;
    let (mut images, mut results, mut placed, mut frozen) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for mesh in meshes {
        let mut renderer = Renderer::new(&gpu, &Mesh::load(mesh, Default::default())?)?;
        let mut parts: BTreeMap<u32, [Vec<Sighting>; 2]> = BTreeMap::new();
        for step in 0..36u8 {
            let mut image = data::read_image(rng.choice(&backgrounds).ok_or("there are no backgrounds")?)?;
            let (width, height) = (image.width() as f32, image.height() as f32);
            let side = width.min(height) * (0.4 + 0.4 * rng.f32());
            let place = BoundingBox::new(0.0, 0.0, side, side)
                .shifted([rng.f32() * (width - side), rng.f32() * (height - side)]);
            let view = View::new(10.0 * (f32::from(step) + rng.f32()), 2.0 + 16.0 * rng.f32());
            let truth = renderer.render_onto(&mut image, &view, &Look::varied(rng.u64(..)), place)?;
            let found = detector.detect(&image)?;
            let best = found.iter().find(|detection| detection.bounding_box.iou(&truth.bounding_box) >= 0.5);
            for part in best.iter().flat_map(|detection| &detection.parts) {
                let [moved, resting] = parts.entry(part.id).or_default();
                moved.push((truth, part.bounding_box.centre()));
                resting.push((truth, part.anchor));
            }
            let mut object = Object::new(&class, truth.bounding_box);
            object.azimuth = Some(view.azimuth);
            images.push(LabelledImage::new("", vec![object]));
            results.push(found);
        }
        for [moved, resting] in parts.values().filter(|[moved, _]| moved.len() >= 3) {
            placed.extend(reprojection_errors(moved));
            frozen.extend(reprojection_errors(resting));
        }
    }
    println!("{}", serde_json::to_string(&dpm3d::eval::evaluate(&Dataset::new(images), &class, &results)?)?);
    for (name, mut errors) in [("as placed", placed), ("frozen at their anchors", frozen)] {
        errors.sort_by(f64::total_cmp);
        let median = errors.get(errors.len() / 2).ok_or("no part was seen three times")?;
        println!("parts {name}: median reprojection error {:.2}% of the box diagonal", 100.0 * median);
    }
    Ok(())
}

/// Triangulates linearly.
fn reprojection_errors(sightings: &[Sighting]) -> Vec<f64> {
    let camera = |placed: &Placed| Matrix3x4::from_fn(|row, column| f64::from(placed.projection[row][column]));
    let diagonal = |placed: &Placed| f64::from(placed.bounding_box.width().hypot(placed.bounding_box.height()));
    let mut normal = Matrix4::zeros();
    for (placed, centre) in sightings {
        for (axis, &value) in centre.iter().enumerate() {
            let row = (camera(placed).row(axis) - camera(placed).row(2) * f64::from(value)) / diagonal(placed);
            normal += row.transpose() * row;
        }
    }
    let point =
        normal.fixed_view::<3, 3>(0, 0).lu().solve(&-normal.fixed_view::<3, 1>(0, 3)).unwrap_or_default().push(1.0);
    let error = |(placed, centre): &Sighting| {
        let pixel = camera(placed) * point;
        (pixel.xy() / pixel.z - Vector2::from(*centre).cast()).norm() / diagonal(placed)
    };
    sightings.iter().map(error).collect()
}
