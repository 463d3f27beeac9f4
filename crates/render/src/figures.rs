//! Figures and counts in words.

use audit::{Evidence, Figure, Figures};
use ledger::{Metric, Quantity, Units};
use words::{Text, Unit, decimal, label, percent, phrase, whole};

pub(crate) fn count(number: Option<u64>) -> Text {
    number.map_or_else(phrase::unknown, Text::plain)
}

/// The value, or its range where only bounds are known.
pub(crate) fn figure(figure: Figure, format: impl Fn(f64) -> String) -> Text {
    match (figure.value, figure.at_most) {
        (None, _) => phrase::unknown(),
        (Some(value), None) => Text::plain(format(value)),
        (Some(value), Some(at_most)) => label::range(format(value), format(at_most)),
    }
}

/// A table's cell: the value, or a dash if it is unknown.
pub(crate) fn or_dash(value: Option<f64>, format: impl Fn(f64) -> String) -> Text {
    Text::plain(value.map_or("-".into(), format))
}

pub(crate) fn format_of(quantity: Quantity) -> fn(f64) -> String {
    match quantity {
        Quantity::WordErrorRate => error_rate,
        _ if quantity.is_share() => percent,
        _ if quantity.is_count() => |count| whole(count.round() as u64),
        _ => decimal,
    }
}

/// A share that the user gave, with all its digits.
pub(crate) fn exact_percent(share: f64) -> String {
    format!("{}%", (share * 1e8).round() / 1e6)
}

pub(crate) fn evidence(evidence: Evidence) -> Text {
    match evidence {
        Evidence::Measured => label::measured(),
        Evidence::Estimated => label::estimated(),
        Evidence::Reported => label::reported(),
        Evidence::Simulated => label::simulated(),
        Evidence::Assumed => label::assumed(),
        Evidence::Unknown => phrase::unknown(),
    }
}

/// A goodput in a table's cell, with its unit if the column's rows differ in that.
pub(crate) fn goodput_cell(figures: &Figures, column: Unit) -> Text {
    let rate = figure(figures.goodput(), decimal);
    if column == Unit::Requests { words::unit::with_unit(rate, figures.unit().short_rate()) } else { rate }
}

/// Whether requests of these kinds have a latency that is worth a column. Only end-to-end time is sure to apply to
/// those that generate no text.
pub(crate) fn applies(metric: Metric, units: Units) -> bool {
    metric == Metric::E2e || units.generates()
}

/// The latency to show where there is room for one.
pub(crate) fn main_latency(units: Units) -> Metric {
    if units.headline().is_tokens() { Metric::Ttft } else { Metric::E2e }
}

/// An error rate is better low, so it is not rounded down as a share is.
pub(crate) fn error_rate(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}
