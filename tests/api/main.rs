//! The library and the command, as users call them.

mod cad;
mod cli;
mod dense;
mod detector;
mod eval;
mod images;
mod labels;
mod limits;
mod meshes;
mod models;
mod reference;
#[path = "../support/mod.rs"]
mod support;
mod training;
