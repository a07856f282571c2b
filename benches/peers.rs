//! Times exact and coarse-to-fine detection beside other detectors, in one run. See docs/performance.md.

use std::error::Error;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use clap::Parser;
use dpm3d::{DetectOptions, Detector, Gpu, Model};

#[derive(Parser)]
struct Arguments {
    /// Images to time
    images: Vec<PathBuf>,
    /// Our model [default: the built-in car]
    #[arg(long)]
    model: Option<PathBuf>,
    /// NAME=COMMAND. The shell runs COMMAND with the image as $1; its last word of output is its warm time in ms
    #[arg(long = "peer")]
    peers: Vec<String>,
    /// How often all contestants take their turn
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

/// Our timed runs in each round.
const RUNS: usize = 5;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Arguments::parse();
    let peers: Option<Vec<(&str, &str)>> = arguments.peers.iter().map(|peer| peer.split_once('=')).collect();
    let peers = peers.ok_or("a peer is NAME=COMMAND")?;
    let model = arguments.model.map(Model::load).transpose()?.or_else(|| Model::built_in("car")).ok_or("no model")?;
    let gpu = Gpu::open()?;
    let mut fast = DetectOptions::default();
    fast.fast = true;
    let mut detectors =
        [Detector::new(&gpu, vec![model.clone()], DetectOptions::default())?, Detector::new(&gpu, vec![model], fast)?];
    println!("{}", gpu.adapter());
    for path in &arguments.images {
        let image = dpm3d::data::read_image(path)?;
        detectors.iter_mut().try_for_each(|detector| detector.detect(&image).map(drop))?;
        let (mut ours, mut theirs) = ([Vec::new(), Vec::new()], vec![Vec::new(); peers.len()]);
        // Turns alternate, so that a slow spell of the machine hits everyone.
        for _ in 0..arguments.rounds.max(1) {
            for mode in (0..2).flat_map(|mode| [mode; RUNS]) {
                let start = Instant::now();
                detectors[mode].detect(&image)?;
                ours[mode].push(start.elapsed().as_secs_f64() * 1e3);
            }
            for ((name, command), times) in peers.iter().zip(&mut theirs) {
                let output = Command::new("sh").args(["-c", command, name]).arg(path).output()?;
                let time =
                    String::from_utf8(output.stdout)?.split_whitespace().last().and_then(|word| word.parse().ok());
                times.push(
                    time.ok_or_else(|| format!("{name} printed no time: {}", String::from_utf8_lossy(&output.stderr)))?,
                );
            }
        }
        let [exact, fast] = ours.map(median);
        println!("{}x{}\n  {:<16} {exact:>9.1} ms", image.width(), image.height(), "dpm3d");
        println!("  {:<16} {fast:>9.1} ms", "dpm3d --fast");
        for ((name, _), time) in peers.iter().zip(theirs.into_iter().map(median)) {
            println!("  {name:<16} {time:>9.1} ms  {:.2}x and {:.2}x our times", time / exact, time / fast);
        }
    }
    Ok(())
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
