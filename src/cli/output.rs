//! Messages, progress bars and exit statuses.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use dpm3d::train::Event;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub type Outcome = Result<(), Failure>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Library(#[from] dpm3d::Error),
    #[error("cannot write the output: {0}")]
    Output(#[from] std::io::Error),
    /// A wrong call.
    #[error("{0}")]
    Usage(String),
    /// The errors have been printed as they came.
    #[error("some inputs failed")]
    Reported,
}

pub fn finish(outcome: Outcome) -> ExitCode {
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Output(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(Failure::Reported) => ExitCode::FAILURE,
        Err(failure) => {
            error(&failure);
            let is_usage = matches!(
                failure,
                Failure::Usage(_)
                    | Failure::Library(dpm3d::Error::InvalidSetting(_) | dpm3d::Error::UnknownAdapter { .. })
            );
            ExitCode::from(if is_usage { 2 } else { 1 })
        }
    }
}

/// Unlike `eprintln!`, it survives a closed standard error.
pub fn say(message: impl Display) {
    let _ = writeln!(std::io::stderr(), "{message}");
}

pub fn note(message: impl Display) {
    say(format_args!("note: {message}"));
}

pub fn warning(message: impl Display) {
    say(format_args!("warning: {message}"));
}

pub fn error(message: impl Display) {
    say(format_args!("error: {message}"));
}

/// Tells of a label or an image that training leaves out. An image is a failure.
pub fn skipped(event: &Event) -> bool {
    match event {
        Event::SkippedObject(reason) => warning(format_args!("{reason}; not learnt")),
        Event::SkippedImage(reason) => error(format_args!("{reason}; skipped")),
        _ => {}
    }
    matches!(event, Event::SkippedImage(_))
}

pub fn json_line(out: &mut impl Write, value: &impl serde::Serialize) -> std::io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

/// A bar on standard error, which shows only on a terminal.
pub fn progress_bar(length: usize, counts: &str) -> ProgressBar {
    let template = format!("{{msg}} [{{bar:30}}] {counts}, {{eta}} left");
    let style = ProgressStyle::with_template(&template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(length as u64).with_style(style.progress_chars("=> ")).with_finish(ProgressFinish::AndClear)
}

/// Like `progress_bar`, for work of unknown length.
pub fn counter(things: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{pos}} {things}, {{per_sec}}"));
    let style = style.unwrap_or_else(|_| ProgressStyle::default_spinner());
    ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
}
