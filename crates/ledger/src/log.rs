//! What is known of someone else's log, beside its tasks.

use std::collections::BTreeMap;

use serde::Serialize;
use words::{Finding, Text};

use crate::{Configuration, Nanos, Pattern, Quantity, Slo};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Log {
    /// The tool that wrote it, or `table`.
    pub format: &'static str,
    pub holds: Holds,
    /// Which of a table's columns gave each field.
    pub columns: BTreeMap<String, String>,
    #[serde(skip)]
    pub run_id: String,
    #[serde(skip)]
    pub configuration: Configuration,
    #[serde(skip)]
    pub pattern: Option<Pattern>,
    /// The limits by which the tool judged.
    #[serde(skip)]
    pub slo: Option<Slo>,
    /// Its own window lasts this long from its zero.
    #[serde(skip)]
    pub window: Option<Nanos>,
    /// Of a table that we wrote from a mix. A class with a verdict has a gate.
    #[serde(skip)]
    pub classes: Vec<crate::Class>,
    /// The codes of its original's findings.
    #[serde(skip)]
    pub inherited: Vec<String>,
    /// It was written from a simulated run.
    #[serde(skip)]
    pub is_simulated: bool,
    /// The time of the tasks' origin from the Unix epoch, if the log is on a wall clock.
    #[serde(skip)]
    pub epoch: Option<Nanos>,
    #[serde(skip)]
    pub reported: BTreeMap<Quantity, Reported>,
    /// Doubts that arose in reading it.
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

/// What a log can show. Where it has no start times, every task is due at zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Holds {
    /// One for each request. Without them it is only a summary.
    pub records: bool,
    pub task_ids: bool,
    /// When each task should have been sent, apart from when it was.
    pub due_times: bool,
    pub start_times: bool,
    pub end_times: bool,
    /// It tells reasoning from the answer.
    pub answer_times: bool,
    /// A request that failed would be in it.
    pub failures: bool,
    pub verdicts: bool,
}

impl Holds {
    /// What our own ledger holds.
    pub const LEDGER: Self = Self {
        records: true,
        task_ids: true,
        due_times: true,
        start_times: true,
        end_times: true,
        answer_times: true,
        failures: true,
        verdicts: false,
    };
}

/// A figure in the tool's own summary.
#[derive(Clone, Debug, PartialEq)]
pub struct Reported {
    pub value: f64,
    /// How the tool's definition differs from ours.
    pub habit: Option<Text>,
}
