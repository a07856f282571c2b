//! The `dpm3d` command.

mod cli;

fn main() -> std::process::ExitCode {
    cli::run()
}
