//! Date-times as programs, spreadsheets and people write them.

use std::cell::RefCell;

use jiff::civil::{Date, Time};
use jiff::fmt::strtime;
use ledger::Nanos;

/// How to read a date such as 01/02/2026.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// Reads the date-times of one file. It picks out the date, the time and the zone, and jiff parses each.
#[derive(Default)]
pub(crate) struct DateReader {
    /// Without it, a date such as 01/02/2026 is not read.
    pub order: Option<DateOrder>,
    /// The offset of date-times that name no zone.
    pub utc_offset: Nanos,
    /// The text before and after the last cell's time, and what it meant, since the next cell's is usually the same.
    last: RefCell<(String, String, Option<Day>)>,
}

/// What the text around a time says.
#[derive(Clone, Copy)]
struct Day {
    /// When the day began, from the Unix epoch. `None` if there is no date.
    midnight: Option<Nanos>,
    /// The hour at which its half of the day begins, on a 12-hour clock.
    half: Option<i8>,
}

impl DateReader {
    pub fn new(order: Option<DateOrder>, utc_offset: Nanos) -> Self {
        Self { order, utc_offset, ..Self::default() }
    }

    /// When the day began from the Unix epoch, if there is a date, and the time since then. A time with no seconds
    /// is not read, as it cannot time a request.
    pub fn parse(&self, text: &str) -> Option<(Option<Nanos>, Nanos)> {
        let before = text[..text.find(':')?].trim_end_matches(|c: char| c.is_ascii_digit());
        let after = text[before.len()..].trim_start_matches(|c| matches!(c, '0'..='9' | ':' | '.' | ','));
        let clock = &text[before.len()..text.len() - after.len()];
        let time = time_of_day(clock)?;
        // jiff reads a leap second as the second before it.
        let is_leap = time.second() == 59 && clock.split([':', '.', ',']).nth(2) == Some("60");
        let mut last = self.last.borrow_mut();
        if last.2.is_none() || last.0 != before || last.1 != after {
            *last = (before.into(), after.into(), self.day(before, after));
        }
        let Day { midnight, half } = last.2?;
        let hour = half.map_or(time.hour(), |half| half + time.hour() % 12);
        let seconds = i64::from(hour) * 3600 + i64::from(time.minute()) * 60 + i64::from(time.second());
        let fraction = Nanos(time.subsec_nanosecond().into());
        Some((midnight, Nanos::from_secs(seconds + i64::from(is_leap)) + fraction))
    }

    fn day(&self, before: &str, after: &str) -> Option<Day> {
        let after = after.trim().to_ascii_lowercase();
        let halves = [("pm", "下午", 12), ("am", "上午", 0)];
        let half =
            halves.iter().find(|(en, zh, _)| after.starts_with(en) || before.contains(zh)).map(|it| it.2);
        let zone = after.trim_start_matches("am").trim_start_matches("pm").trim_start();
        if !before.contains(|c: char| c.is_ascii_digit()) {
            return zone.is_empty().then_some(Day { midnight: None, half });
        }
        let offset = if zone.is_empty() { self.utc_offset } else { zone_offset(zone)? };
        let since_epoch = date(before, self.order)?.duration_since(Date::constant(1970, 1, 1));
        Some(Day { midnight: Some(Nanos::from_secs(since_epoch.as_secs()) - offset), half })
    }
}

/// The fraction of a second may follow a point, a comma or a colon, and may have digits below a nanosecond.
fn time_of_day(text: &str) -> Option<Time> {
    let (whole, fraction) = text.rsplit_once([':', '.', ','])?;
    if whole.bytes().filter(|&byte| byte == b':').count() < 2 {
        return Time::strptime("%H:%M:%S", text).ok();
    }
    Time::strptime("%H:%M:%S%.f", [whole, ".", &fraction[..fraction.len().min(9)]].concat()).ok()
}

/// Any words or signs may stand between its numbers.
fn date(text: &str, order: Option<DateOrder>) -> Option<Date> {
    let numbers: Vec<_> = text.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty()).collect();
    let named_month = || text.as_bytes().windows(3).find_map(|name| strtime::parse("%b", name).ok()?.month());
    let (year, month, day) = match (&numbers[..], order) {
        (&[year, month, day], _) if year.len() == 4 => (year, month.into(), day),
        (&[year, day], _) if year.len() == 4 => (year, named_month()?.to_string(), day),
        (&[day, year], _) => (year, named_month()?.to_string(), day),
        (&[month, day, year], Some(DateOrder::MonthFirst)) => (year, month.into(), day),
        (&[day, month, year], _) if order.is_some() || text.contains('.') => (year, month.into(), day),
        _ => return None,
    };
    let [year, month, day] = [year, &month, day].map(|number| number.trim_start_matches('0'));
    let century = if year.len() <= 2 { "20" } else { "" };
    let date = Date::strptime("%Y %m %d", format!("{century}{year:0>2} {month} {day}")).ok();
    date.filter(|date| (1899..2110).contains(&date.year()))
}

