//! What training reports while it runs.

/// A report from `train`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// A choice that was made for the user.
    Note(String),
    /// A label that is left out, with the reason.
    SkippedObject(String),
    /// An image that is left out, with the reason.
    SkippedImage(String),
    /// The share of the work that is done, from 0 to 1.
    Progress(f64),
    /// A stage of dense training begins.
    Stage {
        /// From 1.
        number: usize,
        /// The number of stages.
        stages: usize,
        /// What it does.
        work: &'static str,
    },
    /// A pass over the photos has ended.
    Round {
        /// `roots` or `parts`.
        stage: &'static str,
        /// From 1, over both stages.
        round: usize,
        /// The number of rounds.
        rounds: usize,
        /// The SVM's objective on the examples found so far.
        objective: f64,
        /// The objective is at most this share above their optimum.
        gap: f64,
        /// Objects that have a placement.
        positives: usize,
        /// Background windows that are kept.
        negatives: usize,
    },
}
