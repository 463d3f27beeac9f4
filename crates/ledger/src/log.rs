//! What is known about another tool's log, besides its requests.

use std::collections::BTreeMap;

use serde::Serialize;
use words::{Finding, Text};

use crate::{ClockSteps, Configuration, Nanos, Pattern, Quantity, Slo};

/// An imported log: its format, what it records, and what it says of its own run.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Log {
    /// The tool that wrote it, or `table`.
    pub format: &'static str,
    /// What its records can show.
    pub holds: LogContents,
    /// Which of a table's columns gave each field.
    pub columns: BTreeMap<String, String>,
    /// The id that the log gives its run, or one made from the file.
    #[serde(skip)]
    pub run_id: String,
    #[serde(skip)]
    pub configuration: Configuration,
    /// The concurrency or the rate that the tool says it used.
    #[serde(skip)]
    pub pattern: Option<Pattern>,
    /// The thresholds by which the tool judged requests.
    #[serde(skip)]
    pub slo: Option<Slo>,
    /// The length of its own measurement window, which starts at its time zero.
    #[serde(skip)]
    pub window: Option<Nanos>,
    /// The classes of a mixed workload, in a table that goodput exported. One with grades has a quality check.
    #[serde(skip)]
    pub classes: Vec<crate::Class>,
    /// The kinds of its requests.
    #[serde(skip)]
    pub units: crate::Units,
    /// In an exported table, the codes of its original's warnings. They are text, since a later version may have
    /// more.
    #[serde(skip)]
    pub inherited: Vec<String>,
    /// It was exported from a simulated run.
    #[serde(skip)]
    pub is_simulated: bool,
    /// Its requests are real users', and not a test's.
    #[serde(skip)]
    pub is_production: bool,
    /// Its records are known to lack a part of the load, or to have one twice.
    #[serde(skip)]
    pub misstates_load: bool,
    /// The Unix time of the requests' time zero, if the log is on a wall clock.
    #[serde(skip)]
    pub epoch: Option<Nanos>,
    #[serde(skip)]
    pub clock_steps: ClockSteps,
    /// The metrics in the tool's own summary.
    #[serde(skip)]
    pub reported: BTreeMap<Quantity, Reported>,
    /// Warnings that arose in reading it.
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

/// What a log records. Where it has no start times, every request is taken to be scheduled at zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct LogContents {
    /// It has a record for each request. Otherwise it is only a summary.
    pub records: bool,
    pub task_ids: bool,
    /// It has each request's scheduled send time, as well as when it was really sent.
    pub due_times: bool,
    pub start_times: bool,
    pub end_times: bool,
    /// It says when reasoning ended and the answer began.
    pub answer_times: bool,
    /// A request that failed would be in it.
    pub failures: bool,
    /// It has quality grades.
    pub verdicts: bool,
}

impl LogContents {
    /// What goodput's own ledger records.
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

/// A metric in the tool's own summary.
#[derive(Clone, Debug, PartialEq)]
pub struct Reported {
    pub value: f64,
    /// How the tool's definition differs from ours.
    pub definition: Option<Text>,
}
