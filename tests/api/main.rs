//! The library and the command, as users call them.

mod cli;
mod data;
mod detector;
mod eval;
mod models;
mod reference;
#[path = "../support/mod.rs"]
mod support;
mod training;
