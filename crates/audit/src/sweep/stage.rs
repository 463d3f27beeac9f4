//! One load level of a sweep.

use std::collections::BTreeMap;
use std::sync::Arc;

use ledger::{Metric, Overload, Series, SeriesKind, Statistic};
use serde::Serialize;
use words::Code;

use crate::good::PerMetric;
use crate::samples::Samples;
use crate::study::RunBrief;
use crate::{AuditedRun, Distribution, Figures, RequireVerdict, RunReport, Screen, statistics, study};

/// The results at one load level, over all its repeats.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Stage {
    pub load: f64,
    pub state: StageState,
    pub overload: Option<Overload>,
    /// The mean of its runs.
    pub figures: Figures,
    /// The least and the most goodput of its runs, where there are several.
    pub goodput_range: Option<[f64; 2]>,
    pub latency_ms: BTreeMap<Metric, Distribution>,
    /// Every run passes the percentile check.
    pub passes_screen: Option<bool>,
    /// The worst of its runs' verdicts, on the required attainment and on the SLO's percentiles.
    pub require: Option<RequireVerdict>,
    pub backlog_grows: bool,
    /// The findings of its runs that forbid it to pass, whatever its figures.
    pub ruled_out_by: Vec<Code>,
    /// The mean of each of the server's gauges, for one replica.
    pub gauges: BTreeMap<Series, f64>,
    pub runs: Vec<RunBrief>,
    #[serde(skip)]
    latencies: Vec<Arc<PerMetric<Samples>>>,
    #[serde(skip)]
    pub(super) mean_e2e: Option<f64>,
    /// A run was too short to show whether the server keeps up.
    #[serde(skip)]
    pub is_backlog_unknown: bool,
    /// It is someone's totals, with no record of any request.
    #[serde(skip)]
    pub is_self_reported: bool,
}

/// Whether a load level was measured to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StageState {
    Measured,
    /// It was stopped early. Its figures are of the time until then, and it gets no mark.
    Overloaded,
    /// A lighter load was overloaded, or the sweep was interrupted.
    NotRun,
}

impl Stage {
    pub(super) fn new(
        load: f64,
        runs: &[AuditedRun],
        screen: &Screen,
        in_place_of_share: Option<&Screen>,
    ) -> Self {
        let own = || study::counted(runs, load);
        let reports: Vec<&RunReport> = own().map(|(_, report)| report).collect();
        let overload = reports.iter().find_map(|report| report.overload());
        let goodputs = || reports.iter().filter_map(|report| report.figures.goodput().value);
        let range = goodputs().reduce(f64::min).zip(goodputs().reduce(f64::max));
        let e2e: Option<f64> = reports.iter().map(|report| report.latency_ms.e2e.completed.mean).sum();
        let thresholds = in_place_of_share.filter(|check| !check.0.is_empty());
        let verdict = |report: &RunReport| match thresholds.zip(report.answers.percentile_slo.as_ref()) {
            Some((check, percentiles)) if check.passes(report) != Some(false) => Some(percentiles.verdict),
            Some(_) => Some(RequireVerdict::Fail),
            None => report.verdict(),
        };
        let passes_screen: Option<Vec<_>> =
            reports.iter().map(|report| Some(screen.passes(report)? && overload.is_none())).collect();
        let gauge = |series| Some((series, mean_gauge(&reports, series)?));
        Self {
            load,
            state: match overload {
                Some(_) => StageState::Overloaded,
                None if reports.is_empty() => StageState::NotRun,
                None => StageState::Measured,
            },
            overload,
            figures: study::mean_figures(&reports, &runs[0].1),
            goodput_range: if reports.len() > 1 { range.map(Into::into) } else { None },
            latency_ms: study::worst_latencies(&reports),
            passes_screen: passes_screen.and_then(|all| all.into_iter().min()),
            is_self_reported: reports.iter().any(|report| report.is_self_reported()),
            require: reports.iter().copied().filter_map(verdict).max(),
            backlog_grows: reports.iter().any(|report| report.falls_behind()),
            is_backlog_unknown: reports.iter().any(|report| report.is_backlog_unknown()),
            ruled_out_by: study::ruling_codes(&reports),
            gauges: Series::ALL.into_iter().filter_map(gauge).collect(),
            runs: own().map(RunBrief::of).collect(),
            latencies: reports.iter().map(|report| report.detail.latencies.clone()).collect(),
            mean_e2e: e2e.map(|sum| sum / reports.len() as f64),
        }
    }

    /// Any statistic of a latency over all requests, in milliseconds, in the run where it is worst.
    pub fn latency(&self, metric: Metric, statistic: Statistic) -> Option<f64> {
        if self.is_self_reported {
            return self.latency_ms[&metric].at(statistic);
        }
        self.latencies.iter().map(|run| run[metric].of_all(statistic)).reduce(|a, b| Some(a?.max(b?)))?
    }

    /// The requests of all its runs.
    pub fn requests(&self) -> u64 {
        self.runs.iter().filter_map(|run| run.tasks.entered).sum()
    }

    /// The server keeps up, and no finding forbids it to pass.
    pub(super) fn is_sustained(&self) -> bool {
        !self.backlog_grows && self.ruled_out_by.is_empty()
    }

    /// It is sustained, and passes the percentile check. A summary can pass that check, though it can show no attainment.
    pub fn passes(&self) -> bool {
        self.passes_screen == Some(true) && (self.is_sustained() || self.ruled_out_by == [Code::SummaryOnly])
    }
}

fn mean_gauge(reports: &[&RunReport], series: Series) -> Option<f64> {
    let gauges = reports.iter().filter_map(|report| *report.server.as_ref()?.gauges.get(&series)?);
    let is_summed = series.kind() == SeriesKind::Level;
    statistics::mean(gauges.map(|it| if is_summed { it.mean / it.sources as f64 } else { it.mean }))
}
