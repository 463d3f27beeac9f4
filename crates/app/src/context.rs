//! What a caller gives every job besides its spec: a sink for progress, and a way to cancel.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use audit::SoFar;
use render::{Panel, TableRow};
use serde::Serialize;
use words::{Language, Phrase, Text, live as say};

use crate::error::{Error, Result};
use crate::options::{Choices, Options};

pub const LANGUAGES: Choices<Language> = &[("en", Language::English), ("zh", Language::Chinese)];

/// The most characters in a title.
const LONGEST_TITLE: usize = 200;

/// The caller's side of a running job.
pub struct Context<'a> {
    /// Receives every event. It is never called from a timed thread.
    pub progress: &'a (dyn Fn(Event) + Sync),
    /// Set it to stop the job. A load then cancels its open requests, closes its ledger and is reported.
    pub cancel: Arc<AtomicBool>,
    /// The language of the events, pages and texts that the job writes.
    pub language: Language,
    /// The user's own title for the pages, workbooks and Markdown that the job writes.
    pub title: Option<String>,
}

/// Something that a job tells its caller while it runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// A sentence for the user.
    Note {
        text: String,
    },
    /// Something that may make the result less useful, and does not stop the job. `title` goes before the text.
    Warning {
        title: String,
        text: String,
    },
    /// One fact about a run, such as its server or its load. `label` is in English, and `title` in the job's language.
    Fact {
        label: String,
        title: String,
        text: String,
        /// The result of a run of a sweep or a search, for a caller that draws a table.
        #[serde(skip)]
        row: Option<TableRow>,
    },
    /// A sweep or a search begins its next run.
    Stage {
        text: String,
    },
    /// A ledger is about to be written. From now on, cancelling leaves a whole run and its report.
    Started,
    Progress(Box<Progress>),
}

/// How far a job has got.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Progress {
    /// The phase's name in English, and in the job's language.
    pub phase: String,
    pub title: String,
    /// How much of the phase is done, if its length is known.
    pub fraction: Option<f64>,
    /// Everything in one line.
    pub text: String,
    /// Until this run ends, and until the sweep does or the search's budget is spent.
    pub seconds_left: Option<f64>,
    pub job_seconds_left: Option<f64>,
    /// Present while a server is loaded.
    pub figures: Option<SoFar>,
    /// The same for a terminal.
    #[serde(skip)]
    pub panel: Panel,
}

impl Progress {
    pub(crate) fn new(phase: &Text, fraction: Option<f64>, text: &Text, language: Language) -> Self {
        Self {
            phase: phase.say(Language::English),
            title: phase.say(language),
            fraction,
            text: text.say(language),
            seconds_left: None,
            job_seconds_left: None,
            figures: None,
            panel: Panel::new(phase.clone(), fraction, vec![text.clone()]),
        }
    }
}

impl Event {
    /// Whether the job now watches its flag, so that setting it is better than ending the process.
    pub fn allows_cancelling(&self) -> bool {
        match self {
            Self::Progress(progress) => progress.phase == say::waiting().get(Language::English),
            other => *other == Self::Started,
        }
    }
}

impl Context<'_> {
    /// A context that shows nothing, in English.
    pub fn quiet() -> Self {
        Self { progress: &|_| {}, cancel: Arc::default(), language: Language::English, title: None }
    }

    /// Takes the options that say how reports are written, which no job's spec holds.
    pub fn read(&mut self, options: &mut Options) -> Result<()> {
        self.language = options.choice("lang", LANGUAGES)?.unwrap_or_default();
        self.title = options.get("title", title)?;
        Ok(())
    }

    pub(crate) fn note(&self, text: impl Phrase) {
        (self.progress)(Event::Note { text: text.say(self.language) });
    }

    pub(crate) fn warn(&self, text: impl Phrase) {
        let title = say::warning().say(self.language);
        (self.progress)(Event::Warning { title, text: text.say(self.language) });
    }

    pub(crate) fn fact(&self, label: impl Phrase, text: impl Phrase) {
        self.fact_with_row(label, text, None);
    }

    pub(crate) fn fact_with_row(&self, label: impl Phrase, text: impl Phrase, row: Option<TableRow>) {
        let (title, text) = (label.say(self.language), text.say(self.language));
        (self.progress)(Event::Fact { label: label.say(Language::English), title, text, row });
    }

    /// Reports a phase that has no figures.
    pub(crate) fn advance(&self, phase: impl Phrase, fraction: Option<f64>, text: impl Phrase) {
        let progress = Progress::new(&Text::plain(phase), fraction, &Text::plain(text), self.language);
        (self.progress)(Event::Progress(Box::new(progress)));
    }

    /// What a page needs besides its report. `command` makes the report again.
    pub(crate) fn page<'c>(&'c self, command: &'c str) -> render::Context<'c> {
        render::Context { language: self.language, command, title: self.title.as_deref() }
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancel.load(Ordering::Relaxed)
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }
}

fn title(text: &str) -> std::result::Result<String, String> {
    match text.trim().chars().count() {
        0 => Err("the title is empty. Give some text, or leave the option out".into()),
        1..=LONGEST_TITLE => Ok(text.trim().into()),
        length => Err(format!("the title has {length} characters. Shorten it to {LONGEST_TITLE}")),
    }
}
