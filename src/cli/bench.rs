//! `dpm3d bench`

use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use crate::gpu::{AdapterSummary, StageTime, TileShapes};
use crate::image::{Rgb, RgbImage};
use crate::{Detector, Gpu, Model};
use serde::Serialize;

use super::output::{self, Failure, Outcome};
use crate::jobs::{Effort, Host, Orientation, VerifyArguments, cache_folder, load_models};

const WARM_UP_IMAGES: usize = 20;
const GENERATED_SIZES: [(u32, u32); 2] = [(500, 375), (1920, 1080)];

/// Measure start-up time, latency, throughput, each pass's time and work, and peak memory
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dpm3d bench photo.jpg --model car")]
pub struct Arguments {
    /// Images to time [default: generated ones of 500x375 and 1920x1080]
    #[arg(value_name = "IMAGE")]
    images: Vec<PathBuf>,
    /// A model file, a voc-release5 .mat file or a built-in name; repeat it for several [default: car and bicycle]
    #[arg(long = "model", short, value_name = "M")]
    models: Vec<PathBuf>,
    #[command(flatten)]
    effort: Effort,
    #[command(flatten)]
    verify: VerifyArguments,
    /// Timed runs on each image
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Also time the rendering and HOG of these meshes in 36 views, as training does them
    #[arg(long, value_name = "MESH_OR_DIR")]
    cad: Vec<PathBuf>,
    /// First time each pass's tile shapes on the last image, and keep the fastest for all later commands
    #[arg(long)]
    tune: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    adapter: AdapterSummary,
    tile_shapes: TileShapes,
    /// From nothing to the first detections: models, device, shaders and the first image.
    start_up_ms: f64,
    images: Vec<ImageReport>,
    renderings: usize,
    renderings_ms: f64,
    /// The most that the process held after any run. It includes a software adapter's buffers.
    peak_host_mib: Option<f64>,
    /// The most that the device's buffers took after any run.
    peak_gpu_mib: Option<f64>,
}

#[derive(Serialize)]
struct ImageReport {
    width: u32,
    height: u32,
    /// The median, from pixels in memory to detections.
    latency_ms: f64,
    images_per_second: f64,
    stages: Vec<StageTime>,
}

pub fn run(arguments: Arguments, host: &Host) -> Outcome {
    let mut images = arguments.images.iter().map(crate::data::read_image).collect::<crate::Result<Vec<_>>>()?;
    if images.is_empty() {
        images = GENERATED_SIZES.map(|(width, height)| generated(width, height)).into();
    }
    if let Some(image) = images.last().filter(|_| arguments.tune) {
        tune(&host.open_gpu()?, &load_models(&arguments.models)?, image)?;
    }
    let start = Instant::now();
    let (models, gpu) = (load_models(&arguments.models)?, host.open_gpu()?);
    let mut detector = arguments.verify.detector(host, &gpu, models, arguments.effort.options())?;
    detector.detect(&images[0])?;
    let (adapter, start_up_ms) = (gpu.adapter().clone(), milliseconds(start));
    let mut report = Report {
        adapter,
        tile_shapes: gpu.tuning().shapes(),
        start_up_ms,
        images: Vec::new(),
        renderings: 0,
        renderings_ms: 0.0,
        peak_host_mib: None,
        peak_gpu_mib: None,
    };
    for image in &images {
        report.images.push(measure(&mut detector, image, arguments.runs as usize, || {
            let raise = |peak: &mut Option<f64>, bytes: Option<u64>| {
                *peak = bytes.map(|bytes| (bytes as f64 / f64::from(1 << 20)).max(peak.unwrap_or(0.0)));
            };
            raise(&mut report.peak_host_mib, memory_stats::memory_stats().map(|stats| stats.physical_mem as u64));
            raise(&mut report.peak_gpu_mib, gpu.device().generate_allocator_report().map(|r| r.total_allocated_bytes));
        })?);
    }
    let (renderings, time) = crate::train::time_renderings(&gpu, &Orientation::default().load(&arguments.cad)?.1)?;
    (report.renderings, report.renderings_ms) = (renderings, time.as_secs_f64() * 1e3);
    let out = &mut std::io::stdout().lock();
    Ok(if arguments.json { output::json_line(out, &report) } else { print(out, &report) }?)
}

