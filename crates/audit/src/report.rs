//! The report of one run or log. Serialised, it is what `report --json` prints, so its keys and their order are
//! public.

mod answers;
mod checklist;
mod counts;
mod figures;
mod groups;
mod percentiles;
mod scenario;
mod server;
mod sessions;
mod slices;
mod slo;
mod source;

use std::sync::Arc;

use ledger::{Metric, Nanos, Quantity, Statistic};
use serde::Serialize;
use words::{Code, Effect, Finding, Unit};

pub use self::{
    answers::*, checklist::*, counts::*, figures::*, groups::*, percentiles::*, scenario::*, server::*,
    sessions::*, slices::*, slo::*, source::*,
};
use crate::flow::{Flow, RequestPoint, RequestResult};
use crate::good::PerMetric;
use crate::histogram::Histogram;
use crate::margins::clock_margin;
use crate::samples::Samples;
use crate::window::WindowReport;
use crate::{Bins, ClientReport, LengthReport, OutputReport, TaskRow, WindowPlace};

/// Everything that an audit found about one run or log.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RunReport {
    pub format: u32,
    pub run: RunSummary,
    /// What its goodput counts. JSON leaves it out for output tokens, as it always has.
    #[serde(skip_serializing_if = "Unit::is_tokens")]
    pub unit: Unit,
    pub slo: AppliedSlo,
    pub window: WindowReport,
    #[serde(flatten)]
    pub counts: Counts,
    pub tokens: Tokens,
    pub figures: Figures,
    #[serde(flatten)]
    pub answers: Answers,
    pub latency_ms: Latencies,
    pub percentiles_ms: ChosenPercentiles,
    pub lengths: LengthReport,
    pub sessions: Option<Sessions>,
    pub cache: Option<CacheReport>,
    /// Present for a run with `--check-output`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_check: Option<OutputReport>,
    #[serde(flatten)]
    pub groups: Groups,
    #[serde(flatten)]
    pub slices: Slices,
    pub server: Option<ServerReport>,
    pub simulation: Option<ledger::Simulation>,
    pub flow: Flow,
    /// Only a run that goodput really sent has this.
    pub client: Option<ClientReport>,
    pub tool_figures: Vec<ToolFigure>,
    pub checklist: Vec<Check>,
    pub findings: Vec<Finding>,
    #[serde(flatten)]
    pub source: RunSource,
    #[serde(skip)]
    pub(crate) detail: Detail,
}

/// What later analyses need, and JSON leaves out.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Detail {
    /// The requests in the window, by scheduled send time.
    pub points: Vec<RequestPoint>,
    /// The requests in flight at its start, in the same order.
    pub carried_in: Vec<RequestPoint>,
    /// The latencies of `points` in order, which give any percentile.
    pub latencies: Arc<PerMetric<Samples>>,
    /// The verdicts on their sessions, in the order that they began.
    pub session_results: Vec<RequestResult>,
    /// The input lengths of the requests in the window, completed or not.
    pub prompts: Histogram,
    /// The input tokens of good requests, in the window.
    pub good_input: Option<u64>,
    /// The window's start, from the Unix epoch.
    pub epoch: Option<Nanos>,

    /// The length of the run, with warm-up and cool-down.
    pub run_seconds: f64,
    /// This and `gaps` are kept only on request.
    pub rows: Arc<Vec<TaskRow>>,
    /// The end of warm-up, on the clock of the records.
    pub origin: Nanos,
    pub gaps: Option<Bins>,
    /// The figures before any estimate from a sample.
    pub bounds: Figures,
}

impl RunReport {
    /// The worst verdict on all that was required of the run. `None` if nothing was.
    pub fn verdict(&self) -> Option<RequireVerdict> {
        let Answers { require, require_sessions, percentile_slo, .. } = &self.answers;
        // One shard cannot show a percentile of the whole load, and must not fail its job for that.
        let is_shard = self.source.manifest.as_ref().is_some_and(|manifest| manifest.shard.is_some());
        let of_percentiles = if is_shard { None } else { percentile_slo.as_ref().map(|it| it.verdict) };
        // Percentiles that hold do not vouch for a run whose requests miss on something else.
        let expected = self.slo.limits.implied_attainment().unwrap_or(0.99);
        let misses_otherwise = self.figures.attainment.upper().is_some_and(|share| share + 1e-9 < expected);
        let of_percentiles = of_percentiles.filter(|&it| it != RequireVerdict::Pass || !misses_otherwise);
        let of_groups = self.slices.requirements().map(|(_, require)| require);
        require
            .iter()
            .chain(require_sessions)
            .chain(of_groups)
            .map(|it| it.verdict)
            .chain(of_percentiles)
            .max()
    }

