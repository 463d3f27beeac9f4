//! What a caller gives every job besides its spec: a sink for progress, and a way to cancel.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use words::Language;

use crate::error::{Error, Result};
use crate::options::Choices;

pub const LANGUAGES: Choices<Language> = &[("en", Language::English), ("zh", Language::Chinese)];

/// The caller's side of a running job.
pub struct Context<'a> {
    /// Receives every event. It is never called from a timed thread.
    pub progress: &'a (dyn Fn(Event) + Sync),
    /// Set it to stop the job. A load then cancels its open requests, closes its ledger and is reported.
    pub cancel: Arc<AtomicBool>,
    /// The language of the pages and texts that the job writes.
    pub language: Language,
}

/// Something that a job tells its caller while it runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// A sentence for the user.
    Note { text: String },
    /// Something that may make the result less useful, and does not stop the job.
    Warning { text: String },
    /// One fact about a run, such as its server or its load.
    Fact { label: &'static str, text: String },
    /// A sweep or a search begins its next run.
    Stage { text: String },
    /// A ledger is about to be written. From now on, cancelling leaves a whole run and its report.
    Started,
    /// How far the job has got. `fraction` is of the present phase, if its length is known.
    Progress { phase: &'static str, fraction: Option<f64>, text: String },
}

impl Context<'_> {
    /// A context that shows nothing, in English.
    pub fn quiet() -> Self {
        Self { progress: &|_| {}, cancel: Arc::default(), language: Language::English }
    }

    pub(crate) fn note(&self, text: impl ToString) {
        (self.progress)(Event::Note { text: text.to_string() });
    }

    pub(crate) fn warn(&self, text: impl ToString) {
        (self.progress)(Event::Warning { text: text.to_string() });
    }

    pub(crate) fn fact(&self, label: &'static str, text: impl ToString) {
        (self.progress)(Event::Fact { label, text: text.to_string() });
    }

    /// What a page needs besides its report. `command` makes the report again.
    pub(crate) fn page<'c>(&self, command: &'c str) -> render::Context<'c> {
        render::Context { language: self.language, command }
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancel.load(Ordering::Relaxed)
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }
}
