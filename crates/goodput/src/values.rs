//! The values of flags, each refused with its fix.

use std::ops::RangeInclusive;

use ledger::{Nanos, Warmup};

pub fn whole<const LEAST: u32, const MOST: u32>(text: &str) -> Result<u32, String> {
    let number = text.trim().parse().ok().filter(|number| (LEAST..=MOST).contains(number));
    number.ok_or_else(|| format!("give a whole number from {LEAST} to {MOST}"))
}

pub fn rate(text: &str) -> Result<f64, String> {
    within(text.trim().trim_end_matches("/s"), 1e-4..=1e6)
        .ok_or_else(|| "give tasks a second, from 0.0001 to 1000000".into())
}

pub fn shape(text: &str) -> Result<f64, String> {
    within(text.trim(), 0.01..=1e6)
        .ok_or_else(|| "give a number from 0.01 (very bursty) to 1000000 (even)".into())
}

pub fn some_time(text: &str) -> Result<Nanos, String> {
    Some(text.parse()?)
        .filter(|&length| length > Nanos::ZERO)
        .ok_or_else(|| "give a duration above zero".into())
}

pub fn warmup(text: &str) -> Result<Warmup, String> {
    match (text.trim().parse::<u32>(), text.parse()) {
        (Ok(tasks), _) => Ok(Warmup::Requests(tasks.into())),
        (_, Ok(length)) => Ok(Warmup::Duration(length)),
        _ => Err("give a number of tasks or a duration, as in 8 or 10s; 0 sends none".into()),
    }
}

/// It goes into a header and a folder's name.
pub fn run_id(text: &str) -> Result<String, String> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    (is_plain && (1..=48).contains(&text.len()))
        .then(|| text.to_owned())
        .ok_or_else(|| "use 1 to 48 letters, digits, dots, dashes and underscores".into())
}

fn within(text: &str, range: RangeInclusive<f64>) -> Option<f64> {
    text.parse().ok().filter(|number| range.contains(number))
}
