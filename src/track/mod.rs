//! Follows objects from frame to frame: their ids, their fronts and rears, and their poses.

mod association;
mod heading;
mod motion;
mod thumbnail;
mod tracker;
mod tracks;

pub use tracker::Tracker;
#[cfg(test)]
pub(crate) use tracks::Tracks;
