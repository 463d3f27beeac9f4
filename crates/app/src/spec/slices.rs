//! The options that divide a report into groups and periods.

use audit::{Every, Grouping, Interval, Zone};
use import::Reader;
use jiff::Timestamp;
use jiff::civil::DateTime;
use ledger::{Nanos, Slo};

use crate::{Options, Result};

const MOST_FIELDS: usize = 8;

/// The fields of `--by`, and the SLOs of `--group-slo`. `most` is the limit on groups unless the user sets one.
pub(crate) fn grouping(options: &mut Options, most: u32) -> Result<Grouping> {
    let by = options.list("by", |text| match text.trim() {
        "" => Err("give a field's name, as in model or model,tenant".into()),
        name => Ok(name.to_owned()),
    })?;
    if by.len() > MOST_FIELDS {
        refuse!("--by has {} fields. Give at most {MOST_FIELDS}", by.len());
    }
    if let Some((_, field)) = by.iter().enumerate().find(|&(at, field)| by[..at].contains(field)) {
        refuse!("--by names {field} twice. Give each field once");
    }
    let mut slos = std::collections::BTreeMap::new();
    for (name, slo) in options.all("group-slo", named_slo)? {
        if slos.insert(name.clone(), slo).is_some() {
            refuse!(
                "--group-slo names {name} twice. Give its thresholds together, as in {name}:ttft=1s,e2e=12s"
            );
        }
    }
    let most = options.get("max-groups", super::values::whole::<1, 10_000>)?.unwrap_or(most);
    Ok(Grouping { by, slos, most: most as usize })
}

/// The periods of `--every`. Their time zone is that of the records' own date-times, unless one is given.
pub(crate) fn every(options: &mut Options, reading: &import::Options) -> Result<Option<Every>> {
    let zone = options.get("timezone", zone)?;
    if zone.is_some() && !options.has("every") {
        refuse!("--timezone goes with --every. For date-times that name no zone, give --utc-offset");
    }
    let zone = zone.unwrap_or_else(|| Zone::fixed(reading.utc_offset));
    Ok(options.value::<Every>("every")?.map(|every| every.in_zone(zone)))
}

/// A `--window` of two dates, as times from the Unix epoch. `None` if it is given in any other way, or not at all.
pub(crate) fn dated_window(
    text: &str,
    utc_offset: Option<Nanos>,
) -> Option<std::result::Result<Interval, String>> {
    let (start, end) = text.split_once("..")?;
    let [start, end] = [start, end].map(str::trim);
    start.parse::<DateTime>().ok().map(drop).or(start.parse::<Timestamp>().ok().map(drop))?;
    let instant = |text: &str| {
        let (time, offset) = match text.parse::<Timestamp>() {
            Ok(time) => (time, Nanos::ZERO),
            Err(_) => (jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok()?, utc_offset?),
        };
        Some(
            Nanos(time.as_nanosecond().try_into().ok().filter(|it| (0..i64::MAX / 2).contains(it))?) - offset,
        )
    };
    let dates = instant(start).zip(instant(end)).filter(|(start, end)| start < end);
    let advice =
        "give two dates in order, with their offsets, as in 2026-03-01T14:00+08:00..2026-03-01T15:00+08:00";
    Some(dates.map(|(start, end)| Interval { start, end }).ok_or(advice.into()))
}

/// A name and an SLO may both hold colons, so the SLO begins after the first at which one can.
fn named_slo(text: &str) -> std::result::Result<(String, Slo), String> {
    let splits = || {
        text.match_indices(':')
            .map(|(at, _)| (text[..at].trim(), &text[at + 1..]))
            .filter(|(name, _)| !name.is_empty())
    };
    if let Some(found) = splits().find_map(|(name, slo)| Some((name.to_owned(), slo.parse().ok()?))) {
        return Ok(found);
    }
    let problem = splits().next_back().and_then(|(_, slo)| slo.parse::<Slo>().err());
    let advice = "write a group's name, a colon and its SLO, as in gpt-4o:ttft=1s,e2e=12s";
    Err(problem.map_or(advice.into(), |problem| format!("{problem}. Or {advice}")))
}

fn zone(text: &str) -> std::result::Result<Zone, String> {
    let named = || jiff::tz::TimeZone::get(text.trim()).map(Zone::from);
    Reader::utc_offset(text).map(Zone::fixed).or_else(|_| named()).map_err(|_| {
        "this machine knows no such time zone. Give one such as Asia/Shanghai, or an offset such as +08:00".into()
    })
}
