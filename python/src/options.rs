//! Keywords as a job's options. They pass through the command's own parser, and so have its defaults and checks.

use std::collections::BTreeMap;
use std::ffi::OsString;

use clap::{ArgAction, Args, Command, FromArgMatches};
use dpm3d::jobs::{AdapterChoice, Detecting, FrameArguments, Matching, Scoring, Training};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::errors::SettingError;
use crate::worker::Worker;

/// Each keyword's values, as text.
pub type Keywords = BTreeMap<String, Vec<OsString>>;

fn parser<T: Args>() -> Command {
    AdapterChoice::augment_args(T::augment_args(Command::new("dpm3d").no_binary_name(true)))
}

pub fn parse<T: Args + FromArgMatches>(keywords: Keywords) -> PyResult<(T, Worker)> {
    let (parser, mut flags, mut positional) = (parser::<T>(), Vec::<OsString>::new(), Vec::new());
    for (name, values) in keywords {
        let known = parser.get_arguments().find(|argument| argument.get_id() == &name);
        let argument =
            known.ok_or_else(|| PyTypeError::new_err(format!("got an unexpected keyword argument '{name}'")))?;
        let Some(flag) = argument.get_long().map(|long| format!("--{long}")) else {
            positional.extend(values);
            continue;
        };
        let given = |value: &OsString| OsString::from_iter([flag.as_ref(), "=".as_ref(), value.as_os_str()]);
        match argument.get_action() {
            ArgAction::SetTrue if values == ["True"] => flags.push(flag.into()),
            ArgAction::SetTrue if values == ["False"] => {}
            ArgAction::SetTrue => return Err(PyTypeError::new_err(format!("{name} must be True or False"))),
            ArgAction::Append => flags.extend(values.iter().map(given)),
            _ => flags.push(given(&values.join(",".as_ref() as &std::ffi::OsStr))),
        }
    }
    let matches = parser.try_get_matches_from([flags, vec!["--".into()], positional].concat()).map_err(refusal)?;
    let adapter = AdapterChoice::from_arg_matches(&matches).map_err(refusal)?;
    Ok((T::from_arg_matches(&matches).map_err(refusal)?, Worker { adapter, ..Worker::default() }))
}

/// The first paragraph of clap's message. The rest is about the command line.
fn refusal(error: clap::Error) -> PyErr {
    let message = error.to_string();
    let reason = message.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    SettingError::new_err(reason.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Each job's keywords, against which the package's types are tested.
#[pyfunction]
pub fn option_names() -> BTreeMap<&'static str, Vec<String>> {
    let parsers = [
        ("detect", parser::<Detecting>()),
        ("frames", parser::<FrameArguments>()),
        ("train", parser::<Training>()),
        ("evaluate", parser::<Scoring>()),
        ("match", parser::<Matching>()),
    ];
    parsers.map(|(job, own)| (job, own.get_arguments().map(|one| one.get_id().to_string()).collect())).into()
}
