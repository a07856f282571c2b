//! Prints the objects in some photos: `cargo run --release --example detect -- assets/sample.jpg`

use dpm3d::{DetectOptions, Detector, Gpu, Model, data};

fn main() -> dpm3d::Result<()> {
    let models = Model::built_in("car").into_iter().collect();
    let mut detector = Detector::new(&Gpu::open()?, models, DetectOptions::default())?;
    let paths: Vec<std::path::PathBuf> = std::env::args_os().skip(1).map(Into::into).collect();
    for (result, path) in detector.detect_stream(data::read_images(paths.clone())).zip(&paths) {
        for found in result?.1 {
            println!("{}: {} at {:?}, azimuth {:?}", path.display(), found.class, found.bounding_box, found.azimuth);
        }
    }
    Ok(())
}
