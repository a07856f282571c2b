//! Runs a job on a thread of its own. The caller's thread, without the GIL, passes on its notices and watches for Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use dpm3d::jobs::{AdapterChoice, Host, Notice};
use pyo3::prelude::*;

use crate::errors::{DeviceError, exception};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Worker {
    pub adapter: AdapterChoice,
    pub interrupt: Arc<AtomicBool>,
    /// Called with the share that is done.
    pub progress: Option<Py<PyAny>>,
}

pub fn locked<T>(value: &Mutex<T>) -> MutexGuard<'_, T> {
    value.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Worker {
    /// Like `watch`, for a job that uses a GPU.
    pub fn run<T: Send>(&self, py: Python, job: impl FnOnce(&Host) -> dpm3d::Result<T> + Send) -> PyResult<T> {
        refuse_forks().and_then(|()| self.watch(py, job))
    }

    /// An exception from a signal or from `progress` interrupts the job, and is raised once that has ended.
    pub fn watch<T: Send>(&self, py: Python, job: impl FnOnce(&Host) -> dpm3d::Result<T> + Send) -> PyResult<T> {
        let (adapter, interrupt, (sender, mut notices)) =
            (self.adapter.clone(), self.interrupt.clone(), mpsc::channel());
        std::thread::scope(|scope| {
            let thread =
                scope.spawn(move || job(&Host { adapter, interrupt, listener: &|notice| drop(sender.send(notice)) }));
            let mut listen = || loop {
                let notices = &mut notices;
                match py.detach(move || notices.recv_timeout(SIGNAL_INTERVAL)) {
                    Ok(notice) => self.tell(py, notice)?,
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return PyResult::Ok(()),
                }
                py.check_signals()?;
            };
            let watched = listen().inspect_err(|_| self.interrupt.store(true, Ordering::Relaxed));
            let outcome = py.detach(|| thread.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            watched.inspect_err(|_| self.interrupt.store(false, Ordering::Relaxed))?;
            outcome.map_err(exception)
        })
    }

    fn tell(&self, py: Python, notice: Notice) -> PyResult<()> {
        let (level, text) = match notice {
            Notice::Note(text) | Notice::Step(text) => ("info", text),
            Notice::Warning(text) => ("warning", text),
            Notice::Failure(text) => ("error", text),
            Notice::Progress(done, total, _) => {
                return self.progress.iter().try_for_each(|own| own.call1(py, (done as f64 / total as f64,)).map(drop));
            }
        };
        py.import("logging")?.call_method1("getLogger", ("dpm3d",))?.call_method1(level, (text,)).map(drop)
    }
}

/// A fork has neither the driver's threads nor ours, and would wait for them for ever.
fn refuse_forks() -> PyResult<()> {
    static FIRST_USER: OnceLock<u32> = OnceLock::new();
    if *FIRST_USER.get_or_init(std::process::id) == std::process::id() {
        return Ok(());
    }
    Err(DeviceError::new_err(
        "a GPU cannot be used in a fork of a process that has used one; start workers with \
         multiprocessing.get_context(\"spawn\")",
    ))
}
