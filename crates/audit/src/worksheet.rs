//! The result of an audit. Serialised, it is what `report --json` prints, so its names are public.

use std::collections::BTreeMap;
use std::sync::Arc;

use ledger::{Configuration, FaultKind, Holds, Log, Manifest, Metric, Nanos, Outcome, Slo, StopReason};
use serde::Serialize;
use words::{Code, Effect, Finding};

use crate::flow::Point;
use crate::histogram::Histogram;
use crate::{
    Bins, Check, ClaimCheck, ClientReport, Cost, Energy, Evidence, Figure, Flow, Group, LengthReport,
    Provenance, Requirement, Scenario, ServerReport, TaskRow, ToolFigure, Views, WindowReport,
};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Worksheet {
    pub format: u32,
    pub run: RunSummary,
    pub slo: Promise,
    pub window: WindowReport,
    pub tasks: Tasks,
    /// Of the tasks that entered.
    pub attempts: Option<u64>,
    pub misses: Misses,
    /// Why attempts of the tasks that entered did not complete.
    pub reasons: Vec<Reason>,
    pub tokens: Tokens,
    pub figures: Figures,
    pub require: Option<Requirement>,
    pub claims: Vec<ClaimCheck>,
    pub scenario: Option<Scenario>,
    pub cost: Option<Cost>,
    pub energy: Option<Energy>,
    pub latency_ms: Latencies,
    pub lengths: LengthReport,
    /// Of a mix.
    pub classes: Vec<Group>,
    /// Of conversations.
    pub turns: Vec<Group>,
    /// Where the load was spread over several.
    pub replicas: Vec<Group>,
    pub server: Option<ServerReport>,
    pub simulation: Option<ledger::Simulation>,
    pub flow: Flow,
    /// Only a run of ours has this, and `manifest`.
    pub client: Option<ClientReport>,
    pub tool_figures: Vec<ToolFigure>,
    pub checklist: Vec<Check>,
    pub findings: Vec<Finding>,
    pub configuration: Configuration,
    pub log: Option<Log>,
    pub manifest: Option<Manifest>,
    pub provenance: Option<Provenance>,
    #[serde(skip)]
    pub(crate) detail: Detail,
}

/// What later questions need, and no reader does.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Detail {
    /// The tasks that entered, in the order that they fell due.
    pub points: Vec<Point>,
    /// The prompts of those tasks, completed or not.
    pub prompts: Histogram,
    /// The input tokens of good tasks, in the window.
    pub good_input: Option<u64>,
    /// The window's start, from the Unix epoch.
    pub epoch: Option<Nanos>,
    pub concurrency: Option<u32>,
    /// With warm-up and cool-down.
    pub run_seconds: f64,
    /// These three are kept only if the question asks.
    pub rows: Arc<Vec<TaskRow>>,
    pub origin: Nanos,
    pub gaps: Option<Bins>,
    /// The figures before any estimate from a sample.
    pub bounds: Option<Figures>,
}

impl Worksheet {
    pub fn holds(&self) -> Holds {
        self.log.as_ref().map_or(Holds::LEDGER, |log| log.holds)
    }

    /// The figures with every task outside a graded sample left unjudged.
    pub fn bounds(&self) -> Figures {
        self.detail.bounds.unwrap_or(self.figures)
    }

    /// From the Unix epoch: the ledger's origin and its last record, warm-up too.
    pub fn wall_span(&self) -> Option<[Nanos; 2]> {
        let zero = self.detail.epoch? - self.detail.origin - Nanos::from_secs_f64(self.window.start_s);
        Some([zero, zero + Nanos::from_secs_f64(self.detail.run_seconds)])
    }

    pub fn forget_rows(&mut self) {
        self.detail.rows = Arc::default();
    }

    /// The codes of its findings, and of those that an exported table inherited from its original.
    pub(crate) fn binding_codes(&self) -> impl Iterator<Item = Code> {
        let inherited = self.log.iter().flat_map(|log| &log.inherited).filter_map(|name| Code::named(name));
        self.findings.iter().map(|finding| finding.code).chain(inherited)
    }