fn tune(gpu: &Gpu, models: &[Model], image: &RgbImage) -> Outcome {
    let folder =
        cache_folder().ok_or_else(|| Failure::Usage("this user has no cache folder to keep the shapes in".into()))?;
    let report = |pass: &str, shapes, milliseconds: f64| {
        output::say(format_args!("{pass:<10} {milliseconds:>9.3} ms  {shapes}"))
    };
    crate::detect::tune(gpu, models, image, report)?.save_tile_shapes(&folder)?;
    output::note(format_args!("the fastest tile shapes are saved in {}", folder.display()));
    Ok(())
}

fn measure(
    detector: &mut Detector,
    image: &RgbImage,
    runs: usize,
    mut sample_memory: impl FnMut(),
) -> crate::Result<ImageReport> {
    detector.detect(image)?;
    let mut latencies = Vec::new();
    for _ in 0..runs {
        let start = Instant::now();
        detector.detect(image)?;
        latencies.push(milliseconds(start));
    }
    sample_memory();
    latencies.sort_by(f64::total_cmp);
    let mut stream =
        |count: usize| detector.detect_stream((0..count).map(|_| Ok(image))).try_for_each(|result| result.map(drop));
    // Batches need larger buffers than one image does.
    stream(runs.min(WARM_UP_IMAGES))?;
    let start = Instant::now();
    stream(runs)?;
    let images_per_second = runs as f64 / start.elapsed().as_secs_f64();
    sample_memory();
    let (width, height) = image.dimensions();
    Ok(ImageReport {
        width,
        height,
        latency_ms: latencies[runs / 2],
        images_per_second,
        stages: detector.profile(image)?,
    })
}

fn milliseconds(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

/// Exact detection takes the same time on any content, so a texture will do.
fn generated(width: u32, height: u32) -> RgbImage {
    RgbImage::from_fn(width, height, |x, y| Rgb([(x * x / 64 + y) as u8, (x ^ y) as u8, (x * y / 128) as u8]))
}

fn print(out: &mut impl Write, report: &Report) -> std::io::Result<()> {
    writeln!(
        out,
        "adapter: {}\ntile shapes: {}\nstart-up: {:.0} ms",
        report.adapter, report.tile_shapes, report.start_up_ms
    )?;
    for ImageReport { width, height, latency_ms, images_per_second, stages } in &report.images {
        writeln!(out, "{width}x{height}: latency {latency_ms:.2} ms, {images_per_second:.1} images a second")?;
        let rows = stages
            .iter()
            .map(|stage| (stage.stage, [stage.milliseconds, stage.operations as f64 / 1e6, stage.bytes as f64 / 1e6]));
        let total = (!stages.is_empty())
            .then(|| ("total", [0, 1, 2].map(|column| rows.clone().map(|row| row.1[column]).sum())));
        for (name, [milliseconds, operations, bytes]) in rows.chain(total) {
            writeln!(out, "  {name:<10} {milliseconds:>9.3} ms {operations:>9.0} M operations {bytes:>8.1} MB")?;
        }
    }
    if report.renderings > 0 {
        writeln!(out, "{} renderings with their pyramids: {:.0} ms", report.renderings, report.renderings_ms)?;
    }
    let mib = |peak: Option<f64>| peak.map_or("unknown".into(), |peak| format!("{peak:.0} MiB"));
    writeln!(out, "peak memory: host {}, GPU buffers {}", mib(report.peak_host_mib), mib(report.peak_gpu_mib))
}
