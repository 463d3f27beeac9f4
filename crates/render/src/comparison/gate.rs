//! The headline of a comparison with `--max-regression`.

use audit::{Change, Comparison, RegressionGate, RegressionLimit};
use ledger::Quantity;
use words::{Text, clauses, comparison as say, percent, sentences};

use super::{metric_name, names, size};
use crate::figures::{exact_percent, figure, format_of};

/// A smaller rise in a latency that is not gated is left out of the headline, unless a bare share is smaller still.
const NOTABLE_RISE: f64 = 0.05;

/// Each threshold that was broken, or else what held or could not be told.
pub(super) fn headline(comparison: &Comparison, gate: &RegressionGate) -> Text {
    let [a, b] = names(comparison);
    let limits = |regressed| gate.limits.iter().filter(move |limit| limit.regressed == regressed);
    if gate.regressed == Some(true) {
        // Goodput falls with attainment, so one sentence serves for both.
        let goodput_fell =
            limits(Some(true)).any(|limit| limit.figure.whatever_unit(comparison.unit) == Quantity::Goodput);
        let told = limits(Some(true)).filter(|limit| !goodput_fell || limit.figure != Quantity::Attainment);
        return sentences(told.map(|limit| broken(comparison, limit)));
    }
    let verdict = match (gate.regressed, only_bare_share(gate).map(exact_percent)) {
        (Some(_), Some(allowed)) => say::not_regressed(b, a, allowed),
        (None, Some(allowed)) => say::cannot_rule_out(b, a, allowed),
        (Some(_), None) => say::within_thresholds(b, a),
        (None, None) => {
            let doubts = limits(None).map(|limit| doubt(comparison, limit));
            sentences([say::may_have_regressed(b, a), sentences(doubts)])
        }
    };
    sentences([Some(verdict), ungated_latencies(comparison, gate)])
}

/// The share with no name, if nothing else is gated.
pub(super) fn only_bare_share(gate: &RegressionGate) -> Option<f64> {
    gate.max_regression.filter(|&share| {
        gate.limits.iter().all(|limit| {
            matches!(
                limit.figure,
                Quantity::Goodput
                    | Quantity::GoodInputsRate
                    | Quantity::GoodAudioRate
                    | Quantity::GoodTaskRate
                    | Quantity::Attainment
            ) && limit.max_regression == share
        })
    })
}

fn change_of<'a>(comparison: &'a Comparison, limit: &RegressionLimit) -> Option<&'a Change> {
    comparison.changes.iter().find(|change| change.figure == limit.figure)
}

fn broken(comparison: &Comparison, limit: &RegressionLimit) -> Option<Text> {
    let ([a, b], allowed) = (names(comparison), exact_percent(limit.max_regression));
    let change = change_of(comparison, limit)?;
    Some(match limit.figure.whatever_unit(comparison.unit) {
        Quantity::Goodput => say::goodput_fell(b, a, size(change), allowed),
        Quantity::Attainment => {
            say::attainment_fell(b, a, figure(change.b, percent), figure(change.a, percent), allowed)
        }
        _ => say::got_worse(b, a, from_to(comparison, change), allowed),
    })
}

/// Why one metric neither passed nor failed.
fn doubt(comparison: &Comparison, limit: &RegressionLimit) -> Option<Text> {
    let (change, allowed) = (change_of(comparison, limit)?, exact_percent(limit.max_regression));
    Some(if change.a.value.is_none() || change.b.value.is_none() {
        say::not_recorded(metric_name(limit.figure, comparison.unit))
    } else if limit.is_of_survivors {
        say::of_survivors(metric_name(limit.figure, comparison.unit))
    } else {
        say::may_be_chance(from_to(comparison, change), allowed)
    })
}

/// The latencies that are not gated, and rose significantly.
fn ungated_latencies(comparison: &Comparison, gate: &RegressionGate) -> Option<Text> {
    let notable = gate.max_regression.map_or(NOTABLE_RISE, |share| share.min(NOTABLE_RISE));
    let slower = comparison.changes.iter().filter_map(|change| {
        let Quantity::Latency(metric, _) = change.figure else { return None };
        let is_gated =
            |limit: &RegressionLimit| matches!(limit.figure, Quantity::Latency(it, _) if it == metric);
        let is_notable = change.is_significantly_worse() && change.change.is_none_or(|rise| rise > notable);
        (is_notable && !gate.limits.iter().any(is_gated)).then_some((metric, change))
    });
    let (first, _) = slower.clone().next()?;
    Some(say::got_slower(clauses(slower.map(|(_, change)| from_to(comparison, change))), first.key()))
}

fn from_to(comparison: &Comparison, change: &Change) -> Text {
    let [a, b] = [change.a, change.b].map(|side| figure(side, format_of(change.figure)));
    say::from_to(metric_name(change.figure, comparison.unit), a, b)
}
