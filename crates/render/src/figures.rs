//! Figures and counts in words.

use audit::{Evidence, Figure};
use ledger::Quantity;
use words::{Text, decimal, label, percent, phrase, whole};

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