/// The Unix time of a spreadsheet's serial date, given as the time since its day 0. Its 15 digits hold ten microseconds.
pub(crate) fn from_serial(since_1900: Nanos) -> Nanos {
    Nanos((since_1900.0 + 5000) / 10_000 * 10_000) - Nanos::from_secs(25_569 * 86_400)
}

/// Whether a time has only two of its hours, minutes and seconds, as `00:00.6` and `3/5/2026 14:00` have.
pub(crate) fn is_cut(text: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    matches!(text.split(':').collect::<Vec<_>>()[..], [a, b] if a.ends_with(is_digit) && b.starts_with(is_digit))
}

/// A duration as pandas writes one: `0 days 00:00:01.5` or `P0DT0H0M1.5S`.
pub(crate) fn duration(text: &str) -> Option<Nanos> {
    let (days, rest) = text.split_once(" days ").or_else(|| text.strip_prefix('P')?.split_once('D'))?;
    let rest: jiff::SignedDuration =
        if rest.starts_with('T') { format!("P{rest}") } else { rest.into() }.parse().ok()?;
    let days = Nanos::from_secs(i64::from(days.parse::<u16>().ok()?) * 86_400);
    Some(days + Nanos(rest.as_nanos().try_into().ok()?))
}

/// The offset of a zone that is written in lower case, such as `z`, `utc`, `+08:00`, `-0500` or `gmt+8`.
pub(crate) fn zone_offset(zone: &str) -> Option<Nanos> {
    let zone = zone.trim_start_matches("utc").trim_start_matches("gmt").trim_end_matches(" utc");
    if matches!(zone, "" | "z") {
        return Some(Nanos::ZERO);
    }
    let (sign, digits) = zone.split_at_checked(1)?;
    let digits = digits.replace(':', "");
    let padded =
        if digits.len() > 2 { format!("{sign}{digits:0>4}") } else { format!("{sign}{digits:0>2}00") };
    let seconds = strtime::parse("%z", padded).ok()?.offset()?.seconds();
    (seconds.abs() < 15 * 3600 && (1..=4).contains(&digits.len())).then(|| Nanos::from_secs(seconds.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn instant(reader: &DateReader, text: &str) -> Option<i64> {
        reader.parse(text).map(|(midnight, time)| (midnight.unwrap_or_default() + time).0)
    }

    /// `date -u -d '2026-12-25 14:05:09' +%s` gives 1798207509.
    #[test]
    fn every_spelling_gives_the_same_instant() {
        for (text, order) in [
            ("2026-12-25T14:05:09.25Z", None),
            ("2026-12-25 22:05:09,250+08:00", None),
            ("2026/12/25 09:05:09.250000000999 -0500", None),
            ("2026年12月25日 下午2:05:09.25", None),
            ("25.12.2026 14:05:09.25", None),
            ("Dec 25, 2026 2:05:09.25 PM", None),
            ("25-Dec-26 14:05:09.25 UTC", None),
            ("Friday, December 25th 2026 at 22:5:9:25 GMT+8", None),
            ("2026 Dec 25 19:35:09.25 +5:30", None),
            ("12/25/2026 14:05:09.25", Some(DateOrder::MonthFirst)),
        ] {
            let reader = DateReader::new(order, Nanos::ZERO);
            assert_eq!(instant(&reader, text), Some(1_798_207_509_250_000_000), "{text}");
        }
    }

    #[test]
    fn a_cell_does_not_inherit_the_date_or_the_zone_of_the_one_before() {
        let reader = DateReader::new(None, Nanos::from_secs(3600));
        let cells =
            ["1970-01-01 01:00:01", "1970-01-02 01:00:01", "1970-01-02 01:00:01Z", "12:00:01 AM", "01:00:01"];
        let seconds = cells.map(|text| instant(&reader, text).unwrap() / 1_000_000_000);
        assert_eq!(seconds, [1, 86_401, 90_001, 1, 3601]);
    }

    #[test]
    fn what_cannot_time_a_request_is_refused() {
        for text in [
            "01/02/2026 10:00:00",
            "2026-12-25 14:05",
            "05:09.2",
            "2026-02-30 10:00:00",
            "2026-12-25 10:00:00 CST",
        ] {
            assert_eq!(instant(&DateReader::default(), text), None, "{text}");
        }
    }
}
