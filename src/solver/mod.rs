//! A structured SVM solver: dual coordinate descent with one slack for each example.
//!
//! An example has alternatives, of which the first is the ground truth, and each other a constraint. Each has a feature
//! vector `u` and a loss. The solver minimises `|w|²/2 + Σ cost * (max(loss + w·u) - w·truth)`, with lower bounds on
//! some weights. A plain SVM's positive is a ground truth with the alternative "nothing, at loss 1"; its negative is
//! the reverse.
//!
//! In the dual, each example spreads its cost as mass over its alternatives, and `w = Σ mass * (truth - u)`.

mod descent;
mod example;
mod principal_axes;
mod ridge;
mod vector;

pub(crate) use descent::{Solution, solve};
pub(crate) use example::{Alternative, Example};
pub(crate) use principal_axes::{leading_axes, principal_axes, rough_axes};
pub(crate) use ridge::ridge_regression;
#[cfg(test)]
pub(crate) use vector::DENSE_STEPS;
pub(crate) use vector::{Block, Vector, quantiser, vectorised};
