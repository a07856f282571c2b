//! Where a job runs, and who hears of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::data::Dataset;
use crate::train::Event;
use crate::{Gpu, Result};

/// Training's progress is told in so many steps.
const PROGRESS_STEPS: u64 = 1000;

#[derive(Clone, Default, clap::Args)]
#[allow(missing_docs, reason = "clap would show it as the command's help")]
pub struct AdapterChoice {
    /// Use the adapter whose line in `dpm3d devices` contains this text
    #[arg(long, global = true, value_name = "NAME", env = "DPM3D_ADAPTER")]
    pub adapter: Option<String>,
}

/// What a person should know of a running job.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    /// A choice that was made for them.
    Note(String),
    /// Something is left out or ignored.
    Warning(String),
    /// An input could not be read, and the job goes on without it.
    Failure(String),
    /// A stage of a long job has begun or ended.
    Step(String),
    /// How much is done, of how much.
    Progress(u64, u64, Unit),
}

/// What progress counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Equal shares of the work.
    Shares,
    /// Images.
    Images,
    /// Bytes of a download.
    Bytes,
}

/// The front end that runs a job.
pub struct Host<'a> {
    /// The adapter to use.
    pub adapter: AdapterChoice,
    /// As in `Gpu::with_interrupt`.
    pub interrupt: Arc<AtomicBool>,
    /// Hears each notice.
    pub listener: &'a dyn Fn(Notice),
}

pub(crate) fn cache_folder() -> Option<PathBuf> {
    dirs::cache_dir().map(|folder| folder.join("dpm3d"))
}

impl Host<'_> {
    pub(crate) fn tell(&self, notice: Notice) {
        (self.listener)(notice);
    }

    pub(crate) fn note(&self, text: impl ToString) {
        self.tell(Notice::Note(text.to_string()));
    }

    pub(crate) fn warn(&self, text: impl ToString) {
        self.tell(Notice::Warning(text.to_string()));
    }

    pub(crate) fn fail(&self, text: impl ToString) {
        self.tell(Notice::Failure(text.to_string()));
    }

    pub(crate) fn report(&self, event: Event) {
        self.tell(match event {
            Event::Note(text) => Notice::Note(text),
            Event::SkippedObject(reason) => Notice::Warning(format!("{reason}; not learnt")),
            Event::SkippedImage(reason) => Notice::Failure(format!("{reason}; skipped")),
            Event::Progress(share) => {
                Notice::Progress((share * PROGRESS_STEPS as f64) as u64, PROGRESS_STEPS, Unit::Shares)
            }
            Event::Stage { number, stages, work } => Notice::Step(format!("stage {number}/{stages}: {work}")),
            Event::Round { stage, round, rounds, objective, gap, positives, negatives } => Notice::Step(format!(
                "round {round}/{rounds} ({stage}): objective {objective:.4} (gap {:.2}%), {positives} objects, \
                 {negatives} negatives",
                100.0 * gap
            )),
        });
    }

    /// With the user's caches.
    pub(crate) fn open_gpu(&self) -> Result<Gpu> {
        let gpu = Gpu::open_adapter(self.adapter.adapter.as_deref(), None)?.with_interrupt(self.interrupt.clone());
        if gpu.adapter().is_software() {
            self.note(format_args!("using a software adapter, {}; a GPU is much faster", gpu.adapter().name));
        }
        Ok(match cache_folder() {
            Some(folder) => gpu.with_pipeline_cache(&folder).with_saved_tile_shapes(&folder),
            None => gpu,
        })
    }

    /// Loads labels, and tells what was left out of them.
    pub(crate) fn load_dataset(&self, path: &Path, split: &str) -> Result<Dataset> {
        Dataset::load(path, split).inspect(|dataset| dataset.warnings.iter().for_each(|text| self.warn(text)))
    }
}
