//! A percentile check of a whole run. It sorts runs quickly, and says nothing of whether any one request met every
//! limit.

use std::fmt;
use std::str::FromStr;

use ledger::{Metric, Nanos, PercentileLimit, Quantity, Stat, Statistic};
use serde::Serialize;

use words::Unit;

use crate::{AppliedSlo, Group, RunReport, Tasks};

/// Limits on percentiles, such as `ttft:p95=1s`, as `--screen` gives them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(into = "String")]
pub struct Screen(pub Vec<(Metric, Statistic, Nanos)>);

impl Screen {
    /// Refuses a check that no request could fail, since none has the latency.
    pub fn check_for(&self, units: ledger::Units) -> Result<(), String> {
        match self.0.iter().find(|limit| limit.0 != Metric::E2e && units.headline() == Unit::Inputs) {
            Some((metric, ..)) => Err(format!(
                "--screen names {}, which embeddings and rerank do not have. Give one such as e2e:p95=200ms",
                metric.key()
            )),
            None => Ok(()),
        }
    }

    /// The SLO's own percentiles, and each of its other thresholds at p95.
    pub(crate) fn of(slo: &AppliedSlo) -> Self {
        let own = if slo.classes.is_empty() { slo.limits.percentiles() } else { &[] };
        let is_covered = |metric| own.iter().any(|it| it.threshold.metric == metric);
        let loosest = slo.pooled();
        let others = loosest.limits().filter(|&(metric, _)| !is_covered(metric));
        let others = others.map(|(metric, limit)| PercentileLimit::new(metric, Stat::P95, limit));
        others.chain(own.iter().copied()).collect()
    }

    /// The thresholds that the SLO has for each request, at p95. It is empty if the SLO has only percentiles.
    pub(crate) fn of_thresholds(slo: &AppliedSlo) -> Self {
        let are_written = slo.all().all(|(_, slo)| slo.implied_attainment().is_none());
        let loosest = slo.pooled();
        let limits = loosest.limits().filter(|_| are_written);
        limits.map(|(metric, limit)| PercentileLimit::new(metric, Stat::P95, limit)).collect()
    }

    /// A percentile that lands on a lost request fails. One of a latency that no request has, as with one token's
    /// TPOT, passes.
    /// It is unknown for a summary that lacks one of the percentiles, and fails none of the others.
    pub(crate) fn passes(&self, report: &RunReport) -> Option<bool> {
        if report.is_self_reported() {
            let each = || self.0.iter().map(|&limit| holds_as_stated(report, limit));
            let is_known = !self.0.is_empty() && each().all(|holds| holds.is_some());
            return if each().any(|holds| holds == Some(false)) {
                Some(false)
            } else {
                is_known.then_some(true)
            };
        }
        let holds = |&(metric, stat, limit): &(Metric, Statistic, Nanos)| {
            report.latency_ms.of(metric).entered.count == 0
                || report.latency(metric, stat).is_some_and(|found| found <= limit.millis())
        };
        // In a mix, the percentiles of all requests say little of those that embed, rerank or transcribe.
        let others = report
            .groups
            .classes
            .iter()
            .filter(|class| report.groups.classes.len() > 1 && !class.unit.is_tokens());
        let holds_own = |class: &Group| {
            let (limit, e2e) =
                (class.slo.as_ref().and_then(|slo| slo.limit(Metric::E2e)), class.latency_ms.e2e.entered);
            limit.is_none_or(|limit| e2e.count == 0 || e2e.p95.is_some_and(|found| found <= limit.millis()))
        };
        Some(
            report.counts.tasks.completed > Some(0)
                && self.0.iter().all(holds)
                && others.into_iter().all(holds_own),
        )
    }

    /// The default check for summaries: each threshold of the SLO at the statistic nearest p95 that any of them states.
    pub(crate) fn of_summaries(slo: &AppliedSlo, reports: &[&RunReport]) -> Self {
        const NEAREST: [Stat; 6] = [Stat::P95, Stat::P99, Stat::P90, Stat::Max, Stat::Mean, Stat::P50];
        let is_written = |metric| slo.limits.percentiles().iter().any(|it| it.threshold.metric == metric);
        let limits = Self::of(slo).0.into_iter().filter_map(|(metric, statistic, limit)| {
            let is_stated =
                |&stat: &Stat| reports.iter().any(|it| it.latency_of_load(metric).get(stat).is_some());
            let stated = NEAREST.into_iter().find(is_stated);
            Some((metric, if is_written(metric) { statistic } else { stated?.into() }, limit))
        });
        Self(limits.collect())
    }
}

/// A summary's latencies are of the requests that succeeded, so too many failures fail it whatever they are.
fn holds_as_stated(
    report: &RunReport,
    (metric, statistic, limit): (Metric, Statistic, Nanos),
) -> Option<bool> {
    let Tasks { entered, failed, .. } = report.counts.tasks;
    let succeeded = report.source.log.as_ref().and_then(|log| log.reported.get(&Quantity::SuccessShare));
    let lost = match (succeeded, failed) {
        (Some(share), _) => 1.0 - share.value,
        (None, Some(failed @ 1..)) => failed as f64 / entered? as f64,
        (None, _) => 0.0,
    };
    if lost > 1.0 - statistic.share().unwrap_or(0.95) + 1e-9 {
        return Some(false);
    }
    Some(report.latency_of_load(metric).at(statistic)? <= limit.millis() + 1e-9)
}

impl FromStr for Screen {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.split(',').map(str::parse::<PercentileLimit>).collect()
    }
}

impl FromIterator<PercentileLimit> for Screen {
    fn from_iter<I: IntoIterator<Item = PercentileLimit>>(limits: I) -> Self {
        Self(limits.into_iter().map(|it| (it.threshold.metric, it.statistic(), it.threshold.limit)).collect())
    }
}

impl fmt::Display for Screen {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let limits =
            self.0.iter().map(|(metric, stat, limit)| format!("{}:{}={limit}", metric.key(), stat.key()));
        out.write_str(&limits.collect::<Vec<_>>().join(","))
    }
}

impl From<Screen> for String {
    fn from(screen: Screen) -> Self {
        screen.to_string()
    }
}
