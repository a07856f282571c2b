//! Feeds a reader with mutations of sample files, and keeps those that make it panic or take over two seconds.
//!
//! `cargo run --release --example fuzz -- SECONDS SAMPLE...`, under `ulimit -v` to catch runaway memory. All times are
//! CPU time. A sample's extension picks the reader. After an abort or a hang, the last input is still in the folder
//! that is printed.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cpu_time::ProcessTime;
use dpm3d::data::{self, Axes, Dataset, LabelledImage, Mesh};
use fastrand::Rng;

const SLOW: Duration = Duration::from_secs(2);
const WORDS: [&str; 14] =
    ["0", "-1", "1e38", "nan", "inf", "4294967295", "99999999999999999999", "\"", "\n", ",", "[", "<a>", "é", " "];

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let seconds: u64 =
        arguments.next().and_then(|text| text.to_str()?.parse().ok()).ok_or("give SECONDS and SAMPLEs")?;
    let read = |path: PathBuf| Ok((path.extension().unwrap_or_default().to_ascii_lowercase(), std::fs::read(&path)?));
    let samples = arguments.map(PathBuf::from).map(read).collect::<std::io::Result<Vec<_>>>()?;
    let folder = tempfile::tempdir()?;
    println!("working in {}", folder.path().display());
    data::write_image(folder.path().join("input.gif"), &dpm3d::image::RgbImage::new(8, 8))?;
    // Class names are read only for a YOLO label file.
    if samples.iter().any(|(extension, _)| extension == "yaml") {
        data::write_image(folder.path().join("other.gif"), &dpm3d::image::RgbImage::new(8, 8))?;
        std::fs::write(folder.path().join("other.txt"), "0 0.5 0.5 0.5 0.5")?;
    }

    let (start, mut rng, mut runs, mut findings) = (ProcessTime::now(), Rng::new(), 0u64, 0);
    let mut accepted = 0u64;
    while start.elapsed().as_secs() < seconds && findings < 10 {
        let (extension, sample) = rng.choice(&samples).ok_or("give a SAMPLE")?;
        let (path, began) = (folder.path().join("input").with_extension(extension), ProcessTime::now());
        std::fs::write(&path, mutated(sample, &mut rng))?;
        let outcome = std::panic::catch_unwind(|| is_accepted(&path));
        accepted += u64::from(matches!(outcome, Ok(true)));
        if outcome.is_err() || began.elapsed() > SLOW {
            findings += 1;
            std::fs::copy(&path, Path::new(&format!("finding-{findings}")).with_extension(extension))?;
        }
        std::fs::remove_file(path)?;
        runs += 1;
    }
    println!("{runs} inputs, {accepted} accepted, {findings} findings");
    if findings == 0 { Ok(()) } else { Err("see the files finding-*".into()) }
}

fn is_accepted(path: &Path) -> bool {
    let labels = |path: &Path| Dataset::load(path, "test").is_ok();
    match path.extension().and_then(|extension| extension.to_str()).unwrap_or_default() {
        "csv" => labels(path),
        "json" => data::CalibrationFile::load(path).is_ok() | labels(path) | path.parent().is_some_and(labels),
        "jsonl" => {
            data::read_pairs(path).is_ok()
                | dpm3d::eval::read_results(path, &Dataset::new(vec![LabelledImage::new("a.jpg", Vec::new())])).is_ok()
        }
        "yaml" => data::CalibrationFile::load(path).is_ok() | labels(path) | path.parent().is_some_and(labels),
        "xml" | "txt" => path.parent().is_some_and(labels),
        "mat" => dpm3d::Model::load(path).is_ok() | path.parent().is_some_and(labels),
        "dpm" => dpm3d::Model::load(path).is_ok(),
        "off" | "obj" | "ply" | "stl" | "gltf" | "glb" => Mesh::load(path, Axes::default()).is_ok(),
        _ if data::is_video(path) => data::VideoReader::open(path).is_ok_and(|mut frames| frames.all(|f| f.is_ok())),
        _ => data::read_image(path).is_ok(),
    }
}

fn mutated(sample: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = sample.to_vec();
    for _ in 0..1 << rng.u32(..4) {
        // Headers hold most of the structure.
        let end = if rng.bool() { bytes.len().min(512) } else { bytes.len() };
        let at = rng.usize(..=end);
        let range = at..(at + (1 << rng.u32(..6)) / 2).min(bytes.len());
        let replacement: Vec<u8> = match rng.u8(..8) {
            0 => Vec::new(),
            1 => WORDS[rng.usize(..WORDS.len())].into(),
            2 => bytes[range.clone()].repeat(1 << rng.u32(..10)),
            3 => vec![[0, 0x7f, 0x80, 0xff][rng.usize(..4)]; range.len()],
            4 => bytes.iter().skip(rng.usize(..=bytes.len())).take(range.len()).copied().collect(),
            // Another number in a number's place keeps most files well-formed.
            5 | 6 => bytes[range.clone()]
                .iter()
                .map(|&byte| if byte.is_ascii_digit() { rng.digit(10) as u8 } else { byte })
                .collect(),
            _ => range.clone().map(|_| rng.u8(..)).collect(),
        };
        bytes.splice(range, replacement);
    }
    bytes
}
