//! Numbers as people read them.

use audit::{Evidence, Figure};

pub(crate) const UNKNOWN: &str = "unknown";

/// With commas between thousands.
pub(crate) fn whole(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

pub(crate) fn count(number: Option<u64>) -> String {
    number.map_or(UNKNOWN.into(), whole)
}

/// Three figures or more.
pub(crate) fn decimal(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        ..1.0 => format!("{value:.3}"),
        ..10.0 => format!("{value:.2}"),
        ..999.95 => format!("{value:.1}"),
        _ => whole(value.round() as u64),
    }
}

/// Rounded down, so that a share never reads as meeting a requirement that it misses.
pub(crate) fn percent(share: f64) -> String {
    let places = if share > 0.999 && share < 1.0 { 2 } else { 1 };
    let scale = 10f64.powi(places as i32);
    format!("{:.places$}%", (share * 100.0 * scale + 1e-9).floor() / scale)
}

/// The value, or its range where only bounds are known.
pub(crate) fn figure(figure: Figure, format: fn(f64) -> String) -> String {
    match (figure.value, figure.at_most) {
        (None, _) => UNKNOWN.into(),
        (Some(value), None) => format(value),
        (Some(value), Some(at_most)) => format!("{} to {}", format(value), format(at_most)),
    }
}

pub(crate) fn evidence(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::Measured => "measured",
        Evidence::Estimated => "estimated",
        Evidence::Simulated => "simulated",
        Evidence::Unknown => UNKNOWN,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_figures() {
        assert_eq!(
            [0.0, 0.0123, 1.86, 372.0, 999.96, 1234567.0].map(decimal),
            ["0", "0.012", "1.86", "372.0", "1,000", "1,234,567"]
        );
    }

    #[test]
    fn a_share_is_never_rounded_up() {
        assert_eq!(
            [0.0, 0.29, 0.98996, 0.999999, 1.0].map(percent),
            ["0.0%", "29.0%", "98.9%", "99.99%", "100.0%"]
        );
    }
}
