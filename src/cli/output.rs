//! Messages and exit statuses.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

pub type Outcome = Result<(), Failure>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Library(#[from] crate::Error),
    #[error("cannot write the output: {0}")]
    Output(#[from] std::io::Error),
    /// A wrong call.
    #[error("{0}")]
    Usage(String),
}

pub fn exit_status(outcome: Outcome) -> u8 {
    match outcome {
        Ok(()) => 0,
        Err(Failure::Output(error)) if error.kind() == ErrorKind::BrokenPipe => 0,
        Err(failure) => {
            error(&failure);
            let is_usage = matches!(
                failure,
                Failure::Usage(_)
                    | Failure::Library(crate::Error::InvalidSetting(_) | crate::Error::UnknownAdapter { .. })
            );
            if is_usage { 2 } else { 1 }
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

pub fn json_line(out: &mut impl Write, value: &impl serde::Serialize) -> std::io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}