    /// Whether any finding, its own or inherited, has this effect on verdicts.
    pub fn has_effect(&self, effect: Effect) -> bool {
        self.binding_codes().any(|code| code.has(effect))
    }

    pub fn has_finding(&self, code: Code) -> bool {
        self.findings.iter().any(|finding| finding.code == code)
    }

    /// How many replicas the run was measured on: one, unless it is declared.
    pub fn replicas(&self) -> u32 {
        self.configuration.get("replicas").and_then(|count| count.parse().ok()).unwrap_or(1)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RunSummary {
    pub id: String,
    pub row: String,
    pub state: State,
    /// Null for a log, or a run that was killed.
    pub stop: Option<StopReason>,
    /// All that the ledger holds, warm-up and cool-down too.
    pub tasks: Option<u64>,
    pub attempts: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Complete,
    Interrupted,
    Imported,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Promise {
    pub limits: Slo,
    /// The classes that have limits of their own, in place of those.
    pub classes: BTreeMap<String, Slo>,
    pub source: SloSource,
    pub scope: Scope,
    /// No class is held to `limits`.
    #[serde(skip)]
    pub is_by_class: bool,
}

impl Promise {
    /// Each limit that any task is held to, at its longest.
    pub(crate) fn loosest(&self) -> Slo {
        let all = || self.classes.values().chain(Some(&self.limits).filter(|_| !self.is_by_class));
        let longest = Metric::ALL
            .into_iter()
            .filter_map(|metric| Some((metric, all().filter_map(|slo| slo.limit(metric)).max()?)));
        Slo::new(longest).expect("every SLO has a limit")
    }
}

/// What "good" covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Scope {
    #[serde(rename = "latency only")]
    Latency,
    #[serde(rename = "latency and quality")]
    LatencyAndQuality,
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
    pub entered: Option<u64>,
    pub completed: Option<u64>,
    pub failed: Option<u64>,
    pub timed_out: Option<u64>,
    pub cancelled: Option<u64>,
    pub unfinished: Option<u64>,
    /// Unknown if no completed task can be judged.
    pub good: Option<u64>,
    /// Completed, and neither good nor a miss on this evidence.
    pub unjudged: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Misses {
    /// Completed, and over a limit.
    pub latency: Option<u64>,
    /// Failed a quality check. With no check, none does.
    pub quality: Option<u64>,
    /// Not completed, or completed with no output.
    pub incomplete: Option<u64>,
    pub any: Option<u64>,
    /// A task that misses two limits is under both.
    pub by_limit: BTreeMap<Metric, Option<u64>>,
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

impl Figures {
    /// Makes each figure from a function that picks that figure out of any others.
    pub(crate) fn from_fn(make: impl Fn(fn(&Self) -> Figure) -> Figure) -> Self {
        Self {
            attainment: make(|all| all.attainment),
            good_output_share: make(|all| all.good_output_share),
            goodput_tokens_per_s: make(|all| all.goodput_tokens_per_s),
            output_tokens_per_s: make(|all| all.output_tokens_per_s),
            input_tokens_per_s: make(|all| all.input_tokens_per_s),
            user_tokens_per_s: make(|all| all.user_tokens_per_s),
            good_tasks_per_s: make(|all| all.good_tasks_per_s),
            entered_tasks_per_s: make(|all| all.entered_tasks_per_s),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Latencies {
    pub evidence: Evidence,
    pub ttft: Views,
    pub ttft_from_send: Views,
    pub answer: Views,
    pub tpot: Views,
    pub itl: Views,
    pub stall: Views,
    pub e2e: Views,
}

impl Latencies {
    pub fn of(mut self, metric: Metric) -> Views {
        *self.slot(metric)
    }

    pub(crate) fn slot(&mut self, metric: Metric) -> &mut Views {
        match metric {
            Metric::Ttft => &mut self.ttft,
            Metric::Answer => &mut self.answer,
            Metric::Tpot => &mut self.tpot,
            Metric::Stall => &mut self.stall,
            Metric::E2e => &mut self.e2e,
        }
    }
}
