//! Shows a job's notices and progress on standard error. Bars show only on a terminal.

use std::cell::{Cell, RefCell};
use std::time::Instant;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::output;
use crate::jobs::{Notice, Unit};

pub struct Console {
    start: Instant,
    /// With what it counts, unless that is frames.
    bar: RefCell<Option<(ProgressBar, Option<Unit>)>>,
    has_failures: Cell<bool>,
}

impl Console {
    pub fn new() -> Self {
        Self { start: Instant::now(), bar: RefCell::default(), has_failures: Cell::default() }
    }

    /// Whether some input could not be read.
    pub fn has_failures(&self) -> bool {
        self.has_failures.get()
    }

    pub fn show(&self, notice: Notice) {
        match notice {
            Notice::Note(text) => self.suspend(|| output::note(text)),
            Notice::Warning(text) => self.suspend(|| output::warning(text)),
            Notice::Failure(text) => {
                self.has_failures.set(true);
                self.suspend(|| output::error(text));
            }
            Notice::Step(text) => {
                self.suspend(|| output::say(format_args!("{text}, after {:.0} s", self.start.elapsed().as_secs_f64())))
            }
            Notice::Progress(done, total, _) if done >= total => self.clear(),
            Notice::Progress(done, total, unit) => {
                let bar = self.bar(Some(unit), done);
                bar.set_length(total);
                bar.set_position(done);
            }
        }
    }

    pub fn count_frames(&self, searched: u64, dropped: Option<u32>) {
        let bar = self.bar(None, searched);
        bar.set_message(dropped.map(|count| format!(", {count} dropped")).unwrap_or_default());
        bar.set_position(searched);
    }

    /// A new one starts at `done`, since a resumed run starts part of the way.
    fn bar(&self, unit: Option<Unit>, done: u64) -> ProgressBar {
        let new = || {
            let template = match unit {
                None => "{pos} frames, {per_sec}{msg}",
                Some(Unit::Shares) => "[{bar:30}] {percent}%, {eta} left",
                Some(Unit::Images) => "[{bar:30}] {pos}/{len} images, {eta} left",
                Some(Unit::Bytes) => "[{bar:30}] {decimal_bytes}/{decimal_total_bytes}, {eta} left",
            };
            let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
            let bar = ProgressBar::no_length().with_style(style.progress_chars("=> ")).with_position(done);
            bar.reset_eta();
            (bar.with_finish(ProgressFinish::AndClear), unit)
        };
        let mut shown = self.bar.borrow_mut();
        shown.take_if(|(_, own)| *own != unit);
        shown.get_or_insert_with(new).0.clone()
    }

    pub fn clear(&self) {
        self.bar.take();
    }

    /// Hides the bar while something is printed.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        match &*self.bar.borrow() {
            Some((bar, _)) => bar.suspend(print),
            None => print(),
        }
    }
}
