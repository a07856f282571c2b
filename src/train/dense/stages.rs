//! The stages of dense training, as they are reported.

use crate::train::Event;

#[derive(Clone, Copy)]
pub(super) enum Stage {
    Walk,
    Features,
    Parts,
    Forests,
    Backgrounds,
    Verifiers,
}

/// What each does, and the share of the work that is done before it.
const STAGES: [(&str, f64); 6] = [
    ("following the object through the clip", 0.0),
    ("reading the objects' features", 0.4),
    ("sorting them into views, and learning the parts", 0.45),
    ("growing the parts' forests", 0.55),
    ("searching the backgrounds", 0.65),
    ("learning to tell objects from backgrounds", 0.85),
];

impl Stage {
    pub fn begin(self, report: &mut impl FnMut(Event)) {
        report(Event::Stage { number: self as usize + 1, stages: STAGES.len(), work: STAGES[self as usize].0 });
        report(self.progress(0.0));
    }

    pub fn progress(self, share: f64) -> Event {
        let (start, end) = (STAGES[self as usize].1, STAGES.get(self as usize + 1).map_or(1.0, |next| next.1));
        Event::Progress(start + share * (end - start))
    }
}
