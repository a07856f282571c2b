//! The library and the command, as users call them.

mod bop;
mod cad;
mod classes;
mod cli;
mod coarse_to_fine;
mod dense;
mod detector;
mod eval;
mod export;
mod images;
mod internals;
mod label_fields;
mod labels;
mod layers;
mod layouts;
mod limits;
mod live;
mod meshes;
mod models;
mod outputs;
mod pose;
mod post_processing;
mod protocols;
mod reference;
#[path = "../support/mod.rs"]
mod support;
mod tracking;
mod training;
mod training_data;
mod verify;
mod videos;
