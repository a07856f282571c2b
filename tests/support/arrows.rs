//! A generated data set: arrows on clutter. An arrow's azimuth is the direction that it points in, mirrored as a
//! real object's is.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use dpm3d::image::Rgb;
use fastrand::Rng;

use super::random_image;

/// Writes the images and their `labels.csv`. Every fourth image has no arrow.
pub fn write_arrows(folder: &Path, seed: u64, images: u64) -> PathBuf {
    let (mut rng, mut labels) = (Rng::with_seed(seed), String::from("image,class,x1,y1,x2,y2,azimuth,elevation\n"));
    for number in 0..images {
        let mut image = random_image(rng.u64(..), 150, 130);
        write!(labels, "{number}.png").unwrap();
        if number % 4 != 3 {
            let (side, azimuth) = (rng.u32(64..96), 360.0 * rng.f32());
            let (left, top) = (rng.u32(4..146 - side), rng.u32(4..126 - side));
            let (sin, cos) = f32::to_radians(azimuth).sin_cos();
            for (x, y) in (0..side).flat_map(|y| (0..side).map(move |x| (x, y))) {
                let [u, v] = [x, y].map(|at| 2.0 * at as f32 / side as f32 - 1.0);
                let (along, across) = (v * cos - u * sin, (u * cos + v * sin).abs());
                if u.hypot(v) < 1.0 {
                    let is_arrow = if along > 0.0 { across < 0.8 - along } else { across < 0.2 && along > -0.8 };
                    image[(left + x, top + y)] = Rgb([if is_arrow { 10 } else { 235 } + rng.u8(..12); 3]);
                }
            }
            write!(labels, ",arrow,{left},{top},{},{},{azimuth},20", left + side, top + side).unwrap();
        }
        labels.push('\n');
        dpm3d::data::write_image(folder.join(format!("{number}.png")), &image).unwrap();
    }
    std::fs::write(folder.join("labels.csv"), labels).unwrap();
    folder.join("labels.csv")
}