    /// Any statistic of a latency over all requests, in milliseconds. `None` if it lands on one that has no value.
    pub fn latency(&self, metric: Metric, statistic: Statistic) -> Option<f64> {
        self.detail.latencies[metric].of_all(statistic)
    }

    /// The figures with every request outside a graded sample left unjudged.
    pub fn bounds(&self) -> Figures {
        self.detail.bounds
    }

    /// The Unix times at which the run began and ended, warm-up included.
    pub fn wall_span(&self) -> Option<[Nanos; 2]> {
        let zero = self.detail.epoch? - self.detail.origin - Nanos::from_secs_f64(self.window.start_s);
        Some([zero, zero + Nanos::from_secs_f64(self.detail.run_seconds)])
    }

    /// Every request, warm-up and cool-down too. Empty unless the audit was asked to keep them.
    pub fn rows(&self) -> &[TaskRow] {
        &self.detail.rows
    }

    /// The requests scheduled in the window.
    pub fn entered(&self) -> impl Iterator<Item = &TaskRow> + Clone {
        self.rows().iter().filter(|row| row.place == WindowPlace::Entered)
    }

    /// The requests scheduled in the window, and those in flight at its start.
    pub fn in_window(&self) -> impl Iterator<Item = &TaskRow> + Clone {
        self.rows().iter().filter(|row| row.place != WindowPlace::Outside)
    }

    /// The end of warm-up, on the clock of the records.
    pub fn origin(&self) -> Nanos {
        self.detail.origin
    }

    /// Frees the memory that the kept requests take.
    pub fn forget_rows(&mut self) {
        self.detail.rows = Arc::default();
    }

    /// The codes of its findings, and of those that an exported table inherited from its original.
    pub(crate) fn binding_codes(&self) -> impl Iterator<Item = Code> {
        let inherited = self.source.log.iter().flat_map(|log| &log.inherited);
        self.findings.iter().map(|finding| finding.code).chain(inherited.filter_map(|name| Code::named(name)))
    }

    /// The finding that keeps a claim from being SUPPORTED, although the recorded figure bears it out.
    pub(crate) fn forbids_support(&self, figure: Quantity) -> Option<Code> {
        let rests_on_latency = matches!(
            figure,
            Quantity::Latency(..)
                | Quantity::Attainment
                | Quantity::Goodput
                | Quantity::GoodTaskRate
                | Quantity::GoodInputsRate
                | Quantity::GoodAudioRate
        );
        let forbids =
            |code: &Code| code.has(Effect::NoSupported) || rests_on_latency && code.has(Effect::Understated);
        self.binding_codes().find(forbids)
    }

    /// Whether a claimed latency is so near the recorded one that the log's coarse clock cannot tell which is less.
    pub(crate) fn is_within_clock_step(&self, figure: Quantity, claimed: f64) -> bool {
        let (Quantity::Latency(metric, _), Some(log)) = (figure, &self.source.log) else { return false };
        let tokens = self.lengths.output.p50.map(|tokens| tokens as u32);
        let margin = clock_margin(metric, tokens, log.clock_steps, &self.slo.limits);
        let both = self.figure(figure).value.zip(margin);
        self.has_finding(Code::CoarseTimes)
            && both.is_some_and(|(ours, margin)| (claimed - ours).abs() < margin.millis())
    }

    /// Whether any finding, its own or inherited, has this effect on verdicts.
    pub fn has_effect(&self, effect: Effect) -> bool {
        self.binding_codes().any(|code| code.has(effect))
    }

    pub fn has_finding(&self, code: Code) -> bool {
        self.findings.iter().any(|finding| finding.code == code)
    }
}
