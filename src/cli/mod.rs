//! The command line: flags in, a library call, output. Results go to standard output and all else to standard error.

mod bench;
mod bop;
mod console;
mod detect;
mod devices;
mod eval;
mod finder;
mod formats;
mod ids;
mod inputs;
mod labels;
mod matching;
mod output;
mod render;
mod results;
mod show;
mod synthesize;
mod train;

use std::ffi::OsString;
use std::io::Write;

use clap::{CommandFactory, Parser, Subcommand};

use crate::jobs::{AdapterChoice, Host};
use console::Console;
use output::Outcome;

/// Finds objects in photos, with their viewpoints, parts and 6-DoF poses.
#[derive(Parser)]
#[command(name = "dpm3d", bin_name = "dpm3d", version)]
struct Arguments {
    #[command(flatten)]
    adapter: AdapterChoice,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Detect(detect::Arguments),
    Train(train::Arguments),
    Eval(eval::Arguments),
    Labels(labels::Arguments),
    Match(matching::Arguments),
    Render(render::Arguments),
    Synthesize(synthesize::Arguments),
    Show(show::Arguments),
    Bench(bench::Arguments),
    Devices(devices::Arguments),
    /// Print a script that completes commands and options in a shell
    #[command(after_help = "Example:\n  dpm3d completions bash > ~/.local/share/bash-completion/completions/dpm3d")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Runs the `dpm3d` command, whose name is the first of the arguments, and gives its exit status. A wrong call, or one
/// for help, ends the process.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let (Arguments { adapter, command }, console) = (Arguments::parse_from(arguments), Console::new());
    let host = &Host { adapter, interrupt: Default::default(), listener: &|notice| console.show(notice) };
    let outcome = match command {
        Command::Detect(arguments) => detect::run(arguments, host, &console),
        Command::Train(arguments) => train::run(arguments, host),
        Command::Eval(arguments) => eval::run(arguments, host),
        Command::Labels(arguments) => labels::run(arguments, host),
        Command::Completions { shell } => print_completions(shell),
        Command::Match(arguments) => matching::run(arguments, host),
        Command::Render(arguments) => render::run(arguments, host),
        Command::Synthesize(arguments) => synthesize::run(arguments, host),
        Command::Show(arguments) => show::run(arguments),
        Command::Bench(arguments) => bench::run(arguments, host),
        Command::Devices(_) => devices::run(&host.adapter),
    };
    console.clear();
    output::exit_status(outcome).max(console.has_failures().into())
}

fn print_completions(shell: clap_complete::Shell) -> Outcome {
    // The generator panics where it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "dpm3d", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
