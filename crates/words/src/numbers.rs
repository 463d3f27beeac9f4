//! Numbers as people read them.

/// A whole number, with commas between thousands.
pub fn whole(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// A number to three significant figures or more.
pub fn decimal(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        ..1.0 => format!("{value:.3}"),
        ..10.0 => format!("{value:.2}"),
        ..999.95 => format!("{value:.1}"),
        _ if value < 0.0 => format!("-{}", decimal(-value)),
        ..9999.95 => {
            let tenths = (value * 10.0).round() as u64;
            format!("{}.{}", whole(tenths / 10), tenths % 10)
        }
        _ => whole(value.round() as u64),
    }
}

/// A share in percent. It is rounded down, so that it never reads as meeting a requirement that it misses.
pub fn percent(share: f64) -> String {
    let places = if share > 0.999 && share < 1.0 { 2 } else { 1 };
    let scale = 10f64.powi(places as i32);
    format!("{:.places$}%", (share * 100.0 * scale + 1e-9).floor() / scale)
}

/// A change, with its sign.
pub fn signed_percent(change: f64) -> String {
    format!("{:+.1}%", change * 100.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_figures() {
        assert_eq!(
            [0.0, 0.0123, 1.86, 372.0, 999.96, 2083.2, -2083.2, 1234567.0].map(decimal),
            ["0", "0.012", "1.86", "372.0", "1,000.0", "2,083.2", "-2,083.2", "1,234,567"]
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
