//! Whether the offered load, and not the servers, set both sides' goodput.
//!
//! An open loop sends what it is told to. Two servers that both keep up with it deliver the same goodput, however
//! much more one of them could bear.

use ledger::{Metric, Pattern, Quantity, Stat};
use words::{Effect, Finding, finding, percent};

use super::Change;
use super::noise::is_closed_loop;
use crate::RunReport;

/// A side with less attainment than this is near its capacity, so its goodput says something of it.
const UNSTRAINED: f64 = 0.9;
/// A closed loop's rate would follow a change of latency this large.
const TELLING_CHANGE: f64 = 0.1;

pub(super) fn load_caps_both(a: &RunReport, b: &RunReport, changes: &[Change]) -> Option<Finding> {
    let change = |figure: Quantity| changes.iter().find(|change| change.figure == figure);
    let attainment = change(Quantity::Attainment)?;
    let shares = [attainment.a.value?, attainment.b.value?];
    let keeps_up = |report: &RunReport| report.is_sustained() && !report.has_effect(Effect::Survivors);
    let has_room = keeps_up(a)
        && keeps_up(b)
        && shares.iter().all(|&share| share >= UNSTRAINED)
        && attainment.beyond_noise != Some(true);
    // A table does not say how its requests were sent, but only an open loop keeps its rate when latency changes.
    let e2e = change(Quantity::Latency(Metric::E2e, Some(Stat::Mean)))?;
    let rate_ignores_latency = e2e.beyond_noise == Some(true)
        && e2e.change.is_some_and(|change| change.abs() > TELLING_CHANGE)
        && change(Quantity::GoodTaskRate)?.change.is_some_and(|change| change.abs() < TELLING_CHANGE / 2.0);
    // Steady arrivals can look like a closed loop by chance, but not at two latencies.
    let is_paced =
        |report: &RunReport| report.source.has_timeline() && !is_closed_loop(report, &report.detail.points);
    let is_open = |report: &RunReport| match report.source.pattern() {
        Some(pattern) => matches!(pattern, Pattern::Open { .. }),
        None => rate_ignores_latency && (is_paced(a) || is_paced(b)) && report.source.concurrency().is_none(),
    };
    (has_room && is_open(a) && is_open(b))
        .then(|| finding::load_caps_both(percent(shares[0]), percent(shares[1])))
}
