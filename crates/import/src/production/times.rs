//! The numbers and instants of a record, from their text.

use ledger::Nanos;

use super::masks::position;
use crate::dates::DateReader;
use crate::number::whole_count;

/// Instants before 2001 or after 2100 are placeholders, as 0 is.
pub(super) const PLAUSIBLE: std::ops::Range<i64> = 1_000_000_000_000_000_000..4_100_000_000_000_000_000;

#[inline]
pub(super) fn whole(text: &[u8]) -> Option<u64> {
    let is_whole = (1..20).contains(&text.len()) && text.iter().all(u8::is_ascii_digit);
    is_whole.then(|| text.iter().fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0')))
}

#[inline]
pub(super) fn number(text: &[u8]) -> Option<f64> {
    let parsed = || str::from_utf8(text).ok()?.trim().parse().ok();
    whole(text).map(|number| number as f64).or_else(parsed).filter(|number| number.is_finite())
}

#[inline]
pub(super) fn count(text: &[u8]) -> Option<u32> {
    // A spreadsheet groups the digits in threes.
    let groups = || text.split(|byte| !byte.is_ascii_digit()).filter(|group| !group.is_empty());
    let is_grouped = || {
        matches!(text, [b'1'..=b'9', ..]) && groups().skip(1).all(|it| it.len() == 3) && groups().count() > 1
    };
    match whole(text) {
        Some(count) => whole_count(count as f64),
        None if is_grouped() => whole_count(number(&groups().collect::<Vec<_>>().concat())?),
        None => whole_count(number(text)?),
    }
}

/// A length of time in a unit of so many seconds. A negative one is how logs say that there is none.
pub(super) fn length(text: &[u8], unit: f64) -> Option<Nanos> {
    Some(number(text).or_else(|| Some(count(text)?.into()))? * unit)
        .filter(|seconds| (0.0..1e7).contains(seconds))
        .map(Nanos::from_secs_f64)
}

/// An instant from the Unix epoch: a date and time, or a number in whichever unit makes it one of this century.
pub(super) fn instant(text: &[u8], dates: &DateReader) -> Option<Nanos> {
    let time = if let Some(time) = seconds_with_fraction(text) {
        time
    } else if text.contains(&b':') {
        let (midnight, time) = dates.parse(str::from_utf8(text).ok()?.trim_matches('"'))?;
        (midnight? + time).0
    } else {
        // Parquet's timestamps come with their unit.
        let text = &text[..text.iter().rposition(u8::is_ascii_digit)? + 1];
        let unit = |number: f64| {
            [1_000_000_000, 1_000_000, 1000, 1].into_iter().find(|&it| number * (it as f64) < 1e19)
        };
        match whole(text) {
            Some(whole) => i64::try_from(whole).ok()?.checked_mul(unit(whole as f64)?)?,
            None => {
                // A float holds no more than microseconds.
                let number = number(text)?;
                ((number * (unit(number)? as f64 / 1e3)).round() as i64).checked_mul(1000)?
            }
        }
    };
    PLAUSIBLE.contains(&time).then_some(Nanos(time))
}

/// The commonest spelling, such as `1798207509.25`, read to the microsecond without going through a float.
#[inline]
fn seconds_with_fraction(text: &[u8]) -> Option<i64> {
    let (seconds, [b'.', fraction @ ..]) = text.split_at_checked(10)? else { return None };
    let scale = 10u64.pow(7u32.checked_sub(fraction.len() as u32)?);
    let micros = whole(seconds)? * 1_000_000 + (whole(fraction)? * scale + 5) / 10;
    i64::try_from(micros * 1000).ok()
}

/// Whether it is a date and time that was cut to whole seconds.
pub(super) fn lacks_fraction(text: &[u8]) -> bool {
    position(text, b':').is_some_and(|at| !text[at..].iter().any(|it| b".,".contains(it)))
}

/// `date -u -d '2026-12-25 14:05:09' +%s` gives 1798207509.
#[test]
fn every_spelling_gives_the_same_instant() {
    let read = |text: &str| instant(text.as_bytes(), &DateReader::default());
    for text in [
        "1798207509.25",
        "1798207509.2499996",
        "1798207509.250000001",
        "1.79820750925e9",
        "1798207509250",
        "1798207509250000us",
        "1798207509250000000",
        "1.79820750925e+18",
        "2026-12-25 14:05:09.250000",
        "2026-12-25 14:05:09.25+00",
        "\"2026-12-25T22:05:09.250+08:00\"",
    ] {
        assert_eq!(read(text), Some(Nanos(1_798_207_509_250_000_000)), "{text}");
    }
    for text in
        ["0", "-1", "12.5", "soon", "1970-01-01 00:00:00", "14:05:09", "1e300", "99999999999999999999"]
    {
        assert_eq!(read(text), None, "{text}");
    }
}
