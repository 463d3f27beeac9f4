//! The headline of a comparison with `--max-regression`.

use audit::{Change, Comparison, RegressionGate, RegressionLimit};
use ledger::Quantity;
use words::{Text, clauses, comparison as say, label, percent, sentences};

use super::{metric_name, names, size};
use crate::figures::{exact_percent, figure, format_of};

/// Each limit that was broken, or else what held or could not be told.
pub(super) fn headline(comparison: &Comparison, gate: &RegressionGate) -> Text {
    let [a, b] = names(comparison);
    let limits = |regressed| gate.limits.iter().filter(move |limit| limit.regressed == regressed);
    if gate.regressed == Some(true) {
        // Goodput falls with attainment, so one sentence serves for both.
        let goodput_fell = limits(Some(true)).any(|limit| limit.figure == Quantity::Goodput);
        let told = limits(Some(true)).filter(|limit| !goodput_fell || limit.figure != Quantity::Attainment);
        return sentences(told.map(|limit| broken(comparison, limit)));
    }
    let is_usual = |limit: &RegressionLimit| {
        matches!(limit.figure, Quantity::Goodput | Quantity::Attainment)
            && Some(limit.max_regression) == gate.max_regression
    };
    let bare = gate.max_regression.filter(|_| gate.limits.iter().all(is_usual)).map(exact_percent);
    let verdict = match (gate.regressed, bare) {
        (Some(_), Some(allowed)) => say::not_regressed(b, a, allowed),
        (None, Some(allowed)) => say::cannot_rule_out(b, a, allowed),
        (Some(_), None) => say::within_limits(b, a, listed(gate.limits.iter())),
        (None, None) if limits(None).count() == 0 => say::limits_in_doubt(b, a, listed(gate.limits.iter())),
        (None, None) => say::limits_in_doubt(b, a, listed(limits(None))),
    };
    sentences([Some(verdict), ungated_latencies(comparison, gate)])
}

fn broken(comparison: &Comparison, limit: &RegressionLimit) -> Option<Text> {
    let ([a, b], allowed) = (names(comparison), exact_percent(limit.max_regression));
    let change = comparison.changes.iter().find(|change| change.figure == limit.figure)?;
    Some(match limit.figure {
        Quantity::Goodput => say::goodput_fell(b, a, size(change), allowed),
        Quantity::Attainment => {
            say::attainment_fell(b, a, figure(change.b, percent), figure(change.a, percent), allowed)
        }
        _ => say::got_worse(b, a, from_to(change), size(change), allowed),
    })
}

fn listed<'a>(limits: impl Iterator<Item = &'a RegressionLimit>) -> Text {
    clauses(limits.map(|limit| label::colon(metric_name(limit.figure), exact_percent(limit.max_regression))))
}

/// The latencies that have no limit, and rose significantly and by more than the strictest limit.
fn ungated_latencies(comparison: &Comparison, gate: &RegressionGate) -> Option<Text> {
    let strictest = gate.limits.iter().map(|limit| limit.max_regression).reduce(f64::min);
    let slower = comparison.changes.iter().filter(|change| {
        matches!(change.figure, Quantity::Latency(..))
            && gate.limits.iter().all(|limit| limit.figure != change.figure)
            && change.is_significantly_worse()
            && change.change > strictest
    });
    clauses(slower.map(from_to)).non_empty().map(say::but_slower)
}

fn from_to(change: &Change) -> Text {
    let [a, b] = [change.a, change.b].map(|side| figure(side, format_of(change.figure)));
    say::from_to(metric_name(change.figure), a, b)
}
