//! Date-times as programs, spreadsheets and people write them.

use jiff::civil::Date;
use ledger::Nanos;

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Moment {
    /// From the Unix epoch.
    Dated(Nanos),
    /// From midnight.
    TimeOfDay(Nanos),
}

/// A date such as 01/02/2026 is `None` without an `order`. So is a time with no seconds, which cannot time a request.
pub(crate) fn parse(text: &str, order: Option<DateOrder>, utc_offset: Nanos) -> Option<Moment> {
    let colon = text.find(':')?;
    let date = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
    let time = &text[date.len()..];
    let (time, suffix) =
        time.split_at(time.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c)).unwrap_or(time.len()));
    let mut parts = time.splitn(4, [':', '.', ',']);
    let mut number = |most: i64| parts.next()?.parse::<i64>().ok().filter(|&number| number <= most);
    let (mut hour, minute, second) = (number(23)?, number(59)?, number(60)?);
    let fraction = parts.next().unwrap_or("0");
    let fraction = &fraction[..fraction.len().min(9)];
    let nanos = fraction.parse::<i64>().ok()? * 10i64.pow(9 - fraction.len() as u32);
    if time.matches(':').count() < 2 {
        return None;
    }

    let suffix = suffix.trim().to_ascii_lowercase();
    let zone = suffix.trim_start_matches("am").trim_start_matches("pm").trim_start();
    if suffix.starts_with("pm") || date.contains("下午") {
        hour = hour % 12 + 12;
    } else if suffix.starts_with("am") || date.contains("上午") {
        hour %= 12;
    }
    let since_midnight = Nanos::from_secs(hour * 3600 + minute * 60 + second) + Nanos(nanos);
    if !date.contains(|c: char| c.is_ascii_digit()) {
        return zone.is_empty().then_some(Moment::TimeOfDay(since_midnight));
    }
    let offset = if zone.is_empty() { utc_offset } else { zone_offset(zone)? };
    let days = day(date, order)?.duration_since(Date::constant(1970, 1, 1)).as_secs();
    Some(Moment::Dated(Nanos::from_secs(days) + since_midnight - offset))
}

/// As pandas writes one: `0 days 00:00:01.5` or `P0DT0H0M1.5S`.
pub(crate) fn duration(text: &str) -> Option<Nanos> {
    let (days, rest) = text.split_once(" days ").or_else(|| text.strip_prefix('P')?.split_once('D'))?;
    let rest: jiff::SignedDuration =
        if rest.starts_with('T') { format!("P{rest}") } else { rest.into() }.parse().ok()?;
    Some(
        Nanos::from_secs(i64::from(days.parse::<u16>().ok()?) * 86_400)
            + Nanos(rest.as_nanos().try_into().ok()?),
    )
}

/// `Z`, `UTC`, `+08:00`, `-0500` or `GMT+8`.
pub(crate) fn zone_offset(zone: &str) -> Option<Nanos> {
    let zone = zone.trim_start_matches("utc").trim_start_matches("gmt").trim_end_matches(" utc");
    if matches!(zone, "" | "z") {
        return Some(Nanos::ZERO);
    }
    let digits = zone.strip_prefix(['+', '-'])?.replace(':', "");
    let number = i64::from(digits.parse::<u16>().ok()?);
    let (hours, minutes) = if digits.len() > 2 { (number / 100, number % 100) } else { (number, 0) };
    let sign = if zone.starts_with('-') { -1 } else { 1 };
    (hours <= 14 && minutes < 60).then(|| Nanos::from_secs(sign * (hours * 3600 + minutes * 60)))
}

fn day(text: &str, order: Option<DateOrder>) -> Option<Date> {
    let runs = text.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty());
    let numbers = runs.map(|run| Some((run.parse::<i16>().ok()?, run.len()))).collect::<Option<Vec<_>>>()?;
    let named_month = || {
        let text = text.to_ascii_lowercase();
        MONTHS.iter().position(|month| text.contains(month)).map(|index| index as i16 + 1)
    };
    let (year, month, day) = match numbers[..] {
        [(year, 4), (month, _), (day, _)] => (year, month, day),
        [(year, 4), (day, _)] | [(day, _), (year, _)] => (year, named_month()?, day),
        [(first, _), (second, _), (year, _)] => {
            match order.or(text.contains('.').then_some(DateOrder::DayFirst))? {
                DateOrder::DayFirst => (year, second, first),
                DateOrder::MonthFirst => (year, first, second),
            }
        }
        _ => return None,
    };
    let year =
        Some(if year < 100 { year + 2000 } else { year }).filter(|year| (1899..2110).contains(year))?;
    Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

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
            ("12/25/2026 14:05:09.25", Some(DateOrder::MonthFirst)),
        ] {
            assert_eq!(
                parse(text, order, Nanos::ZERO),
                Some(Moment::Dated(Nanos(1_798_207_509_250_000_000))),
                "{text}"
            );
        }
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
            assert_eq!(parse(text, None, Nanos::ZERO), None, "{text}");
        }
    }
}
