//! The result of an audit. Serialised, it is what `report --json` prints, so its names are public.

use std::collections::BTreeMap;

use ledger::{FaultKind, Manifest, Metric, Outcome, Slo};
use serde::Serialize;

use crate::{ClientReport, Figure, Finding, LengthReport, Views, WindowReport};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Worksheet {
    pub format: u32,
    pub run: RunSummary,
    pub slo: Promise,
    pub window: WindowReport,
    pub tasks: Tasks,
    /// Of the tasks that entered.
    pub attempts: u64,
    pub misses: Misses,
    /// Why attempts of the tasks that entered did not complete.
    pub reasons: Vec<Reason>,
    pub tokens: Tokens,
    pub figures: Figures,
    pub latency_ms: Latencies,
    pub lengths: LengthReport,
    pub client: ClientReport,
    pub findings: Vec<Finding>,
    pub manifest: Manifest,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RunSummary {
    pub id: String,
    pub row: String,
    pub state: State,
    /// All that the ledger holds, warm-up and cool-down too.
    pub tasks: u64,
    pub attempts: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Complete,
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Promise {
    pub limits: Slo,
    pub source: SloSource,
    /// What "good" covers.
    pub scope: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SloSource {
    /// Given for this report.
    Report,
    Run,
    Default,
}

/// The bridge: `entered` is the sum of the five outcomes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tasks {
    pub entered: u64,
    pub completed: u64,
    pub failed: u64,
    pub timed_out: u64,
    pub cancelled: u64,
    pub unfinished: u64,
    /// Unknown if no completed task can be judged.
    pub good: Option<u64>,
    /// Completed, and neither good nor a miss on this evidence.
    pub unjudged: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Misses {
    /// Completed, and over a limit.
    pub latency: u64,
    /// Failed a quality check. With no check, none does.
    pub quality: u64,
    /// Not completed, or completed with no output.
    pub incomplete: u64,
    pub any: u64,
    /// A task that misses two limits is under both.
    pub by_limit: BTreeMap<Metric, u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Reason {
    pub outcome: Outcome,
    /// Null where the ledger has no end, or the task was never sent.
    pub kind: Option<FaultKind>,
    pub http_status: Option<u16>,
    /// Tasks that ended this way.
    pub tasks: u64,
    /// Attempts that did, retried ones too.
    pub attempts: u64,
    /// One of the messages.
    pub example: String,
}

/// Delivered inside the window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Tokens {
    pub input: Option<u64>,
    pub generated: Option<u64>,
    pub good: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Figures {
    pub attainment: Figure,
    pub good_output_share: Figure,
    pub goodput_tokens_per_s: Figure,
    pub output_tokens_per_s: Figure,
    pub input_tokens_per_s: Figure,
    /// One over the median TPOT of completed tasks.
    pub user_tokens_per_s: Figure,
    pub good_tasks_per_s: Figure,
    pub entered_tasks_per_s: Figure,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Latencies {
    pub ttft: Views,
    pub ttft_from_send: Views,
    pub answer: Views,
    pub tpot: Views,
    pub itl: Views,
    pub stall: Views,
    pub e2e: Views,
}
